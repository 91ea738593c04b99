"""The passes of `simplify`."""
