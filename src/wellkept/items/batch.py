"""Collecting a write's changes in memory, and applying them together at its end."""

import itertools
import secrets
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from operator import attrgetter
from types import MappingProxyType
from typing import Self

from wellkept.common import values
from wellkept.common.chunking import group_by
from wellkept.errors import Conflict
from wellkept.items import history
from wellkept.items.apply import Applier
from wellkept.items.changes import Changes
from wellkept.items.counters import Counters, want_counters
from wellkept.items.drafts import Draft
from wellkept.items.kinds import KINDS, Item, Kind, incidental_kinds
from wellkept.items.known import Known
from wellkept.items.read_cache import ReadCache
from wellkept.items.reader import Reader
from wellkept.items.retention import stand_in_for
from wellkept.items.vectors import Vector
from wellkept.policy.redaction import redact_json
from wellkept.storage.queries import retention
from wellkept.storage.rows import Edge, Row
from wellkept.storage.transaction import Transaction

_ROWS_HELD = 1000


class Batch(Reader):
    """A reader that can also write, and whose reads see its own changes.

    Use it as a context manager inside a transaction. Its first flight locks the space.
    """

    def __init__(
        self,
        tx: Transaction,
        space: str,
        vectors: Mapping[str, Vector] = MappingProxyType({}),
        *,
        dry_run: Changes | None = None,
        by: str | None = None,
    ) -> None:
        """Open a batch. Given `dry_run`, it adds to those changes and never applies them."""
        super().__init__(tx, space)
        self._changes = dry_run or self._changes
        self._applier = None if dry_run else Applier(tx, space, vectors)
        self._by = by
        self._serials = itertools.count()
        #: How many drafts were "added", "replaced" or "unchanged", bookkeeping aside.
        self.outcomes: Counter[str] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None and self._applier:
            self._apply(self._applier)

    @property
    def lacking_vectors(self) -> Set[str]:
        """The items that were written with text for which no vector had been prepared."""
        return self._applier.lacking_vectors if self._applier else set()

    def want_to_put(self, drafts: Sequence[Draft]) -> None:
        """Ask for what `put_many` will read."""
        lookups = self._lookups(drafts)
        for (kind, parent), keys in lookups.keys.items():
            if not KINDS[kind].internal:
                self._cache.want_unlinked(kind, parent, keys)
        self.want_edges_derived_from([d.id for d in drafts if d.id and not d.kind.internal])
        self._want(lookups)
        want_counters(self, ((draft.kind, draft.parent) for draft in drafts))
        for of_kind, some in group_by(drafts, attrgetter("kind")).items():
            if of_kind.want_for_drafts:
                of_kind.want_for_drafts(self, some)

    def want_to_change(self, rows: Collection[Row]) -> None:
        """Ask for what overwriting these rows will read."""
        self.want_ids(row.id for row in rows)
        self.want_edges_derived_from([row.id for row in rows])
        want_counters(self, ((KINDS[row.kind], row.parent) for row in rows))
        self._want_for_hooks(_by_kind(rows))

    def put(self, draft: Draft) -> Row:
        return self.put_many([draft])[0]

    def put_many(self, drafts: Sequence[Draft], *, keep_positions: bool = False) -> list[Row]:
        """Store drafts. One that matches a stored item replaces it, and keeps its id.

        Pass `keep_positions` only if the drafts' positions are known to be free.
        """
        if not drafts:
            return []
        self.want_to_put(drafts)
        self.redact(drafts)
        known = self._known(drafts)
        counters = Counters(self, keep_positions)
        before: dict[str, Row | None] = {}
        after: dict[str, tuple[Draft, Row]] = {}
        rows, uncounted = [], incidental_kinds()
        for draft in drafts:
            row = old = known.match(draft)
            if row is None or not draft.changes_nothing_in(row):
                row = self._replacing(old, draft) if old else self._new(draft, counters)
                known.add(row)
                before.setdefault(row.id, old)
                after[row.id] = draft, row
            if draft.kind.name not in uncounted:
                self.outcomes["unchanged" if row is old else "replaced" if old else "added"] += 1
            rows.append(row)
        self.put_many(counters.drafts())
        self._add([change for id, change in after.items() if before[id] is None])
        self._overwrite([(old, *after[id]) for id, old in before.items() if old])
        return [after[row.id][1] if row.id in after else row for row in rows]

    def remove(self, rows: Iterable[Row]) -> int:
        """Remove items with their passages and links, and update what was derived from them."""
        distinct = {row.id: row for row in rows}
        if not distinct:
            return 0
        by_kind = _by_kind(distinct.values())
        self.want_edges_at(distinct)
        want_counters(self, ((KINDS[row.kind], row.parent) for row in distinct.values()))
        self._want_for_hooks(by_kind)
        for kind, removed in by_kind.items():
            if kind.want_for_removal:
                kind.want_for_removal(self, removed)
        counters = Counters(self)
        counters.release(distinct.values())
        self.put_many(counters.drafts())
        edges = self.edges_at(distinct)
        lost = [edge for edge in edges if edge.derived and edge.target in distinct]
        self.want_ids(edge.source for edge in lost)
        self._changes.remove(distinct.keys(), edges)
        self._drop_histories(distinct.values())
        for row in distinct.values():
            if KINDS[row.kind].text(row.body):
                self._changes.reindexed[row.id] = None
        for kind, removed in by_kind.items():
            if kind.on_removed:
                kind.on_removed(self, removed)
        self._update_derived(lost)
        return len(distinct)

    def remove_all(self, rows: Iterable[Row]) -> int:
        """Remove the rows of a scan in chunks, so that memory stays bounded."""
        remaining, count = iter(rows), 0
        while some := list(itertools.islice(remaining, _ROWS_HELD)):
            count += self.remove(some)
            if len(some) == _ROWS_HELD and self._applier:
                self._apply(self._applier)
                self._changes, self._cache = Changes(), ReadCache(self.tx, self.space, self.now)
        return count

    def expire(self, rows: Collection[Row]) -> int:
        """Remove expired items. Unlike with `remove`, what was learned from messages stays."""
        if not rows:
            return 0
        messages = {row.id: row for row in rows if row.kind == "message"}
        self.want_edges_at([row.id for row in rows])
        self.want_to_change(messages.values())
        count = self.remove(row for row in rows if row.id not in messages)
        self.retention.note_removed(messages.values())
        self.unlink(citations := self.edges_derived_from(messages))
        count += self.remove(messages.values())
        for id in {edge.target for edge in citations}:
            self._changes.put(stand_in_for(messages[id]), None)
        self.link(citations)
        return count

    def expire_overdue(self, most: int) -> list[Row]:
        """Expire and return the items past the policy's limits, up to `most` of each kind."""
        overdue = retention.overdue(self.tx, self.space, self.retention.cutoffs, most)
        self.expire(rows := self._current(overdue))
        return rows

    def link(self, edges: Iterable[Edge]) -> None:
        """Store edges. The caller has checked that both ends exist."""
        for edge in edges:
            if edge.properties and self.policy().redact:
                edge = replace(edge, properties=redact_json(edge.properties))
            self._changes.link(edge)

    def unlink(self, edges: Iterable[Edge]) -> None:
        for edge in edges:
            self._changes.unlink(edge)

    def derive(self, id: str, sources: Iterable[str], **properties: object) -> None:
        """Record an item's sources. Removing one calls its kind's `on_source_lost`."""
        self.link(
            Edge(source=id, target=source, type="", derived=True, properties=properties)
            for source in sources
        )

    def rebuild_passages(self, drafts: Iterable[Draft]) -> None:
        """Reindex stored items, given `Draft.of` each."""
        self._changes.reindexed.update((str(draft.id), draft) for draft in drafts)

    def _apply(self, applier: Applier) -> None:
        changes = self._changes
        if changes.originals and self.policy().history:
            for id, old in list(changes.originals.items()):
                kept = None if old is None or id in changes.histories_lost else self._redacted(old)
                for entry in history.entries_for(kept, changes.rows[id], self._by, self._new_id):
                    changes.put(entry, None)
        applier.apply(changes)

    def _redacted(self, old: Row) -> Row:
        """Redact a row for the history, since it may be older than the policy."""
        if not self.policy().redact:
            return old
        clean = Draft.of(old).redact()
        return replace(old, body_json=clean.body_json, metadata_json=clean.metadata_json)

    def _drop_histories(self, rows: Iterable[Row]) -> None:
        self._changes.histories_lost.update(r.id for r in rows if r.kind in history.REVISED_KINDS)

    def _current(self, stored: list[Row]) -> list[Row]:
        # Putting a row that was found by key or by a scan then needs no fetch by id.
        for row in stored:
            self._cache.ids.learn(row.id, [row])
        return self._changes.still_stored(stored)

    def _known(self, drafts: Sequence[Draft]) -> Known:
        """Find the items that the drafts replace. Expired ones are removed, to free their keys."""
        rows = self._rows_for(drafts)
        self._cache.learn_unlinked()
        if self.expire(
            [r for r in rows if r.has_expired(self.now) or self.retention.is_overdue(r)]
        ):
            rows = self._rows_for(drafts)
        return Known(rows)

    def _new_id(self) -> str:
        # A space's version only rises, so its ids sort in the order of their commits.
        version = (
            self._applier.lock().version if self._applier else values.to_microseconds(self.now)
        )
        id = f"{version:013x}{next(self._serials):06x}{secrets.randbits(20):05x}"
        self._changes.new_ids.add(id)
        return id

    def _new(self, draft: Draft, counters: Counters) -> Row:
        return Row(
            id=draft.id or self._new_id(),
            kind=draft.kind.name,
            key=draft.key,
            parent=draft.parent,
            position=counters.take(draft),
            name=draft.name,
            at=draft.when,
            expires_at=draft.expires_at,
            created_at=draft.created_at or self.now,
            updated_at=draft.updated_at or self.now,
            metadata_json=draft.metadata_json,
            body_json=draft.body_json,
        )

    def _replacing(self, old: Row, draft: Draft) -> Row:
        if (old.kind, old.parent) != (draft.kind.name, draft.parent):
            raise Conflict(f"The id {old.id!r} already belongs to another {old.kind}")
        position = old.position if draft.position is None else draft.position
        return replace(
            old,
            key=draft.key,
            position=draft.kind.position(draft.body) if draft.kind.position else position,
            name=draft.name,
            at=draft.when,
            expires_at=draft.expires_at,
            updated_at=draft.updated_at or self.now,
            metadata_json=draft.metadata_json,
            body_json=draft.body_json,
        )

    def _add(self, new: list[tuple[Draft, Row]]) -> None:
        self._cache.learn_unlinked(row.id for _, row in new)
        for draft, row in new:
            self._changes.put(row, None)
            if draft.text:
                self._changes.reindexed[row.id] = draft
        for kind, added in _by_kind(row for _, row in new).items():
            if kind.on_added:
                kind.on_added(self, added)

    def _overwrite(self, changes: list[tuple[Row, Draft, Row]]) -> None:
        if not changes:
            return
        reworded = set()
        for old, draft, new in changes:
            self._changes.put(new, old)
            if draft.kind.says_otherwise(old.body, draft.body):
                reworded.add(old.id)
            old_text = draft.kind.text(old.body)
            if old_text and draft.has_passages_of(old):
                self._changes.touched.add(old.id)
            elif old_text or draft.text:
                self._changes.reindexed[old.id] = draft
        self._want_for_hooks(_by_kind(old for old, _, _ in changes))
        stale = self.edges_derived_from(reworded)
        self.unlink(stale)
        self._update_derived(stale)
        for kind, some in group_by(changes, lambda change: change[1].kind).items():
            if kind.on_changed:
                kind.on_changed(self, [(old, new) for old, _, new in some])

    def _want_for_hooks(self, by_kind: Mapping[Kind[Item], list[Row]]) -> None:
        for kind, rows in by_kind.items():
            if kind.want_for_hooks:
                kind.want_for_hooks(self, rows)

    def _update_derived(self, lost: list[Edge]) -> None:
        derived = sorted({edge.source for edge in lost})
        self.want_edges_at(derived)  # Most will be removed.
        for kind, rows in _by_kind(self.get_many(derived).values()).items():
            # Read again, since one kind's hook may have changed or removed items of the next.
            if current := list(self.get_many(row.id for row in rows).values()):
                self._drop_histories(current)  # Their revisions may hold the lost words.
                kind.on_source_lost(self, current, lost)


def _by_kind(rows: Iterable[Row]) -> dict[Kind[Item], list[Row]]:
    return group_by(rows, lambda row: KINDS[row.kind])
