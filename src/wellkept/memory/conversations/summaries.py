"""A conversation's summary.

Writes fold older turns into a stored summary, a run at a time. Reads fold in the latest turns in
memory, so they write nothing and cost the same however long the conversation is.
"""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from itertools import islice, takewhile
from operator import attrgetter
from typing import Any, Self

from wellkept.common import values
from wellkept.common.chunking import group_by
from wellkept.common.json_fields import fields_of
from wellkept.common.values import JsonObject
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.filters import Predicate
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.reader import ALL, Reader
from wellkept.memory.conversations import extracts
from wellkept.memory.conversations.extracts import Sentence
from wellkept.memory.conversations.turns import last_position, said_in, turns_of
from wellkept.storage.queries import lineage
from wellkept.storage.rows import RUN, Row, Selection
from wellkept.storage.transaction import Later

_NO_SUMMARY: JsonObject = {
    # What a person or an LLM wrote, and the position of the last turn that it may speak of.
    "written": None,
    "written_through": -1,
    # Sentences from the turns after that one, and the position of the last turn that was read.
    "sentences": [],
    "through": -1,
    # Whether the sentences have to be picked anew, from all turns after `written_through`.
    "stale": False,
    # Whether it is searched. Quoted sentences need not be: their messages are.
    "indexed": False,
}
# The summary node folds this conversation itself, according to its own window.
_NODE_CONVERSATION = "summary"


@dataclass(frozen=True, kw_only=True)
class Summary(Item):
    conversation: str
    text: str
    #: Its sentences, their most frequent content words, and the names in them.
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
    """Compute a `Summary`'s text, key points, topics and entities from its body."""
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
    text=lambda body: (body["written"] or body["text"]) if body["indexed"] else None,
    recalled=True,
)


def want_stored(reader: Reader, conversation: str) -> None:
    """Ask for a conversation's stored summary, and its counter."""
    reader.want_keys(SUMMARY, [conversation], conversation)
    reader.want_keys(KINDS["conversation"], [conversation])


def stored_summary(reader: Reader, conversation: str) -> Row | None:
    return reader.by_key(SUMMARY, conversation, conversation)


def current_summary(reader: Reader, conversation: str) -> Later[Row | None]:
    """Ask for the summary of all turns so far. If none is stored, it takes its counter's id."""
    newest = turns_of(conversation, newest_first=True)
    want_stored(reader, conversation)
    reader.want_scan(newest, 2 * RUN + 1)

    def summary() -> Row | None:
        stored = stored_summary(reader, conversation)
        body = _reset_if_stale(stored.body if stored else _NO_SUMMARY)
        unread = list(takewhile(lambda t: _position(t) > body["through"], reader.scan(newest)))
        counter = reader.by_key(KINDS["conversation"], conversation) if unread else None
        if (row := stored or counter) is None:
            return None
        body = _with_turns(body, reversed(unread))
        return replace(
            row,
            kind=SUMMARY.name,
            parent=conversation,
            at=max([row.updated_at, *(turn.updated_at for turn in unread)]),
            body_json=values.dump_json(body | rendered(body)),
        )

    return summary


def empty_summary(conversation: str) -> Summary:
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


