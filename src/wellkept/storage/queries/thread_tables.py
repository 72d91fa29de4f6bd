"""The tables of threads, and all SQL on them. What the bytes mean is up to `wellkept.threads`."""

import functools
import secrets
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    Table,
    and_,
    bindparam,
    delete,
    func,
    literal_column,
    select,
    tuple_,
    update,
)

from wellkept.common import values
from wellkept.storage.owners import Owner, name_of
from wellkept.storage.planner import Lookup
from wellkept.storage.schema import NOW, is_live, threads
from wellkept.storage.schema import thread_pieces as pieces
from wellkept.storage.schema import thread_records as records
from wellkept.storage.statements import OWNER, Put, Upserter, among, owned
from wellkept.storage.transaction import Columns, Transaction

#: The number of a checkpoint's own record. Its writes follow, numbered as they arrived.
CHECKPOINT = 0


class Locked(NamedTuple):
    epoch: int
    counter: int
    user: str | None


class Record(NamedTuple):
    namespace: str
    checkpoint_id: str
    number: int
    run_id: str | None
    body: bytes


class Newest(NamedTuple):
    epoch: int
    user: str | None
    records: list[Record]


class ThreadRow(NamedTuple):
    id: str
    user: str | None
    created_at: int
    updated_at: int
    expires_at: int | None
    checkpoints: int


_LIVE = is_live(threads)
_IS_CHECKPOINT = records.c.number == literal_column(str(CHECKPOINT))
_RECORD_COLUMNS = [records.c[name] for name in Record._fields]

_CHANGE = update(threads).where(owned(threads))
_ADD_PIECE = Put(pieces, ("number", "body"))
_PUT_RECORD = Put(records, Record._fields, updating=("run_id", "body"))
_PIECES = select(pieces.c.number, pieces.c.body).where(owned(pieces))
_PIECES_BETWEEN = _PIECES.where(pieces.c.number.between(bindparam("low"), bindparam("high")))
_PIECES_AMONG = _PIECES.where(among(pieces.c.number))
_REMOVE_PIECES = delete(pieces).where(owned(pieces), among(pieces.c.number))
_REMOVE_RECORDS = delete(records).where(
    owned(records),
    records.c.namespace == bindparam("of_namespace"),
    records.c.checkpoint_id == bindparam("of_id"),
)
_CONDITIONS: dict[str, ColumnElement[bool]] = {
    "namespace": records.c.namespace == bindparam("namespace"),
    "id": records.c.checkpoint_id == bindparam("id"),
    "before": records.c.checkpoint_id < bindparam("before"),
    "oldest": records.c.checkpoint_id >= bindparam("oldest"),
    "newest": records.c.checkpoint_id <= bindparam("newest"),
}
_PAGE = 200


def now() -> int:
    return values.to_microseconds(values.now())


def _every_column(table: Table) -> dict[str, Any]:
    return {column.name: bindparam(column.name) for column in table.c} | {"owner": OWNER}


def _lock(insert: Upserter) -> ClauseElement:
    columns = _every_column(threads) | {"created_at": NOW, "updated_at": NOW}
    new = insert(threads).values(columns)
    return new.on_conflict_do_update(
        index_elements=["owner"],
        set_={
            "counter": threads.c.counter + bindparam("reserve"),
            "updated_at": new.excluded.updated_at,
            "expires_at": new.excluded.expires_at,
        },
        where=_LIVE,
    ).returning(threads.c.epoch, threads.c.counter, threads.c.user_id)


def lock(tx: Transaction, reserve: int, user: str | None, expires_at: int | None) -> Locked:
    """Make the thread's other writers wait, and reserve the numbers just below its counter.

    A thread that is missing or has expired starts afresh.
    """
    found = tx.send(
        _lock,
        now=now(),
        epoch=secrets.randbits(62),
        counter=CHECKPOINT + 1 + reserve,
        reserve=reserve,
        user_id=user,
        expires_at=expires_at,
    ).rows
    if not found:
        erase(tx)
        return lock(tx, reserve, user, expires_at)
    return Locked(*found[0])


def start_epoch(tx: Transaction) -> bool:
    """Lock the thread, if there is one, and void what any process has cached of it."""
    changed = _CHANGE.where(_LIVE).values(epoch=secrets.randbits(62)).returning(threads.c.owner)
    return bool(tx.send(changed, now=now()).rows)


def change(tx: Transaction, **columns: object) -> None:
    tx.send(_CHANGE.values(columns))


def erase(tx: Transaction, *, if_expired: bool = False) -> bool:
    """Remove the thread, unless it has since been started afresh."""
    statement = delete(threads).where(owned(threads))
    if if_expired:
        statement = statement.where(threads.c.expires_at <= now())
    # Its own row goes first: that waits for writes under way, and holds back new ones.
    if not tx.send(statement.returning(threads.c.owner)).rows:
        return False
    for table in (records, pieces):
        tx.send(delete(table).where(owned(table)))
    return True


