"""Calling a function in a process of its own. Nothing here knows of plugins or runs."""
