"""The service: REST, MCP and the inspector. It translates, and holds no rules of its own."""

from wellkept.extras import needs_extra

with needs_extra("server"):
    import fastapi  # noqa: F401
    import mcp  # noqa: F401
    import prometheus_client  # noqa: F401
    import uvicorn  # noqa: F401
