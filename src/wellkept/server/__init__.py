"""The service: REST, MCP and the inspector. It only translates requests into library calls."""
