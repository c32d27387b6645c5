"""From a validated suite to a plan of runs."""
