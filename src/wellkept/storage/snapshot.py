"""SQL for an export: which spaces there are, and all the links in one."""

from collections.abc import Iterator

from sqlalchemy import bindparam, or_, select

from wellkept.storage import links
from wellkept.storage.base import Transaction
from wellkept.storage.links import Edge
from wellkept.storage.owners import Owner
from wellkept.storage.schema import links as link_table
from wellkept.storage.schema import spaces
from wellkept.storage.spaces import in_space

_SOURCES = (
    select(link_table.c.source)
    .distinct()
    .where(in_space(link_table), link_table.c.source > bindparam("after"))
    .order_by(link_table.c.source)
    .limit(500)
)
_USER = select(spaces.c.user_id).where(in_space(spaces))


def exported_spaces(tx: Transaction, user: str | None) -> list[tuple[str, str, str | None]]:
    """The owner, name and assigned user of every space, or one user's. Never the store's own."""
    statement = (
        select(spaces.c.owner, spaces.c.space, spaces.c.user_id)
        .where(~spaces.c.owner.between(*Owner.SYSTEM.bounds))
        .order_by(spaces.c.owner, spaces.c.space)
    )
    if user is not None:
        theirs = or_(spaces.c.owner == Owner.USER.named(user), spaces.c.user_id == user)
        statement = statement.where(theirs)
    return [(owner, space, assigned) for owner, space, assigned in tx.execute(statement)]


def assigned_user(tx: Transaction, space: str) -> str | None:
    user: str | None = tx.execute(_USER, of_space=space).scalar()
    return user


def every_edge(tx: Transaction, space: str) -> Iterator[Edge]:
    after = ""
    while sources := list(tx.execute(_SOURCES, of_space=space, after=after).scalars()):
        yield from links.outgoing(tx, space, sources)
        after = sources[-1]
