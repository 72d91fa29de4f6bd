"""Conversations by latest activity, each with its title and its first and last time."""

from dataclasses import dataclass
from datetime import datetime

from wellkept.items.reader import Reader
from wellkept.memory.conversations.messages import spoken_text
from wellkept.storage.queries import conversations
from wellkept.storage.queries.conversations import Activity
from wellkept.storage.transaction import Later

_TITLE_CHARACTERS = 60


@dataclass(frozen=True, kw_only=True)
class ConversationInfo:
    name: str
    #: The `title` in its last or first message's metadata, or else the user's opening words.
    title: str
    #: The number of messages.
    messages: int
    #: The times of its first and last message.
    first_at: datetime
    last_at: datetime


def recent(reader: Reader, limit: int, offset: int = 0) -> Later[list[ConversationInfo]]:
    """Ask for the latest conversations, newest first. They arrive with the next read."""
    found = conversations.latest(reader.tx, reader.space, limit, offset)
    return lambda: [
        ConversationInfo(
            name=one.name,
            title=_title(one),
            messages=one.messages - reader.retention.overdue_turns[one.name],
            first_at=one.first_at,
            last_at=one.last_at,
        )
        for one in found()
    ]


def _title(conversation: Activity) -> str:
    for metadata in conversation.metadata:
        if isinstance(title := metadata.get("title"), str) and title.strip():
            return title
    opening = " ".join((spoken_text(conversation.opening) or "").split())
    if len(opening) <= _TITLE_CHARACTERS:
        return opening or conversation.name
    return opening[:_TITLE_CHARACTERS].rsplit(" ", 1)[0] + "…"
