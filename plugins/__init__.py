"""The built-in algorithms and environments: ordinary plugins, found through entry points."""
