"""Threads in a wellkept database, where storage grows with what each step changed."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from wellkept import limits
from wellkept.common import values
from wellkept.common.sizes import too_large
from wellkept.storage.base import Storage
from wellkept.storage.digests import indexable
from wellkept.storage.owners import Owner, name_of
from wellkept.storage.queries import thread_tables as tables
from wellkept.storage.transaction import Transaction
from wellkept.threads import packing
from wellkept.threads.cache import ThreadCache
from wellkept.threads.grouping import Groups
from wellkept.threads.protocol import Checkpoint, Choice, Value, Write, check_user
from wellkept.threads.sharing import KnownPieces, referred_to

# History is read in pages that grow, since most callers want only its start.
_FIRST_PAGE, _LARGEST_PAGE = 4, 64
_NAMES_PAGE = 50


def checkpoint_record(checkpoint: Checkpoint, refer: packing.Swap) -> tables.Record:
    header = checkpoint.header
    return tables.Record(
        indexable(header.namespace),
        values.identifier(header.id, "checkpoint_id"),
        tables.CHECKPOINT,
        None if header.run_id is None else indexable(header.run_id),
        packing.pack_checkpoint(checkpoint, refer),
    )


def _check_pieces(contents: Collection[Value]) -> None:
    """An import refuses a larger piece, so a thread that had one could not be restored."""
    for value in contents:
        if max(map(len, value.pieces), default=0) > limits.THREAD_PIECE_BYTES:
            raise too_large("A piece of this checkpoint", limits.THREAD_PIECE_BYTES)


class _Job(NamedTuple):
    """A record to write, once its pieces and it have numbers."""

    contents: Collection[Value]
    record: Callable[[int, packing.Swap], tables.Record]
    ttl: float | None


class _Writer(NamedTuple):
    """Only one user's jobs share a commit, so that refusing one user never fails another."""

    thread: str
    user: str | None


