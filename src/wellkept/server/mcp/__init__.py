"""The MCP server: its tools, and its transports over stdio and HTTP."""
