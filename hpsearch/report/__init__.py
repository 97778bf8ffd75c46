"""Stage 3: statistics, tables and figures from saved results."""
