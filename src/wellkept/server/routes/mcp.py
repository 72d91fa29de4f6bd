"""The MCP tools over HTTP. Each call is made with the credential that came with it."""

from fastapi import Request
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from wellkept import limits
from wellkept.errors import InvalidInput
from wellkept.server import inputs, scopes, tools
from wellkept.server.toolkit import Reach, ToolContext


class McpEndpoint:
    """A mistake in the URL fails the client's first request, where its person will see it."""

    def __init__(self) -> None:
        server = tools.create_server(_reach_of)
        server.streamable_http_app(
            json_response=True,
            stateless_http=True,
            # The gate has seen to these, for every route alike.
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
        http.state.reach = Reach(
            [await scopes.memory_to_read(http, user, space, shared) for space in spaces],
            await scopes.membership_of(http, user, asked.get("library", scopes.DEFAULT)),
            also=scopes.shared_to_read(http, asked.getlist("also")),
            is_read_only=shared is not None and not http.state.caller.may_write(shared),
        )
        # The transport would say so in plain text.
        if not http.headers.get("content-type", "").lower().startswith("application/json"):
            raise InvalidInput("MCP needs the header Content-Type: application/json.")
        await self._transport(scope, receive, send)


def _reach_of(context: ToolContext) -> Reach:
    http = context.request_context.request
    assert isinstance(http, Request)
    reach: Reach = http.state.reach
    return reach
