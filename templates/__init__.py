"""Jinja templates for everything that is rendered."""
