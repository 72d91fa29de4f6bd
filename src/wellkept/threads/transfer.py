"""A thread as JSON records, for export and import. Shared pieces stay shared.

    {"type": "thread", "id", "user", "created_at", "updated_at", "expires_at"}
    {"type": "thread_piece", "number", "data"}                          for each piece, and then
    {"type": "thread_checkpoint", "namespace", "checkpoint_id", "data"}
    {"type": "thread_writes", "namespace", "checkpoint_id", "data"}     after their checkpoint

`data` is base64 of the bytes as they are stored, which `packing` defines.
"""

import base64
import hashlib
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

import zstandard

from wellkept import limits
from wellkept.common import values
from wellkept.common.chunking import chunks_by_weight
from wellkept.common.values import JsonObject
from wellkept.errors import Conflict, InvalidInput, LimitExceeded
from wellkept.storage.owners import Owner
from wellkept.storage.queries import thread_tables as tables
from wellkept.storage.scratch import Scratch, Shelf
from wellkept.storage.transaction import Columns, Transaction
from wellkept.threads import packing, sharing
from wellkept.threads.protocol import Entry, Writes

THREAD, PIECE, CHECKPOINT, WRITES = "thread", "thread_piece", "thread_checkpoint", "thread_writes"
PARTS = (PIECE, CHECKPOINT, WRITES)
_TIMES = ("created_at", "updated_at", "expires_at")
_PAGE = 200
_PARTS_HELD = 2000
_Identity = tuple[str, str, bytes | None]


def dump(tx: Transaction, user: str | None = None) -> Iterator[JsonObject]:
    """The records of every thread, or one user's, as an administrative transaction sees them."""
    after = None
    while page := tables.page(tx, user=user, after=after, limit=_PAGE):
        sizes = tables.sizes(tx, [row.id for row in page])
        # Small threads are read together, in one round trip.
        for some in chunks_by_weight(zip(page, sizes, strict=True), itemgetter(1), _PARTS_HELD):
            yield from itertools.chain(*(_dump_thread(tx, row) for row, _ in some))
        after = page[-1].id


def _dump_thread(tx: Transaction, row: tables.ThreadRow) -> Iterator[JsonObject]:
    """Queue the first reads of a thread, and return an iterator over its records."""
    tx = tx.as_owner(Owner.THREAD.named(row.id))
    return _as_json(row, tables.every_piece(tx), tables.every_record(tx))


def _as_json(
    row: tables.ThreadRow, pieces: Iterable[Columns], records: Iterable[tables.Record]
) -> Iterator[JsonObject]:
    times = {name: getattr(row, name) for name in _TIMES}
    yield {"type": THREAD, "id": row.id, "user": row.user} | {
        name: None if at is None else values.from_microseconds(at).isoformat()
        for name, at in times.items()
    }
    for number, body in pieces:
        yield {"type": PIECE, "number": number, "data": _text(body)}
    for record in records:
        yield {
            "type": CHECKPOINT if record.number == tables.CHECKPOINT else WRITES,
            "namespace": record.namespace,
            "checkpoint_id": record.checkpoint_id,
            "data": _text(record.body),
        }


def load(
    tx: Transaction, thread: JsonObject, parts: Iterable[JsonObject], user: str | None = None
) -> Counter[str]:
    """Add what a thread lacks, given its own record and those that followed it.

    `tx` is an administrative transaction that writes. `user` replaces the record's. Counts
    checkpoints as "added" or "present". Raises Conflict if the thread here is another user's.
    """
    name, user, times = _header(thread, user)
    tx = tx.as_owner(Owner.THREAD.named(name))
    before = tables.describe(tx)
    locked = tables.lock(tx)()
    _check_user(name, locked.user, user)
    loader = _Loader(tx, locked.counter)
    loader.read_stored()
    loader.add_all(name, parts)
    kept = times if before is None else {key: getattr(before, key) for key in _TIMES}
    tables.change(tx, counter=next(loader.numbers), user_id=user, **kept)
    loader.drop_unused()
    return loader.counts


def dry_run(
    tx: Transaction,
    thread: JsonObject,
    parts: Iterable[JsonObject],
    user: str | None,
    scratch: Scratch,
) -> Counter[str]:
    """Count or raise as `load` would after the earlier dry runs in `scratch`. Only reads."""
    name, user, _ = _header(thread, user)
    earlier: Shelf[str, tuple[str | None, set[_Identity]]] = Shelf(scratch, THREAD)
    tx = tx.as_owner(Owner.THREAD.named(name))
    loader = _Loader(tx, 0, writing=False)
    if name in earlier:
        holder, loader.present = earlier[name]
    elif stored := tables.describe(tx):
        holder, loader.present = stored.user, {(*at, None) for at in tables.checkpoint_keys(tx)}
    else:
        holder = None
    _check_user(name, holder, user)
    loader.add_all(name, parts)
    earlier[name] = user, loader.present
    return loader.counts


