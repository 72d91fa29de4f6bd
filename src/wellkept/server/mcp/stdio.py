"""MCP on standard input and output. The SDK's own loop would read a message of any size."""

import json
import re
import sys
from collections.abc import AsyncIterator
from typing import Any, cast

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, ErrorData, JSONRPCError

from wellkept import limits
from wellkept.common.sizes import too_large

# Clients write a request's id before its params or after them, so it is near one end of the line.
_END_BYTES = limits.KIB
_ID = rb'\s*"id"\s*:\s*(0|-?[1-9]\d*|"[ !#-\[\]-~]*")\s*'
_OTHER = rb'\s*"\w+"\s*:\s*"[^"\\]*"\s*'
_ID_FIRST = re.compile(rb"\s*\{(?:%b,)*%b," % (_OTHER, _ID))
_ID_LAST = re.compile(rb",%b(?:,%b)*\}\s*\Z" % (_ID, _OTHER))


async def serve(server: MCPServer[Any]) -> None:
    """Serve until the input ends. A message that is too large gets an error, and is skipped."""

    async def lines() -> AsyncIterator[str]:
        while line := await anyio.to_thread.run_sync(_read_line):
            if isinstance(line, JSONRPCError):
                await replies.send(SessionMessage(line))
            else:
                yield line

    # Only the low-level server takes streams, and the session manager is the public way to get it.
    server.streamable_http_app()
    inner = server.session_manager.app
    async with stdio_server(cast("anyio.AsyncFile[str]", lines())) as (requests, replies):
        await inner.run(requests, replies, inner.create_initialization_options())


def _read_line() -> str | JSONRPCError:
    line = sys.stdin.buffer.readline(limits.BODY_BYTES + 1)
    if len(line) <= limits.BODY_BYTES or line.endswith(b"\n"):
        return line.decode(errors="replace")
    start, end = line[:_END_BYTES], line[-_END_BYTES:]
    while not end.endswith(b"\n") and (more := sys.stdin.buffer.readline(limits.MIB)):
        end = (end + more)[-_END_BYTES:]
    found = _ID_FIRST.match(start) or _ID_LAST.search(end)
    error = ErrorData(
        code=INVALID_REQUEST, message=str(too_large("The message", limits.BODY_BYTES))
    )
    return JSONRPCError(jsonrpc="2.0", id=json.loads(found[1]) if found else None, error=error)
