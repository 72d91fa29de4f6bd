"""What the nodes, integrations, server and command need beyond the public API.

Only this module reaches into the private attributes of the public classes.
"""

import os
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, TypeVar

from wellkept.api.database import Database
from wellkept.api.memory import Memory
from wellkept.auth.keys import Keys
from wellkept.common import values
from wellkept.items.collection import Collection
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.items.store import Space, Store
from wellkept.memory.working import WorkingValue
from wellkept.procedures.library import Procedures
from wellkept.providers.llm import Llm
from wellkept.storage.rows import Row
from wellkept.threads.threads import Threads

Url: TypeAlias = str | os.PathLike[str]
DatabaseOrUrl: TypeAlias = Database | Url


class _Closable(Protocol):
    def close(self) -> None: ...


Opened = TypeVar("Opened", bound=_Closable)


def own_or_borrow(
    db: DatabaseOrUrl, open: Callable[[Url], Opened]
) -> tuple[Database | Opened, Callable[[], None]]:
    """Open a URL, or borrow an open database. Returns it with the function that releases it.

    Releasing closes what was opened here, and leaves a borrowed database open.
    """
    if isinstance(db, Database):
        return db, lambda: None
    if not isinstance(db, str | os.PathLike):
        raise values.wrong_type("db", "a Database or its URL", db)
    opened = open(db)
    return opened, opened.close


def store_of(db: Database) -> Store:
    return db._store


def threads_of(db: Database) -> Threads:
    return db._threads


def keys_of(db: Database) -> Keys:
    return db._keys


def llm_of(db: Database) -> Llm | None:
    return db._llm


def space_of(holder: Memory | Procedures) -> Space:
    return holder._space


def kind_of(collection: type[Collection[Any]]) -> Kind[Item]:
    return collection._kind


def revised(collection: Collection[Any], row: Row, changes: dict[str, Any]) -> Draft:
    """Build the draft that the collection's `update` would store, given the same fields."""
    return collection._revised(row, changes)


def upsert_working(memory: Memory, key: str, changes: dict[str, Any]) -> WorkingValue:
    """Update a working value by its key, creating it if it is missing."""
    return memory.working._upsert(key, **changes)
