"""Decision trees: their questions, growing and cutting back."""
