"""The estimators. A method of several files has a folder, and `registry` lists them all."""
