"""A SQLite log is given up only when the file was replaced, whatever others do to the log."""

import shutil
import sqlite3
import struct
from contextlib import closing

import pytest

import wellkept
from wellkept.storage.sqlite.replacement import number_commit


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture
def db(path):
    with wellkept.connect(path, embedder="none") as db:
        db.memory("ada").remember("First")
        yield db


@pytest.fixture
def other(db, path):
    """Stands for another process, which commits and checkpoints while the store is idle."""
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("CREATE TABLE theirs (value)")
        other.execute("PRAGMA wal_checkpoint(RESTART)")
        for _ in range(5):
            commit(other, "early")
        other.execute("PRAGMA wal_checkpoint(RESTART)")
        yield other


def commit(connection, value):
    connection.execute("BEGIN IMMEDIATE")
    connection.execute("INSERT INTO theirs VALUES (?)", (value,))
    number_commit(connection)
    connection.execute("COMMIT")


def texts(db):
    return {note.text for note in db.memory("ada").notes.list()}


def test_a_frame_that_is_half_written_is_not_taken_for_a_replacement(db, other, path):
    # As when a writer has started the log over, and written a frame's header but not yet its page.
    log = path.with_name("store.db-wal")
    with log.open("r+b") as file:
        file.seek(16)
        file.write(b"new salt")
        file.seek(32)
        file.write(struct.pack(">II8s", 1, 0, b"new salt"))
    size = log.stat().st_size

    assert texts(db) == {"First"}

    assert log.stat().st_size == size


@pytest.mark.parametrize("way", ["pragma", "restore"])
def test_writes_survive_a_tool_that_renumbers_the_file(db, other, path, way):
    if way == "pragma":
        other.execute("PRAGMA user_version = 7")
    else:
        with closing(sqlite3.connect(":memory:")) as backup:
            other.backup(backup)
            backup.execute("PRAGMA user_version = 7")
            backup.backup(other)
    commit(other, "late")

    assert texts(db) == {"First"}

    with closing(sqlite3.connect(path)) as newcomer:
        assert ("late",) in newcomer.execute("SELECT value FROM theirs").fetchall()


def test_the_same_backup_can_be_restored_twice(db, path):
    db.backup(backup := path.with_name("backup.db"))
    for _ in range(2):
        shutil.copyfile(backup, path)
        assert texts(db) == {"First"}
        db.memory("ada").remember("Second")
        with closing(sqlite3.connect(path)) as other:
            other.execute("PRAGMA wal_checkpoint")
        assert texts(db) == {"First", "Second"}
