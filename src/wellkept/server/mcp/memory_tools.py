"""The MCP tools that keep, find, read and remove memories."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from wellkept import limits
from wellkept.api.internals import spaces_of
from wellkept.api.memory import Memory
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput, NotFound
from wellkept.items.kinds import KINDS
from wellkept.items.store import Space
from wellkept.memory import listing
from wellkept.memory.hits import recalled_kinds, search_memory
from wellkept.search.search import Found
from wellkept.server.mcp.toolkit import (
    ADDS,
    READS,
    REMOVES,
    ToolContext,
    ToolScope,
    truncate,
    with_tool_errors,
)
from wellkept.storage.rows import Row

Id = Annotated[str, Field(description="An id from recall, list_memories or remember.")]
Count = Annotated[int, Field(ge=1, description=f"At most {limits.TOOL_HITS} are given.")]

_NO_SUCH_MEMORY = "There is no memory with that id. Use recall to find it."
_KEY = 'A short name, such as "deploy-command". Using it again replaces this memory.'
_PERSONAL = "True for what holds of the person in every project, such as a preference."
_LABEL_CHARACTERS = 100


def add_memory_tools(server: MCPServer[Any], scope_of: Callable[[ToolContext], ToolScope]) -> None:
    @server.tool(annotations=ADDS)
    @with_tool_errors
    def remember(
        text: Annotated[str, Field(description='Such as "Allergic to peanuts".')],
        context: ToolContext,
        key: Annotated[str, Field(description=_KEY)] = "",
        personal: Annotated[bool, Field(description=_PERSONAL)] = False,
        pinned: Annotated[bool, Field(description="Only for what matters every time.")] = False,
    ) -> JsonObject:
        """Keep one fact, preference or decision for later conversations. Write it so that it
        makes sense alone, with names and dates spelt out. The same text twice is kept once."""
        memory = scope_of(context).writable()[-1 if personal else 0]
        return {"id": memory.remember(text, key=key or None, pinned=pinned).id}

    @server.tool(name="context", annotations=READS)
    @with_tool_errors
    def for_request(
        query: Annotated[str, Field(description="The person's request, in their own words.")],
        context: ToolContext,
        tokens: Annotated[int, Field(ge=1, le=limits.NODE_CONTEXT_TOKENS)] = limits.PRELOAD_TOKENS,
    ) -> JsonObject:
        """Get what is worth knowing for a request: what is related to it, and what the person
        has told of themselves, such as an allergy for a menu. Later lines outdate earlier ones."""
        scope = scope_of(context)
        *projects, person = scope.own
        found = person.context(query, tokens=tokens, also=[*projects, *scope.also])
        return {"text": values.printable(found.text), "ids": [hit.id for hit in found.hits]}

    @server.tool(annotations=READS)
    @with_tool_errors
    def recall(
        query: Annotated[str, Field(description="A question, or a few words.")],
        context: ToolContext,
        k: Count = 8,
    ) -> JsonObject:
        """Search memory by meaning and by keyword. The best memories come first, each with its
        id, time and a score from 0 to 1. One with a low score is probably unrelated. One with
        `shared` is common knowledge from that space, and not about the person."""
        scope = scope_of(context)
        spaces = _spaces([*scope.own, *scope.also])
        k = min(k, limits.TOOL_HITS)
        found = search_memory(spaces, query, k=k, kinds=None, accepts=None, min_score=0)
        return {"memories": [_hit(scope, one) for one in found]}

    @server.tool(annotations=READS)
    @with_tool_errors
    def list_memories(
        context: ToolContext,
        kind: Annotated[str, Field(description="Such as note, message or fact.")] = "note",
        limit: Count = limits.TOOL_HITS,
        after: Annotated[str, Field(description="The `next` of the previous page.")] = "",
    ) -> JsonObject:
        """List memories of one kind, newest first. If there are more, the result has `next`."""
        scope, size = scope_of(context), min(limit, limits.TOOL_HITS)
        found = listing.newest(
            _spaces(scope.own), recalled_kinds([kind]), limit=size + 1, after=after or None
        )
        page = [_describe(scope, *one, truncate(listing.text_of(one.row))) for one in found[:size]]
        return {"memories": page, **({"next": page[-1]["id"]} if len(found) > size else {})}

    @server.tool(annotations=READS)
    @with_tool_errors
    def get_memory(
        id: Id,
        context: ToolContext,
        start: Annotated[int, Field(ge=0, description="How many characters to skip.")] = 0,
    ) -> JsonObject:
        """Read one memory in full. A very long one comes in parts: pass `next` as `start`."""
        scope, end = scope_of(context), start + limits.TOOL_RESULT_CHARACTERS
        if (found := listing.find(_spaces([*scope.own, *scope.also]), id)) is None:
            raise NotFound(_NO_SUCH_MEMORY)
        if start > len(text := listing.text_of(found.row)):
            raise InvalidInput(f"That memory has only {len(text):,} characters.")
        more = {"next": end} if end < len(text) else {}
        return _describe(scope, *found, truncate(text, end - start, start)) | more

    @server.tool(annotations=REMOVES)
    @with_tool_errors
    def forget(id: Id, context: ToolContext) -> JsonObject:
        """Remove one memory for good, because it is wrong or the person asks you to. To correct
        one that has a key, remember the right text with that key instead."""
        if not any(memory.forget(id) for memory in scope_of(context).writable()):
            raise NotFound(_NO_SUCH_MEMORY)
        return {"forgotten": id}


def _spaces(memories: Sequence[Memory]) -> list[Space]:
    return spaces_of(memories[0], memories[1:])


def _hit(scope: ToolScope, found: Found) -> JsonObject:
    """Describe a hit. For a long item, this shows only the passage that matched."""
    whole, passage = listing.text_of(found.row), found.text
    if (start := whole.find(passage)) < 0:  # The passage begins in a document's title.
        start, passage = 0, whole
    text = truncate(whole, min(len(passage), limits.TOOL_TEXT_CHARACTERS), start)
    return _describe(scope, found.space, found.row, text) | {"score": round(found.ranked.score, 2)}


def _describe(scope: ToolScope, space: Space, row: Row, text: str) -> JsonObject:
    kind, first = KINDS[row.kind], scope.own[0]
    labels = {
        "name": kind.title(row.body) or kind.role(row.body),
        "key": row.key if kind.name == "note" else None,
        "shared": space.public_name if space.is_shared else None,
    }
    is_personal = not space.is_shared and first.space != space.name == scope.own[-1].space
    return {
        "id": row.id,
        "text": text,
        "kind": row.kind,
        "at": row.at.isoformat(timespec="minutes"),
        **{name: truncate(label, _LABEL_CHARACTERS) for name, label in labels.items() if label},
        **({"personal": True} if is_personal else {}),
    }
