"""Bringing a rule file up to date with new rows, in as few changes as they justify."""
