"""Removing what has expired. No read sees it anyway, so this only frees space, a little at a time.

Writes do the work, once they have committed. So it needs no thread, and keeps pace with them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from wellkept import limits
from wellkept.common import values
from wellkept.errors import Unavailable, warn
from wellkept.items.batch import Batch
from wellkept.items.changes import Changes
from wellkept.items.drafts import Draft
from wellkept.items.history import HISTORY_KINDS
from wellkept.items.kinds import KINDS
from wellkept.items.reader import Reader
from wellkept.policy import stored
from wellkept.storage.base import Storage
from wellkept.storage.queries import expiry, items, retention
from wellkept.storage.rows import Edge, Row

# Unless it is behind, a sweeper rests this many times as long as it worked.
_REST = 20


class _Swept(NamedTuple):
    removed: Counter[str]
    #: When there will be more to do.
    due: float


class Sweeper:
    def __init__(self) -> None:
        #: Bounded sweeps of what is not an item. Each counts what it removed.
        self.others: list[Callable[[], int]] = []
        self._due = self._rested = self._others_due = 0.0

    def after_write(self, storage: Storage, written: Sequence[Draft]) -> None:
        expiries = (draft.expires_at.timestamp() for draft in written if draft.expires_at)
        self._due = min([self._due, *expiries])
        if (started := _now()) < max(self._due, self._rested):
            return
        # Set first, so that other threads don't join in, and a failure isn't repeated at once.
        self._due = self._rested = started + limits.SWEEP_SECONDS
        try:
            # A kind has a say in how its items go, so one that isn't loaded is left alone.
            due = min(self._due, _sweep_batch(storage, KINDS).due, self._sweep_others(started))
            if stored.last_seen(storage).keep_days and _sweep_overdue(storage, waiting=False):
                due = started
        except Unavailable as error:
            warn(f"Expired items stay for now. {error}")
            return
        self._due = min(self._due, due)
        self._rested = 0.0 if due <= started else started + (_now() - started) * _REST

    def _sweep_others(self, now: float) -> float:
        if now >= self._others_due and not sum(sweep() for sweep in self.others):
            self._others_due = now + limits.SWEEP_SECONDS
        return self._others_due


class AsIfSwept:
    """Turns all that a reader finds stored into what a sweep would leave, and writes nothing."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        reader.retention.suspend()

    def rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            changes = self._changes
            is_history = row.kind in HISTORY_KINDS
            if row.id in changes.rows:
                yield changes.rows[row.id]
            elif not (
                changes.settles(row.id) or (is_history and row.parent in changes.histories_lost)
            ):
                yield row

    def edges(self, edges: Iterable[Edge]) -> Iterator[Edge]:
        for edge in edges:
            changes = self._changes
            if edge.identity in changes.edges or changes.edges_at((), [edge]):
                yield edge

    @cached_property
    def _changes(self) -> Changes:
        changes, reader = Changes(), self._reader
        if reader.policy().keep_days:
            Batch(reader.tx, reader.space, dry_run=changes).expire_overdue(2**62)
        return changes


def sweep_all(storage: Storage, kind: str) -> int:
    """Remove a kind's expired items now, batch by batch, and count them."""
    return sum(iter(lambda: _sweep_batch(storage, [kind]).removed.total(), 0))


def sweep_everything(storage: Storage) -> Counter[str]:
    """Remove all expired items now, batch by batch, and count them by kind."""
    removed: Counter[str] = Counter()
    while some := _sweep_batch(storage, KINDS).removed + _sweep_overdue(storage, waiting=True):
        removed += some
    return removed


def _now() -> float:
    return values.now().timestamp()


def _sweep_batch(storage: Storage, kinds: Collection[str]) -> _Swept:
    now = values.to_microseconds(values.now())
    with storage.administer() as tx:
        soonest = expiry.soonest(tx, kinds, limits.ITEMS_SWEPT + 1)
    expired: dict[tuple[str, str], list[str]] = defaultdict(list)
    removed, due = Counter[str](), float("inf")
    for count, item in enumerate(soonest):
        place = item.owner, item.space
        one_space_more = place not in expired and len(expired) == limits.SPACES_SWEPT
        if item.expires_at > now or count == limits.ITEMS_SWEPT or one_space_more:
            due = item.expires_at / 1e6
            break
        expired[place].append(item.id)
    for (owner, space), ids in expired.items():
        with storage.write(owner) as tx:
            if expiry.lock_if_free(tx, space):
                with Batch(tx, space) as batch:
                    rows = items.by_ids(tx, space, ids)()
                    batch.remove(rows := [row for row in rows if row.has_expired(batch.now)])
                    removed.update(row.kind for row in rows)
    return _Swept(removed, due)


def _sweep_overdue(storage: Storage, *, waiting: bool) -> Counter[str]:
    """Expire a batch of what is past the policy's limits in each space.

    Unless it is `waiting`, it takes only a few spaces, and passes over those that are busy.
    """
    cutoffs = stored.cutoffs(stored.fetch(storage).keep_days, values.now())
    cutoffs.pop("thread", None)
    with storage.administer() as tx:
        places = retention.spaces_with_overdue(tx, cutoffs)
    removed: Counter[str] = Counter()
    for owner, space in places if waiting else places[: limits.SPACES_SWEPT]:
        with storage.write(owner) as tx:
            if waiting or expiry.lock_if_free(tx, space):
                with Batch(tx, space) as batch:
                    removed.update(row.kind for row in batch.expire_overdue(limits.ITEMS_SWEPT))
            tx.discard_if_unchanged()
    return removed
