"""What only Postgres needs."""
