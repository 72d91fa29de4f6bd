"""How much a database reads for a call: a cost that no busy machine changes."""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

_READ_SO_FAR = """
SELECT relname::text, pg_stat_get_xact_tuples_returned(oid) FROM pg_class
WHERE relnamespace = 'wellkept'::regnamespace AND relkind IN ('r', 'i')
"""
# SQLite counts the steps of its virtual machine, of which a row takes several.
_STEPS_PER_ROW = 5


@contextmanager
def rows_read(db):
    """Counts the rows that the store's transactions read, by table or index on Postgres."""
    storage, counts = db._store.storage, Counter()
    begin, commit = storage._begin, storage._commit
    on_postgres = storage.engine.name == "postgresql"

    def counting_begin(driver, *arguments):
        begin(driver, *arguments)
        if on_postgres:
            counts.subtract(dict(driver.execute(_READ_SO_FAR).fetchall()))
        else:
            driver.set_progress_handler(lambda: counts.update(["rows"]), _STEPS_PER_ROW)

    def counting_commit(driver, *arguments):
        if on_postgres:
            counts.update(dict(driver.execute(_READ_SO_FAR).fetchall()))
        else:
            driver.set_progress_handler(None, 0)
        commit(driver, *arguments)

    with patch.multiple(storage, _begin=counting_begin, _commit=counting_commit):
        yield counts
