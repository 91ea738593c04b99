"""The decision log: writing it, checking its chain, and deciding its records again."""
