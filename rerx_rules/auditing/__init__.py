"""Evidence about what a policy does."""
