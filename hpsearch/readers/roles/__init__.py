"""Working out what each column of a file or a cache is."""
