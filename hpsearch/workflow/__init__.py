"""Each command from start to end, and the objects that the API returns."""
