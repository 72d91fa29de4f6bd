"""The MCP tools over HTTP. Each call is made with the credential that came with it."""

from fastapi import Request
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from wellkept import limits
from wellkept.errors import InvalidInput
from wellkept.server import inputs, scopes
from wellkept.server.mcp.server import create_server
from wellkept.server.mcp.toolkit import ToolContext, ToolScope


class McpEndpoint:
    """The ASGI app at /mcp. It checks the URL up front, so a mistake shows on connecting."""

    def __init__(self) -> None:
        server = create_server(_scope_of)
        server.streamable_http_app(
            json_response=True,
            stateless_http=True,
            # The gate already checks the body's size and the host, for every route.
            max_request_body_size=limits.BODY_BYTES,
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        self.running = server.session_manager.run
        self._transport = StreamableHTTPASGIApp(server.session_manager)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        http = Request(scope)
        inputs.check_query(http, ("user", "space", "shared", "also", "library"))
        asked = http.query_params
        user, shared = asked.get("user"), asked.get("shared")
        spaces = dict.fromkeys([asked.get("space", scopes.DEFAULT), scopes.DEFAULT])
        http.state.tool_scope = ToolScope(
            [await scopes.memory_to_read(http, user, space, shared) for space in spaces],
            await scopes.membership_of(http, user, asked.get("library", scopes.DEFAULT)),
            also=scopes.shared_to_read(http, asked.getlist("also")),
            is_read_only=shared is not None and not http.state.caller.may_write(shared),
        )
        # The transport checks this too, but its error is not JSON.
        if not http.headers.get("content-type", "").lower().startswith("application/json"):
            raise InvalidInput("MCP needs the header Content-Type: application/json.")
        await self._transport(scope, receive, send)


def _scope_of(context: ToolContext) -> ToolScope:
    http = context.request_context.request
    assert isinstance(http, Request)
    tool_scope: ToolScope = http.state.tool_scope
    return tool_scope
