"""Rules that cut weighted sums."""
