"""Entries: JSON objects under a namespace and a key. LangGraph's store is made of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from wellkept.common import values
from wellkept.common.chunking import group_by
from wellkept.common.values import JsonObject
from wellkept.errors import Unavailable
from wellkept.framework_state import namespaces
from wellkept.framework_state.namespaces import Namespace
from wellkept.items import backlog
from wellkept.items.backlog import ITEMS_PER_STEP
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.items.store import Space, Store
from wellkept.items.sweep import sweep_kind
from wellkept.storage.digests import indexable
from wellkept.storage.owners import SOLE_SPACE
from wellkept.storage.queries import namespaces as tables
from wellkept.storage.queries import spaces
from wellkept.storage.rows import Row, Selection

_DIVIDER = "\x1e"
# Generic field names, which are left out of the searched text.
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
_EVERY_ENTRY = Selection(kind=ENTRY.name)


def _stored_key(key: object) -> str:
    return indexable(values.string(key, "key")) or "#"


def _expiry(ttl: float | None) -> datetime | None:
    return None if ttl is None else values.now() + timedelta(seconds=ttl)


def entry_draft(
    namespace: Namespace, key: str, value: JsonObject, texts: list[str] | None, ttl: float | None
) -> Draft:
    """Build an entry. Each of `texts` is searched separately; None searches the whole value."""
    now = values.now()
    return Draft(
        ENTRY,
        {"namespace": list(namespace), "key": key, "value": value, "texts": texts, "ttl": ttl},
        key=_stored_key(key),
        at=now,
        # Set here to keep the caller's order, since the write sorts namespaces to lock them.
        created_at=now,
        updated_at=now,
        expires_at=_expiry(ttl),
    )


class Entries:
    """All namespaces of a store. No method's round trips grow with the namespaces it touches."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def space(self, namespace: Namespace) -> Space:
        return Space(self._store, namespaces.owner_of(namespace), SOLE_SPACE)

    def get(self, addresses: Sequence[tuple[Namespace, str]]) -> list[Entry | None]:
        """Return the entry under each namespace and key, or None."""
        keys = [_stored_key(key) for _, key in addresses]
        readers = self._store.read(self.space(namespace) for namespace, _ in addresses)
        for reader, key in zip(readers, keys, strict=True):
            reader.want_keys(ENTRY, [key])
        rows = (reader.by_key(ENTRY, key) for reader, key in zip(readers, keys, strict=True))
        return [ENTRY.load(row) if row else None for row in rows]

    def change(
        self,
        changes: Mapping[Namespace, Mapping[str, Draft | None]],
        users: Mapping[Namespace, str | None],
    ) -> None:
        """Put entries by namespace and key, or with None delete them, all or nothing."""
        kept = {at: list(filter(None, drafts.values())) for at, drafts in changes.items()}
        deleted = {
            at: [_stored_key(key) for key, draft in drafts.items() if draft is None]
            for at, drafts in changes.items()
        }
        with self._store.write([(self.space(at), kept[at]) for at in changes]) as opened:
            batches = dict(zip(changes, opened, strict=True))
            for at, batch in batches.items():
                batch.want_keys(ENTRY, deleted[at])
            for at, batch in batches.items():
                batch.want_edges_at([row.id for row in batch.by_keys(ENTRY, deleted[at]).values()])
            for at, batch in batches.items():
                batch.remove(batch.by_keys(ENTRY, deleted[at]).values())
                batch.put_many(kept[at])
                if (user := users[at]) is not None and kept[at]:
                    spaces.assign_user(batch.tx, SOLE_SPACE, user)
        for space in map(self.space, changes):
            self._store_searched_vectors(space)

    def under(self, prefix: Namespace) -> list[Namespace]:
        """Return the namespaces with this prefix that hold entries, oldest first."""
        with self._store.storage.administer() as tx:
            owners = tables.owners(tx, namespaces.start_of(prefix))
        found = {owner: namespaces.namespace_of(owner) for owner in owners}
        # A truncated name has to be read from one of the namespace's entries.
        cut = self._store.readers((owner, SOLE_SPACE) for owner in owners if not found[owner])
        for reader in cut:
            reader.want_scan(_EVERY_ENTRY, 1)
        for reader in cut:
            for row in reader.scan(_EVERY_ENTRY, limit=1):
                found[str(reader.tx.owner)] = ENTRY.load(row).namespace
        return [at for at in found.values() if at is not None and at[: len(prefix)] == prefix]

    def refresh(self, entries: Iterable[Entry]) -> None:
        """Restart each entry's time to live."""
        expiring = group_by((e for e in entries if e.ttl is not None), lambda e: e.namespace)
        ids = {at: [entry.id for entry in some] for at, some in expiring.items()}
        with self._store.write([(self.space(at), ()) for at in ids]) as batches:
            for batch, some in zip(batches, ids.values(), strict=True):
                batch.want_ids(some)
            for batch, some in zip(batches, ids.values(), strict=True):
                batch.put_many(list(map(_refreshed, batch.get_many(some).values())))

    def sweep(self) -> int:
        """Delete expired entries, and count them."""
        return sweep_kind(self._store.storage, ENTRY.name)

    def reindex(self, prefix: Namespace) -> int:
        """Store vectors for the passages that have none from this model, and count them."""
        vector, model = self._store.vectors.for_query("What is stored?")
        if vector is None:
            raise Unavailable("reindex needs a model, but there is none or it has failed.")
        done = 0
        for space in map(self.space, self.under(prefix)):
            for ids in backlog.lacking_vectors(space, model):
                if (embedded := backlog.embed(space, ids)) is None:
                    raise Unavailable("The model failed. Call reindex again to resume.")
                done += embedded
        return done

    def _store_searched_vectors(self, space: Space) -> None:
        """Store some of the vectors that searches had to compute, since a search never writes."""
        ids = sorted(self._store.vectors.unstored.pop(space.owner, ()))
        if rest := ids[ITEMS_PER_STEP:]:
            self._store.vectors.unstored[space.owner] = set(rest)
        if ids:
            backlog.try_to_embed(space, ids[:ITEMS_PER_STEP])


def _refreshed(row: Row) -> Draft:
    draft = Draft.of(row)
    draft.expires_at, draft.updated_at = _expiry(row.body["ttl"]), row.updated_at
    return draft
