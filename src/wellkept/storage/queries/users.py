"""SQL on all that users have: their spaces, their threads, and the namespaces assigned to them.

It runs in an administrative transaction.
"""

from collections import Counter

from sqlalchemy import bindparam, delete, func, select

from wellkept.common import values
from wellkept.storage.owners import Owner
from wellkept.storage.queries import namespaces, revisions
from wellkept.storage.queries.spaces import erase_owners, names_in_use
from wellkept.storage.queries.thread_tables import IS_LIVE
from wellkept.storage.schema import spaces, tables, threads
from wellkept.storage.statements import among, owned
from wellkept.storage.transaction import Later, Transaction

_USER = bindparam("user", type_=threads.c.user_id.type)
_ASSIGNED = select(spaces.c.owner).where(spaces.c.user_id == _USER)
# Expired threads too: until they are swept, they still hold the user's text.
_THREADS = select(threads.c.owner).where(threads.c.user_id == _USER).order_by(threads.c.owner)
_ERASE_THREAD = (
    delete(threads).where(owned(threads), threads.c.user_id == _USER).returning(threads.c.owner)
)
_ERASE_OUTSIDE_SPACES = [
    delete(table).where(among(table.c.owner))
    for table in tables.sorted_tables
    if "owner" in table.c and "space" not in table.c and table is not threads
]
_THREADS_WITHOUT_USER = select(func.count()).where(threads.c.user_id.is_(None), IS_LIVE)


def names(
    tx: Transaction, ignored: list[str], *, after: str | None, limit: int | None
) -> list[str]:
    """List the users who have anything unexpired, of any kind but the `ignored`, in order."""
    user = threads.c.user_id
    by_thread = select(user).distinct().where(user > (after or ""), IS_LIVE).order_by(user)
    with_threads = tx.ask(by_thread.limit(limit), now=values.to_microseconds(values.now()))
    with_entries = namespaces.users(tx, after=after, limit=limit)
    with_spaces = names_in_use(tx, Owner.USER, ignored, after=after, limit=limit)
    found = {*with_threads.column, *with_entries.column, *with_spaces()}
    return sorted(found)[:limit]


def owners_of(tx: Transaction, user: str) -> Later[tuple[list[str], list[str]]]:
    """Find the owners of a user's spaces, and those of their threads."""
    own = Owner.USER.named(user)
    assigned, of_threads = tx.ask(_ASSIGNED, user=user), tx.ask(_THREADS, user=user)
    return lambda: ([own, *sorted(set(assigned.column))], of_threads.column)


def erase(
    tx: Transaction, user: str, owners: list[str], of_threads: list[str]
) -> Later[Counter[str]]:
    """Delete these owners' rows from every table, and count the items by kind and the threads."""
    # A thread's own row goes first: that waits for writes under way, and holds back new ones.
    deletions = [tx.as_owner(owner).send(_ERASE_THREAD, user=user) for owner in of_threads]
    items = erase_owners(tx, owners)
    revisions.remove_author(tx, user)
    erased = [owner for deletion in deletions for owner in deletion.column]
    for statement in _ERASE_OUTSIDE_SPACES:
        tx.send(statement, members=owners + erased)
    return lambda: items() + Counter(thread=len(erased))


def count_unassigned(tx: Transaction) -> Later[tuple[int, int]]:
    """Count the threads, and the entries of namespaces, that belong to no user."""
    of_threads = tx.ask(_THREADS_WITHOUT_USER, now=values.to_microseconds(values.now()))
    of_entries = namespaces.count_without_user(tx)
    return lambda: (of_threads.value, int(of_entries.value or 0))
