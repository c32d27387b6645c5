"""The conformance checks: a plugin's mistakes, found in seconds rather than after a long run."""
