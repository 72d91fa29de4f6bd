"""Chat logs in CSV or JSON, whose columns are told by their names and their values."""
