"""Measuring a policy against known results."""