def all_turns_pass(
    reader: Reader,
    conversation: str,
    matches: Predicate | None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Later[bool]:
    """Ask whether all of a conversation's messages pass the filters, as its summary requires."""
    if not (matches or since or until):
        return lambda: True
    spans = lineage.spans(reader.tx, reader.space, "message", conversation)
    return lambda: (
        bool(spans())
        and all(
            (matches is None or matches(fields_of(metadata)))
            and (since is None or since <= values.from_microseconds(first))
            and (until is None or values.from_microseconds(last) <= until)
            for metadata, first, last in spans()
        )
    )


def fold_turns(batch: Batch, conversation: str, through: int | None) -> None:
    """Bring the stored summary up to a position, or up to date."""
    row = stored_summary(batch, conversation)
    _store(batch, conversation, folded(batch, conversation, row, through))


def folded(reader: Reader, conversation: str, row: Row | None, through: int | None) -> JsonObject:
    """Return a summary's body with the turns up to `through`, or all turns, folded in."""
    return _folded(reader, conversation, row.body if row else _NO_SUMMARY, through)


def of_range(reader: Reader, conversation: str, after: int, through: int) -> JsonObject:
    """Return the body of a summary of only the turns in this range of positions."""
    return _folded(reader, conversation, _NO_SUMMARY | {"through": after}, through)


def write_summary(batch: Batch, conversation: str, text: str, through: int | None = None) -> Row:
    """Set the summary of the turns up to a position, or of all. Later turns add their sentences.

    Forgetting or editing any of those turns discards the text, which may hold its words.
    """
    if through is None and (through := last_position(batch, conversation)) is None:
        through = -1
    return batch.put(written_draft(conversation, text, through))


def written_draft(conversation: str, text: str, through: int = -1) -> Draft:
    written = {"written": text, "written_through": through, "through": through, "indexed": True}
    return _draft(conversation, _NO_SUMMARY | written)


def want_for_new_turns(batch: Batch, counts: Mapping[str, int]) -> None:
    for conversation, count in counts.items():
        want_stored(batch, conversation)
        batch.want_scan(_last_runs(conversation, count))


def on_turns_added(batch: Batch, turns: list[Row]) -> None:
    """Whenever a run of turns is complete, fold in the run before it."""
    # Restored turns are left alone, since they may be followed by their own summary.
    new = (turn for turn in turns if turn.created_at == batch.now)
    for conversation, added in _by_conversation(new).items():
        run = (_position(added[-1]) + 1) // RUN
        if run < 2 or run == _position(added[0]) // RUN or conversation == _NODE_CONVERSATION:
            continue
        row, through = stored_summary(batch, conversation), (run - 1) * RUN - 1
        body = _reset_if_stale(row.body if row else _NO_SUMMARY)
        due = range(body["through"] + 1, through + 1)
        latest = batch.scan(_last_runs(conversation, len(added)))
        at_hand = [turn for turn in latest if _position(turn) in due]
        if len(at_hand) == len(due):
            _store(batch, conversation, _with_turns(body, at_hand))
        else:
            fold_turns(batch, conversation, through)


def retract(batch: Batch, turns: Iterable[Row]) -> None:
    """Drop the sentences of removed or edited turns from the summary, and add any new text."""
    for conversation, lost in _by_conversation(turns).items():
        if (row := batch.even_if_expired(SUMMARY, conversation, conversation)) is None:
            continue
        counter = batch.by_key(KINDS["conversation"], conversation)
        body, ids = row.body, {turn.id for turn in lost}
        if not (counter and counter.body["count"]):
            batch.remove([row])
        elif min(map(_position, lost)) <= body["written_through"]:
            _store(batch, conversation, _folded(batch, conversation, _NO_SUMMARY, body["through"]))
        else:
            kept = [sentence for sentence in _sentences(body) if sentence.message not in ids]
            edited = (t for t in batch.get_many(ids).values() if _position(t) <= body["through"])
            if new := list(_spoken(edited)):
                kept = extracts.best_of([], sorted(kept + new, key=lambda one: one.message))
            _store(batch, conversation, body | {"sentences": [list(astuple(s)) for s in kept]})


def _folded(reader: Reader, conversation: str, body: JsonObject, through: int | None) -> JsonObject:
    body = _reset_if_stale(body)
    if through is not None and through <= body["through"]:
        return body
    most = None if through is None else through - body["through"]
    turns = reader.scan(turns_of(conversation, after=body["through"]), expected=most or ALL)
    due = takewhile(lambda t: through is None or _position(t) <= through, islice(turns, most))
    return _with_turns(body, due)


def _with_turns(body: JsonObject, turns: Iterable[Row]) -> JsonObject:
    kept, through, remaining = _sentences(body), body["through"], iter(turns)
    while some := list(islice(remaining, 1000)):
        kept, through = extracts.best_of(kept, _spoken(some)), some[-1].position
    return body | {"sentences": [list(astuple(sentence)) for sentence in kept], "through": through}


def _reset_if_stale(body: JsonObject) -> JsonObject:
    restart = {"sentences": [], "through": body["written_through"], "stale": False}
    return body | restart if body["stale"] else body


def _store(batch: Batch, conversation: str, body: JsonObject) -> None:
    row = batch.even_if_expired(SUMMARY, conversation, conversation)
    if body != (row.body if row else _NO_SUMMARY):
        # With the same time and written text it keeps its vectors.
        body = body | {"indexed": body["indexed"] and bool(body["written"])}
        batch.put(_draft(conversation, body, at=row.at if row else None))


def _last_runs(conversation: str, added: int) -> Selection:
    return turns_of(conversation, completing=min(added, RUN))


def _by_conversation(turns: Iterable[Row]) -> dict[str, list[Row]]:
    return group_by(turns, attrgetter("parent"))


def _position(turn: Row) -> int:
    return turn.position or 0


def _spoken(turns: Iterable[Row]) -> Iterable[Sentence]:
    for turn in turns:
        yield from extracts.sentences(
            turn.id, turn.body["role"], turn.body.get("name"), said_in(turn)
        )


def _draft(conversation: str, body: JsonObject, at: datetime | None = None) -> Draft:
    return Draft(SUMMARY, body | rendered(body), key=conversation, parent=conversation, at=at)
