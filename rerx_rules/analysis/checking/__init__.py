"""What can be proved wrong, or pointless, about one policy."""
