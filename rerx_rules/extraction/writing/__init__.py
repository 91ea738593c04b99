"""From what was learned to the items of a rule file."""
