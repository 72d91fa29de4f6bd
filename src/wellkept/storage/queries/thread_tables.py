"""The tables of threads, and all SQL on them. What the bytes mean is up to `wellkept.threads`."""

import functools
import secrets
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ClauseElement,
    ColumnElement,
    and_,
    bindparam,
    delete,
    exists,
    func,
    literal_column,
    select,
    true,
    tuple_,
    update,
)

from wellkept.common import values
from wellkept.storage.owners import Owner, name_of
from wellkept.storage.planner import Lookup
from wellkept.storage.queries import policy
from wellkept.storage.queries.policy import is_kept
from wellkept.storage.schema import NOW, is_live, threads
from wellkept.storage.schema import thread_pieces as pieces
from wellkept.storage.schema import thread_records as records
from wellkept.storage.statements import OWNER, Put, Upserter, among, json_members, owned
from wellkept.storage.transaction import Columns, Later, Request, Transaction

#: The number of a checkpoint's own record. Its writes follow, numbered as they arrived.
CHECKPOINT = 0


class State(NamedTuple):
    epoch: int
    counter: int
    user: str | None


#: The state of a thread that has no row.
ABSENT = State(0, CHECKPOINT + 1, None)


class Record(NamedTuple):
    namespace: str
    checkpoint_id: str
    number: int
    run_id: str | None
    spans: str | None
    body: bytes


class Found(NamedTuple):
    state: State
    records: list[Record]
    pieces: dict[int, bytes]


class ThreadRow(NamedTuple):
    id: str
    user: str | None
    created_at: int
    updated_at: int
    expires_at: int | None
    checkpoints: int


_IS_KEPT = is_kept(threads.c.updated_at, "thread")
IS_LIVE = and_(is_live(threads), _IS_KEPT)
_IS_CHECKPOINT = records.c.number == literal_column(str(CHECKPOINT))
_STATE = threads.c["epoch", "counter", "user_id"]
_NEW_STATE: dict[str, Any] = {column.name: bindparam(f"new_{column.name}") for column in _STATE}
_NEW_ROW = _NEW_STATE | {"updated_at": NOW, "expires_at": bindparam("expiry")}
_FIRST_ROW = _NEW_ROW | {"owner": OWNER, "created_at": NOW}

_CHANGE = update(threads).where(owned(threads))
_ADVANCE = _CHANGE.where(threads.c.epoch == bindparam("seen"), IS_LIVE).values(_NEW_ROW)
_NEW_EPOCH = _CHANGE.where(IS_LIVE).values(epoch=_NEW_STATE["epoch"]).returning(threads.c.epoch)
_ERASE = delete(threads).where(owned(threads)).returning(threads.c.owner)
_ERASE_EXPIRED = _ERASE.where(~IS_LIVE)
_ERASE_PARTS = [
    delete(table).where(owned(table), ~exists().where(owned(threads)))
    for table in (records, pieces)
]
_ADD_PIECE = Put(pieces, ("number", "body"))
_PUT_RECORD = Put(records, Record._fields, updating=("run_id", "spans", "body"))
_RECORDS = select(*records.c[Record._fields]).where(owned(records))
_PIECE_NUMBERS = select(pieces.c.number).where(owned(pieces))
_PIECES = select(pieces.c.number, pieces.c.body).where(owned(pieces))
_PIECES_AMONG = _PIECES.where(among(pieces.c.number))
_REMOVE_PIECES = delete(pieces).where(owned(pieces), among(pieces.c.number))
_CONDITIONS: dict[str, ColumnElement[bool]] = {
    "namespace": records.c.namespace == bindparam("namespace"),
    "id": records.c.checkpoint_id == bindparam("id"),
    "before": records.c.checkpoint_id < bindparam("before"),
    "last_id": records.c.checkpoint_id <= bindparam("last_id"),
    "last_namespace": (records.c.checkpoint_id != bindparam("last_id"))
    | (records.c.namespace < bindparam("last_namespace")),
}
_REMOVE_RECORDS = delete(records).where(
    owned(records), _CONDITIONS["namespace"], among(records.c.checkpoint_id)
)
_PAGE = 200


def now() -> int:
    return values.to_microseconds(values.now())


def _new_epoch() -> int:
    return secrets.randbits(62) + 1


