"""The HTTP routes. Our ids go in the path, and names that callers choose go in the query."""
