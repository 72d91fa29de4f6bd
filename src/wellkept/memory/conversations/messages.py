"""Messages, kept as they were given, and the conversations that number them."""

import copy
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.memory.conversations import echoes, summaries
from wellkept.memory.conversations.shapes import CARRIED, SAYING, TOOL_ROLES, as_item
from wellkept.memory.conversations.withholding import SPANS, as_given, without
from wellkept.memory.learning import bookmarks
from wellkept.memory.quoting import without_quotations
from wellkept.storage.rows import Row

#: Starts the key of each message that a buffer node stored, and so may trim.
BUFFERED = "buffer:"
_COMMON = ("at", "key", "metadata")
_UNRECALLED_ROLES = ("system", "developer", *TOOL_ROLES)
_TEXT_PARTS = ("text", "input_text", "output_text")


@dataclass(frozen=True, kw_only=True)
class Message(Item):
    conversation: str
    position: int
    role: str
    content: str | list[Any] | None
    name: str | None
    at: datetime
    #: Whatever else was given, such as `tool_calls`.
    extra: JsonObject
    _given: JsonObject = field(repr=False, compare=False)

    def to_dict(self) -> JsonObject:
        """Return the message ready to send: as it was given, without `at`, `key` and `metadata`."""
        return copy.deepcopy(self._given)

    @classmethod
    def _from_row(cls, row: Row, **computed: Any) -> Self:
        given = as_given(row.body)
        return super()._from_row(
            row,
            conversation=row.parent,
            content=given.get("content"),
            name=given.get("name"),
            extra={k: v for k, v in given.items() if k not in ("role", "content", "name")},
            _given=given,
        )


def content_text(content: str | list[Any] | None) -> str:
    """Extract the text of a message's content, skipping images, tool calls and the like."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_part_text, content)))
    return content or ""


def _part_text(part: object) -> str | None:
    if isinstance(part, dict) and part.get("type", "text") in _TEXT_PARTS:
        text = part.get("text")
        part = text.get("value") if isinstance(text, dict) else text  # As Assistants nest it.
    return part if isinstance(part, str) else None


def spoken_text(message: JsonObject) -> str | None:
    """Return a message's searchable text, or None for instructions and tool output.

    Quoted memory and withheld sentences are left out.
    """
    if message["role"].lower() in _UNRECALLED_ROLES:
        return None
    text = without_quotations(content_text(message.get("content")))
    return without(text, message.get(SPANS, ()))


def for_a_prompt(message: JsonObject) -> JsonObject:
    """Return the message ready to send, without the sentences that repeat forgotten text."""
    item = as_item(message)
    if SPANS not in message:
        return item
    text, content = spoken_text(message) or "…", item.get("content")
    if not isinstance(content, list):
        return item | {"content": text}
    first = next(part for part in content if _part_text(part))
    left = first | {"text": text} if isinstance(first, dict) else text
    return item | {"content": [left, *(part for part in content if not _part_text(part))]}


def is_tool_result(message: JsonObject) -> bool:
    parts = content if isinstance(content := message.get("content"), list) else []
    return message["role"].lower() in TOOL_ROLES or any(
        isinstance(part, dict) and part.get("type") == "tool_result" for part in parts
    )


def edited(message: JsonObject, changes: JsonObject) -> JsonObject:
    """Apply changes to a message, and to the framework's item that it carries, if any."""
    new = _with_changes(message, changes)
    if isinstance(item := message.get(CARRIED), dict):
        if _speech(item) == _speech(message):
            own = {name: value for name, value in changes.items() if name not in _COMMON}
            new[CARRIED] = _with_changes(item, own)
        elif _speech(new) != _speech(message):
            raise InvalidInput(
                "This message only carries an item, such as a tool call, so it has no role or "
                "content to change. Delete it instead."
            )
    return new


def _with_changes(message: JsonObject, changes: JsonObject) -> JsonObject:
    new = message | changes
    if "name" in changes and new["name"] is None:  # Left out, as from one that never had a name.
        del new["name"]
    return new


def _speech(message: JsonObject) -> tuple[object, object]:
    return message.get("role"), message.get("content")


def _want_for_drafts(batch: Batch, drafts: list[Draft]) -> None:
    summaries.want_for_new_turns(batch, Counter(draft.parent for draft in drafts))
    batch.want_keys(bookmarks.BOOKMARK, (draft.parent for draft in drafts if draft.key))


def _want_for_hooks(batch: Batch, turns: list[Row]) -> None:
    for conversation in {turn.parent for turn in turns}:
        summaries.want_stored(batch, conversation)
        batch.want_keys(bookmarks.BOOKMARK, [conversation])
    echoes.want_replies(batch, turns)


def _on_removed(batch: Batch, turns: list[Row]) -> None:
    summaries.retract(batch, turns)
    echoes.withhold(batch, turns)


def _on_changed(batch: Batch, changes: list[tuple[Row, Row]]) -> None:
    summaries.retract(batch, (old for old, new in changes if old.body != new.body))
    bookmarks.reread_edited(batch, changes)
    echoes.keep_through_edits(batch, changes)
    if any(_has_lost_words(old, new) for old, new in changes):
        echoes.withhold(batch, [old for old, _ in changes])


def _has_lost_words(old: Row, new: Row) -> bool:
    before, after = (spoken_text(as_given(row.body)) or "" for row in (old, new))
    return before not in after


CONVERSATION = Kind("conversation", Item, internal=True)
#: A placeholder for a message that a rewind removed. It has its key, time and metadata only.
WITHHELD = Kind("withheld_message", Item, internal=True)
MESSAGE = Kind(
    "message",
    Message,
    text=spoken_text,
    title=lambda body: body.get("name"),
    role=lambda body: body["role"],
    indexed_name=lambda draft: BUFFERED if (draft.key or "").startswith(BUFFERED) else None,
    counted_by=CONVERSATION,
    recalled=True,
    want_for_drafts=_want_for_drafts,
    want_for_hooks=_want_for_hooks,
    on_added=summaries.on_turns_added,
    on_removed=_on_removed,
    on_changed=_on_changed,
)


def message_draft(conversation: str, message: object) -> Draft:
    if isinstance(message, Message):
        message = message.to_dict() | {name: getattr(message, name) for name in _COMMON}
    if not isinstance(message, Mapping):
        raise values.wrong_type("a message", "a dict with a role and content", message)
    given = as_given(dict(message))
    common = {name: given.pop(name, None) for name in _COMMON}
    values.text(given.get("role"), "a message's role")
    values.optional_string(given.get("name"), "a message's name")
    if not isinstance(content := given.get("content"), str | list | tuple | None):
        raise values.wrong_type("a message's content", "text, a list of parts or None", content)
    if given.keys().isdisjoint(SAYING):
        raise InvalidInput("a message needs content, which may be None")
    return Draft(MESSAGE, values.json_object(given, "message"), parent=conversation, **common)
