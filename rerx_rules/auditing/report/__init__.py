"""The audit of a portfolio: what is measured, and the report that shows it."""
