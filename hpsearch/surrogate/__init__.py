"""Models that stand in for the training on a sampled table."""
