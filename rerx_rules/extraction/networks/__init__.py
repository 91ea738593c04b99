"""Small neural networks: their inputs, training, pruning and pictures."""
