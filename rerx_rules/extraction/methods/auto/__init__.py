"""The default method, which cross-validates others and keeps the best."""