class SqlThreads:
    """The `ThreadStorage` of SQLite and Postgres."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self._cache = ThreadCache(KnownPieces)
        self._groups = Groups[_Writer, _Job]()
        self._next_sweep = 0.0

    def put(
        self, thread: str, checkpoint: Checkpoint, *, user: str | None, ttl: float | None
    ) -> None:
        def record(_: int, refer: packing.Swap) -> tables.Record:
            return checkpoint_record(checkpoint, refer)

        if ttl and time.monotonic() >= self._next_sweep:
            more = self.sweep() == limits.THREADS_SWEPT
            self._next_sweep = time.monotonic() + (
                0 if more else min(ttl, limits.THREAD_SWEEP_SECONDS)
            )
        writer = _Writer(thread, values.optional_identifier(user, "user"))
        _check_pieces([checkpoint.frame, checkpoint.metadata, *checkpoint.channels.values()])
        job = _Job(checkpoint.channels.values(), record, ttl)
        self._groups.follow(writer, job, self._write)

    def put_writes(
        self,
        thread: str,
        namespace: str,
        checkpoint_id: str,
        writes: Sequence[Write],
        *,
        user: str | None,
        ttl: float | None,
    ) -> None:
        key = indexable(namespace), values.identifier(checkpoint_id, "checkpoint_id")

        def record(number: int, refer: packing.Swap) -> tables.Record:
            return tables.Record(*key, number, None, packing.pack_writes(writes, refer))

        writer = _Writer(thread, values.optional_identifier(user, "user"))
        job = _Job([write.value for write in writes], record, ttl)
        _check_pieces(job.contents)
        # No checkpoint follows a task that only failed or paused.
        finished = any(write.slot >= 0 for write in writes)
        (self._groups.lead if finished else self._groups.follow)(writer, job, self._write)

    def get(self, thread: str, namespace: str, checkpoint_id: str | None) -> Checkpoint | None:
        checkpoint_id = values.optional_identifier(checkpoint_id, "checkpoint_id")
        found = self._read(thread, 1, namespace=indexable(namespace), id=checkpoint_id)
        return found[0] if found else None

    def history(
        self, thread: str, namespace: str | None = None, before: str | None = None
    ) -> Iterator[Checkpoint]:
        before = values.optional_identifier(before, "before")
        if namespace is not None:
            yield from self._history(thread, indexable(namespace), before=before)
            return
        # No index orders the namespaces together, so that is done once, rather than for each page.
        with self.storage.read(Owner.THREAD.named(thread)) as tx:
            places = tables.places(tx, before)
        for key, run in groupby(places, itemgetter(0)):
            ids = [id for _, id in run]
            yield from self._history(thread, key, oldest=ids[-1], newest=ids[0])

    def names(self, run_ids: Sequence[str] | None = None) -> Iterator[str]:
        if run_ids is not None:
            with self.storage.administer() as tx:
                found = tables.names_with_runs(tx, [indexable(run_id) for run_id in run_ids])
            yield from found
            return
        after = None
        while True:
            with self.storage.administer() as tx:
                page = tables.page(tx, user=None, after=after, limit=_NAMES_PAGE)
            yield from (row.id for row in page)
            if len(page) < _NAMES_PAGE:
                return
            after = page[-1].id

    def remove(self, thread: str, choose: Choice) -> int:
        with self.storage.write(Owner.THREAD.named(thread)) as tx:
            removed = _remove(tx, choose) if tables.start_epoch(tx) else 0
        self._cache.drop(thread)
        return removed

    def delete(self, thread: str) -> bool:
        return self._erase(Owner.THREAD.named(thread))

    def close(self) -> None:
        self._cache = ThreadCache(KnownPieces)
        self.storage.close()

    def uncache(self, owner: str) -> None:
        self._cache.drop(name_of(owner))

    def sweep(self) -> int:
        """Free the space of a bounded number of expired threads, and count them."""
        with self.storage.administer() as tx:
            expired = tables.expired_owners(tx, limits.THREADS_SWEPT)
        return sum(self._erase(owner, if_expired=True) for owner in expired)

    def _erase(self, owner: str, *, if_expired: bool = False) -> bool:
        with self.storage.write(owner) as tx:
            erased = tables.erase(tx, if_expired=if_expired)
        self.uncache(owner)
        return erased

    def _history(
        self, thread: str, namespace: str, oldest: str | None = None, **start: str | None
    ) -> Iterator[Checkpoint]:
        count = _FIRST_PAGE
        while True:
            page = self._read(thread, count, namespace=namespace, oldest=oldest, **start)
            yield from page
            if len(page) < count:
                return
            start, count = {"before": page[-1].header.id}, min(4 * count, _LARGEST_PAGE)

    def _read(self, thread: str, count: int, **conditions: str | None) -> list[Checkpoint]:
        owner = Owner.THREAD.named(thread)
        with self._cache.using(thread) as known, self.storage.snapshot(owner) as tx:
            return known.assemble(tx, tables.newest(tx, count, **conditions))

    def _write(self, writer: _Writer, jobs: list[_Job]) -> None:
        thread, user = writer
        expires_at = tables.now() + int(ttl * 1e6) if (ttl := jobs[-1].ttl) else None
        with self._cache.using(thread) as known:
            try:
                with self.storage.write(Owner.THREAD.named(thread)) as tx:
                    new, locked = _reserve(tx, known, jobs, user, expires_at)
                    check_user(thread, locked.user, user)
                    numbers = range(locked.counter - len(new) - len(jobs), locked.counter)
                    of_pieces, of_records = numbers[: len(new)], numbers[len(new) :]
                    tables.add_pieces(tx, of_pieces, packing.compress_pieces(new))
                    known.learn(of_pieces, new)
                    numbered = zip(jobs, of_records, strict=True)
                    tables.put_records(tx, [job.record(n, known.refer) for job, n in numbered])
                    if locked.user is None and user is not None:
                        tables.change(tx, user_id=user)
            except BaseException:
                known.start(None)  # It may have learned of pieces that were never committed.
                raise


def _reserve(
    tx: Transaction, known: KnownPieces, jobs: list[_Job], user: str | None, expires_at: int | None
) -> tuple[list[bytes], tables.Locked]:
    """Lock the thread, and reserve a number for each piece that it lacks and for each record."""
    contents = [value for job in jobs for value in job.contents]
    new = known.unknown(contents)
    expected = len(new)
    locked = tables.lock(tx, expected + len(jobs), user, expires_at)
    first = locked.counter - expected - len(jobs)
    if locked.epoch == known.epoch and first > known.highest:
        return new, locked
    # The thread is new to this process, was pruned, or lost its last writes in a failover: go by
    # what its latest checkpoint holds.
    known.start(locked.epoch)
    if first > 1:
        known.assemble(tx, tables.newest(tx, 1))
    new = known.unknown(contents)
    if len(new) > expected:
        locked = locked._replace(counter=locked.counter + len(new) - expected)
        tables.change(tx, counter=locked.counter)
    return new, locked


def _remove(tx: Transaction, choose: Choice) -> int:
    headers, written_to = {}, set()
    for record in tables.every_record(tx):
        key = record.namespace, record.checkpoint_id
        if record.number == tables.CHECKPOINT:
            headers[key] = packing.unpack_checkpoint(record.body).header
        else:
            written_to.add(key)
    chosen = {(indexable(header.namespace), header.id) for header in choose(list(headers.values()))}
    # Writes without a checkpoint: older ones came after it was pruned, newer ones await it.
    latest = dict(sorted(headers))
    strays = {key for key in written_to - headers.keys() if key[1] < latest.get(key[0], "")}
    if len(chosen) == len(headers) and written_to <= chosen | strays:
        tables.erase(tx)
    else:
        tables.remove_records(tx, sorted(chosen | strays))
        _free_pieces(tx)
    return len(chosen)


def _free_pieces(tx: Transaction) -> None:
    unused = set(tables.piece_numbers(tx))
    for record in tables.every_record(tx):
        unused -= referred_to(record)
    tables.remove_pieces(tx, sorted(unused))
