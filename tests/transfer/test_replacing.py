"""An export or a backup takes the place of an earlier one, and of nothing else."""

import sqlite3
from contextlib import closing

import pytest

import wellkept
from wellkept import InvalidInput


def notes_in(path):
    with wellkept.connect(path, embedder="none") as db:
        return [note.text for note in db.memory("ada").notes.list()]


@pytest.fixture
def precious(tmp_path):
    """A folder of files that must survive."""
    (folder := tmp_path / "precious").mkdir()
    (folder / "thesis.txt").write_text("Chapter 1")
    (folder / "log.jsonl").write_text('{"type": "wellkept_exports are mentioned here"}\n')
    with closing(sqlite3.connect(folder / "theirs.db")) as theirs:
        theirs.executescript("CREATE TABLE orders (id); PRAGMA user_version = 7")
    with wellkept.connect(folder / "closed.db", embedder="none") as db:
        db.backup(folder / "restored.db")
    with wellkept.connect(folder / "restored.db", embedder="none") as db:
        db.memory("ada").remember("Written after the restore")
    (folder / "link").symlink_to(folder / "thesis.txt")
    return folder


def test_no_other_file_is_written_over(keyword_db, precious):
    before = {path: path.read_bytes() for path in precious.iterdir()}
    for path in before:
        for write in (keyword_db.export, keyword_db.backup):
            with pytest.raises(InvalidInput, match="not an earlier"):
                write(path)
    assert {path: path.read_bytes() for path in precious.iterdir()} == before


def test_no_part_of_an_open_store_is_written_over(tmp_path):
    (tmp_path / "link.db").symlink_to(tmp_path / "other.db")
    with wellkept.connect(tmp_path / "store.db", embedder="none") as db:
        db.memory("ada").remember("Still here")
        db.backup(tmp_path / "other.db")
        with wellkept.connect(tmp_path / "other.db", embedder="none"):
            ends = ("", "-wal", "-shm", "-journal")
            parts = [f"{name}.db{end}" for name in ("store", "other") for end in ends]
            for name in (*parts, "link.db", "", "no/folder"):
                for write in (db.export, db.backup):
                    with pytest.raises(InvalidInput):
                        write(tmp_path / name)
    with pytest.raises(wellkept.Unavailable, match="closed"):
        db.backup(tmp_path / "late.db")
    assert notes_in(tmp_path / "store.db") == notes_in(tmp_path / "other.db") == ["Still here"]
    assert not list(tmp_path.glob("*.partial"))


def test_an_export_replaces_an_empty_file_and_an_earlier_export(keyword_db, tmp_path):
    (path := tmp_path / "nightly.jsonl").touch()
    for text in ("Monday", "Tuesday"):
        keyword_db.memory("ada").remember(text)
        keyword_db.export(path)
        assert text in path.read_text()


def test_a_backup_replaces_an_earlier_one_that_has_only_been_read(tmp_path):
    with wellkept.connect(tmp_path / "store.db") as db:
        for text in ("Monday", "Tuesday"):
            db.memory("ada").remember(text)
            db.backup(tmp_path / "nightly.db")
            with wellkept.connect(tmp_path / "nightly.db") as copy:
                assert copy.memory("ada").recall(text)[0].text == text
