"""Three-way merging of edits to a policy."""
