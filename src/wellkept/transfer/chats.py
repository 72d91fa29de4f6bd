"""What the readers of chats share: a message's key, and a conversation's name."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime

from wellkept import limits, values
from wellkept.items.drafts import digest
from wellkept.memory.messages import message_draft
from wellkept.storage.tally import Tally
from wellkept.transfer.entries import Add, Place
from wellkept.values import JsonObject

ROLES = ("user", "assistant", "system", "developer", "tool", "function")


def as_identifier(value: object, field: str) -> str | None:
    """A source's id or name as one of ours. One that won't fit is cut, and stays distinct."""
    if value is None or value == "":
        return None
    text = str(value) if type(value) in (int, float) else values.string(value, field)
    fitting = values.printable(text).encode()[: limits.IDENTIFIER_BYTES].decode(errors="ignore")
    return text if fitting == text else f"{fitting[:100]}#{digest(text)}"


class Messages:
    """Keys one file's messages, so that importing it again, or a longer copy, repeats none."""

    def __init__(self, place: Place, tally: Tally) -> None:
        self._place = place
        self._tally = tally

    def add(self, conversation: str, message: JsonObject, id: object, at: datetime | None) -> Add:
        draft = message_draft(conversation, message | {"at": at, "key": None})
        if (key := as_identifier(id, "a message's id")) is None:
            said = {name: value for name, value in draft.body.items() if value is not None}
            fields = [conversation, said, draft.metadata, at and at.isoformat()]
            fingerprint = digest(json.dumps(fields, sort_keys=True))
            key = f"{fingerprint}-{self._tally.count(fingerprint)}"
        draft.key = key
        return Add(self._place, draft)


@contextmanager
def keyed_messages(place: Place) -> Iterator[Messages]:
    with closing(Tally()) as tally:
        yield Messages(place, tally)
