"""The methods that every collection has. A kind adds `add` and `update`, with its own fields."""

import builtins
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any, Generic

from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.errors import InvalidInput, NotFound
from wellkept.items import filters
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.filters import Where
from wellkept.items.kinds import Kind, Record
from wellkept.items.reader import ALL, Reader
from wellkept.items.store import Space
from wellkept.storage.rows import Row, Selection


class _Keep:
    def __repr__(self) -> str:
        return "KEEP"


#: The default of every field of an `update`, since None can be a new value.
KEEP: Any = _Keep()


class Collection(Generic[Record]):
    _kind: Kind[Record]
    #: Checks the fields that `add` takes, which are named as the record's are.
    _draft: Callable[..., Draft]
    #: Whether `clear(before=)` goes by an item's `at`, rather than by its last change.
    _is_dated = False

    def __init__(self, space: Space, parent: str = "") -> None:
        self._space = space
        self._parent = parent

    def get(self, id: str | None = None, *, key: str | None = None) -> Record | None:
        """Return the item with this id or key, or None."""
        with self._space.read() as reader:
            row = self._find(reader, id, key)
        return None if row is None else self._kind.load(row)

    def list(
        self,
        *,
        where: Where | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> builtins.list[Record]:
        """List items in order of creation. `after` is the last id of the previous page."""
        return self._list(where, limit, after, newest_first)

    def delete(self, id: str | None = None, *, key: str | None = None) -> bool:
        """Remove the item with this id or key, and return whether it existed."""
        with self._space.write() as batch:
            if id is not None:
                batch.want_edges_at([values.identifier(id, "id")])
            row = self._find(batch, id, key)
            return row is not None and batch.remove([row]) > 0

    def clear(self, *, where: Where | None = None, before: values.When | None = None) -> int:
        """Remove all items, or those that match and are older than `before`, and count them."""
        limit = values.optional_moment(before, "before")
        selection = self._selection(before=limit)
        matches = filters.predicate(where)
        with self._space.write() as batch:
            accept = batch.matching(self._kind, matches)
            rows = batch.scan(selection, accept=accept)
            if limit and not self._is_dated:
                rows = (row for row in rows if row.updated_at < limit)
            return batch.remove_all(rows)

    aget = twin(get)
    alist = twin(list)
    adelete = twin(delete)
    aclear = twin(clear)

    def _add(self, draft: Draft) -> Record:
        return self._kind.load(self._space.add([draft])[0])

    def _update(self, id: str, **fields: Any) -> Record:
        """Update an item. Pass every field of `_draft` but the key, as a new value or as KEEP."""
        with self._revising(id, fields) as (batch, draft):
            return self._kind.load(batch.put(draft))

    def _revising(
        self, id: str, fields: dict[str, Any]
    ) -> AbstractContextManager[tuple[Batch, Draft]]:
        return self._space.revise(
            lambda reader: self._require(reader, id), lambda row: self._revised(row, fields)
        )

    def _revised(self, row: Row, fields: dict[str, Any]) -> Draft:
        old = self._kind.load(row)
        kept = {name: getattr(old, name) for name, value in fields.items() if value is KEEP}
        draft = self._draft(key=row.key, **(fields | kept))
        draft.id, draft.expires_at = row.id, row.expires_at
        if fields.get("at", KEEP) is KEEP:
            draft.at = draft.when = row.at  # Unlike the record, the row has the speaker's offset.
        return draft

    def _list(
        self,
        where: Where | None,
        limit: int | None,
        after: str | None,
        newest_first: bool,
        accept: Callable[[Row], bool] | None = None,
        scan: Callable[[Reader, Selection, int | None], Iterable[Row]] | None = None,
        **selected: Any,
    ) -> builtins.list[Record]:
        selection = self._selection(
            after=values.optional_identifier(after, "after"),
            newest_first=values.flag(newest_first, "newest_first"),
            **selected,
        )
        matches, limit = filters.predicate(where), values.optional_integer(limit, "limit")
        with self._space.read() as reader:
            matching, expected = reader.matching(self._kind, matches), limit or ALL
            rows = (
                scan(reader, selection, expected)
                if scan
                else reader.scan(selection, expected=expected)
            )
            passing = filter(matching, filter(accept, rows))
            return [self._kind.load(row) for row in islice(passing, limit)]

    def _selection(self, **selected: Any) -> Selection:
        return Selection(kind=self._kind.name, parent=self._parent or None, **selected)

    def _find(self, reader: Reader, id: str | None, key: str | None = None) -> Row | None:
        if (id is None) == (key is None):
            raise InvalidInput("give either an id or a key")
        if id is None:
            return reader.by_key(self._kind, values.identifier(key, "key"), self._parent)
        row = reader.get(values.identifier(id, "id"), self._kind)
        return row if row and row.parent == self._parent else None

    def _require(self, reader: Reader, id: str) -> Row:
        if (row := self._find(reader, values.identifier(id, "id"))) is None:
            raise NotFound(f"There is no {self._kind.name} with the id {id!r} here")
        return row
