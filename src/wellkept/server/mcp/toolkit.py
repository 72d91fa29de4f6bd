"""What the MCP tools share: the scope of a call, error handling and truncation."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from wellkept import limits
from wellkept.api.memory import Memory
from wellkept.auth.callers import Forbidden
from wellkept.auth.procedures import Membership
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import WellkeptError

Arguments = ParamSpec("Arguments")
ToolContext = Context[Any, Any]

READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)
REMOVES = ToolAnnotations(destructive_hint=True, idempotent_hint=True, open_world_hint=False)


@dataclass(frozen=True)
class ToolScope:
    """The memories and procedures that one tool call may use."""

    #: All are read. A new note goes to the first, or if it is personal to the last.
    own: Sequence[Memory]
    procedures: Membership
    #: Searched too, and never changed.
    also: Sequence[Memory] = ()
    is_read_only: bool = False

    def writable(self) -> Sequence[Memory]:
        if self.is_read_only:
            raise Forbidden(f"This key may only read the shared space {self.own[0].space!r}.")
        return self.own


def with_tool_errors(tool: Callable[Arguments, JsonObject]) -> Callable[Arguments, JsonObject]:
    """Convert our errors to `ToolError`, the only kind whose message reaches the model."""

    @functools.wraps(tool)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> JsonObject:
        try:
            return tool(*args, **kwargs)
        except WellkeptError as error:
            raise ToolError(truncate(str(error))) from error

    wrapper.__doc__ = " ".join(str(tool.__doc__).split())
    return wrapper


def truncate(text: str, limit: int = limits.TOOL_TEXT_CHARACTERS, start: int = 0) -> str:
    """Return `limit` characters from `start`, saying how many are left out on either side."""
    left = len(text) - start - limit
    before = f"({start:,} earlier characters) …" if start else ""
    after = f"… ({left:,} more characters)" if left > 0 else ""
    return before + values.printable(text[start : start + limit]) + after
