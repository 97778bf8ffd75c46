"""Working out what each column of a user's file is."""
