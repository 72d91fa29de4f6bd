"""A conversation's summary. It is brought up to date when asked for, from the new turns alone."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any, Self

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import Unavailable, warn
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.filters import Predicate
from wellkept.items.kinds import Item, Kind
from wellkept.items.reader import Reader
from wellkept.items.store import Space
from wellkept.memory.conversations import extracts
from wellkept.memory.conversations.extracts import Sentence
from wellkept.memory.conversations.turns import last_position, said_in, turns_of
from wellkept.storage.queries import lineage
from wellkept.storage.rows import Row, Selection

_NO_SUMMARY: JsonObject = {
    # What a person or an LLM wrote, and the position of the last turn that it may speak of.
    "written": None,
    "written_through": -1,
    # Sentences from the turns after that one, and the position of the last turn that was read.
    "sentences": [],
    "through": -1,
    # Whether turns have been forgotten or edited, so that the others have to be read again.
    "stale": False,
    # False spares a summary that changes at every turn its vectors, until a recall looks for it.
    "indexed": True,
}
_UNINDEXED = "unindexed"


@dataclass(frozen=True, kw_only=True)
class Summary(Item):
    conversation: str
    text: str
    #: Its sentences, the telling words in them, and the names.
    key_points: list[str]
    topics: list[str]
    entities: list[str]

    def __str__(self) -> str:
        return self.text

    @classmethod
    def _from_row(cls, row: Row, **computed: Any) -> Self:
        return super()._from_row(row, conversation=row.parent)


def _sentences(body: JsonObject) -> list[Sentence]:
    return [Sentence(*fields) for fields in body["sentences"]]


def rendered(body: JsonObject) -> JsonObject:
    """The fields of the record."""
    written, sentences = body["written"] or "", _sentences(body)
    points = [*(extracts.split(written) if written else ()), *(s.text for s in sentences)]
    return {
        "text": "\n".join(filter(None, [written, *(s.line for s in sentences)])),
        "key_points": points,
        "topics": extracts.topics(points),
        "entities": extracts.names(points),
    }


SUMMARY = Kind(
    "summary",
    Summary,
    text=lambda body: body["text"] if body["indexed"] else None,
    indexed_name=lambda draft: None if draft.body["indexed"] else _UNINDEXED,
    recalled=True,
)


def stored_summary(reader: Reader, conversation: str) -> Row | None:
    return reader.by_key(SUMMARY, conversation, conversation)


def passing_summaries(
    reader: Reader,
    matches: Predicate | None,
    *,
    conversation: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> list[Row]:
    """The stored summaries of the conversations whose messages all pass the filters."""
    passes: dict[str, bool] = {}
    for name, metadata, *ends in lineage.spans(reader.tx, reader.space, "message", conversation):
        first, last = map(values.from_microseconds, ends)
        passes[name] = (
            passes.get(name, True)
            and (matches is None or matches(values.load_json(metadata)))
            and (since is None or since <= first)
            and (until is None or last <= until)
        )
    summaries = reader.scan(Selection(kind=SUMMARY.name, parent=conversation))
    return [row for row in summaries if passes.get(row.parent)]


def index_summaries(space: Space) -> bool:
    """Make every summary searchable, and say whether there are any."""
    unindexed = Selection(kind=SUMMARY.name, name=_UNINDEXED)
    with space.read() as reader:
        if not any(reader.scan(Selection(kind=SUMMARY.name), limit=1)):
            return False
        drafts = [Draft.of(row, indexed=True) for row in reader.scan(unindexed)]
    if drafts:
        try:
            with space.write(drafts) as batch:
                batch.put_many([Draft.of(row, indexed=True) for row in batch.scan(unindexed)])
        except Unavailable as error:  # A recall must work on a full or locked store.
            warn(f"Some summaries were not searched. {error}")
    return True


def current_summary(space: Space, conversation: str) -> Summary:
    """The summary of all turns so far. It is written to only if there are new ones."""
    with space.read() as reader:
        row = stored_summary(reader, conversation)
        last = last_position(reader, conversation)
    if last is not None and (row is None or _lags(row.body, last)):
        try:
            with space.write() as batch:
                row = fold_turns(batch, conversation)
        except Unavailable:  # Storing it only saves work, so a full or locked store can do without.
            with space.read() as reader:
                row = stored_summary(reader, conversation)
                body = folded(reader, conversation, row, None)
            return replace(_summary_in(row, conversation), **rendered(body))
    return _summary_in(row, conversation)


def _summary_in(row: Row | None, conversation: str) -> Summary:
    if row is not None:
        return SUMMARY.load(row)
    now = values.now()
    return Summary(
        id="",
        key=None,
        metadata={},
        created_at=now,
        updated_at=now,
        conversation=conversation,
        **rendered(_NO_SUMMARY),
    )


def fold_turns(
    batch: Batch, conversation: str, through: int | None = None, *, indexed: bool = True
) -> Row | None:
    """Bring the stored summary up to a position, or up to date."""
    row = stored_summary(batch, conversation)
    body = folded(batch, conversation, row, through)
    if body == (row.body if row else _NO_SUMMARY):
        return row
    return batch.put(_draft(conversation, body | {"indexed": indexed}))


def folded(reader: Reader, conversation: str, row: Row | None, through: int | None) -> JsonObject:
    """The body of a summary, with the turns up to a position, or all, folded in."""
    return _folded(reader, conversation, row.body if row else _NO_SUMMARY, through)


def _folded(reader: Reader, conversation: str, body: JsonObject, through: int | None) -> JsonObject:
    if through is not None and not _lags(body, through):
        return body
    kept, read = (
        ([], body["written_through"]) if body["stale"] else (_sentences(body), body["through"])
    )
    last = math.inf if through is None else max(through, body["through"], read)
    turns = reader.scan(
        turns_of(conversation, after=read), limit=None if through is None else int(last - read)
    )
    while some := [turn for turn in islice(turns, 1000) if (turn.position or 0) <= last]:
        kept, read = extracts.best_of(kept, _spoken(some)), some[-1].position
    return body | {
        "sentences": [list(astuple(sentence)) for sentence in kept],
        "through": max(read, body["through"]),
        "stale": False,
    }


def of_stretch(reader: Reader, conversation: str, after: int, through: int) -> JsonObject:
    """The body of a summary of these turns alone."""
    return _folded(reader, conversation, _NO_SUMMARY | {"through": after}, through)


def write_summary(
    batch: Batch, conversation: str, text: str, through: int | None = None, *, indexed: bool = True
) -> Row:
    """Set the summary of the turns up to a position, or of all. Later turns add their sentences.

    Forgetting or editing any of those turns discards the text, which may hold its words.
    """
    if through is None and (through := last_position(batch, conversation)) is None:
        through = -1
    written = {"written": text, "written_through": through, "through": through, "indexed": indexed}
    return batch.put(_draft(conversation, _NO_SUMMARY | written))


def on_turns_removed(batch: Batch, turns: list[Row]) -> None:
    _retract(batch, turns, edited=False)


def on_turns_changed(batch: Batch, changes: list[tuple[Row, Row]]) -> None:
    edited = [old for old, new in changes if old.body != new.body]
    _retract(batch, edited, edited=True)


def _retract(batch: Batch, turns: Sequence[Row], *, edited: bool) -> None:
    """Take the turns' words out at once. Other sentences take their place on the next reading."""
    by_conversation = defaultdict(list)
    for turn in turns:
        by_conversation[turn.parent].append(turn)
    for conversation, lost in by_conversation.items():
        if (row := stored_summary(batch, conversation)) is None:
            continue
        if last_position(batch, conversation) is None:
            batch.remove([row])
            continue
        ids, earliest = {turn.id for turn in lost}, min(turn.position or 0 for turn in lost)
        body = dict(row.body)
        body["sentences"] = [fields for fields in body["sentences"] if fields[0] not in ids]
        if earliest <= body["written_through"]:
            body |= {"written": None, "written_through": -1}
        if body != row.body or (edited and earliest <= body["through"]):
            batch.put(_draft(conversation, body | {"stale": True}))


def _lags(body: JsonObject, position: int) -> bool:
    return bool(body["stale"] or body["through"] < position)


def _spoken(turns: Iterable[Row]) -> Iterable[Sentence]:
    for turn in turns:
        yield from extracts.sentences(
            turn.id, turn.body["role"], turn.body.get("name"), said_in(turn)
        )


def _draft(conversation: str, body: JsonObject) -> Draft:
    return Draft(SUMMARY, body | rendered(body), key=conversation, parent=conversation)
