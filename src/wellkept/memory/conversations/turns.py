"""Reading a conversation's messages by position.

Kinds are looked up by name here, because importing them would make a cycle.
"""

from typing import Any

from wellkept.items.kinds import KINDS
from wellkept.items.reader import ALL, Reader
from wellkept.storage.rows import Row, Selection


def turns_of(conversation: str, **selected: Any) -> Selection:
    return Selection(kind="message", parent=conversation, order="position", **selected)


def latest_turns(reader: Reader, conversation: str, count: int | None) -> list[Row]:
    """Return the last `count` messages, or all, oldest first."""
    newest = turns_of(conversation, newest_first=True)
    return list(reader.scan(newest, limit=count, expected=count or ALL))[::-1]


def last_position(reader: Reader, conversation: str) -> int | None:
    """Return the last message's position, or None if there is none."""
    return next((turn.position for turn in latest_turns(reader, conversation, 1)), None)


def said_in(turn: Row) -> str:
    """Return a message's searchable text, which may be empty."""
    return KINDS[turn.kind].text(turn.body) or ""


def turn_count(reader: Reader, conversation: str) -> int:
    """Count a conversation's messages, without those that have expired."""
    counter = reader.by_key(KINDS["conversation"], conversation)
    return counter.body["count"] - reader.retention.overdue_turns[conversation] if counter else 0
