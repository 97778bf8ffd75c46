"""The recorded runs of a grid: in memory as a Table, and on disk as a cache."""
