"""How much a database reads for a call: a cost that no busy machine changes."""

from collections import Counter
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import pytest

from wellkept.storage.transaction import Request

_READ_SO_FAR = """
SELECT relname::text, pg_stat_get_xact_tuples_returned(oid) FROM pg_class
WHERE relnamespace = 'wellkept'::regnamespace AND relkind IN ('r', 'i')
"""
# SQLite counts the steps of its virtual machine, of which a row takes several.
_STEPS_PER_ROW = 5


@contextmanager
def _around_each_flight(db, wrapper):
    storage = db._store.storage
    open_session = storage.session

    def session(*arguments):
        opened = open_session(*arguments)
        opened.exchange = partial(wrapper, opened, opened.exchange)
        return opened

    with patch.object(storage, "session", session):
        yield


@contextmanager
def flights(db):
    """Gives a list, which gains the requests of each round trip."""
    sent = []

    def noting(_session, exchange, requests, commits):
        sent.append(requests)
        exchange(requests, commits)

    with _around_each_flight(db, noting):
        yield sent


@contextmanager
def rows_read(db):
    """Counts the rows that the store's transactions read, by table or index on Postgres."""
    counts = Counter()

    def on_postgres(_session, exchange, requests, commits):
        if not requests:
            return exchange(requests, commits)
        before, after = (Request(None, requests[i].owner, _READ_SO_FAR, {}) for i in (0, -1))
        exchange([before, *requests, after], commits)
        counts.update(dict(after.rows))
        return counts.subtract(dict(before.rows))

    def on_sqlite(session, exchange, requests, commits):
        exchange([], False)
        session._connection.set_progress_handler(lambda: counts.update(["rows"]), _STEPS_PER_ROW)
        exchange(requests, commits)
        session._connection.set_progress_handler(None, 0)

    is_postgres = db._store.storage.location.startswith("postgresql:")
    if is_postgres:
        with db._store.storage.administer() as tx:
            if tx.ask("SELECT 1 FROM pg_extension WHERE extname = 'citus'").rows:
                pytest.skip("a Citus coordinator doesn't count the rows that its workers read")
    with _around_each_flight(db, on_postgres if is_postgres else on_sqlite):
        yield counts
