"""After an erase, the bytes on the disk hold nothing of the user's."""

import sqlite3
from contextlib import closing

import pytest

import wellkept
from tests.support.histories import fill
from wellkept import WellkeptWarning, limits

SECRETS = (b"quillfeather", b"Zanzibar")


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.glob("store.db*"))


@pytest.fixture
def db(tmp_path):
    with wellkept.connect(tmp_path / "store.db", embedder="none") as db:
        fill(db, "quillfeather", "Zanzibar")
        fill(db, "bob", "Nairobi")
        yield db


def test_neither_the_id_nor_the_text_is_left_in_the_file_or_its_log(db, tmp_path):
    db._keys.create(user="quillfeather")
    for n in range(10):
        for user, word in (("quillfeather", "Zanzibar"), ("bob", "Nairobi")):
            notes = [
                {"text": f"{word} {n} " * (i % 90 + 1), "key": f"{word}{i}"} for i in range(100)
            ]
            db.memory(user).notes.add_many(notes)
    assert all(secret in on_disk(tmp_path) for secret in SECRETS)

    db.erase("quillfeather")

    assert not any(secret in on_disk(tmp_path) for secret in SECRETS)
    assert db.memory("bob").recall("allergic")[0].text == "Allergic to Nairobi"
    assert len(db.procedures().list()) == 2


def test_a_reader_that_keeps_the_log_is_warned_of_and_erasing_again_finishes(
    db, tmp_path, monkeypatch
):
    monkeypatch.setattr(limits, "SCRUB_WAIT_SECONDS", 0.05)
    with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM items").fetchone()
        with pytest.warns(WellkeptWarning, match="traces of it remain"):
            assert db.erase("quillfeather")["note"] == 3
        reader.execute("COMMIT")
        assert db.erase("quillfeather") == {}
        assert not any(secret in on_disk(tmp_path) for secret in SECRETS)
