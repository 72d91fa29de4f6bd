"""A store on a Citus cluster."""

import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest

from tests.support.postgres import empty_store, end_open_transactions, run_sql
from tests.support.servers import program
from wellkept.storage.migrations import FORMAT
from wellkept.storage.postgres import ddl
from wellkept.storage.postgres.isolation import TENANT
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


@contextmanager
def cluster_database(url):
    """Make another empty database on each node of a cluster, and join them up."""
    name = f"wellkept_test_{secrets.token_hex(6)}"
    nodes = run_sql(url, "SELECT nodename, nodeport FROM pg_dist_node ORDER BY groupid")
    with ExitStack() as stack:
        coordinator, *_ = urls = [stack.enter_context(_database(at, name)) for at in node_urls(url)]
        for node in urls:
            run_sql(node, "CREATE EXTENSION citus; CREATE EXTENSION vector")
        run_sql(coordinator, "SELECT citus_set_coordinator_host(%s, %s)", nodes[0])
        for worker in nodes[1:]:
            run_sql(coordinator, "SELECT citus_add_node(%s, %s)", worker)
        [(tenant,)] = run_sql(coordinator, f"SELECT {TENANT}")
        yield coordinator
    run_sql(url, f"DROP ROLE IF EXISTS {tenant}")


def node_urls(url):
    """Returns the URL of the same database on each node, the coordinator's first."""
    parts = urlsplit(url)
    login, _, _ = parts.netloc.rpartition("@")
    nodes = run_sql(url, "SELECT nodename, nodeport FROM pg_dist_node ORDER BY groupid")
    return [parts._replace(netloc=f"{login}@{host}:{port}").geturl() for host, port in nodes]


def items_by_worker(url):
    counts = "run_command_on_placements('wellkept.items', 'SELECT count(*) FROM %s')"
    by_worker = f"SELECT sum(result::int) FROM {counts} GROUP BY nodename, nodeport"
    return [count for (count,) in run_sql(url, by_worker)]


@contextmanager
def _database(node, name):
    run_sql(node, f"CREATE DATABASE {name}")
    try:
        yield urlsplit(node)._replace(path=f"/{name}").geturl()
    finally:
        run_sql(node, f"DROP DATABASE {name} WITH (FORCE)")
