"""Searching for each algorithm's settings."""
