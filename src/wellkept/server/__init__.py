"""The service: REST, MCP and the inspector. It translates, and holds no rules of its own."""
