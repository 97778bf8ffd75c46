"""The field's tabular benchmarks: a module for each source."""
