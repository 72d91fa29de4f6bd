"""Matching drafts to the stored items that they replace."""

from collections.abc import Iterable

from wellkept.items.drafts import Draft
from wellkept.storage.rows import Row


class Known:
    """Stored rows, indexed by id, by key, and by name and time."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows: dict[tuple[object, ...], Row] = {}
        for row in rows:
            self.add(row)

    def add(self, row: Row) -> None:
        self._rows[row.id,] = row
        if row.key is None:
            self._rows[row.kind, row.name] = self._rows[row.kind, row.name, row.at] = row
        else:
            self._rows[row.kind, row.parent, row.key] = row

    def match(self, draft: Draft) -> Row | None:
        if found := self._rows.get((draft.id,)):
            return found
        if draft.key is not None:
            return self._rows.get((draft.kind.name, draft.parent, draft.key))
        if not goes_by_name(draft):
            return None
        name = draft.kind.name, draft.name
        return self._rows.get(name if draft.at is None else (*name, draft.when))


def goes_by_name(draft: Draft) -> bool:
    return draft.kind.distinct and draft.key is None and draft.id is None and draft.name is not None