def add_pieces(tx: Transaction, numbers: Sequence[int], bodies: Sequence[bytes]) -> None:
    tx.put(_ADD_PIECE, list(zip(numbers, bodies, strict=True)))


def read_pieces(tx: Transaction, numbers: Sequence[int]) -> dict[int, bytes]:
    """The pieces with these rising numbers, and maybe others that lie between them."""
    low, high = numbers[0], numbers[-1]
    if high - low < 4 * len(numbers):
        return dict(tx.ask(_PIECES_BETWEEN, low=low, high=high).rows)
    return dict(tx.ask(_PIECES_AMONG, members=list(numbers)).rows)


def piece_numbers(tx: Transaction) -> list[int]:
    statement = select(pieces.c.number).where(owned(pieces)).order_by(pieces.c.number)
    return tx.ask(statement).column


def remove_pieces(tx: Transaction, numbers: Sequence[int]) -> None:
    tx.send(_REMOVE_PIECES, members=list(numbers))


def put_records(tx: Transaction, new: Sequence[Record]) -> None:
    tx.put(_PUT_RECORD, list({record[:3]: record for record in new}.values()))


@functools.cache
def _newest_statement(conditions: tuple[str, ...]) -> ClauseElement:
    page = (
        select(records.c.namespace, records.c.checkpoint_id)
        .where(owned(records), _IS_CHECKPOINT)
        .where(*(_CONDITIONS[name] for name in conditions if name in _CONDITIONS))
        .order_by(records.c.checkpoint_id.desc(), records.c.namespace.desc())
        .limit(bindparam("count"))
        .subquery("page")
    )
    record = records.alias("record")
    of_page = and_(owned(record), *(record.c[column.name] == column for column in page.c))
    epoch, user = (
        select(column).where(owned(threads), _LIVE).scalar_subquery()
        for column in threads.c["epoch", "user_id"]
    )
    return (
        select(epoch, user, *record.c[Record._fields])
        .select_from(Lookup(page, record, of_page))
        .where(epoch.is_not(None))
    )


def newest(tx: Transaction, count: int, **conditions: str | None) -> Newest:
    """Read the records of the newest matching checkpoints, in no order."""
    given = {name: value for name, value in conditions.items() if value is not None}
    rows = tx.ask(_newest_statement(tuple(given)), now=now(), count=count, **given).rows
    epoch, user = rows[0][:2] if rows else (0, None)
    return Newest(epoch, user, [Record._make(row[2:]) for row in rows])


def places(tx: Transaction, before: str | None) -> list[tuple[str, str]]:
    """The namespace and id of each checkpoint, newest first."""
    namespace, id_ = records.c["namespace", "checkpoint_id"]
    statement = select(namespace, id_).where(owned(records), _IS_CHECKPOINT)
    if before is not None:
        statement = statement.where(id_ < before)
    return tx.ask(statement.order_by(id_.desc(), namespace.desc())).rows


def every_record(tx: Transaction) -> Iterator[Record]:
    key = _RECORD_COLUMNS[:3]
    first = select(*_RECORD_COLUMNS).where(owned(records)).order_by(*key).limit(_PAGE)
    rows = tx.ask(first).paged(_PAGE, lambda last: tx.ask(first.where(tuple_(*key) > last[:3])))
    return map(Record._make, rows)


def every_piece(tx: Transaction) -> Iterator[Columns]:
    first = _PIECES.order_by(pieces.c.number).limit(_PAGE)
    return tx.ask(first).paged(_PAGE, lambda last: tx.ask(first.where(pieces.c.number > last[0])))


def remove_records(tx: Transaction, keys: Sequence[tuple[str, str]]) -> None:
    for namespace, id_ in keys:
        tx.send(_REMOVE_RECORDS, of_namespace=namespace, of_id=id_)


_COUNT = select(func.count()).where(records.c.owner == threads.c.owner, _IS_CHECKPOINT)
_THREADS = select(
    *threads.c["owner", "user_id", "created_at", "updated_at", "expires_at"],
    _COUNT.scalar_subquery(),
).where(_LIVE)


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
    found = dict(tx.ask(statement, members=owners).rows)
    return [found.get(owner, 0) for owner in owners]


def expired_owners(tx: Transaction, limit: int) -> list[str]:
    statement = select(threads.c.owner).where(threads.c.expires_at <= now()).limit(limit)
    return tx.ask(statement).column


def names_with_runs(tx: Transaction, run_ids: Sequence[str]) -> list[str]:
    statement = select(records.c.owner).distinct().where(among(records.c.run_id))
    return sorted(map(name_of, tx.ask(statement, members=list(run_ids)).column))
