"""The rows and edges that a transaction has fetched from one space."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import Any, Generic, TypeVar

from wellkept.common.chunking import group_by
from wellkept.storage.queries import items, links
from wellkept.storage.rows import Edge, Mark, Row, Selection
from wellkept.storage.transaction import Later, Transaction

#: How many rows were asked for, and the reply.
_Page = tuple[int, Later[list[Row]]]

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Memo(Generic[Key, Value]):
    """Caches a query's results by key. Keys passed to `want` are fetched with the next flight."""

    def __init__(
        self, fetch: Callable[[list[Key]], Later[list[Value]]], key_of: Callable[[Value], Key]
    ) -> None:
        self._fetch, self._key_of = fetch, key_of
        self._found: dict[Key, list[Value]] = {}
        self._asked: dict[Key, tuple[list[Key], Later[list[Value]]]] = {}

    def knows(self, key: Key) -> bool:
        return key in self._found

    def learn(self, key: Key, values: list[Value]) -> None:
        self._found.setdefault(key, values)

    def unasked(self, keys: Iterable[Key]) -> list[Key]:
        return [k for k in dict.fromkeys(keys) if k not in self._found and k not in self._asked]

    def want(self, keys: Iterable[Key]) -> None:
        if missing := self.unasked(keys):
            self._asked.update(dict.fromkeys(missing, (missing, self._fetch(missing))))

    def get(self, keys: Iterable[Key]) -> list[Value]:
        self.want(wanted := dict.fromkeys(keys))
        for key in wanted:
            if key not in self._found:
                self._receive(*self._asked[key])
        return [value for key in wanted for value in self._found[key]]

    def _receive(self, keys: list[Key], reply: Later[list[Value]]) -> None:
        groups = group_by(reply(), self._key_of)
        for key in keys:
            self.learn(key, groups.get(key, []))


class ReadCache:
    """Ensures that nothing is fetched twice. Rows are as stored, so some may have expired."""

    def __init__(self, tx: Transaction, space: str, now: datetime) -> None:
        self._tx, self._space, self._now = tx, space, now
        self.ids: Memo[str, Row] = Memo(partial(items.by_ids, tx, space), attrgetter("id"))
        self._memos: dict[tuple[object, ...], Memo[Any, Any]] = {}
        self._pages: dict[tuple[Selection, Mark | None], _Page] = {}
        self._unlinked: list[Later[list[str]]] = []

    def keys(self, kind: str, parent: str) -> Memo[str, Row]:
        return self._memo(items.by_keys, ("key",), kind, parent)

    def names(self, kind: str) -> Memo[str, Row]:
        return self._memo(items.by_names, ("name",), kind)

    def outgoing(self) -> Memo[str, Edge]:
        return self._memo(links.outgoing, ("source",))

    def incoming(self, *, derived: bool) -> Memo[str, Edge]:
        return self._memo(links.incoming, ("target",), derived=derived)

    def pairs(self, *, derived: bool) -> Memo[tuple[str, str], Edge]:
        return self._memo(links.between, ("source", "target"), derived=derived)

    def edge_memos(self) -> list[Memo[str, Edge]]:
        """Return the memos that together hold every edge at an item."""
        return [self.outgoing(), self.incoming(derived=True), self.incoming(derived=False)]

    def want_page(self, selection: Selection, after: Mark | None, size: int) -> None:
        if (selection, after) not in self._pages and not self._whole_series(selection, after):
            self._pages[selection, after] = size, self._ask_page(selection, after, size)

    def page(self, selection: Selection, after: Mark | None, size: int) -> tuple[list[Row], bool]:
        """Return the next live rows, and whether more may follow. Only wanted pages are kept."""
        wanted, whole = self._pages.get((selection, after)), self._whole_series(selection, after)
        if whole and not wanted and len(rows := whole[1]()) < whole[0]:
            admitted = list(filter(selection.admits, rows))
            return admitted[::-1] if selection.newest_first else admitted, False
        size, reply = wanted or (size, self._ask_page(selection, after, size))
        rows = reply()
        return rows, len(rows) == size

    def want_unlinked(self, kind: str, parent: str, keys: list[str]) -> None:
        """Find out which items have no edges. Call it before their keys are first wanted."""
        if unasked := self.keys(kind, parent).unasked(keys):
            self._unlinked.append(links.unlinked(self._tx, self._space, kind, parent, unasked))

    def learn_unlinked(self, ids: Iterable[str] = ()) -> None:
        """Note that no edge is stored at these items, nor at those that `want_unlinked` found."""
        asked, self._unlinked = self._unlinked, []
        unlinked = [*ids, *(id for reply in asked for id in reply())]
        for memo in self.edge_memos() if unlinked else ():
            for id in unlinked:
                memo.learn(id, [])

    def _whole_series(self, selection: Selection, after: Mark | None) -> _Page | None:
        """Find a requested page that has the same selection, but without its bounds on time."""
        if selection.order != "at" or after:
            return None
        whole = replace(selection, since=None, until=None, before=None, newest_first=False)
        return self._pages.get((whole, None))

    def _ask_page(self, selection: Selection, after: Mark | None, size: int) -> Later[list[Row]]:
        return items.page(self._tx, self._space, selection, self._now, after, size)

    def _memo(
        self, query: Callable[..., Any], key: tuple[str, ...], *args: str, **options: bool
    ) -> Memo[Any, Any]:
        """Return the memo of a query with these arguments. `key` names the fields it goes by."""
        if (name := (query, *args, *options.values())) not in self._memos:
            fetch = partial(query, self._tx, self._space, *args, **options)
            self._memos[name] = Memo(fetch, attrgetter(*key))
        return self._memos[name]
