"""Deciding which runs need training, and scheduling their jobs on worker processes."""
