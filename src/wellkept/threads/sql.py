"""Threads in a wellkept database, where storage grows with what each step changed.

Every write gives its thread a new random epoch, which no restore can repeat. A write is built from
the cache and guarded by the cached epoch, so it takes one round trip unless another process has
written the thread since.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from wellkept import limits
from wellkept.common import values
from wellkept.errors import Unavailable
from wellkept.storage.base import Storage
from wellkept.storage.digests import indexable
from wellkept.storage.owners import Owner, name_of
from wellkept.storage.queries import thread_tables as tables
from wellkept.storage.transaction import GuardFailed, OutcomeUnknown, Transaction
from wellkept.threads import packing, retention
from wellkept.threads.cache import ThreadCache
from wellkept.threads.grouping import Grouping
from wellkept.threads.protocol import Checkpoint, Choice, Entry, check_user
from wellkept.threads.sharing import KnownThread, check_sizes, referred_to

# The first page of a history is short, since most callers want only its start.
_FIRST_PAGE, _PAGE = 16, 256


class SqlThreads:
    """The `ThreadStorage` of SQLite and Postgres."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self._cache = ThreadCache(KnownThread)
        self._grouping = Grouping()
        self._next_sweep = 0.0

    def put(
        self, thread: str, entries: Sequence[Entry], *, user: str | None, ttl: float | None
    ) -> None:
        user = values.optional_identifier(user, "user")
        checkpoints = [entry for entry in entries if isinstance(entry, Checkpoint)]
        for checkpoint in checkpoints:
            check_sizes(checkpoint.frame.pieces + checkpoint.metadata.pieces)
        if checkpoints and ttl and time.monotonic() >= self._next_sweep:
            has_more = self.sweep() == limits.THREADS_SWEPT
            pause = 0 if has_more else min(ttl, limits.THREAD_SWEEP_SECONDS)
            self._next_sweep = time.monotonic() + pause
        put = self._grouping.put_checkpoints if checkpoints else self._grouping.put_writes
        put((thread, user, ttl), entries, partial(self._store, thread, user, ttl))

    def get(self, thread: str, namespace: str, checkpoint_id: str | None) -> Checkpoint | None:
        checkpoint_id = values.optional_identifier(checkpoint_id, "checkpoint_id")
        namespace = indexable(namespace)
        with self._cache.using(thread) as known:
            latest = known.latest.get(namespace)
            is_cached = latest is not None and checkpoint_id in (None, latest)
            found = self._read(thread, known, 1, is_cached, namespace=namespace, id=checkpoint_id)
            if found and checkpoint_id is None:
                known.latest[namespace] = found[0].header.id
            elif not (found or namespace or checkpoint_id):
                known.start(tables.ABSENT)  # Most likely. If not, the next write's guard fails.
        return found[0] if found else None

    def latest(self, threads: Sequence[str]) -> list[Checkpoint | None]:
        """Read each thread's latest checkpoint in one round trip, leaving the cache as it is."""
        if not (owners := list(map(Owner.THREAD.named, threads))):
            return []
        with self.storage.read(owners[0]) as tx:
            asked = [tables.newest(tx.as_owner(owner), 1, None, namespace="") for owner in owners]
            pages = [KnownThread().assemble(found(), None) for found in asked]
        return [
            self.get(thread, "", None) if page is None else next(iter(page), None)
            for thread, page in zip(threads, pages, strict=True)
        ]

    def history(
        self, thread: str, namespace: str | None = None, before: str | None = None
    ) -> Iterator[Checkpoint]:
        start = {"before": values.optional_identifier(before, "before")}
        namespace, count = namespace and indexable(namespace), _FIRST_PAGE
        while True:
            with self._cache.using(thread) as known:
                page = self._read(thread, known, count, False, namespace=namespace, **start)
            yield from page
            if len(page) < count:
                return
            last, count = page[-1].header, _PAGE
            start = {"last_id": last.id, "last_namespace": indexable(last.namespace)}

    def names(self, run_ids: Sequence[str] | None = None) -> Iterator[str]:
        if run_ids is not None:
            with self.storage.administer() as tx:
                found = tables.names_with_runs(tx, [indexable(run_id) for run_id in run_ids])
            yield from found
            return
        after = None
        while True:
            with self.storage.administer() as tx:
                page = tables.page(tx, user=None, after=after, limit=_PAGE)
            yield from (row.id for row in page)
            if len(page) < _PAGE:
                return
            after = page[-1].id

    def remove(self, thread: str, choose: Choice) -> int:
        with self.storage.write(Owner.THREAD.named(thread)) as tx:
            removed = _remove(tx, choose)
        self._cache.drop(thread)
        return removed

    def delete(self, thread: str) -> bool:
        return bool(self._erase([Owner.THREAD.named(thread)]))

    def close(self) -> None:
        self._cache = ThreadCache(KnownThread)
        self.storage.close()

    def uncache(self, owner: str) -> None:
        self._cache.drop(name_of(owner))

    def sweep(self) -> int:
        """Free the space of a bounded number of expired threads, and count them."""
        with self.storage.administer() as tx:
            expired = sorted(tables.expired_owners(tx, limits.THREADS_SWEPT))
        return self._erase(expired, if_expired=True) if expired else 0

    def _erase(self, owners: list[str], *, if_expired: bool = False) -> int:
        with self.storage.write(owners[0]) as tx:
            erased = [tables.erase(tx.as_owner(owner), if_expired=if_expired) for owner in owners]
        for owner in owners:
            self.uncache(owner)
        return sum(len(request.rows) for request in erased)

    def _read(
        self, thread: str, known: KnownThread, count: int, is_cached: bool, **conditions: str | None
    ) -> list[Checkpoint]:
        owner = Owner.THREAD.named(thread)
        cached = known.state if is_cached else None
        with self.storage.read(owner) as tx:
            checkpoints = known.assemble(tables.newest(tx, count, cached, **conditions)(), None)
        if checkpoints is None:  # Records of format 1 have no spans to say which pieces they need.
            with self.storage.snapshot(owner) as tx:
                checkpoints = known.assemble(tables.newest(tx, count, None, **conditions)(), tx)
        return checkpoints or []

    def _store(
        self, thread: str, user: str | None, ttl: float | None, entries: Sequence[Entry]
    ) -> None:
        expires_at = tables.now() + int(ttl * 1e6) if ttl else None
        try:
            self._write(thread, entries, user, expires_at)
        except OutcomeUnknown as unknown:
            try:  # Storing an entry twice changes nothing that a reader sees.
                self._write(thread, entries, user, expires_at)
            except Unavailable:
                raise unknown from unknown.__cause__

    def _write(
        self, thread: str, entries: Sequence[Entry], user: str | None, expires_at: int | None
    ) -> None:
        owner = Owner.THREAD.named(thread)
        with self._cache.using(thread) as known:
            try:
                if _looks_writable(known, entries[0], user):
                    with suppress(GuardFailed):
                        with self.storage.write(owner) as tx:
                            known.append(tx, entries, user, expires_at)
                        return
                with self.storage.write(owner) as tx:
                    locked, newest = tables.lock(tx), tables.newest(tx, 1, None)
                    known.start(state := locked())
                    check_user(thread, state.user, user)
                    known.assemble(newest(), tx)  # The new entries most likely share its pieces.
                    known.append(tx, entries, user, expires_at)
            except BaseException:
                known.start(None)  # It may have learned of pieces that were never committed.
                raise


def _looks_writable(known: KnownThread, first: Entry, user: str | None) -> bool:
    """Whether a write that is built from the cache alone can be expected to pass its guard."""
    if known.state is None:
        return isinstance(first, Checkpoint) and first.header.parent_id is None
    return user is None or known.state.user in (None, user)


def _remove(tx: Transaction, choose: Choice) -> int:
    exists, records, pieces = tables.everything(tx)
    if not exists:
        return 0
    headers = {
        record[:2]: packing.unpack_checkpoint(record.body).header
        for record in records
        if record.number == tables.CHECKPOINT
    }
    chosen = {(indexable(header.namespace), header.id) for header in choose(list(headers.values()))}
    doomed = retention.doomed(chosen, headers, (record[:2] for record in records))
    if kept := [record for record in records if record[:2] not in doomed]:
        tables.remove_records(tx, doomed)
        tables.remove_pieces(tx, set(pieces).difference(*map(referred_to, kept)))
    else:
        tables.erase(tx)
    return len(chosen)
