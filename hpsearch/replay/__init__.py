"""Stage 2: replaying searchers against a table."""
