"""Numbered changes to the schema. The Nth brings a store of the format before to format N."""

from collections.abc import Callable

from wellkept.errors import Conflict, Unavailable
from wellkept.storage import properties
from wellkept.storage.base import Storage, Transaction
from wellkept.storage.schema import tables


def _create_tables(tx: Transaction) -> None:
    tables.create_all(tx.connection, checkfirst=False)
    tx.storage.create_views_and_functions(tx)


MIGRATIONS: list[Callable[[Transaction], None]] = [_create_tables]


def stored_format(tx: Transaction) -> int:
    """The store's format, or 0 for an empty database. Raises if it is newer than ours."""
    found = properties.get(tx, "format") if tx.storage.is_set_up(tx) else 0
    if not isinstance(found, int):
        raise Unavailable(
            f"{tx.storage.location} has wellkept's tables but no record of their format, as if "
            "they had been emptied. Restore the store from a backup, or remove it to start again."
        )
    if found > len(MIGRATIONS):
        raise Conflict(
            f"{tx.storage.location} is in format {found}, which is newer than the format "
            f"{len(MIGRATIONS)} that this version reads. It was left untouched; upgrade wellkept."
        )
    return found


def migrate(storage: Storage) -> None:
    """Bring the store up to date in one transaction, which an interruption undoes whole."""
    with storage.administer() as tx:
        if stored_format(tx) == len(MIGRATIONS):
            return
    with storage.migrating() as tx:
        # Read again: another process may have done the work while this one waited for the lock.
        found = stored_format(tx)
        # The first builds whatever schema.py describes now, so a new store needs no other.
        for migration in MIGRATIONS[found:] if found else MIGRATIONS[:1]:
            migration(tx)
        properties.put(tx, "format", len(MIGRATIONS))
    storage.is_new = not found
