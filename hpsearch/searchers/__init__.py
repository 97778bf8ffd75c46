"""Search methods: one small protocol, and one file for each library."""
