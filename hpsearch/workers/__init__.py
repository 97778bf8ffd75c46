"""Worker processes, here or on a dask cluster, and their progress."""
