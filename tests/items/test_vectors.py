import os
import time

import pytest

import wellkept
from tests.support.embedders import Topics
from tests.support.fake_apis import FakeApi, word_counts
from tests.support.processes import run_python

NOTES = ["Allergic to peanuts", "Owns a Volvo", "Plays the cello"]


def best(db, query):
    return db.memory("ada").recall(query)[0].text


@pytest.fixture
def filled(url):
    with wellkept.connect(url, embedder=Topics()) as db:
        db.memory("ada").notes.add_many(NOTES)
    return url


def test_without_a_model_only_keywords_match(keyword_db):
    keyword_db.memory("ada").notes.add_many(NOTES)

    assert [hit.text for hit in keyword_db.memory("ada").recall("peanut")] == NOTES[:1]
    assert keyword_db.memory("ada").recall("food") == []


def test_writes_land_while_the_model_is_down_and_get_their_vectors_later(url):
    model = Topics()
    with wellkept.connect(url, embedder=model) as db:
        model.up = False
        with pytest.warns(wellkept.WellkeptWarning, match="the model is down") as warned:  # noqa: PT031
            for note in NOTES:
                db.memory("ada").remember(note)
            assert best(db, "volvo") == "Owns a Volvo"
        assert len(warned) == 1

        model.up = True
        assert best(db, "what do I eat") == "Allergic to peanuts"
        assert best(db, "what do I drive") == "Owns a Volvo"
        assert [model.embedded.count(note) for note in NOTES] == [1, 1, 1]


def test_offline_with_no_model_on_disk_keywords_still_work(url, tmp_path):
    code = """
        import sys, wellkept
        ada = wellkept.connect(sys.argv[1]).memory("ada")
        ada.remember("Allergic to peanuts")
        print(ada.recall("peanuts")[0].text)
    """
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    assert run_python(code, url, env=os.environ | offline) == "Allergic to peanuts\n"


def test_another_model_is_refused_with_both_names_and_the_remedy(filled):
    with pytest.raises(wellkept.Conflict, match=r"'topics'.*'wider'.*reindex"):
        wellkept.connect(filled, embedder=Topics("wider", padding=4))


def test_vectors_of_another_size_under_the_same_name_are_never_compared(filled):
    with wellkept.connect(filled, embedder=Topics(padding=4)) as db:
        with pytest.warns(wellkept.WellkeptWarning, match=r"4 dimensions.*8 dimensions.*reindex"):
            assert db.memory("ada").recall("eat") == []
        assert db.reindex() == 3
        assert best(db, "eat") == "Allergic to peanuts"


def test_a_custom_embedder_that_is_not_passed_again_is_named(filled):
    with wellkept.connect(filled) as db, pytest.warns(wellkept.WellkeptWarning, match="topics"):
        assert best(db, "cello") == "Plays the cello"


def test_an_interrupted_reindex_resumes_and_recall_works_meanwhile(url):
    wider = Topics("wider", padding=4)
    with wellkept.connect(url, embedder=Topics()) as db:
        db.memory("ada").notes.add_many([*(f"filler {n}" for n in range(300)), *NOTES])
        steps = []

        def interrupt(done, total):
            steps.append((done, total, best(db, "volvo")))
            raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            db.reindex(wider, progress=interrupt)

    [(done, total, found)] = steps
    assert (0 < done < total == 303, found) == (True, "Owns a Volvo")
    with wellkept.connect(url, embedder=wider) as db:
        assert db.reindex() == total - done
        assert db.reindex() == 0
        assert best(db, "music") == "Plays the cello"


def test_a_reindex_to_a_broken_model_changes_nothing(filled):
    broken = Topics("broken")
    broken.up = False
    with wellkept.connect(filled, embedder="none") as db, pytest.raises(wellkept.Unavailable):
        db.reindex(broken)
    with wellkept.connect(filled, embedder=Topics()) as db:
        assert best(db, "music") == "Plays the cello"


@pytest.mark.filterwarnings("ignore::wellkept.WellkeptWarning")
def test_a_running_process_follows_a_reindex(filled):
    with wellkept.connect(filled) as running, wellkept.connect(filled, embedder="none") as other:
        other.reindex("Xenova/all-MiniLM-L6-v2")
        deadline = time.monotonic() + 60
        while not running.memory("ada").recall("car") and time.monotonic() < deadline:
            time.sleep(0.1)
        assert best(running, "car") == "Owns a Volvo"


@pytest.mark.filterwarnings("ignore::wellkept.WellkeptWarning")
def test_a_text_that_the_model_refuses_holds_back_no_other(url):
    class Fussy(Topics):
        def embed(self, texts):
            if "unspeakable" in texts:
                raise ValueError("refused")
            return super().embed(texts)

    with wellkept.connect(url, embedder=Fussy()) as db:
        db.memory("ada").notes.add_many(["unspeakable", *NOTES])
        assert best(db, "music") == "Plays the cello"
        assert db.reindex(Fussy("wider", padding=4)) == 3
        assert best(db, "unspeakable") == "unspeakable"


def test_unchanged_text_is_not_embedded_again(url):
    model, notes = Topics(), [f"note {n}" for n in range(20)]
    with wellkept.connect(url, embedder=model) as db:
        first = db.memory("ada").notes.add_many(notes)[0]
        db.memory("ada").notes.add_many(notes)
        db.memory("ada").notes.update(first.id, metadata={"seen": True})
    assert model.embedded == notes


def test_another_model_under_the_same_name_and_size_is_noticed(url, monkeypatch):
    with FakeApi() as api:
        api.configure(monkeypatch)
        with wellkept.connect(url, embedder="openai:served") as db:
            db.memory("ada").notes.add_many(NOTES)
        api.vector = lambda text: [-n for n in word_counts(text)]
        with wellkept.connect(url) as db:
            with pytest.warns(wellkept.WellkeptWarning, match="model 2 of that name.*reindex"):
                assert best(db, "Volvo") == "Owns a Volvo"
            assert db.reindex() == len(NOTES)
        with wellkept.connect(url) as db:
            assert best(db, "Volvo") == "Owns a Volvo"
            assert db.reindex() == 0
