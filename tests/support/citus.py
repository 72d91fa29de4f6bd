"""A store on a Citus cluster."""

import subprocess

import pytest

from tests.support.postgres import empty_store, end_open_transactions, run_sql
from tests.support.servers import program
from wellkept.storage.migrations import FORMAT
from wellkept.storage.postgres import ddl
from wellkept.storage.schema import properties, tables

# Any change to a table, index, column, policy or function gives its catalog row a new xmin.
_CATALOG = """WITH ours AS (SELECT oid, xmin FROM pg_class
  WHERE relnamespace = to_regnamespace('wellkept'))
SELECT xmin::text FROM ours
UNION ALL SELECT xmin::text FROM pg_attribute WHERE attrelid IN (SELECT oid FROM ours)
UNION ALL SELECT xmin::text FROM pg_policy WHERE polrelid IN (SELECT oid FROM ours)
UNION ALL SELECT xmin::text FROM pg_proc WHERE pronamespace = to_regnamespace('wellkept')
ORDER BY 1"""
_EMPTY = "; ".join(
    [
        *(f"DELETE FROM {table}" for table in tables.sorted_tables),
        f"INSERT INTO {properties} VALUES ('format', '{FORMAT}')",
    ]
)


class Cluster:
    """Keeps one store for all tests, since distributing its tables takes seconds."""

    def __init__(self, url):
        if run_sql(url, "SELECT to_regnamespace('wellkept')") != [(None,)]:
            pytest.exit("The Citus database has a schema wellkept, which the tests would drop.")
        self.url = url
        self._catalog = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        empty_store(self.url)

    def reset(self):
        """Empty the store, or create it again if a test has changed its schema."""
        if run_sql(self.url, _CATALOG) == self._catalog:
            end_open_transactions(self.url)
            run_sql(self.url, _EMPTY)
        else:
            empty_store(self.url)
            apply(self.url, ddl.script(sharded=True))
            self._catalog = run_sql(self.url, _CATALOG)


def apply(url, script):
    """As a team would: with psql, which commits each statement outside BEGIN on its own."""
    command = [program("psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", url]
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr
