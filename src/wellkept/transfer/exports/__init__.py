"""Our own export format: its records, and the names of users in them."""
