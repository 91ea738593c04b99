"""The training data, and what the user knows about it."""