def _row(state: State, expires_at: int | None) -> dict[str, Any]:
    new = {"new_epoch": state.epoch, "new_counter": state.counter, "new_user_id": state.user}
    return new | {"now": now(), "expiry": expires_at}


def _create(insert: Upserter) -> ClauseElement:
    return insert(threads).values(_FIRST_ROW).on_conflict_do_nothing()


def _lock(insert: Upserter) -> ClauseElement:
    new = insert(threads).values(_FIRST_ROW)
    renewed = {name: new.excluded[name] for name in ("epoch", "expires_at")}
    return new.on_conflict_do_update(index_elements=["owner"], set_=renewed).returning(*_STATE)


def advance(
    tx: Transaction, seen: State, counter: int, user: str | None, expires_at: int | None
) -> State:
    """Give the thread a new epoch. The transaction fails unless it was still as it was `seen`."""
    state = State(_new_epoch(), counter, user)
    tx.guard(_create if seen == ABSENT else _ADVANCE, seen=seen.epoch, **_row(state, expires_at))
    return state


def lock(tx: Transaction) -> Later[State]:
    """Lock the thread, with a new epoch and no expiry. If missing or expired, it starts afresh."""
    erase(tx, if_expired=True)
    locked = tx.send(_lock, **_row(ABSENT._replace(epoch=_new_epoch()), None))
    return lambda: State(*locked.rows[0])


def change(tx: Transaction, **columns: object) -> None:
    tx.send(_CHANGE.values(columns))


def erase(tx: Transaction, *, if_expired: bool = False) -> Request:
    """Remove the thread. The reply has a row if it was removed."""
    # Its own row goes first: that waits for writes under way, and holds back new ones.
    erased = tx.send(_ERASE_EXPIRED if if_expired else _ERASE, now=now())
    for statement in _ERASE_PARTS:
        tx.send(statement)
    return erased


def add_pieces(tx: Transaction, new: Sequence[tuple[int, bytes]]) -> None:
    tx.put(_ADD_PIECE, new)


def read_pieces(tx: Transaction, numbers: Sequence[int]) -> dict[int, bytes]:
    return dict(tx.ask(_PIECES_AMONG, members=list(numbers)).rows)


def remove_pieces(tx: Transaction, numbers: Collection[int]) -> None:
    tx.send(_REMOVE_PIECES, members=sorted(numbers))


def put_records(tx: Transaction, new: Sequence[Record]) -> None:
    tx.put(_PUT_RECORD, list({record[:3]: record for record in new}.values()))


@functools.cache
def _newest_statements(conditions: tuple[str, ...]) -> tuple[ClauseElement, ClauseElement]:
    page = (
        select(records.c.namespace, records.c.checkpoint_id)
        .where(owned(records), _IS_CHECKPOINT, *map(_CONDITIONS.__getitem__, conditions))
        .order_by(records.c.checkpoint_id.desc(), records.c.namespace.desc())
        .limit(bindparam("count"))
        .subquery("page")
    )
    record, piece = records.alias("record"), pieces.alias("piece")
    of_page = and_(owned(record), *(record.c[column.name] == column for column in page.c))
    found = Lookup(page, record, of_page)
    state = select(*_STATE).where(owned(threads), IS_LIVE).subquery("state")
    span = json_members(record.c.spans, "span")
    first, length = (column.cast(BigInteger) for column in span.c)
    # The spans of a growing list start alike, so grouping keeps a page from repeating its pieces.
    spans = (
        select(first.label("first"), func.max(first + length).label("last"))
        .select_from(found.join(span, true()))
        .where(~exists().where(owned(threads), threads.c.epoch == bindparam("cached")))
        .group_by(first)
        .subquery("spans")
    )
    in_span = and_(owned(piece), piece.c.number.between(*spans.c))
    return (
        select(state, *record.c[Record._fields]).select_from(found.join(state, true())),
        select(piece.c.number, piece.c.body).select_from(Lookup(spans, piece, in_span)),
    )


