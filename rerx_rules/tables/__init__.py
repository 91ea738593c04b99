"""Reading and writing users' data files."""
