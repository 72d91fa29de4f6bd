"""What ChatGPT remembers of its user: saved memories and custom instructions, as notes."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from wellkept.common.values import JsonObject
from wellkept.items.drafts import Draft
from wellkept.memory.notes import NOTE
from wellkept.storage.digests import digest
from wellkept.transfer.entries import AddOnce, Entry, Skip
from wellkept.transfer.options import Place
from wellkept.transfer.parsing.fields import an_object

# Each instruction's field in the message's metadata, and in its content, where it is wrapped.
_INSTRUCTIONS = {"about_user_message": "user_profile", "about_model_message": "user_instructions"}
_FENCED = re.compile(r"```(.*)```", re.DOTALL)
_PREAMBLE = re.compile(r"\A(\s*(Follow the instructions below|All the following instr).*)+")
_NUMBERED = re.compile(r"^\d+\. (?:\[[\d-]+\]\.? )?", re.MULTILINE)
_FORGETTING = re.compile(r"\s*forget\b", re.IGNORECASE)


def saved(place: Place, text: str, at: datetime | None) -> Iterator[Entry]:
    """The notes in a message to the `bio` tool, which is text or a command in JSON."""
    texts, forgets = [text], False
    with suppress(ValueError, RecursionError, TypeError, KeyError):
        command = json.loads(text)
        texts, forgets = list(map(str, command["contents"])), "add" not in command.get("cmd", "add")
    for one in filter(str.strip, texts):
        if forgets or _FORGETTING.match(one):
            yield Skip("request to forget or change a saved memory")
        else:
            yield _note(place, "saved memory", one, at)


def listed(place: Place, text: object, at: datetime | None) -> Iterator[Entry]:
    """The notes in the numbered list of memories that the model was shown."""
    for one in filter(str.strip, _NUMBERED.split(text if isinstance(text, str) else "")):
        yield _note(place, "saved memory", one, at)


class Instructions:
    """Every chat repeats the custom instructions of its day, so only the latest are kept."""

    def __init__(self) -> None:
        self._latest: dict[tuple[Place, str], tuple[float, AddOnce]] = {}

    def note(self, place: Place, message: JsonObject, at: datetime | None) -> bool:
        """Returns whether the message holds any."""
        content = an_object(message.get("content"), "content")
        plain = an_object(message.get("metadata"), "metadata").get("user_context_message_data")
        found, time = False, at.timestamp() if at else 0
        for field, wrapped in _INSTRUCTIONS.items():
            text = an_object(plain, "custom instructions").get(field) or _unwrapped(
                content.get(wrapped)
            )
            if isinstance(text, str) and text.strip():
                found = True
                if (place, field) not in self._latest or self._latest[place, field][0] < time:
                    self._latest[place, field] = time, _note(place, "custom instructions", text, at)
        return found

    def notes(self) -> Iterator[Entry]:
        return (note for _, note in self._latest.values())


def _unwrapped(text: object) -> str:
    if not isinstance(text, str):
        return ""
    fenced = _FENCED.search(text) if text.startswith("The user provided") else None
    return _PREAMBLE.sub("", fenced[1] if fenced else text)


def _note(place: Place, what: str, text: str, at: datetime | None) -> AddOnce:
    text, metadata = text.strip(), {"source": f"ChatGPT {what}"}
    key = f"chatgpt:{digest(text)}"
    return AddOnce(place, Draft(NOTE, {"text": text}, key=key, metadata=metadata, at=at))
