"""Creates a store, or brings an older one to the current format."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from wellkept import limits
from wellkept.errors import Conflict, Unavailable
from wellkept.storage import format_2
from wellkept.storage.base import Storage
from wellkept.storage.format_2 import Step
from wellkept.storage.queries import properties
from wellkept.storage.schema import creation, tables
from wellkept.storage.transaction import Transaction

FORMAT = 2


def stored_format(tx: Transaction) -> int:
    """The store's format, or 0 for an empty database. Raises if it is newer than ours."""
    found = properties.get(tx, "format")() if tx.storage.is_set_up(tx) else 0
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


def migrate(storage: Storage, content_steps: Sequence[Step]) -> None:
    """Bring the store up to date in one transaction, which an interruption undoes whole."""
    with storage.administer() as tx:
        found = stored_format(tx)
    if not found:
        with storage.migrating() as tx:
            storage.is_new = _bring_up_to_date(tx, content_steps) == 0
    elif found < FORMAT:
        try:
            with _migrating_in_turn(storage) as tx:
                _bring_up_to_date(tx, content_steps)
        except Unavailable as error:
            raise Unavailable(
                f"The store could not be migrated from format {found} to {FORMAT}. {error}"
            ) from error


@contextmanager
def _migrating_in_turn(storage: Storage) -> Iterator[Transaction]:
    """Wait for another process's migration, which may outlast the usual wait for a lock."""
    deadline = time.monotonic() + limits.MIGRATION_WAIT_SECONDS
    with ExitStack() as stack:
        while True:
            started = time.monotonic()
            try:
                tx = stack.enter_context(storage.migrating())
                break
            except Unavailable:
                timed_out = time.monotonic() - started >= limits.LOCK_WAIT_SECONDS
                if not timed_out or time.monotonic() > deadline:
                    raise
        yield tx


def _bring_up_to_date(tx: Transaction, content_steps: Sequence[Step]) -> int:
    """Create or migrate the store, unless another process just has. Returns the former format."""
    found = stored_format(tx)
    if found == FORMAT:
        return found
    if found:
        for step in (*format_2.STEPS, *content_steps):
            step(tx)
    else:
        tx.change_schema(change for table in tables.sorted_tables for change in creation(table))
    tx.storage.renew_views_and_policies(tx)
    properties.put(tx, "format", FORMAT)
    return found
