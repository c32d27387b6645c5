"""Turning other tools' settings files into suites."""
