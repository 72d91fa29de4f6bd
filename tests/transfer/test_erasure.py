"""After an erase, the bytes on the disk hold nothing of the user's."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import pytest

import wellkept
from tests.support.histories import fill
from tests.support.servers import wait_until
from wellkept import WellkeptWarning, limits
from wellkept.storage.sqlite import scrubbing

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


def test_copies_that_rebalancing_left_in_other_users_pages_go_too(tmp_path, monkeypatch):
    random, path = Random(1), tmp_path / "store.db"
    with wellkept.connect(path, embedder="none") as db:
        for _ in range(30):
            for user, word in (("quillfeather", "Zanzibar"), ("bob", "Nairobi"), ("zoe", "Oslo")):
                keys = {f"{word}{random.randrange(300)}" for _ in range(20)}
                notes = [
                    {"text": f"{word} " * random.randint(1, 60), "key": k} for k in sorted(keys)
                ]
                db.memory(user).notes.add_many(notes)
        with monkeypatch.context() as patch:
            patch.setattr(scrubbing, "_blank_pages", lambda *_: None)
            db.erase("quillfeather")
        assert any(secret in on_disk(tmp_path) for secret in SECRETS), "Nothing is put to the test."
        before = db.memory("bob").notes.list()

        db.erase("zoe")
        db.memory("bob").notes.add_many([f"Rewrites page {number}" for number in range(200)])

        assert not any(secret in on_disk(tmp_path) for secret in (*SECRETS, b"Oslo"))
        assert [db.memory("bob").notes.get(note.id) for note in before] == before
        assert not db._store.storage.examine().problems


def test_the_text_goes_beside_writers_and_readers_and_none_of_them_fails(db, tmp_path, monkeypatch):
    monkeypatch.setattr(scrubbing, "_PAGES_PER_READ", 16)
    monkeypatch.setattr(scrubbing, "_SLICE_SECONDS", 0)
    monkeypatch.setattr(scrubbing, "_PAUSE_SECONDS", 0.002)
    stop, bob = threading.Event(), db.memory("bob")

    def keep_on(work):
        while not stop.wait(0.002):
            work()

    with ThreadPoolExecutor() as pool:
        works = lambda: bob.remember("More"), lambda: bob.recall("allergic")
        neighbours = [pool.submit(keep_on, work) for work in works]
        try:
            for _ in range(5):
                db.memory("quillfeather").remember("Allergic to Zanzibar")
                db.erase("quillfeather")
                assert not any(secret in on_disk(tmp_path) for secret in SECRETS)
        finally:
            stop.set()
    assert [neighbour.exception() for neighbour in neighbours] == [None, None]


def test_erase_outwaits_a_long_reader_while_writers_go_on(db, tmp_path):
    with ThreadPoolExecutor() as pool:
        with db._store.storage.snapshot() as tx:
            assert tx.ask("SELECT count(*) FROM items").value
            erasing = pool.submit(db.erase, "quillfeather")
            wait_until(lambda: "quillfeather" not in db.users(), "the erasure")
            db.memory("bob").remember("Meanwhile")
            assert not erasing.done()
        assert erasing.result()["note"] == 3
    assert not any(secret in on_disk(tmp_path) for secret in SECRETS)


def test_erasing_an_unknown_user_changes_no_byte(db, tmp_path):
    db.erase("nobody")
    before = (tmp_path / "store.db").read_bytes()

    assert db.erase("nobody") == {}

    assert (tmp_path / "store.db").read_bytes() == before
    assert (tmp_path / "store.db-wal").stat().st_size == 0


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


@pytest.mark.parametrize(
    "layout",
    [
        "",
        "PRAGMA page_size = 512; VACUUM; PRAGMA journal_mode = WAL",
        "PRAGMA page_size = 65536; VACUUM; PRAGMA journal_mode = WAL",
        "PRAGMA auto_vacuum = FULL; VACUUM; PRAGMA journal_mode = WAL",
    ],
)
def test_a_file_that_another_tool_laid_out_is_scrubbed_and_stays_whole(db, tmp_path, layout):
    long = db.memory("bob").remember("\r\n\x02\x05 overflowing " * 5000)
    db.close()
    with closing(sqlite3.connect(tmp_path / "store.db")) as tool:
        tool.executescript(f"PRAGMA journal_mode = DELETE; {layout}")

    with wellkept.connect(tmp_path / "store.db", embedder="none") as db:
        db.erase("quillfeather")
        assert db.memory("bob").notes.get(long.id).text == long.text

    assert not any(secret in on_disk(tmp_path) for secret in SECRETS)
    with closing(sqlite3.connect(tmp_path / "store.db")) as tool:
        assert tool.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
