"""The one write path. A batch holds its space's lock, and its changes commit together."""

import itertools
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace

from wellkept.errors import Conflict
from wellkept.items.drafts import Draft
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.reader import Known, Reader
from wellkept.items.vectors import Vector
from wellkept.storage import items, links, passages, spaces
from wellkept.storage.base import Transaction, chunks
from wellkept.storage.items import Row
from wellkept.storage.links import Edge
from wellkept.storage.passages import Passage


class Batch(Reader):
    def __init__(self, tx: Transaction, space: str, vectors: Mapping[str, Vector]) -> None:
        self._version = spaces.lock(tx, space)
        super().__init__(tx, space)
        self._vectors = vectors
        self._serials = itertools.count()
        # Rows fetched since the last change. Under the lock, putting one needn't fetch it again.
        self._fetched: dict[str | None, Row] = {}
        #: How many drafts were "added", "replaced" or "unchanged", bookkeeping aside.
        self.outcomes: Counter[str] = Counter()
        #: The items that were written with text for which no vector had been prepared.
        self.lacking_vectors: set[str] = set()

    def put(self, draft: Draft) -> Row:
        return self.put_many([draft])[0]

    def put_many(self, drafts: Sequence[Draft], *, keep_positions: bool = False) -> list[Row]:
        """Store each draft. One that stands for a stored item replaces it, and keeps its id.

        With `keep_positions`, the caller has seen to it that the positions it gives are free.
        """
        known = self._known(drafts)
        counters = _Counters(self, keep_positions)
        before: dict[str, Row | None] = {}
        after: dict[str, tuple[Draft, Row]] = {}
        rows = []
        for draft in drafts:
            row = old = known.match(draft)
            if row is None or not draft.changes_nothing_in(row):
                row = self._replacing(old, draft) if old else self._new(draft, counters)
                known.add(row)
                before.setdefault(row.id, old)
                after[row.id] = draft, row
            if not draft.kind.internal:
                self.outcomes["unchanged" if row is old else "replaced" if old else "added"] += 1
            rows.append(row)
        counters.save()
        self._write_new([change for id, change in after.items() if before[id] is None])
        self._write_over([(old, *after[id]) for id, old in before.items() if old])
        return [after[row.id][1] if row.id in after else row for row in rows]

    def remove(self, rows: Iterable[Row]) -> int:
        """Remove items with their passages and links, and see to what was derived from them."""
        distinct = list({row.id: row for row in rows}.values())
        ids = [row.id for row in distinct]
        counters = _Counters(self)
        counters.release(distinct)
        counters.save()
        edges = self.edges_at(ids)
        self.unlink(edges)
        items.remove(self.tx, self.space, ids)
        self._fetched.clear()
        searchable = [row.id for row in distinct if KINDS[row.kind].text(row.body)]
        passages.replace(self.tx, self.space, self._version, searchable, [])
        for kind, removed in _by_kind(distinct).items():
            if kind.on_removed:
                kind.on_removed(self, removed)
        self._tell_derived(edges, set(ids))
        return len(distinct)

    def remove_all(self, rows: Iterable[Row]) -> int:
        """Remove what a scan yields without holding all of it."""
        remaining, count = iter(rows), 0
        while some := list(itertools.islice(remaining, 1000)):
            count += self.remove(some)
        return count

    def link(self, edges: Sequence[Edge]) -> None:
        """The caller has checked that both ends exist."""
        links.put(self.tx, self.space, edges)

    def unlink(self, edges: Sequence[Edge]) -> None:
        links.remove(self.tx, self.space, edges)

    def derive(self, id: str, sources: Iterable[str]) -> None:
        """Record what an item rests on, so that its kind hears when any of that is lost."""
        self.link([Edge(source=id, target=source, type="", derived=True) for source in sources])

    def rebuild_passages(self, drafts: Sequence[Draft]) -> None:
        """Index stored items anew, given `Draft.of` each."""
        ids = [str(draft.id) for draft in drafts]
        new = self._passages(zip(ids, drafts, strict=True))
        passages.replace(self.tx, self.space, self._version, ids, new)

    def _live(self, rows: list[Row]) -> Iterator[Row]:
        self._fetched.update((row.id, row) for row in rows)
        return super()._live(rows)

    def _known(self, drafts: Sequence[Draft]) -> Known:
        known, expired = Known(), []
        fetched = [self._fetched[draft.id] for draft in drafts if draft.id in self._fetched]
        for row in fetched + self._rows_for([d for d in drafts if d.id not in self._fetched]):
            if row.has_expired(self.now):
                expired.append(row)
            else:
                known.add(row)
        self.remove(expired)
        return known

    def _new_id(self) -> str:
        # A space's version only rises, so its ids sort in the order of their commits.
        return f"{self._version:013x}{next(self._serials):06x}{secrets.randbits(20):05x}"

    def _new(self, draft: Draft, counters: "_Counters") -> Row:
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
        return replace(
            old,
            key=draft.key,
            position=old.position if draft.position is None else draft.position,
            name=draft.name,
            at=draft.when,
            expires_at=draft.expires_at,
            updated_at=draft.updated_at or self.now,
            metadata_json=draft.metadata_json,
            body_json=draft.body_json,
        )

    def _write_new(self, new: list[tuple[Draft, Row]]) -> None:
        items.add(self.tx, self.space, [row for _, row in new])
        # An imported item may bring back an id whose tombstone is still there.
        passages.remove(self.tx, self.space, [draft.id for draft, _ in new if draft.id])
        for some in chunks(new):
            made = self._passages((row.id, draft) for draft, row in some)
            passages.add(self.tx, self.space, self._version, made)
        for kind, added in _by_kind(row for _, row in new).items():
            if kind.on_added:
                kind.on_added(self, added)

    def _write_over(self, changes: list[tuple[Row, Draft, Row]]) -> None:
        items.change(self.tx, self.space, [row for _, _, row in changes])
        self._fetched.clear()
        touched, rebuilt, reworded = [], {}, set()
        for old, draft, _ in changes:
            if draft.kind.says_otherwise(old.body, draft.body):
                reworded.add(old.id)
            old_text = draft.kind.text(old.body)
            if old_text and draft.has_passages_of(old):
                touched.append(old.id)
            elif old_text or draft.text:
                rebuilt[old.id] = draft
        passages.touch(self.tx, self.space, self._version, touched)
        made = self._passages(rebuilt.items())
        passages.replace(self.tx, self.space, self._version, list(rebuilt), made)
        stale = self.edges_derived_from(list(reworded))
        self.unlink(stale)
        self._tell_derived(stale, reworded)
        for kind in dict.fromkeys(draft.kind for _, draft, _ in changes):
            if kind.on_changed:
                kind.on_changed(self, [(old, new) for old, d, new in changes if d.kind is kind])

    def _passages(self, drafts: Iterable[tuple[str, Draft]]) -> list[Passage]:
        made = [passage for id, draft in drafts for passage in draft.passages(id, self._vectors)]
        self.lacking_vectors.update(passage.item_id for passage in made if passage.vector is None)
        return made

    def _tell_derived(self, edges: list[Edge], lost: Set[str]) -> None:
        ids = sorted({edge.source for edge in edges if edge.derived and edge.target in lost})
        for kind, rows in _by_kind(self.get_many(ids).values()).items():
            # Read again: seeing to one kind may have changed or removed items of the next.
            if current := list(self.get_many([row.id for row in rows]).values()):
                kind.on_source_lost(self, current, lost)


class _Counters:
    """A counter's own `position` is the next that it will give. Its body says how many it has."""

    def __init__(self, batch: Batch, keep_positions: bool = False) -> None:
        self._batch = batch
        self._keep = keep_positions
        self._counters: dict[tuple[Kind[Item], str], Draft] = {}

    def take(self, draft: Draft) -> int | None:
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

    def save(self) -> None:
        if self._counters:
            # Made anew, since a draft serialises its body when it is made.
            self._batch.put_many([replace(counter) for counter in self._counters.values()])

    def _count(self, kind: Kind[Item], parent: str, more: int) -> Draft:
        if (counter := self._counters.get((kind, parent))) is None:
            row = self._batch.by_key(kind, parent)
            counter = Draft.of(row) if row else Draft(kind, {"count": 0}, key=parent)
            counter.position = row.position if row else 0
            if row and self._keep:  # It is being restored, and stays as it was exported.
                counter.updated_at = row.updated_at
            self._counters[kind, parent] = counter
        counter.body["count"] += more
        return counter


def _by_kind(rows: Iterable[Row]) -> dict[Kind[Item], list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[KINDS[row.kind]].append(row)
    return grouped
