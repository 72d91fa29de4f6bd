"""How far each conversation has been learned from, and what to read next."""

from collections.abc import Iterator
from dataclasses import dataclass

from wellkept import limits
from wellkept.common.chunking import group_by
from wellkept.common.values import JsonObject
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.reader import Reader
from wellkept.memory.conversations.turns import said_in, turns_of
from wellkept.memory.learning import budget
from wellkept.storage.rows import Row

BOOKMARK = Kind("learning_bookmark", Item, internal=True)

_UNREAD: JsonObject = {
    # The position of the last message that was begun.
    "through": -1,
    # For long or edited messages up to there, the offset from which to go on reading.
    "unfinished": {},
}


@dataclass(frozen=True)
class Part:
    """A message or, if it is too long for one call, some of it."""

    message: Row
    speaker: str
    text: str

    @property
    def tokens(self) -> int:
        return budget.ENVELOPE_TOKENS + budget.tokens(self.speaker) + budget.tokens(self.text)


@dataclass(frozen=True)
class Reading:
    """The messages for one LLM call, and the bookmark before and after it."""

    conversation: str
    parts: list[Part]
    before: JsonObject
    after: JsonObject

    @property
    def finished_messages(self) -> int:
        return sum(part.message.id not in self.after["unfinished"] for part in self.parts)


def next_reading(reader: Reader, conversation: str) -> Reading | None:
    before = _bookmark(reader, conversation)
    waiting = reader.get_many(sorted(before["unfinished"]))
    through = before["through"]
    unfinished = {id: before["unfinished"][id] for id in sorted(waiting)}
    parts: list[Part] = []
    room = budget.MESSAGES_TOKENS
    for message in _unread(reader, conversation, waiting, through):
        start = unfinished.get(message.id, 0)
        rest = said_in(message)[start:]
        speaker = budget.head(
            message.body.get("name") or message.body["role"], budget.SPEAKER_TOKENS
        )
        fitting = len(budget.head(rest, room - Part(message, speaker, "").tokens))
        if parts and (fitting < len(rest) or len(parts) == limits.LEARN_MESSAGES):
            break
        through = max(through, message.position or 0)
        unfinished.pop(message.id, None)
        if fitting < len(rest):
            rest = rest[: _last_break(rest, fitting)]
            unfinished[message.id] = start + len(rest)
            parts.append(Part(message, speaker, rest))
            break
        if rest.strip():
            parts.append(Part(message, speaker, rest))
            room -= parts[-1].tokens
    after = {"through": through, "unfinished": unfinished}
    return None if after == before else Reading(conversation, parts, before, after)


def is_current(reader: Reader, reading: Reading) -> bool:
    """Whether nobody has learned from these messages, or changed them, since they were read."""
    reader.want_keys(BOOKMARK, [reading.conversation])
    stored = reader.get_many([part.message.id for part in reading.parts])
    return _bookmark(reader, reading.conversation) == reading.before and all(
        stored.get(part.message.id) == part.message for part in reading.parts
    )


def advance(batch: Batch, reading: Reading) -> None:
    # Derived from the counter, so that clearing the conversation removes the bookmark.
    if counter := batch.by_key(KINDS["conversation"], reading.conversation):
        bookmark = batch.put(Draft(BOOKMARK, reading.after, key=reading.conversation))
        batch.derive(bookmark.id, [counter.id])


def reread_edited(batch: Batch, changes: list[tuple[Row, Row]]) -> None:
    """Mark edited messages as unread, since what was learned from their old words is gone."""
    reworded = (new for old, new in changes if KINDS[new.kind].says_otherwise(old.body, new.body))
    edited = group_by(reworded, lambda row: row.parent)
    for conversation, bookmark in batch.by_keys(BOOKMARK, list(edited)).items():
        through = bookmark.body["through"]
        again = {row.id: 0 for row in edited[conversation] if (row.position or 0) <= through}
        batch.put(Draft.of(bookmark, unfinished=bookmark.body["unfinished"] | again))


def _bookmark(reader: Reader, conversation: str) -> JsonObject:
    row = reader.by_key(BOOKMARK, conversation)
    return row.body if row else _UNREAD


def _unread(
    reader: Reader, conversation: str, waiting: dict[str, Row], after: int
) -> Iterator[Row]:
    yield from (waiting[id] for id in sorted(waiting))
    onward = turns_of(conversation, after=after)
    yield from reader.scan(
        onward, accept=lambda row: bool(said_in(row).strip()), limit=limits.LEARN_MESSAGES
    )


def _last_break(text: str, most: int) -> int:
    for separator in ("\n", ". ", "。", " "):
        if (found := text.rfind(separator, most // 2, most)) >= 0:
            return found + len(separator)
    return most
