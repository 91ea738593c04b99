"""Policies as SQL, Python and Markdown."""
