"""Whether two runs are the same: their settings, seed and code."""
