"""A SQLite log is given up only when the file was replaced, whatever others do to the log."""

import shutil
import sqlite3
import struct
import subprocess
import sys
from contextlib import closing, suppress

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


def is_kept_by_another_process(path):
    """A process that sees no other's lock deletes the log as it leaves."""
    visit = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('SELECT 1 FROM items')"
    subprocess.run([sys.executable, "-c", visit, path], check=True)
    return path.with_name("store.db-wal").exists()


def test_erasing_leaves_the_programs_own_connection_its_lock(db, path):
    with closing(sqlite3.connect(path)) as own:
        own.execute("SELECT count(*) FROM items").fetchall()
        db.erase("ada")
        db.close()

        assert is_kept_by_another_process(path)


@pytest.mark.parametrize("name", [".", "store.db", "link.md"])
def test_importing_the_store_or_its_folder_leaves_its_lock(db, path, name):
    path.with_name("note.md").write_text("A note")
    path.with_name("link.md").symlink_to(path)

    with suppress(wellkept.InvalidInput):
        assert db.import_file(path.parent / name, user="ada").added == 1

    assert is_kept_by_another_process(path)
