"""A throwaway Postgres server, and throwaway databases on any server."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from tests.support.servers import free_port, program

# Postgres refuses to run as root.
UNPRIVILEGED = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


class PostgresServer:
    """Made from the binaries on PATH. Skips the test if they or pgvector are missing."""

    def __init__(self, **settings):
        self._binaries = Path(program("initdb")).resolve().parent
        self._settings = settings
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="wellkept-postgres-"))
        if UNPRIVILEGED:
            shutil.chown(self.folder, UNPRIVILEGED)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        if not run_sql(self.url, "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
            self.__exit__()
            pytest.skip("the Postgres on PATH has no pgvector")
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", **self._settings}
        options = " ".join(f"-c {name}={value}" for name, value in settings.items())
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", f"{options} -k {self.folder}")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    def _run(self, name, *arguments):
        subprocess.run(
            [self._binaries / name, "-D", "data", *arguments],
            cwd=self.folder,
            user=UNPRIVILEGED,
            stdout=subprocess.DEVNULL,
            check=True,
        )


def run_sql(url, statement, parameters=None):
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        cursor = connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


def skip_before_postgres_17(db):
    """Earlier ones may read a whole space to find a list of its items."""
    storage = db._store.storage
    if not storage.location.startswith("postgresql:"):
        return
    with storage.administer() as tx:
        version = int(tx.ask("SHOW server_version_num").value)
    if version < 170000:
        pytest.skip("query plans are checked on Postgres 17 or later")


@contextmanager
def temporary_database(server_url):
    name = f"wellkept_test_{secrets.token_hex(6)}"
    run_sql(server_url, f"CREATE DATABASE {name}")
    [(oid,)] = run_sql(server_url, "SELECT oid FROM pg_database WHERE datname = %s", [name])
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        run_sql(server_url, f"DROP DATABASE {name} WITH (FORCE)")
        run_sql(server_url, f"DROP ROLE IF EXISTS wellkept_tenant_{oid}")


def end_open_transactions(url):
    others = "datname = current_database() AND pid <> pg_backend_pid() AND state LIKE 'idle in%'"
    others += " AND usename = current_user"
    run_sql(url, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")


def empty_store(url):
    """Remove all that wellkept made, which is much quicker than making another database."""
    end_open_transactions(url)
    run_sql(url, "DROP SCHEMA IF EXISTS wellkept CASCADE")
