"""Rules that give a number."""
