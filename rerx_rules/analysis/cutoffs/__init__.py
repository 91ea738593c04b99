"""Where a policy draws the line between yes and no."""
