"""Tables, transactions and SQL. No other package knows which database is in use."""
