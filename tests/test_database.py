import os
import sys
import threading
from pathlib import Path

import pytest

import wellkept
from tests.support.processes import run_python

LOOKALIKES = ["a", "A", "a%", "a_b", "a-b", "a:b", "a "]


def test_users_with_similar_names_share_nothing(keyword_db):
    notes = {user: keyword_db.memory(user).remember(f"secret of {user}") for user in LOOKALIKES}

    assert keyword_db.users() == sorted(LOOKALIKES)
    for user, own in notes.items():
        memory = keyword_db.memory(user)
        assert [hit.id for hit in memory.recall("secret")] == [own.id]
        for other in (note for note in notes.values() if note != own):
            assert (memory.get(other.id), memory.forget(other.id)) == (None, False)


def test_spaces_share_nothing(keyword_db):
    keyword_db.memory("ada", "work").remember("deadline on Friday")
    gone = keyword_db.memory("ada", "empty")
    gone.forget(gone.remember("deadline").id)

    assert keyword_db.memory("ada").recall("deadline") == []
    assert keyword_db.spaces("ada") == ["work"]


def test_users_come_in_pages(keyword_db):
    for user in "edcba":
        keyword_db.memory(user).remember("x")
        keyword_db.memory(user, "other").remember("x")

    assert keyword_db.users(limit=2) == ["a", "b"]
    assert keyword_db.users(limit=2, after="b") == ["c", "d"]


def test_scores_do_not_depend_on_other_users(db):
    db.memory("ada").notes.add_many(["Allergic to peanuts", "Drives a Volvo"])
    alone = db.memory("ada").recall("peanuts")
    db.memory("bob").notes.add_many(f"peanuts {n}" for n in range(20))

    assert db.memory("ada").recall("peanuts") == alone


def test_erase_takes_all_of_one_user_and_nothing_of_another(keyword_db, url):
    keyword_db.memory("a").notes.add_many(f"note {n}" for n in range(1000))
    keyword_db.memory("a", "work").conversation().add({"role": "user", "content": "note this"})
    kept = keyword_db.memory("a%").remember("note of another")

    with wellkept.connect(url, embedder="none") as elsewhere:
        assert elsewhere.memory("a").recall("note")
        assert keyword_db.erase("a") == {"message": 1, "note": 1000}
        anew = keyword_db.memory("a").remember("a new note")
        assert [hit.id for hit in elsewhere.memory("a").recall("note")] == [anew.id]

    assert keyword_db.spaces("a") == ["default"]
    assert keyword_db.memory("a%").notes.list() == [kept]
    assert keyword_db.erase("nobody") == {}


def test_a_cache_notices_removals_whose_tombstones_were_swept(keyword_db, url):
    notes = keyword_db.memory("ada").notes
    notes.add_many(f"draft {n}" for n in range(10_001))
    with wellkept.connect(url, embedder="none") as elsewhere:
        assert elsewhere.memory("ada").recall("draft")
        notes.clear()
        last = notes.add("the final text, which is long, and is no longer a draft")
        assert [hit.id for hit in elsewhere.memory("ada").recall("draft", k=1)] == [last.id]


def test_the_environment_names_the_store_and_the_embedder(url, monkeypatch):
    monkeypatch.setenv("WELLKEPT_URL", url)
    monkeypatch.setenv("WELLKEPT_EMBEDDER", "none")
    with wellkept.connect() as db:
        db.memory("ada").remember("Allergic to peanuts")
        assert db.memory("ada").recall("food") == []
    with wellkept.connect(url) as db:
        assert db.users() == ["ada"]


@pytest.mark.skipif(sys.platform != "linux", reason="the data folder is redirected the Linux way")
def test_the_default_file_is_warned_of_once():
    with pytest.warns(wellkept.WellkeptWarning, match="WELLKEPT_URL") as warned:  # noqa: PT031
        wellkept.connect().close()
        wellkept.connect().close()

    assert [warning.filename for warning in warned] == [__file__]
    assert Path(os.environ["XDG_DATA_HOME"], "wellkept", "wellkept.db").exists()


@pytest.mark.parametrize("mistake", [{"embedder": "openai:"}, {"embedder": 3}, {"llm": "gpt"}])
def test_a_mistaken_model_creates_no_store(tmp_path, mistake):
    with pytest.raises(wellkept.InvalidInput):
        wellkept.connect(tmp_path / "store.db", **mistake)
    assert not (tmp_path / "store.db").exists()


def test_a_closed_database_says_so(keyword_db):
    keyword_db.close()
    with pytest.raises(wellkept.Unavailable, match="closed"):
        keyword_db.memory("ada").remember("x")


def test_opening_and_closing_leaves_no_thread_or_descriptor_behind(url):
    def in_use():
        return threading.active_count(), len(list(Path("/dev/fd").iterdir()))

    def visit():
        with wellkept.connect(url) as db:
            db.memory("ada").remember("Allergic to peanuts")
            assert db.memory("ada").recall("food")
        return db  # Kept, so that it is closing that frees things, and not the collector.

    closed = [visit()]
    threads, descriptors = in_use()
    closed += [visit() for _ in range(50)]
    # A leak would add one for each visit. The rest of the process may add a few.
    assert in_use()[0] < threads + 10
    assert in_use()[1] < descriptors + 10


def test_connecting_loads_no_model_runtime_and_no_framework():
    code = """
        import sys, wellkept
        wellkept.connect(":memory:").memory("ada").notes.list()
        print(*sys.modules)
    """
    heavy = {"onnxruntime", "tokenizers", "huggingface_hub", "langgraph", "fastapi", "psycopg"}
    assert heavy.isdisjoint(run_python(code).split())


async def test_async_connecting(url):
    async with await wellkept.aconnect(url, embedder="none") as db:
        await db.memory("ada").aremember("x")
        assert await db.ausers() == ["ada"]
        assert await db.aerase("ada") == {"note": 1}
