"""Learning policies from data."""
