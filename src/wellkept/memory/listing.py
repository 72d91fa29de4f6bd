"""Listing and finding items of any kind, across spaces."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from wellkept.common import values
from wellkept.items.filters import Predicate
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.store import Space
from wellkept.storage.rows import Row, Selection


class Listed(NamedTuple):
    space: Space
    row: Row


def newest(
    spaces: Sequence[Space],
    kinds: Iterable[Kind[Item]],
    *,
    limit: int,
    after: str | None = None,
    matches: Predicate | None = None,
) -> list[Listed]:
    """Return the latest items to be stored. `after` is the last id of the page before."""
    limit, after = values.integer(limit, "limit", 1), values.optional_identifier(after, "after")
    selections = {kind: Selection(kind=kind.name, newest_first=True, after=after) for kind in kinds}
    readers = spaces[0].store.read(spaces)
    for reader in readers:
        for selection in selections.values():
            reader.want_scan(selection, limit)
    pages = []
    for space, reader in zip(spaces, readers, strict=True):
        for kind, selection in selections.items():
            rows = reader.scan(selection, expected=limit)
            passing = islice(filter(reader.matching(kind, matches), rows), limit)
            pages.append([Listed(space, row) for row in passing])
    return list(islice(heapq.merge(*pages, key=lambda one: one.row.id, reverse=True), limit))


def find(spaces: Sequence[Space], id: str) -> Listed | None:
    """Return the item with this id, from whichever space has it."""
    readers = spaces[0].store.read(spaces)
    for reader in readers:
        reader.want_ids([values.identifier(id, "id")])
    for space, reader in zip(spaces, readers, strict=True):
        if (row := reader.get(id)) and not KINDS[row.kind].internal:
            return Listed(space, row)
    return None


def text_of(row: Row) -> str:
    """Return an item's whole text, or its JSON if it has none."""
    kind = KINDS[row.kind]
    return kind.shown(row.body) or kind.text(row.body) or row.body_json
