"""SQL on the originals."""

import functools
import operator
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    and_,
    bindparam,
    delete,
    func,
    select,
    text,
    tuple_,
)

from wellkept.common import values
from wellkept.common.values import (
    JsonObject,
    dump_json,
    from_microseconds,
    load_json,
    to_microseconds,
    utc_offset,
)
from wellkept.storage.planner import any_row
from wellkept.storage.queries.policy import is_item_kept, is_kept
from wellkept.storage.queries.spaces import in_space
from wellkept.storage.rows import ORDERS, RUN, Mark, Row, Selection
from wellkept.storage.schema import IS_EPISODE, is_live, items
from wellkept.storage.statements import Put, among
from wellkept.storage.transaction import Columns, Later, Transaction

_FIXED = "id", "kind", "key", "parent", "created_at"
_CHANGING = "position", "name", "at", "utc_offset", "expires_at", "updated_at", "metadata", "body"
COLUMNS = *_FIXED, *_CHANGING
SELECT_ROWS = select(*items.c[COLUMNS])
_OF_KIND = items.c.kind == bindparam("kind")
#: The items of the bound `kind` and `parent` whose keys are among the bound `members`.
HAS_KEY = and_(
    in_space(items, "items_by_key"),
    _OF_KIND,
    items.c.parent == bindparam("parent"),
    among(items.c.key),
)
_BY_ID = SELECT_ROWS.where(in_space(items), among(items.c.id))
_BY_KEY = SELECT_ROWS.where(HAS_KEY)
_BY_NAME = SELECT_ROWS.where(in_space(items, "items_by_name"), _OF_KIND, among(items.c.name))
_OF_KIND_BY_PARENT = SELECT_ROWS.where(in_space(items, "items_by_parent"), _OF_KIND)
_BY_PARENT = _OF_KIND_BY_PARENT.where(among(items.c.parent))
_parents = items.alias("parents")
_CHILDREN_OF_KEY = _OF_KIND_BY_PARENT.where(
    items.c.parent
    == select(_parents.c.id)
    .where(
        in_space(_parents, "items_by_key"),
        _parents.c.kind == bindparam("parent_kind"),
        _parents.c.parent == "",
        _parents.c.key == bindparam("key"),
    )
    .scalar_subquery()
)
_PUT = Put(items, ("space", *COLUMNS), updating=_CHANGING)
_DELETE = delete(items).where(in_space(items), among(items.c.id))
_COUNT_BY_KIND = (
    select(items.c.kind, func.count())
    .where(
        is_live(items),
        is_item_kept(items),
    )
    .group_by(items.c.kind)
    .order_by(items.c.kind)
)

_children, _counter = items.alias("children"), items.alias("counter")
_START_OF_LAST_RUNS = select(_counter.c.position - 2 * RUN).where(
    in_space(_counter, "items_by_key"),
    _counter.c.kind == "conversation",
    _counter.c.parent == "",
    _counter.c.key == bindparam("parent"),
    _counter.c.position - _counter.c.position // RUN * RUN + bindparam("completing") >= RUN,
)
_NEWEST_SEARCHED = 20_000
_newer = items.alias("newer")
_OLDEST_SEARCHED = (
    select(_newer.c.id)
    .where(in_space(_newer, "items_by_kind"), _newer.c.kind == bindparam("kind"))
    .order_by(_newer.c.id.desc())
    .offset(_NEWEST_SEARCHED)
    .limit(1)
)
_CONDITIONS: dict[str, ColumnElement[bool]] = {
    "kind": _OF_KIND,
    "parent": items.c.parent == bindparam("parent"),
    "name": items.c.name == bindparam("name"),
    "position": items.c.position == bindparam("position"),
    "since": items.c.at >= bindparam("since"),
    "until": items.c.at <= bindparam("until"),
    "before": items.c.at < bindparam("before"),
    "mentions": items.c.body.like(bindparam("mentions"), escape="/"),
    "containing": and_(
        items.c.id > func.coalesce(_OLDEST_SEARCHED.scalar_subquery(), ""),
        *(items.c.body.ilike(bindparam(f"containing_{n}"), escape="/") for n in range(3)),
    ),
    "completing": items.c.position >= _START_OF_LAST_RUNS.scalar_subquery(),
    "parent_of": any_row(
        _children,
        in_space(_children, "items_by_parent"),
        _children.c.kind == bindparam("parent_of"),
        _children.c.parent == items.c.key,
        is_kept(_children.c.at, bindparam("parent_of")),
    ),
}
_PATTERN_CHARACTERS = 200


def by_ids(tx: Transaction, space: str, ids: list[str]) -> Later[list[Row]]:
    """Like `by_keys` and `by_names`, this returns expired rows too, and in any order."""
    return tx.ask(_BY_ID, of_space=space, members=ids).each(to_row)


def by_keys(
    tx: Transaction, space: str, kind: str, parent: str, keys: list[str]
) -> Later[list[Row]]:
    return tx.ask(_BY_KEY, of_space=space, kind=kind, parent=parent, members=keys).each(to_row)


def by_names(tx: Transaction, space: str, kind: str, names: list[str]) -> Later[list[Row]]:
    return tx.ask(_BY_NAME, of_space=space, kind=kind, members=names).each(to_row)


def by_parents(tx: Transaction, space: str, kind: str, parents: list[str]) -> Later[list[Row]]:
    return tx.ask(_BY_PARENT, of_space=space, kind=kind, members=parents).each(to_row)


