"""What ChatGPT remembers of its user: saved memories and custom instructions, as notes."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from wellkept.common.values import JsonObject
from wellkept.items.drafts import Draft
from wellkept.memory.notes import NOTE
from wellkept.recall.analysis import terms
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
_FILLER = frozenset(terms.of("forget user information memory"))


@dataclass
class _Memory:
    note: AddOnce
    last_seen: float = 0
    was_listed: bool = False


class SavedMemories:
    """Chats record each memory that was ever saved, so those deleted later are left out."""

    def __init__(self) -> None:
        self._memories: dict[tuple[Place, str], _Memory] = {}
        self._requests: list[tuple[Place, set[int], float]] = []
        self._last_list: dict[Place, float] = {}

    def note_command(self, place: Place, text: str, at: datetime | None) -> None:
        """Take in a message to the `bio` tool, which is text or a command in JSON."""
        texts, verbs = [text], "add"
        with suppress(ValueError, RecursionError, TypeError, KeyError):
            command = json.loads(text)
            texts, verbs = list(map(str, command["contents"])), str(command.get("cmd", "add"))
        for one in filter(str.strip, texts):
            if _FORGETTING.match(one) or _FORGETTING.search(verbs):
                self._requests.append((place, _keywords(one), _seconds(at)))
            elif "add" in verbs:
                self._see(place, one, at)
            else:
                self._requests.append((place, set(), _seconds(at)))

    def note_list(self, place: Place, text: object, at: datetime | None) -> None:
        """Take in the numbered list of all memories that the model was shown."""
        for one in filter(str.strip, _NUMBERED.split(text if isinstance(text, str) else "")):
            self._see(place, one, at).was_listed = True
            self._last_list[place] = max(self._last_list.get(place, 0), _seconds(at))

    def notes(self) -> Iterator[Entry]:
        yield Skip("request to forget or change a saved memory", len(self._requests))
        for (place, text), memory in self._memories.items():
            is_unlisted = memory.was_listed and memory.last_seen < self._last_list[place]
            keywords = _keywords(text)
            is_forgotten = any(
                whose == place and time >= memory.last_seen and words and words <= keywords
                for whose, words, time in self._requests
            )
            yield Skip("deleted memory") if is_unlisted or is_forgotten else memory.note

    def _see(self, place: Place, text: str, at: datetime | None) -> _Memory:
        new = _Memory(_note(place, "saved memory", text, at))
        memory = self._memories.setdefault((place, text.strip()), new)
        memory.last_seen = max(memory.last_seen, _seconds(at))
        return memory


class Instructions:
    """Every chat repeats the custom instructions of its day, so only the latest are kept."""

    def __init__(self) -> None:
        self._latest: dict[tuple[Place, str], tuple[float, AddOnce]] = {}

    def note(self, place: Place, message: JsonObject, at: datetime | None) -> bool:
        """Returns whether the message holds any."""
        content = an_object(message.get("content"), "content")
        plain = an_object(message.get("metadata"), "metadata").get("user_context_message_data")
        found, time = False, _seconds(at)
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


def _seconds(at: datetime | None) -> float:
    return at.timestamp() if at else 0


def _keywords(text: str) -> set[int]:
    return terms.content_terms(text) - _FILLER


def _unwrapped(text: object) -> str:
    if not isinstance(text, str):
        return ""
    fenced = _FENCED.search(text) if text.startswith("The user provided") else None
    return _PREAMBLE.sub("", fenced[1] if fenced else text)


def _note(place: Place, what: str, text: str, at: datetime | None) -> AddOnce:
    text, metadata = text.strip(), {"source": f"ChatGPT {what}"}
    key = f"chatgpt:{digest(text)}"
    return AddOnce(place, Draft(NOTE, {"text": text}, key=key, metadata=metadata, at=at))
