"""Rules that imitate another model."""
