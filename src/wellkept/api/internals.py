"""What the nodes, integrations, server and command need beyond the public API.

Only this module reaches into the private attributes of the public classes. It imports nothing
at run time, so that the command starts quickly.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wellkept.api.database import Database
    from wellkept.api.memory import Memory
    from wellkept.auth.keys import Keys
    from wellkept.context.composing import Context
    from wellkept.context.layout import Line
    from wellkept.items.collection import Collection
    from wellkept.items.drafts import Draft
    from wellkept.items.kinds import Item, Kind
    from wellkept.items.store import Space, Store
    from wellkept.memory.working import WorkingValue
    from wellkept.providers.llm import Llm
    from wellkept.storage.rows import Row
    from wellkept.threads.threads import Threads


def store_of(db: Database) -> Store:
    return db._store


def threads_of(db: Database) -> Threads:
    return db._threads


def keys_of(db: Database) -> Keys:
    return db._keys


def llm_of(db: Database) -> Llm | None:
    return db._llm


def space_of(memory: Memory) -> Space:
    return memory._space


def spaces_of(memory: Memory, also: Iterable[Memory]) -> list[Space]:
    """Return a memory's space and then those of `also`, without duplicates."""
    return memory._spaces_with(also)


def lines_of(context: Context) -> list[Line]:
    return context._lines


def kind_of(collection: type[Collection[Any]]) -> Kind[Item]:
    return collection._kind


def revised(collection: Collection[Any], row: Row, changes: dict[str, Any]) -> Draft:
    """Build the draft that the collection's `update` would store, given the same fields."""
    return collection._revised(row, changes)


def upsert_working(memory: Memory, key: str, changes: dict[str, Any]) -> WorkingValue:
    """Update a working value by its key, creating it if it is missing."""
    return memory.working._upsert(key, **changes)
