"""Live tuning: what answers the search loop from the cache, or else by training."""
