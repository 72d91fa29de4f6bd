"""Applying a change set: queueing its statements, which then travel with the commit."""

from collections.abc import Mapping

from wellkept.items.changes import Changes
from wellkept.items.vectors import Vector
from wellkept.storage.queries import items, links, passages, retention, revisions, spaces
from wellkept.storage.queries.passages import Passage
from wellkept.storage.queries.spaces import Lock
from wellkept.storage.transaction import Later, Transaction

_TOMBSTONES_BEFORE_SWEEP = 10_000


class Applier:
    """Locks a space, and queues the statements that write a change set to it."""

    def __init__(self, tx: Transaction, space: str, vectors: Mapping[str, Vector]) -> None:
        self._tx, self._space, self._vectors = tx, space, vectors
        self.lock: Later[Lock] = spaces.lock(tx, space)
        self._tombstones: int | None = None
        #: The items that were written with text for which no vector had been prepared.
        self.lacking_vectors: set[str] = set()

    def apply(self, changes: Changes) -> None:
        tx, space = self._tx, self._space
        links.remove_at(tx, space, sorted(changes.detached))
        links.remove(tx, space, changes.unlinked.values())
        links.put(tx, space, changes.edges.values())
        items.remove(tx, space, changes.deleted - changes.new_ids)
        revisions.remove(tx, space, changes.histories_lost - changes.new_ids)
        items.put(tx, space, changes.rows.values())
        retention.remove_uncited(tx, space, changes.uncited - changes.new_ids)
        if changes.reindexed or changes.touched:
            self._index(changes)

    def _index(self, changes: Changes) -> None:
        tx, space, version = self._tx, self._space, self.lock().version
        made = [
            passage
            for id, draft in changes.reindexed.items()
            for passage in (draft.passages(id, self._vectors) if draft else ())
        ]
        self.lacking_vectors.update(passage.item_id for passage in made if passage.vector is None)
        replaced = changes.reindexed.keys() - changes.new_ids
        passages.remove(tx, space, replaced)
        passages.touch(tx, space, version, changes.touched - changes.reindexed.keys())
        gone = replaced.difference(passage.item_id for passage in made)
        passages.add(tx, space, version, made + self._tombstones_for(gone))

    def _tombstones_for(self, gone: set[str]) -> list[Passage]:
        """Make tombstones, which tell cached indexes that these items are gone.

        When a space has too many, delete them all and start a new epoch, so that caches reload.
        """
        if not gone:
            return []
        before = self.lock().tombstones if self._tombstones is None else self._tombstones
        self._tombstones = before + len(gone)
        if self._tombstones <= _TOMBSTONES_BEFORE_SWEEP:
            spaces.set_tombstones(self._tx, self._space, self._tombstones)
            return list(map(Passage, gone))
        self._tombstones = 0
        passages.remove_tombstones(self._tx, self._space)
        spaces.start_epoch(self._tx, self._space)
        return []
