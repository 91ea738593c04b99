"""Several rule sets to one."""
