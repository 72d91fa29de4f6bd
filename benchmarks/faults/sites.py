"""Where the mixed faults strike: a SQLite file, or a Postgres of their own behind a proxy."""

import os
import subprocess
import time
from contextlib import contextmanager

import psycopg

from tests.support.faults import Network, dump, restore
from tests.support.postgres import PostgresServer


class SqliteSite:
    name = "SQLite"

    def __init__(self, folder):
        self.url, self._backup = folder / "store.db", folder / "backup.db"

    def back_up(self, db):
        db.backup(self._backup)

    def restore(self, random):
        if random.random() < 0.5:
            subprocess.run(["cp", self._backup, self.url], check=True)
        else:
            subprocess.run(["cp", self._backup, f"{self.url}.new"], check=True)
            os.replace(f"{self.url}.new", self.url)  # noqa: PTH105

    def outwait(self, since):
        """A dead process leaves no work under way."""


class PostgresSite:
    name = "Postgres"

    def __init__(self, server, network):
        self.server, self.network, self.url = server, network, network.url
        self._backup = self._observer = None

    def back_up(self, db):
        self._backup = dump(self.server.url)

    def restore(self, random):
        restore(self.server.url, self._backup)

    def restart(self):
        self.close()
        self.server.stop("immediate")
        self.server.start()

    def outwait(self, since):
        """Wait until the connections that were made since then have left the server."""
        self._observer = self._observer or psycopg.connect(self.server.url, autocommit=True)
        left = (
            "SELECT 1 FROM pg_stat_activity "
            "WHERE application_name = 'wellkept' AND backend_start > to_timestamp(%s)"
        )
        while self._observer.execute(left, [since]).fetchall():
            time.sleep(0.002)

    def close(self):
        if self._observer:
            self._observer.close()
        self._observer = None


@contextmanager
def postgres_site():
    # Only the server dies, never the machine, so nothing depends on fsync.
    with PostgresServer(fsync="off") as server, Network(server.url) as network:
        site = PostgresSite(server, network)
        try:
            yield site
        finally:
            site.close()
