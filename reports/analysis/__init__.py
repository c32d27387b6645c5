"""From stored runs to a `Report`."""
