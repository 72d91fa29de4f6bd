"""Copying the nodes' in-memory store into the database, during a rollout."""

from collections import Counter
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from wellkept.api import erasure
from wellkept.api.database import Database, DatabaseOrUrl
from wellkept.api.internals import space_of, store_of, threads_of
from wellkept.common import forks, values
from wellkept.common.cancellation import in_thread
from wellkept.common.interrupts import interruptible
from wellkept.nodes import rollout
from wellkept.nodes.base import IMPLEMENTATIONS, PersistentMemoryBase
from wellkept.nodes.fields import one_of
from wellkept.transfer.storing.copying import copy_items

_lock = forks.Lock()
# What each database has received, so that a second copy can't bring back what it has deleted.
_copied: WeakKeyDictionary[Database, set[tuple[object, ...]]] = WeakKeyDictionary()


@interruptible
def copy_to_database(
    db: DatabaseOrUrl | None = None, *, types: Iterable[str] | None = None
) -> dict[str, int]:
    """Copy what this process holds in memory, of these types or all, and count it by kind.

    Each node's memory is copied whole or not at all. Copying again adds only what has changed,
    and never overwrites anything newer. The in-memory store keeps its data.
    """
    classes = _classes(types)
    source, target = rollout.database(rollout.IN_MEMORY), rollout.database(db)
    counts: Counter[str] = Counter()
    with _lock:
        copied = _copied.setdefault(target, set())
        for user, space in ((u, space) for u in source.users() for space in source.spaces(u)):
            with space_of(source.memory(user, space)).read() as reader:
                held = {row.id: row for cls in classes for row in cls._rows_to_copy(reader)}
                edges = reader.edges_from(sorted(held))
            new = {(user, space, id, row.updated_at): row for id, row in held.items()}
            links = {(user, space, *edge.identity, edge.created_at): edge for edge in edges}
            if not copied.issuperset([*new, *links]):
                counts += copy_items(
                    space_of(target.memory(user, space)),
                    list(held.values()),
                    [edge for identity, edge in links.items() if identity not in copied],
                    {row.id for identity, row in new.items() if identity in copied},
                )
                copied.update(new, links)
    return dict(counts)


async def acopy_to_database(
    db: DatabaseOrUrl | None = None, *, types: Iterable[str] | None = None
) -> dict[str, int]:
    """Like `copy_to_database`, but without blocking the event loop."""
    return await in_thread(copy_to_database, db, types=types)


def _erase_in_memory(user: str) -> dict[str, int]:
    """Erase a user from the in-memory store, once any copy that is under way has ended."""
    with _lock:
        if (db := rollout.in_memory_database()) is None:
            return {}
        for copied in _copied.values():
            copied -= {identity for identity in copied if identity[0] == user}
        return erasure.erase_stored(store_of(db), threads_of(db).backend, user)


erasure.STAGING_ERASERS.append(_erase_in_memory)


def _classes(types: Iterable[str] | None) -> list[type[PersistentMemoryBase]]:
    known = one_of(*IMPLEMENTATIONS)
    names = IMPLEMENTATIONS if types is None else values.sequence(types, "types")
    chosen = (IMPLEMENTATIONS[known(name, "each of types")] for name in names)
    return [c for c in chosen if isinstance(c, type) and issubclass(c, PersistentMemoryBase)]
