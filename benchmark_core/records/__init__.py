"""What is kept of a run: its settings, its record and their format."""
