"""Creates a store, or brings an older one to the current format."""

from wellkept.errors import Conflict, Unavailable
from wellkept.storage import format_2, properties
from wellkept.storage.base import Storage, Transaction
from wellkept.storage.schema import tables

FORMAT = 2


def stored_format(tx: Transaction) -> int:
    """The store's format, or 0 for an empty database. Raises if it is newer than ours."""
    found = properties.get(tx, "format") if tx.storage.is_set_up(tx) else 0
    if not isinstance(found, int):
        raise Unavailable(
            f"{tx.storage.location} has wellkept's tables but no record of their format, as if "
            "they had been emptied. Restore the store from a backup, or remove it to start again."
        )
    if found > FORMAT:
        raise Conflict(
            f"{tx.storage.location} is in format {found}, which is newer than the format "
            f"{FORMAT} that this version reads. It was left untouched; upgrade wellkept."
        )
    return found


def migrate(storage: Storage) -> None:
    """Bring the store up to date in one transaction, which an interruption undoes whole."""
    with storage.administer() as tx:
        if stored_format(tx) == FORMAT:
            return
    with storage.migrating() as tx:
        # Read again: another process may have done the work while this one waited for the lock.
        found = stored_format(tx)
        if found == FORMAT:
            return
        if found:
            for step in format_2.STEPS:
                step(tx)
        else:
            tables.create_all(tx.connection, checkfirst=False)
        storage.create_views_and_functions(tx)
        properties.put(tx, "format", FORMAT)
    storage.is_new = not found
