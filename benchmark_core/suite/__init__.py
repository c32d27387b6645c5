"""From YAML to a validated suite to a plan of runs."""
