"""Policies as formulas for Z3, exact about the doubles that the engine computes."""
