"""A SQLite store that can't be written for a while."""

import sqlite3
from contextlib import closing, contextmanager
from unittest.mock import patch

from wellkept import limits


@contextmanager
def store_down(path):
    """Hold the write lock, as another program might."""
    with closing(sqlite3.connect(path)) as other, patch.object(limits, "LOCK_WAIT_SECONDS", 0.1):
        other.execute("BEGIN IMMEDIATE")
        yield
