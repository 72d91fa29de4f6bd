"""Conversations by latest activity.

Nothing is stored for this, so it costs a write nothing and can't outlive a forgotten message.
The database looks up one index entry for each conversation, and returns only the page.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, ScalarSelect, bindparam, func, select

from wellkept.common.values import JsonObject, from_microseconds, load_json, now, to_microseconds
from wellkept.storage.queries.policy import is_kept
from wellkept.storage.queries.spaces import in_space
from wellkept.storage.schema import items
from wellkept.storage.transaction import Later, Transaction


class Activity(NamedTuple):
    name: str
    messages: int
    first_at: datetime
    last_at: datetime
    #: The first message by a user, or else the first of all.
    opening: JsonObject
    #: The metadata of the last message, then that of the first.
    metadata: list[JsonObject]


_turns = items.alias("turns")


def _of_turn(
    column: str, name: ColumnElement[str], *conditions: ColumnElement[bool], last: bool = False
) -> ScalarSelect[Any]:
    """A column of a conversation's first or last message."""
    return (
        select(_turns.c[column])
        .where(
            in_space(_turns, "items_by_position"),
            _turns.c.kind == bindparam("turn_kind"),
            _turns.c.parent == name,
            _turns.c.position.is_not(None),
            is_kept(_turns.c.at, "message"),
            *conditions,
        )
        .order_by(_turns.c.position.desc() if last else _turns.c.position)
        .limit(1)
        .scalar_subquery()
    )


_last_at = _of_turn("at", items.c.key, last=True).label("last_at")
_page = (
    select(items.c.id, items.c.key, items.c.body, _last_at)
    .where(in_space(items, "items_by_kind"), items.c.kind == bindparam("kind"))
    .order_by(_last_at.desc().nulls_last(), items.c.id.desc())
    .limit(bindparam("size"))
    .offset(bindparam("skipped"))
    .subquery("page")
)
_LATEST = (
    select(
        _page.c.key,
        _page.c.body,
        _of_turn("at", _page.c.key),
        _page.c.last_at,
        func.coalesce(
            _of_turn("body", _page.c.key, _turns.c.body.like(bindparam("by_a_user"))),
            _of_turn("body", _page.c.key),
        ),
        _of_turn("metadata", _page.c.key, last=True),
        _of_turn("metadata", _page.c.key),
    )
    .where(_page.c.last_at.is_not(None))
    .order_by(_page.c.last_at.desc(), _page.c.id.desc())
)


def latest(tx: Transaction, space: str, size: int, skipped: int) -> Later[list[Activity]]:
    """A page of the conversations that have messages, by the time of their last, newest first."""
    return tx.ask(
        _LATEST,
        of_space=space,
        kind="conversation",
        turn_kind="message",
        by_a_user='%"role":"user"%',
        now=to_microseconds(now()),
        size=size,
        skipped=skipped,
    ).each(_activity)


def _activity(stored: Sequence[Any]) -> Activity:
    name, counter, first_at, last_at, opening, *metadata = stored
    return Activity(
        name,
        load_json(counter)["count"],
        from_microseconds(first_at),
        from_microseconds(last_at),
        load_json(opening),
        [load_json(one) for one in metadata],
    )
