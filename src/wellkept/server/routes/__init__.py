"""The routes under /v1, and /mcp. Our ids go in the path. Names that callers choose never do."""
