"""Symbolic work on policies."""
