"""Pictures, which need the extra `plots`."""
