"""Deciding rows."""