def children_of_key(
    tx: Transaction, space: str, kind: str, parent_kind: str, key: str
) -> Later[list[Row]]:
    """Read the items of a kind whose parent is the item with this key."""
    asked = tx.ask(_CHILDREN_OF_KEY, of_space=space, kind=kind, parent_kind=parent_kind, key=key)
    return asked.each(to_row)


def children_of_page(
    tx: Transaction,
    space: str,
    kind: str,
    parent_kind: str,
    *,
    after: str | None,
    newest_first: bool,
    size: int,
) -> Later[list[Row]]:
    """Read the items of a kind whose parents make up a page of another kind, in order of id."""
    statement = _children_of_page_statement(newest_first, after is not None)
    bound = {"kind": kind, "parent_kind": parent_kind, "after_id": after, "size": size}
    return tx.ask(statement, of_space=space, **bound).each(to_row)


def page(
    tx: Transaction, space: str, selection: Selection, now: datetime, after: Mark | None, size: int
) -> Later[list[Row]]:
    """The next selected live rows, in the selection's order."""
    bound = _bound_values(selection)
    statement = _page_statement(tuple(bound), selection.order, selection.newest_first, bool(after))
    for n, part in enumerate(bound.pop("containing", ())):
        bound[f"containing_{n}"] = _pattern(part)
    for name, value in zip(ORDERS[selection.order], after or (), strict=False):
        bound[f"after_{name}"] = _stored(value)
    return tx.ask(statement, of_space=space, now=_stored(now), size=size, **bound).each(to_row)


def bodies(
    tx: Transaction, space: str, kind: str, parent: str, now: datetime, last: int | None
) -> Later[list[JsonObject]]:
    """A parent's items, or its last few, oldest first. For long logs, where rows cost too much."""
    size = 2**62 if last is None else last
    found = tx.ask(_BODIES, of_space=space, kind=kind, parent=parent, now=_stored(now), size=size)
    return lambda: load_json(f"[{','.join(reversed(found.column))}]")


def count_by_kind(tx: Transaction) -> dict[str, int]:
    """How many items the whole store holds."""
    return dict(tx.ask(_COUNT_BY_KIND, now=_stored(values.now())).rows)


def put(tx: Transaction, space: str, rows: Iterable[Row]) -> None:
    """Add rows, or overwrite those with the same id, kind, parent and key."""
    tx.put(_PUT, [(space, *_columns(row)) for row in rows])


def remove(tx: Transaction, space: str, ids: Collection[str]) -> None:
    if ids:
        tx.send(_DELETE, of_space=space, members=list(ids))


def to_row(stored: Sequence[Any]) -> Row:
    id, kind, key, parent, created, position, name, at, offset, *rest = stored
    expires_at, updated, metadata, body = rest
    return Row(
        id=id,
        kind=kind,
        key=key,
        parent=parent,
        position=position,
        name=name,
        at=from_microseconds(at, offset),
        expires_at=None if expires_at is None else from_microseconds(expires_at),
        created_at=from_microseconds(created),
        updated_at=from_microseconds(updated),
        metadata_json=metadata,
        body_json=body,
    )


def _columns(row: Row) -> Columns:
    return (
        row.id,
        row.kind,
        row.key,
        row.parent,
        to_microseconds(row.created_at),
        row.position,
        row.name,
        to_microseconds(row.at),
        utc_offset(row.at),
        _stored(row.expires_at),
        to_microseconds(row.updated_at),
        row.metadata_json,
        row.body_json,
    )


def _stored(value: object) -> object:
    return to_microseconds(value) if isinstance(value, datetime) else value


def _bound_values(selection: Selection) -> dict[str, Any]:
    if selection.mentions is not None:
        selection = replace(selection, mentions=_pattern(dump_json(selection.mentions)))
    given = ((name, getattr(selection, name)) for name in _CONDITIONS)
    return {name: _stored(value) for name, value in given if value is not None}


def _pattern(text: str) -> str:
    escaped = re.sub("[/%_]", r"/\g<0>", text[:_PATTERN_CHARACTERS])
    return f"%{escaped}%"


def _selected(conditions: tuple[str, ...], order: str = "id") -> list[ColumnElement[bool]]:
    """The conditions on live rows, with the narrowest index that they allow."""
    given = {*conditions, *ORDERS[order]}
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
) -> Select[*tuple[Any, ...]]:
    columns = [items.c[name] for name in ORDERS[order]]
    statement = SELECT_ROWS.where(*_selected(conditions, order))
    if resumes:
        after = (bindparam(f"after_{column.name}", type_=column.type) for column in columns)
        beyond = operator.lt if newest_first else operator.gt
        statement = statement.where(beyond(tuple_(*columns), tuple_(*after)))
    ordered = statement.order_by(*(c.desc() if newest_first else c for c in columns))
    return ordered.limit(bindparam("size"))


@functools.cache
def _children_of_page_statement(newest_first: bool, resumes: bool) -> Select[*tuple[Any, ...]]:
    id = _parents.c.id
    parents = select(id).where(
        in_space(_parents, "items_by_kind"), _parents.c.kind == bindparam("parent_kind")
    )
    if resumes:
        beyond = operator.lt if newest_first else operator.gt
        parents = parents.where(beyond(id, bindparam("after_id")))
    page = parents.order_by(id.desc() if newest_first else id).limit(bindparam("size"))
    return _OF_KIND_BY_PARENT.where(items.c.parent.in_(page))


_BODIES = (
    select(items.c.body)
    .where(*_selected(("kind", "parent")), is_kept(items.c.at, bindparam("kind")))
    .order_by(items.c.id.desc())
    .limit(bindparam("size"))
)
