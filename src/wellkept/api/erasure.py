"""Erasing a user from the store, its caches and the files around it."""

import shutil
from collections import Counter
from collections.abc import Callable

from wellkept.common import values
from wellkept.errors import warn
from wellkept.framework_state.hook_sessions import unsaved_folder
from wellkept.items.kinds import counts_for_users
from wellkept.items.store import Store
from wellkept.procedures.sql.erasure import remove_person
from wellkept.storage.queries import holdings, users
from wellkept.threads.sql import SqlThreads

#: Each erases a user from an in-memory store whose data may later be copied to a database.
STAGING_ERASERS: list[Callable[[str], dict[str, int]]] = []


def erase(store: Store, threads: SqlThreads, user: str) -> dict[str, int]:
    """Erase a user everywhere. Staged data goes first, so that it can't be copied in afterwards."""
    user = values.identifier(user, "user")
    shutil.rmtree(unsaved_folder(store.storage.location, user), ignore_errors=True)
    removed: Counter[str] = Counter()
    for erase_staged in STAGING_ERASERS:
        removed.update(erase_staged(user))
    removed.update(erase_stored(store, threads, user))
    return counts_for_users(removed)


def count(store: Store, user: str) -> dict[str, int]:
    """Count by kind what erasing a user would remove from the store."""
    with store.storage.administer() as tx:
        owners, of_threads = users.owners_of(tx, user)()
        items = holdings.count_by_kind(tx, owners)
    return counts_for_users(items + Counter(thread=len(of_threads)))


def erase_stored(store: Store, threads: SqlThreads, user: str) -> dict[str, int]:
    with store.storage.administer(writing=True) as tx:
        owners, of_threads = users.owners_of(tx, user)()
        with store.storage.erasing(tx, owners) as scrub:
            removed = users.erase(tx, user, owners, of_threads)
            unassigned = users.count_unassigned(tx)
            remove_person(tx, user)
    for owner in owners:
        store.indexes.drop(owner)
    for owner in of_threads:
        threads.uncache(owner)
    scrub()
    _warn_of_unassigned(*unassigned())
    return counts_for_users(removed())


def _warn_of_unassigned(threads: int, store_entries: int) -> None:
    for what, count, remedy in (
        ("Threads", threads, "Put user_id in each run's config, or give WellkeptSaver a user_of."),
        ("Store entries", store_entries, "If they are anyone's, give WellkeptStore a user_of."),
    ):
        if count:
            message = f"{what} with no user were not erased, and there are {count:,}. {remedy}"
            warn(message)
