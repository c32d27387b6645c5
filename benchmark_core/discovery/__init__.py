"""Finding plugins, and the things that a suite names."""
