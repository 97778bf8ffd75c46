"""A user's own code: loading it, sending it to other processes, and hashing it."""
