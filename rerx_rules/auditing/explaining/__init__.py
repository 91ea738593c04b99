"""One decision: how it was reached, why, and what would change it."""
