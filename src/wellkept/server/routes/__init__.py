"""The routes under /v1. Our ids go in the path. Names that callers choose never do."""
