"""Kinds of item. Writing, searching, erasing and exporting all work from these declarations."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from wellkept.common.values import JsonObject
from wellkept.storage.rows import Edge, Row

if TYPE_CHECKING:
    from wellkept.items.batch import Batch
    from wellkept.items.drafts import Draft
    from wellkept.recall.analysis.cutting import Piece

_COLUMNS = {"at": "utc_at"} | {
    name: name
    for name in ("id", "key", "metadata", "created_at", "updated_at", "expires_at", "position")
}


@dataclass(frozen=True, kw_only=True)
class Item:
    """The fields that every stored item has."""

    id: str
    key: str | None
    metadata: JsonObject
    created_at: datetime
    updated_at: datetime

    @classmethod
    def _from_row(cls, row: Row, **computed: Any) -> Self:
        """Build a record, taking each field from `computed`, the row's columns or its body."""
        stored = {
            name: getattr(row, _COLUMNS[name]) if name in _COLUMNS else row.body[name]
            for name in (field.name for field in dataclasses.fields(cls))
            if name not in computed
        }
        return cls(**stored, **computed)


Record = TypeVar("Record", bound=Item, covariant=True)


def _nothing(_: object) -> None:
    return None


def _remove_derived(batch: Batch, derived: list[Row], lost: list[Edge]) -> None:
    batch.remove(derived)


@dataclass(frozen=True, eq=False)
class Kind(Generic[Record]):
    """How items of one kind are searched, indexed and kept consistent."""

    name: str
    record: type[Record]
    _: dataclasses.KW_ONLY
    #: Functions of a body: the text to search, and a hit's `name` and `role`.
    text: Callable[[JsonObject], str | None] = _nothing
    title: Callable[[JsonObject], str | None] = _nothing
    role: Callable[[JsonObject], str | None] = _nothing
    #: A separator in the text, which no passage spans.
    divider: str | None = None
    #: Cuts a body into passages, where cutting by length isn't enough.
    pieces: Callable[[JsonObject], Iterable[Piece]] | None = None
    #: The text that a short item's hit shows, if that differs from the searched text.
    shown: Callable[[JsonObject], str | None] = _nothing
    #: Whether an item is true at a given time. Search leaves out those that aren't true now.
    holds: Callable[[Row, datetime], bool] = lambda row, moment: True
    #: The one value besides the key by which items can be looked up.
    indexed_name: Callable[[Draft], str | None] = _nothing
    #: Whether to deduplicate keyless items that have the same indexed name and time.
    distinct: bool = False
    #: The kind of the counter that assigns positions. A counter's key is these items' parent.
    counted_by: Kind[Item] | None = None
    #: For a kind with no counter, computes a position by which its items are sorted or grouped.
    position: Callable[[JsonObject], int | None] | None = None
    #: Whether `Memory.recall` looks at it.
    recalled: bool = False
    #: Whether its items may be derived from others, which a filter must then test too.
    has_sources: bool = False
    #: Whether a hit is shown with its links.
    linked: bool = False
    #: Bookkeeping, which users neither fetch nor count.
    internal: bool = False
    #: Prefetches what storing these drafts will read.
    want_for_drafts: Callable[[Batch, list[Draft]], None] | None = None
    #: Prefetches what the hooks below will read about items that are to be changed or removed.
    want_for_hooks: Callable[[Batch, list[Row]], None] | None = None
    #: Prefetches what only `on_removed` will read, so that edits don't pay for it.
    want_for_removal: Callable[[Batch, list[Row]], None] | None = None
    #: Called with items of this kind that have just been added, and those just removed.
    on_added: Callable[[Batch, list[Row]], None] | None = None
    on_removed: Callable[[Batch, list[Row]], None] | None = None
    #: Called with the old and the new row of items of this kind that have just been replaced.
    on_changed: Callable[[Batch, list[tuple[Row, Row]]], None] | None = None
    #: Called with derived items of this kind whose sources were removed or reworded, and the
    #: edges that led to those sources.
    on_source_lost: Callable[[Batch, list[Row], list[Edge]], None] = _remove_derived

    def load(self, row: Row) -> Record:
        return self.record._from_row(row)

    def says_otherwise(self, old: JsonObject, new: JsonObject) -> bool:
        """Whether two bodies differ in their text, title or role."""
        parts = self.text, self.title, self.role
        return old != new and any((part(old) or "") != (part(new) or "") for part in parts)


#: By name. Filled from `api/kinds.py`, since they are declared in higher layers.
KINDS: dict[str, Kind[Item]] = {}


def counters() -> set[Kind[Item]]:
    """Return the kinds whose items are counters of positions."""
    return {kind.counted_by for kind in KINDS.values() if kind.counted_by}


def incidental_kinds() -> list[str]:
    """List the kinds that only accompany others. A space with nothing else counts as empty."""
    return ["summary", *(name for name, kind in KINDS.items() if kind.internal)]


def counts_for_users(counts: Mapping[str, int]) -> dict[str, int]:
    """Sort counts by kind, and leave out the internal kinds."""
    hidden = {name for name, kind in KINDS.items() if kind.internal}
    return {name: counts[name] for name in sorted(counts.keys() - hidden)}
