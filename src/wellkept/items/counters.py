"""Assigning consecutive positions, such as those of a conversation's messages."""

from collections.abc import Iterable
from dataclasses import replace

from wellkept.common.chunking import group_by
from wellkept.items.drafts import Draft
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.reader import Reader
from wellkept.storage.rows import Row


class Counters:
    """The counters that one write uses.

    A counter is an item. Its `position` is the next to assign, and its body has the item count.
    """

    def __init__(self, reader: Reader, keep_positions: bool = False) -> None:
        self._reader = reader
        self._keep = keep_positions
        self._counters: dict[tuple[Kind[Item], str], Draft] = {}

    def take(self, draft: Draft) -> int | None:
        """Assign a position to a new item, and count it."""
        if (kind := draft.kind.counted_by) is None:
            return draft.position
        counter = self._count(kind, draft.parent, 1)
        unused, position = counter.position or 0, draft.position
        if position is None or (position < unused and not self._keep):
            position = unused
        counter.position = max(unused, position + 1)
        return position

    def release(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if kind := KINDS[row.kind].counted_by:
                self._count(kind, row.parent, -1)

    def drafts(self) -> list[Draft]:
        """Return the changed counters. They are copied, since a draft serialises its body once."""
        return [replace(counter) for counter in self._counters.values()]

    def _count(self, kind: Kind[Item], parent: str, more: int) -> Draft:
        if (counter := self._counters.get((kind, parent))) is None:
            row = self._reader.by_key(kind, parent)
            counter = Draft.of(row) if row else Draft(kind, {"count": 0}, key=parent)
            counter.position = row.position if row else 0
            if row and self._keep:  # It is being restored, and stays as it was exported.
                counter.updated_at = row.updated_at
            self._counters[kind, parent] = counter
        counter.body["count"] += more
        return counter


def want_counters(reader: Reader, children: Iterable[tuple[Kind[Item], str]]) -> None:
    """Ask for the counters of items of these kinds and parents."""
    for kind, some in group_by(children, lambda child: child[0]).items():
        if kind.counted_by:
            reader.want_keys(kind.counted_by, [parent for _, parent in some])
