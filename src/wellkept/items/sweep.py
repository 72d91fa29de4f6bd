"""Deleting expired items. Reads already skip them, so this only frees space.

Writes do a little of it after they commit, so it needs no thread and keeps pace with them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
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
from wellkept.storage.queries.expiry import Expiring
from wellkept.storage.rows import Edge, Row
from wellkept.storage.transaction import Transaction

# Unless it is behind, a sweeper rests this many times as long as it worked.
_REST = 20


class _Swept(NamedTuple):
    removed: Counter[str]
    #: When there will be more to do.
    due: float


class Sweeper:
    def __init__(self) -> None:
        #: Removes a bounded number of expired threads, and counts them.
        self.sweep_threads: Callable[[], int] = lambda: 0
        self._due = self._rested = self._threads_due = 0.0

    def watch(self, tx: Transaction, written: Sequence[Draft]) -> Callable[[], None]:
        """Ask what has expired, with a write's first flight. Call the result after its commit."""
        expiries = [draft.expires_at.timestamp() for draft in written if draft.expires_at]
        self._due = min([self._due, *expiries])
        if (now := _now()) < max(self._due, self._rested):
            return lambda: None
        # Set first, so that other threads don't join in, and a failure isn't repeated at once.
        self._rested = now + limits.SWEEP_SECONDS
        self._due = min([self._rested, *expiries])
        # Kinds have hooks for removal, so items of an unknown kind are left alone.
        soonest = expiry.soonest(tx.ahead(), KINDS, limits.ITEMS_SWEPT + 1)
        has_threads = expiry.any_thread_expired(tx.ahead(), values.to_microseconds(values.now()))
        return lambda: self._sweep(tx.storage, soonest(), has_threads())

    def _sweep(self, storage: Storage, soonest: list[Expiring], has_threads: bool) -> None:
        started, keep_days = _now(), stored.last_seen(storage).keep_days
        try:
            due = _remove_expired(storage, soonest).due
            if has_threads or ("thread" in keep_days and started >= self._threads_due):
                pause = 0 if self.sweep_threads() else limits.SWEEP_SECONDS
                self._threads_due = started + pause
                due = min(due, self._threads_due)
            if _sweep_overdue(storage, keep_days, waiting=False):
                due = started
        except Unavailable as error:
            warn(f"Expired items stay for now. {error}")
            return
        self._due = min(self._due, due)
        self._rested = 0.0 if due <= started else started + (_now() - started) * _REST


class AsIfSwept:
    """Filters a reader's rows and edges to what a sweep would leave, without writing."""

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


def sweep_kind(storage: Storage, kind: str) -> int:
    """Remove a kind's expired items now, batch by batch, and count them."""
    return sum(iter(lambda: _sweep_batch(storage, [kind]).removed.total(), 0))


def sweep_store(storage: Storage) -> Counter[str]:
    """Remove all expired items now, batch by batch, and count them by kind."""
    removed, keep_days = Counter[str](), stored.fetch(storage).keep_days
    while some := (
        _sweep_batch(storage, KINDS).removed + _sweep_overdue(storage, keep_days, waiting=True)
    ):
        removed += some
    return removed


def _now() -> float:
    return values.now().timestamp()


def _sweep_batch(storage: Storage, kinds: Collection[str]) -> _Swept:
    with storage.administer() as tx:
        soonest = expiry.soonest(tx, kinds, limits.ITEMS_SWEPT + 1)()
    return _remove_expired(storage, soonest)


def _remove_expired(storage: Storage, soonest: list[Expiring]) -> _Swept:
    now = values.to_microseconds(values.now())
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


def _sweep_overdue(
    storage: Storage, keep_days: Mapping[str, float], *, waiting: bool
) -> Counter[str]:
    """Expire one batch of the items past the policy's limits in each space.

    Without `waiting`, take only a few spaces, and skip those that are locked.
    """
    cutoffs = stored.cutoffs(keep_days, values.now())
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
