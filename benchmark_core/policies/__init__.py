"""Using a stored run's policy."""
