"""SQL on the originals."""

import functools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Executable,
    and_,
    bindparam,
    delete,
    func,
    insert,
    select,
    text,
    tuple_,
    update,
)

from wellkept.storage.base import MEMBERS, OWNER, Transaction, chunks
from wellkept.storage.planner import any_row
from wellkept.storage.schema import IS_EPISODE, is_live, items
from wellkept.storage.spaces import SPACE, in_space
from wellkept.values import JsonObject, dump_json, from_microseconds, load_json, to_microseconds


@dataclass(frozen=True, kw_only=True)
class Row:
    """An item as it is stored. Its JSON is parsed on first use."""

    id: str
    kind: str
    key: str | None
    parent: str
    position: int | None
    name: str | None
    at: datetime
    expires_at: datetime | None
    created_at: datetime
    updated_at: datetime
    metadata_json: str
    body_json: str

    @functools.cached_property
    def body(self) -> JsonObject:
        parsed: JsonObject = load_json(self.body_json)
        return parsed

    @functools.cached_property
    def metadata(self) -> JsonObject:
        parsed: JsonObject = load_json(self.metadata_json)
        return parsed

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which items of a space to read. A field left at None selects them all."""

    kind: str | None = None
    parent: str | None = None
    name: str | None = None
    position: int | None = None
    #: Bounds on `at`. `since` and `until` are inclusive.
    since: datetime | None = None
    until: datetime | None = None
    before: datetime | None = None
    #: Only items whose key is the parent of an item of this kind.
    parent_of: str | None = None
    #: A hint, which spares parsing most bodies that have no string equal to this. Some remain.
    mentions: str | None = None
    #: "position" is for those that a parent counted out, and "rank" for those that items may
    #: share. "at" is for episodes, or for the items of one position.
    order: Literal["id", "position", "rank", "at"] = "id"
    newest_first: bool = False
    #: The id or position, by `order`, after which to start.
    after: str | int | None = None

    def arrange(self, rows: Iterable[Row]) -> list[Row]:
        """Rows that were found another way, as a scan in the order of ids would give them."""
        follows = operator.lt if self.newest_first else operator.gt
        later = (row for row in rows if self.after is None or follows(row.id, str(self.after)))
        return sorted(later, key=lambda row: row.id, reverse=self.newest_first)


_COLUMNS = [column for column in items.c if column.name not in ("owner", "space")]
_SELECT = select(*_COLUMNS)
_OF_KIND = items.c.kind == bindparam("kind")
_BY_ID = _SELECT.where(in_space(items), items.c.id.in_(MEMBERS))
_BY_KEY = _SELECT.where(
    in_space(items, "items_by_key"),
    _OF_KIND,
    items.c.parent == bindparam("parent"),
    items.c.key.in_(MEMBERS),
)
_BY_NAME = _SELECT.where(in_space(items, "items_by_name"), _OF_KIND, items.c.name.in_(MEMBERS))
_INSERT = insert(items).values(owner=OWNER, space=SPACE)
_UPDATE = update(items).where(in_space(items), items.c.id == bindparam("of_id"))
_DELETE = delete(items).where(in_space(items), items.c.id.in_(MEMBERS))

_children = items.alias("children")
_CONDITIONS: dict[str, ColumnElement[bool]] = {
    "kind": _OF_KIND,
    "parent": items.c.parent == bindparam("parent"),
    "name": items.c.name == bindparam("name"),
    "position": items.c.position == bindparam("position"),
    "since": items.c.at >= bindparam("since"),
    "until": items.c.at <= bindparam("until"),
    "before": items.c.at < bindparam("before"),
    "mentions": items.c.body.like(bindparam("mentions"), escape="/"),
    "parent_of": any_row(
        _children,
        in_space(_children, "items_by_parent"),
        _children.c.kind == bindparam("parent_of"),
        _children.c.parent == items.c.key,
    ),
}
# The columns of each order, which together tell any two rows apart.
_ORDERS = {
    "id": ("id",),
    "position": ("position",),
    "rank": ("position", "at", "id"),
    "at": ("at", "id"),
}
_PAGE = 1000
_PATTERN_CHARACTERS = 200


def _row(stored: Sequence[Any]) -> Row:
    id, kind, key, parent, position, name, at, expires_at, created, updated, metadata, body = stored
    return Row(
        id=id,
        kind=kind,
        key=key,
        parent=parent,
        position=position,
        name=name,
        at=from_microseconds(at),
        expires_at=None if expires_at is None else from_microseconds(expires_at),
        created_at=from_microseconds(created),
        updated_at=from_microseconds(updated),
        metadata_json=metadata,
        body_json=body,
    )


def _columns(space: str, row: Row) -> dict[str, Any]:
    return {
        "of_space": space,
        "kind": row.kind,
        "key": row.key,
        "parent": row.parent,
        "position": row.position,
        "name": row.name,
        "at": to_microseconds(row.at),
        "expires_at": None if row.expires_at is None else to_microseconds(row.expires_at),
        "created_at": to_microseconds(row.created_at),
        "updated_at": to_microseconds(row.updated_at),
        "metadata": row.metadata_json,
        "body": row.body_json,
    }


def _among(
    tx: Transaction, statement: Executable, members: Sequence[str], **parameters: str
) -> list[Row]:
    return [
        _row(stored)
        for chunk in chunks(members)
        for stored in tx.execute(statement, members=chunk, **parameters).all()
    ]


def by_ids(tx: Transaction, space: str, ids: Sequence[str]) -> list[Row]:
    """Like `by_keys` and `by_names`, this returns expired rows too, and in any order."""
    return _among(tx, _BY_ID, ids, of_space=space)


def by_keys(tx: Transaction, space: str, kind: str, parent: str, keys: Sequence[str]) -> list[Row]:
    return _among(tx, _BY_KEY, keys, of_space=space, kind=kind, parent=parent)


def by_names(tx: Transaction, space: str, kind: str, names: Sequence[str]) -> list[Row]:
    return _among(tx, _BY_NAME, names, of_space=space, kind=kind)


def _bound_values(selection: Selection) -> dict[str, Any]:
    if selection.mentions is not None:
        escaped = re.sub("[/%_]", r"/\g<0>", dump_json(selection.mentions)[:_PATTERN_CHARACTERS])
        selection = replace(selection, mentions=f"%{escaped}%")
    given = ((name, getattr(selection, name)) for name in _CONDITIONS)
    return {
        name: to_microseconds(value) if isinstance(value, datetime) else value
        for name, value in given
        if value is not None
    }


def _selected(conditions: tuple[str, ...], order: str = "id") -> list[ColumnElement[bool]]:
    """The conditions on live rows, with the narrowest index that they allow."""
    given = {*conditions, *_ORDERS[order]}
    narrowest: str = next((n for n in ("position", "name", "parent") if n in given), "kind")
    # A partial index serves only the statements that repeat its condition.
    admitting: list[ColumnElement[bool]] = []
    if narrowest == "position":
        admitting = [items.c.position.is_not(None)]
    elif order == "at":
        narrowest, admitting = "time", [and_(text(IS_EPISODE))]
    index = f"items_by_{narrowest}" if "kind" in given else None
    return [
        in_space(items, index),
        is_live(items),
        *admitting,
        *(_CONDITIONS[n] for n in conditions),
    ]


@functools.cache
def _page_statement(
    conditions: tuple[str, ...], order: str, newest_first: bool, resumes: bool
) -> Executable:
    columns = [items.c[name] for name in _ORDERS[order]]
    statement = _SELECT.where(*_selected(conditions, order))
    if resumes:
        after = (bindparam(f"after_{column.name}", type_=column.type) for column in columns)
        beyond = operator.lt if newest_first else operator.gt
        statement = statement.where(beyond(tuple_(*columns), tuple_(*after)))
    ordered = statement.order_by(*(c.desc() if newest_first else c for c in columns))
    return ordered.limit(bindparam("page", type_=BigInteger))


def scan(
    tx: Transaction, space: str, selection: Selection, now: datetime, expected: int | None = None
) -> Iterator[Row]:
    """The selected live rows, read a page at a time. The first page holds `expected` rows."""
    bound, order = _bound_values(selection), selection.order
    page = min(expected or _PAGE, _PAGE)
    after = {} if selection.after is None else {f"after_{order}": selection.after}
    while True:
        statement = _page_statement(tuple(bound), order, selection.newest_first, bool(after))
        found = tx.execute(
            statement, of_space=space, now=to_microseconds(now), page=page, **after, **bound
        ).all()
        yield from map(_row, found)
        if len(found) < page:
            return
        after = {f"after_{name}": getattr(found[-1], name) for name in _ORDERS[order]}
        page = min(page * 4, _PAGE)


_BODIES = (
    select(items.c.body)
    .where(*_selected(("kind", "parent")))
    .order_by(items.c.id.desc())
    .limit(bindparam("last", type_=BigInteger))
)


def bodies(
    tx: Transaction, space: str, kind: str, parent: str, now: datetime, last: int | None
) -> list[JsonObject]:
    """A parent's items, or its last few, oldest first. For long logs, where rows cost too much."""
    found = tx.execute(
        _BODIES,
        of_space=space,
        kind=kind,
        parent=parent,
        now=to_microseconds(now),
        last=2**62 if last is None else last,
    )
    parsed: list[JsonObject] = load_json(f"[{','.join(found.scalars().all())}]")
    return parsed[::-1]


def count_by_kind(tx: Transaction) -> dict[str, int]:
    """How many items the whole store holds."""
    statement = select(items.c.kind, func.count()).group_by(items.c.kind).order_by(items.c.kind)
    return dict(map(tuple, tx.execute(statement)))


def add(tx: Transaction, space: str, rows: Sequence[Row]) -> None:
    tx.execute_many(_INSERT, [_columns(space, row) | {"id": row.id} for row in rows])


def change(tx: Transaction, space: str, rows: Sequence[Row]) -> None:
    tx.execute_many(_UPDATE, [_columns(space, row) | {"of_id": row.id} for row in rows])


def remove(tx: Transaction, space: str, ids: Sequence[str]) -> None:
    for chunk in chunks(ids):
        tx.execute(_DELETE, of_space=space, members=chunk)