def _header(thread: JsonObject, user: str | None) -> tuple[str, str | None, dict[str, int]]:
    name = values.identifier(thread.get("id"), "a thread's id")
    user = values.optional_identifier(thread.get("user") if user is None else user, "user")
    times = {key: values.optional_moment(thread.get(key), key) for key in _TIMES}
    return name, user, {key: values.to_microseconds(at) for key, at in times.items() if at}


def _check_user(name: str, holder: str | None, user: str | None) -> None:
    if holder not in (None, user):
        raise Conflict(f"Thread {name!r} already exists, and belongs to another user")


class _Loader:
    """Stores the parts of one thread, renumbering the file's pieces for this store."""

    def __init__(self, tx: Transaction, counter: int, *, writing: bool = True) -> None:
        self.numbers = itertools.count(counter)
        self.counts: Counter[str] = Counter()
        self.present: set[_Identity] = set()
        self._tx, self._writing = tx, writing
        self._renumbered: dict[int, int] = {}
        self._unused: set[int] = set()
        self._by_digest: dict[bytes, int] = {}
        # The same piece may be here twice, so records are compared by its first number.
        self._first: dict[int, int] = {}

    def read_stored(self) -> None:
        for number, body in tables.every_piece(self._tx):
            self._first[number] = self._by_digest.setdefault(_digest(body), number)
        self.present = set(map(self._identity, tables.every_record(self._tx)))

    def add_all(self, name: str, parts: Iterable[JsonObject]) -> None:
        for part in parts:
            try:
                self._add(part)
            except InvalidInput:
                raise
            except (AttributeError, KeyError, TypeError, ValueError, packing.Damaged) as error:
                raise InvalidInput(f"A record of thread {name!r} is damaged") from error

    def _add(self, part: JsonObject) -> None:
        data = base64.b64decode(part["data"], validate=True)
        if not 0 <= zstandard.frame_content_size(data) <= limits.THREAD_PIECE_BYTES:
            raise LimitExceeded(
                f"A part of a thread expands past the limit of {limits.THREAD_PIECE_BYTES:,} bytes"
            )
        if part["type"] == PIECE:
            self._add_piece(values.integer(part["number"], "a piece's number"), data)
        elif part["type"] == CHECKPOINT:
            is_new = self._add_entry(packing.unpack_checkpoint(data))
            self.counts["added" if is_new else "present"] += 1
        elif part["type"] == WRITES:
            namespace = part["namespace"]
            if namespace != "":
                values.identifier(namespace, "namespace")
            self._add_entry(Writes(namespace, part["checkpoint_id"], packing.unpack_writes(data)))
        else:
            raise KeyError(part["type"])

    def drop_unused(self) -> None:
        tables.remove_pieces(self._tx, self._unused)

    def _add_piece(self, number: int, data: bytes) -> None:
        digest = _digest(data)
        if digest not in self._by_digest:
            new = sharing.piece_number(next(self.numbers), number // sharing.RANGE_SIZE)
            self._by_digest[digest] = self._first[new] = new
            self._unused.add(new)
            if self._writing:
                tables.add_pieces(self._tx, [(new, data)])
        self._renumbered[number] = self._by_digest[digest]

    def _add_entry(self, entry: Entry) -> bool:
        record = sharing.record_of(entry, next(self.numbers), self._renumber)
        if (identity := self._identity(record)) in self.present:
            return False
        if record.number == tables.CHECKPOINT:
            self.present.add(identity)
        if self._writing:
            tables.put_records(self._tx, [record])
        if self._unused:
            self._unused -= sharing.referred_to(record)
        return True

    def _renumber(self, _: str, stored: list[Any]) -> list[int]:
        return [self._renumbered[number] for number in sharing.numbers_in(stored)]

    def _to_first(self, _: str, stored: list[Any]) -> list[Any]:
        return [self._first[number] for number in sharing.numbers_in(stored)] or stored

    def _identity(self, record: tables.Record) -> _Identity:
        if record.number == tables.CHECKPOINT:
            return record.namespace, record.checkpoint_id, None
        writes = packing.unpack_writes(record.body, self._to_first)
        return record.namespace, record.checkpoint_id, _digest(packing.pack_writes(writes))


def _digest(packed: bytes) -> bytes:
    return hashlib.sha256(packing.decompress([packed])[0]).digest()


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()
