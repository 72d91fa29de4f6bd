"""Entries: JSON objects under a namespace and a key. LangGraph's store is made of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.framework_state import namespaces
from wellkept.framework_state.namespaces import Namespace
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.items.store import Space, Store
from wellkept.items.sweep import sweep_all
from wellkept.storage.digests import indexable
from wellkept.storage.owners import SOLE_SPACE
from wellkept.storage.queries import namespaces as tables
from wellkept.storage.queries import spaces
from wellkept.storage.rows import Row, Selection

_DIVIDER = "\x1e"
# Fields whose names say nothing of what they hold.
_PLAIN_FIELDS = frozenset(("", "content", "data", "memory", "text", "value"))


@dataclass(frozen=True, kw_only=True)
class Entry(Item):
    key: str
    namespace: Namespace
    value: JsonObject
    #: Seconds from its last write or refresh until it expires.
    ttl: float | None

    @classmethod
    def _from_row(cls, row: Row, **computed: Any) -> Self:
        return super()._from_row(row, key=row.body["key"], namespace=tuple(row.body["namespace"]))


def _lines(value: object, field: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _lines(member, name)
    elif isinstance(value, list):
        for member in value:
            yield from _lines(member, field)
    elif value is not None:
        yield str(value) if field in _PLAIN_FIELDS else f"{field.replace('_', ' ')}: {value}"


def _text(body: JsonObject) -> str:
    texts = body["texts"]
    return "\n".join(_lines(body["value"])) if texts is None else _DIVIDER.join(texts)


ENTRY = Kind("store_entry", Entry, text=_text, divider=_DIVIDER)


def _stored_key(key: object) -> str:
    return indexable(values.string(key, "key")) or "#"


def _expiry(ttl: float | None) -> datetime | None:
    return None if ttl is None else values.now() + timedelta(seconds=ttl)


def entry_draft(
    namespace: Namespace, key: str, value: JsonObject, texts: list[str] | None, ttl: float | None
) -> Draft:
    """Each of `texts` is searched on its own. With None, all of the value is searched."""
    return Draft(
        ENTRY,
        {"namespace": list(namespace), "key": key, "value": value, "texts": texts, "ttl": ttl},
        key=_stored_key(key),
        # The index knows an item by its metadata, which is too small to hold every value.
        metadata={"key": _stored_key(key)},
        at=values.now(),
        expires_at=_expiry(ttl),
    )


class Entries:
    def __init__(self, store: Store) -> None:
        self.store = store

    def space(self, namespace: Namespace) -> Space:
        return Space(self.store, namespaces.owner_of(namespace), SOLE_SPACE)

    def get(self, namespace: Namespace, key: str) -> Entry | None:
        with self.space(namespace).read() as reader:
            row = reader.by_key(ENTRY, _stored_key(key))
        return None if row is None else ENTRY.load(row)

    def change(
        self, namespace: Namespace, drafts: Mapping[str, Draft | None], user: str | None
    ) -> None:
        """Put entries by key, or with None delete them, all or nothing."""
        space = self.space(namespace)
        kept = [draft for draft in drafts.values() if draft]
        deleted = [_stored_key(key) for key, draft in drafts.items() if draft is None]
        with space.write(kept) as batch:
            batch.remove(batch.by_keys(ENTRY, deleted).values())
            batch.put_many(kept)
            if user is not None and kept:
                spaces.assign_user(batch.tx, SOLE_SPACE, user)

    def under(self, prefix: Namespace) -> list[Namespace]:
        """The namespaces with this prefix that hold entries, oldest first."""
        with self.store.storage.administer() as tx:
            owners = tables.owners(tx, namespaces.start_of(prefix))
        found = (namespace for owner in owners for namespace in self._namespace_of(owner))
        return [namespace for namespace in found if namespace[: len(prefix)] == prefix]

    def scan(
        self, namespace: Namespace, accept: Callable[[Row], bool] | None, limit: int | None
    ) -> list[Entry]:
        """A namespace's entries, oldest first."""
        with self.space(namespace).read() as reader:
            rows = reader.scan(Selection(kind=ENTRY.name), accept=accept, limit=limit)
            return list(map(ENTRY.load, rows))

    def refresh(self, entries: Iterable[Entry]) -> None:
        """Start each one's time to live again."""
        ids = defaultdict(list)
        for entry in entries:
            if entry.ttl is not None:
                ids[entry.namespace].append(entry.id)
        for namespace, some in ids.items():
            with self.space(namespace).write() as batch:
                batch.put_many(list(map(_refreshed, batch.get_many(some).values())))

    def sweep(self) -> int:
        """Free the space of expired entries, and count them."""
        return sweep_all(self.store.storage, ENTRY.name)

    def _namespace_of(self, owner: str) -> Sequence[Namespace]:
        """One, or none if it has just been emptied."""
        if spelled := namespaces.spelled_by(owner):
            return [spelled]
        with Space(self.store, owner, SOLE_SPACE).read() as reader:
            rows = reader.scan(Selection(kind=ENTRY.name), limit=1)
            return [ENTRY.load(row).namespace for row in rows]


def _refreshed(row: Row) -> Draft:
    draft = Draft.of(row)
    draft.expires_at, draft.updated_at = _expiry(row.body["ttl"]), row.updated_at
    return draft
