"""The history of items. A write appends to it without reading it.

An edit stores a revision, which is a copy of the old row. A write by a named person stores a
signature, which says who wrote the new state. Both are items whose parent is the item's id.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from operator import attrgetter

from wellkept.common import values
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.storage import schema
from wellkept.storage.digests import digest
from wellkept.storage.rows import Row

REVISION = Kind(schema.REVISION, Item, indexed_name=lambda draft: draft.body["kind"], internal=True)
SIGNATURE = Kind(schema.SIGNATURE, Item, indexed_name=lambda draft: draft.body["by"], internal=True)
HISTORY_KINDS = (REVISION.name, SIGNATURE.name)
#: The kinds that people edit.
REVISED_KINDS = frozenset(
    ("note", "message", "document", "episode", "entity", "graph_node", "fact", "rule", "working")
)
# The store computes these fields, so a change to them doesn't count as an edit.
_DERIVED_FIELDS = ("ended_at", "past", "message_ids", "learned")
# Enough to notice an edit that was made while history was off, and too few to confirm a guess.
_CHECKSUM_CHARACTERS = 4


@dataclass(frozen=True)
class Revision:
    """One state of an item, with who wrote it and when."""

    number: int
    at: datetime
    by: str | None
    item: Item


def entries_for(old: Row | None, new: Row, by: str | None, new_id: Callable[[], str]) -> list[Row]:
    """Return the rows that record one write of an item."""
    if new.kind not in REVISED_KINDS or (old and _content(old) == _content(new)):
        return []
    entries = [_revision(old, new_id())] if old else []
    return entries if by is None else [*entries, _signature(new, by, new_id())]


def states_of(current: Row, entries: Iterable[Row]) -> Iterator[tuple[Row, Row | None]]:
    """Yield each state of an item with its signature, oldest first, ending with the current."""
    signature, seen = None, set()
    for entry in sorted(entries, key=attrgetter("id")):
        if entry.kind == SIGNATURE.name:
            signature = entry
            continue
        row = _as_it_was(current, entry)
        # An import that updates an item also brings the revision which that update leaves.
        if (state := (row.updated_at, _content(row))) not in seen:
            seen.add(state)
            yield row, _if_it_signs(row, signature)
            signature = None
    yield current, _if_it_signs(current, signature)


def load(number: int, row: Row, signature: Row | None) -> Revision:
    at, by = (signature.at, signature.body["by"]) if signature else (row.updated_at, None)
    return Revision(number, at, by, KINDS[row.kind].load(row))


def _revision(old: Row, id: str) -> Row:
    """Copy a row as a revision. It keeps the row's times, so it expires when the row would have."""
    body = values.dump_json({"kind": old.kind, "body": old.body})
    return replace(
        old, id=id, kind=REVISION.name, key=None, parent=old.id, name=old.kind, body_json=body
    )


def _as_it_was(current: Row, revision: Row) -> Row:
    return replace(
        current,
        at=revision.at,
        expires_at=revision.expires_at,
        updated_at=revision.updated_at,
        metadata_json=revision.metadata_json,
        body_json=values.dump_json(revision.body["body"]),
    )


def _signature(new: Row, by: str, id: str) -> Row:
    return Row(
        id=id,
        kind=SIGNATURE.name,
        key=None,
        parent=new.id,
        position=None,
        name=by,
        at=new.updated_at,
        expires_at=None,
        created_at=new.updated_at,
        updated_at=new.updated_at,
        metadata_json="{}",
        body_json=values.dump_json({"by": by, "check": _checksum(new)}),
    )


def _if_it_signs(row: Row, signature: Row | None) -> Row | None:
    return signature if signature and signature.body["check"] == _checksum(row) else None


def _checksum(row: Row) -> str:
    return digest(_content(row))[:_CHECKSUM_CHARACTERS]


def _content(row: Row) -> str:
    body = {name: value for name, value in row.body.items() if name not in _DERIVED_FIELDS}
    return values.dump_json([body, row.metadata, values.to_microseconds(row.at)])
