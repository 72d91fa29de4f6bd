"""A SQLite file that is replaced under a live process, or that can only be read."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import wellkept
from tests.support.processes import run_python

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def notes(db):
    return sorted(note.text for note in db.memory("ada").notes.list())


def notes_in_a_new_process(path):
    code = """
        import sys, wellkept
        with wellkept.connect(sys.argv[1], embedder="none") as db:
            assert not db._store.storage.examine().problems
            print(*sorted(note.text for note in db.memory("ada").notes.list()))
    """
    return run_python(code, path).split()


def copy_over(source, target):
    assert os.spawnlp(os.P_WAIT, "cp", "cp", source, target) == 0


def copy_over_without_log(source, target):
    for name in "wal", "shm":
        Path(f"{target}-{name}").unlink()
    copy_over(source, target)


@pytest.fixture
def path(tmp_path):
    """A store that has moved on since its backup."""
    with wellkept.connect(tmp_path / "store.db", embedder="none") as db:
        db.memory("ada").remember("kept")
        db.backup(tmp_path / "backup.db")
    shutil.copy(tmp_path / "store.db", tmp_path / "copy.db")
    with wellkept.connect(tmp_path / "store.db", embedder="none") as db:
        db.memory("ada").remember("lost")
    return tmp_path / "store.db"


@pytest.mark.parametrize("replace", [os.replace, copy_over, copy_over_without_log])
@pytest.mark.parametrize(("source", "has_written"), [("backup.db", True), ("copy.db", False)])
def test_writes_land_in_the_file_that_replaced_the_open_one(path, replace, source, has_written):
    with wellkept.connect(path, embedder="none") as db, wellkept.connect(path) as other:
        if has_written:
            db.memory("ada").remember("lost again")
        assert db.memory("ada").recall("lost")

        replace(path.with_name(source), path)

        assert not db.memory("ada").recall("lost")
        db.memory("ada").remember("new")
        assert notes(other) == notes_in_a_new_process(path) == ["kept", "new"]


def test_closing_does_not_lay_the_old_log_over_a_copy(path):
    with wellkept.connect(path, embedder="none") as db:
        db.memory("ada").remember("lost again")
        copy_over(path.with_name("backup.db"), path)

    with wellkept.connect(path) as db:
        assert notes(db) == ["kept"]


def test_a_log_that_outlived_its_file_is_refused(path):
    log, backup = Path(f"{path}-wal"), path.with_name("backup.db")
    with wellkept.connect(path, embedder="none") as db:
        db.memory("ada").remember("lost again")
        left_by_a_crash = log.read_bytes()
    log.write_bytes(left_by_a_crash)
    copy_over(backup, path)

    with pytest.raises(wellkept.Unavailable, match="old file's log"):
        wellkept.connect(path)

    assert path.read_bytes() == backup.read_bytes()


def test_a_file_that_is_moved_away_keeps_its_writes_and_takes_no_more(path):
    with wellkept.connect(path, embedder="none") as db:
        db.memory("ada").remember("moved")
        moved = path.rename(path.with_name("moved.db"))
        for _ in range(2):
            with pytest.raises(wellkept.Unavailable, match="is missing"):
                db.memory("ada").remember("nowhere")

    assert not list(path.parent.glob("store.db*"))
    with wellkept.connect(moved) as db:
        assert notes(db) == ["kept", "lost", "moved"]


def test_a_write_under_way_fails_if_its_file_is_replaced(path):
    with wellkept.connect(path, embedder="none") as db:
        with (  # noqa: PT012
            pytest.raises(wellkept.Unavailable, match="was replaced"),
            db._store.storage.administer(writing=True) as tx,
        ):
            tx.send("DELETE FROM items")
            tx.flush()
            path.with_name("backup.db").replace(path)

        assert notes(db) == ["kept"]


def test_checkpoints_and_restores_through_sqlite_are_no_replacement(path):
    with wellkept.connect(path, embedder="none") as db, closing(sqlite3.connect(path)) as other:
        with closing(sqlite3.connect(path.with_name("backup.db"))) as backup:
            backup.backup(other)
        assert notes_in_a_new_process(path) == ["kept"]
        modes = ["PASSIVE", "FULL", "RESTART", "TRUNCATE"]
        for mode in modes:
            db.memory("ada").remember(f"before {mode}")
            other.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()
            db.memory("ada").remember(f"after {mode}")
            path.touch()

        assert len(notes(db)) == 1 + 2 * len(modes)


@pytest.mark.parametrize(
    ("file_mode", "folder_mode", "has_log"),
    [(0o400, 0o700, False), (0o600, 0o500, False), (0o400, 0o500, True)],
)
def test_a_read_only_store_is_read_and_nothing_stays_behind(path, file_mode, folder_mode, has_log):
    code = """
        import os, sys, wellkept
        path, folder = sys.argv[1], os.path.dirname(sys.argv[1])
        with wellkept.connect(":memory:", embedder="none") as db:  # Imports, while it still may.
            db.memory("ada").remember("new")
            db.memory("ada").recall("new")
        os.setuid(os.stat(path).st_uid)
        before = sorted(os.listdir(folder))
        with wellkept.connect(path, embedder="none") as db:
            memory = db.memory("ada")
            print(len(memory.recall("kept logged")))
            try:
                memory.remember("refused")
            except wellkept.Unavailable as error:
                print("writable" in str(error), sorted(os.listdir(folder)) == before)
            os.chmod(folder, 0o700)
            for name in before:
                os.chmod(os.path.join(folder, name), 0o600)
            print(memory.remember("new").text)
    """
    with tempfile.TemporaryDirectory() as folder:
        with wellkept.connect(path, embedder="none") as db:
            if has_log:
                db.memory("ada").remember("logged")
                shutil.copy(f"{path}-wal", folder)
            copy_over(path, folder)
        for place in (*Path(folder).iterdir(), Path(folder)):
            if os.geteuid() == 0:  # No mode stops root.
                shutil.chown(place, "nobody")
            place.chmod(folder_mode if place.is_dir() else file_mode)

        said = run_python(code, Path(folder, path.name))

    assert said.split() == [str(1 + has_log), "True", "True", "new"]
