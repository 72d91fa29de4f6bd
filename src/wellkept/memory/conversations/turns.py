"""Reading a conversation's messages by their position.

It names their kind without importing it, since that kind's hooks lead back here.
"""

from typing import Any

from wellkept.items.kinds import KINDS
from wellkept.items.reader import ALL, Reader
from wellkept.storage.rows import Row, Selection


def turns_of(conversation: str, **selected: Any) -> Selection:
    return Selection(kind="message", parent=conversation, order="position", **selected)


def latest_turns(reader: Reader, conversation: str, count: int | None) -> list[Row]:
    """The last few, or all, oldest first."""
    newest = turns_of(conversation, newest_first=True)
    return list(reader.scan(newest, limit=count, expected=count or ALL))[::-1]


def last_position(reader: Reader, conversation: str) -> int | None:
    """None if there are no messages."""
    return next((turn.position for turn in latest_turns(reader, conversation, 1)), None)


def said_in(turn: Row) -> str:
    """The speaker's own words, if there are any."""
    return KINDS[turn.kind].text(turn.body) or ""