def newest(
    tx: Transaction, count: int, cached: State | None, **conditions: str | None
) -> Later[Found]:
    """Read the records of the newest matching checkpoints, in no order.

    The pieces in their spans come too, unless the thread is still in the `cached` state.
    """
    given = {name: value for name, value in conditions.items() if value is not None}
    parameters = given | {"now": now(), "count": count, "cached": (cached or ABSENT).epoch}
    of_records, of_pieces = (tx.ask(s, **parameters) for s in _newest_statements(tuple(given)))

    def found() -> Found:
        rows = of_records.rows
        state = State(*rows[0][:3]) if rows else ABSENT
        return Found(state, [Record._make(row[3:]) for row in rows], dict(of_pieces.rows))

    return found


def everything(tx: Transaction) -> tuple[bool, list[Record], list[int]]:
    """Lock the thread, with a new epoch. Returns whether it exists, its records and its pieces."""
    locked = tx.send(_NEW_EPOCH, new_epoch=_new_epoch(), now=now())
    stored, numbers = tx.ask(_RECORDS), tx.ask(_PIECE_NUMBERS)
    return bool(locked.rows), list(map(Record._make, stored.rows)), numbers.column


def every_record(tx: Transaction) -> Iterator[Record]:
    key = records.c[Record._fields[:3]]
    first = _RECORDS.order_by(*key).limit(_PAGE)
    rows = tx.ask(first).paged(_PAGE, lambda last: tx.ask(first.where(tuple_(*key) > last[:3])))
    return map(Record._make, rows)


def every_piece(tx: Transaction) -> Iterator[Columns]:
    first = _PIECES.order_by(pieces.c.number).limit(_PAGE)
    return tx.ask(first).paged(_PAGE, lambda last: tx.ask(first.where(pieces.c.number > last[0])))


def checkpoint_keys(tx: Transaction) -> list[tuple[str, str]]:
    keys = select(*records.c["namespace", "checkpoint_id"])
    return tx.ask(keys.where(owned(records), _IS_CHECKPOINT)).rows


def remove_records(tx: Transaction, keys: Collection[tuple[str, str]]) -> None:
    for namespace, together in groupby(sorted(keys), itemgetter(0)):
        tx.send(_REMOVE_RECORDS, namespace=namespace, members=[id_ for _, id_ in together])


_COUNT = select(func.count()).where(records.c.owner == threads.c.owner, _IS_CHECKPOINT)
_THREADS = select(
    *threads.c["owner", "user_id", "created_at", "updated_at", "expires_at"],
    _COUNT.scalar_subquery(),
).where(IS_LIVE)


def _thread_row(row: Sequence[Any]) -> ThreadRow:
    return ThreadRow._make([name_of(row[0]), *row[1:]])


def describe(tx: Transaction) -> ThreadRow | None:
    found = tx.ask(_THREADS.where(owned(threads)), now=now()).first
    return None if found is None else _thread_row(found)


def page(
    tx: Transaction, *, user: str | None, after: str | None, limit: int | None
) -> list[ThreadRow]:
    """Threads that have not expired, in order of their names."""
    statement = _THREADS.where(threads.c.owner > Owner.THREAD.bounds[0] + (after or ""))
    if user is not None:
        statement = statement.where(threads.c.user_id == user)
    found = tx.ask(statement.order_by(threads.c.owner).limit(limit), now=now()).rows
    return [_thread_row(row) for row in found]


def sizes(tx: Transaction, names: list[str]) -> list[int]:
    """Returns an upper bound on each thread's pieces and records, or 0 if it has gone."""
    statement = select(threads.c.owner, threads.c.counter).where(among(threads.c.owner))
    owners = list(map(Owner.THREAD.named, names))
    found: dict[str, int] = dict(tx.ask(statement, members=owners).rows)
    return [found.get(owner, 0) for owner in owners]


def expired_owners(tx: Transaction, limit: int) -> list[str]:
    owners, settings = select(threads.c.owner).limit(limit), policy.read(tx)
    expired = tx.ask(owners.where(threads.c.expires_at <= now())).column
    if "thread" in settings()[1]:  # No index serves this, since every write would update it.
        expired += tx.ask(owners.where(~_IS_KEPT), now=now()).column
    return sorted(set(expired))[:limit]


def names_with_runs(tx: Transaction, run_ids: Sequence[str]) -> list[str]:
    statement = select(records.c.owner).distinct().where(among(records.c.run_id))
    return sorted(map(name_of, tx.ask(statement, members=list(run_ids)).column))
