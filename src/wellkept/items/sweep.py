"""Removing what has expired. No read sees it anyway, so this only frees space, a little at a time.

Writes do the work, once they have committed. So it needs no thread, and keeps pace with them.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from wellkept import limits
from wellkept.common import values
from wellkept.errors import Unavailable, warn
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import KINDS
from wellkept.storage.base import Storage
from wellkept.storage.queries import expiry, items

# Unless it is behind, a sweeper rests this many times as long as it worked.
_REST = 20


class _Swept(NamedTuple):
    removed: int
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
        except Unavailable as error:
            warn(f"Expired items stay for now. {error}")
            return
        self._due = min(self._due, due)
        self._rested = 0.0 if due <= started else started + (_now() - started) * _REST

    def _sweep_others(self, now: float) -> float:
        if now >= self._others_due and not sum(sweep() for sweep in self.others):
            self._others_due = now + limits.SWEEP_SECONDS
        return self._others_due


def sweep_all(storage: Storage, kind: str) -> int:
    """Remove a kind's expired items now, batch by batch, and count them."""
    return sum(iter(lambda: _sweep_batch(storage, [kind]).removed, 0))


def _now() -> float:
    return values.now().timestamp()


def _sweep_batch(storage: Storage, kinds: Collection[str]) -> _Swept:
    now = values.to_microseconds(values.now())
    with storage.administer() as tx:
        soonest = expiry.soonest(tx, kinds, limits.ITEMS_SWEPT + 1)
    expired: dict[tuple[str, str], list[str]] = defaultdict(list)
    removed, due = 0, float("inf")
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
                    removed += batch.remove(row for row in rows if row.has_expired(batch.now))
    return _Swept(removed, due)
