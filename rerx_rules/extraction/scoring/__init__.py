"""A points scorecard: a pruned one-unit network whose inputs are conditions."""
