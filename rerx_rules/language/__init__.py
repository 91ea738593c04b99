"""The rule language: nodes, parser, type check and formatter."""
