"""SQL for sweeping: finding the items that expire first, whoever owns them."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, select

from wellkept.storage.queries.spaces import in_space
from wellkept.storage.schema import NOW, items, spaces, threads
from wellkept.storage.statements import among
from wellkept.storage.transaction import Later, Transaction


class Expiring(NamedTuple):
    owner: str
    space: str
    id: str
    expires_at: int


_SOONEST = (
    select(*items.c[Expiring._fields])
    .where(items.c.expires_at.is_not(None), among(items.c.kind))
    .order_by(items.c.expires_at)
    .limit(bindparam("count"))
)
_EXPIRED_THREAD = select(threads.c.owner).where(threads.c.expires_at <= NOW).limit(1)
_IF_FREE = select(spaces.c.space).where(in_space(spaces)).with_for_update(skip_locked=True)


def soonest(tx: Transaction, kinds: Collection[str], count: int) -> Later[list[Expiring]]:
    return tx.ask(_SOONEST, members=list(kinds), count=count).each(Expiring._make)


def any_thread_expired(tx: Transaction, now: int) -> Later[bool]:
    found = tx.ask(_EXPIRED_THREAD, now=now)
    return lambda: bool(found.rows)


def lock_if_free(tx: Transaction, space: str) -> bool:
    """Lock the space, unless it has gone or that would mean waiting for a writer."""
    return bool(tx.ask(_IF_FREE, of_space=space).rows)
