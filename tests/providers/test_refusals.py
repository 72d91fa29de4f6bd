"""One text that a model refuses costs that text alone."""

import uuid

import pytest

import wellkept
from tests.support.fake_apis import error
from wellkept.integrations.langgraph import WellkeptStore
from wellkept.items.status import store_status

NOTES = ["Allergic to peanuts", *(f"Takes train {n}" for n in range(30))]
UUIDS = " ".join(str(uuid.UUID(int=n)) for n in range(24))


@pytest.fixture
def db(api, url):
    api.vector = lambda text: [1, 0] if "peanuts" in text or "eat" in text else [0, 1]
    with wellkept.connect(url, embedder="openai:small") as db:
        yield db


def refuse(api, status, is_refused):
    """Make the server answer `status` to any request that holds such a text."""
    usual = type(api).answer
    api.answer = lambda request: (
        error(status) if any(map(is_refused, request.json["input"])) else usual(api, request)
    )


def best(db, query):
    return db.memory("ada").recall(query)[0].text


@pytest.mark.parametrize("status", [400, 413, 500])
def test_a_text_that_is_too_long_is_embedded_by_its_start(api, pauses, db, status):
    refuse(api, status, lambda text: len(text) > 512)
    db.memory("bo").notes.add_many([f"peanuts {UUIDS}", *NOTES[1:]])
    db.memory("ada").notes.add_many(NOTES)

    assert db.memory("bo").recall("eat")[0].text == f"peanuts {UUIDS}"
    assert best(db, f"eat {UUIDS}") == NOTES[0]
    assert (db.reindex(), pauses) == (0, [])
    assert db.reindex("openai:other") == 2 * len(NOTES)


def test_a_refused_text_is_asked_for_again_by_reindex_and_not_by_searches(api, pauses, db):
    refuse(api, 500, lambda text: "unspeakable" in text)
    with pytest.warns(wellkept.WellkeptWarning, match="answered 500.*refused 1 of 32 texts"):
        db.memory("ada").notes.add_many(["An unspeakable secret", *NOTES])

    api.requests.clear()
    assert (best(db, "eat"), best(db, "secret")) == (NOTES[0], "An unspeakable secret")
    assert len(api.requests) == 2
    with pytest.warns(wellkept.WellkeptWarning, match="refused 1 of 1"):
        assert db.reindex() == 0
    del api.answer
    assert db.reindex() == 1


def test_a_refused_text_is_no_backlog(api, pauses, db):
    refuse(api, 400, lambda text: "unspeakable" in text)
    with pytest.warns(wellkept.WellkeptWarning, match="refused 1 of 2"):
        db.memory("ada").notes.add_many(["An unspeakable secret", NOTES[0]])

    status = store_status(db._store)
    assert (status.without_vectors, status.problems) == (0, [])


def test_a_langgraph_search_does_not_ask_for_a_refused_entry_again(api, pauses, db):
    refuse(api, 400, lambda text: "unspeakable" in text)
    store = WellkeptStore(db)
    store.put(("ada",), "allergy", {"text": NOTES[0]})
    with pytest.warns(wellkept.WellkeptWarning, match="refused 1 of 1"):
        store.put(("ada",), "secret", {"text": "An unspeakable secret"})

    api.requests.clear()
    assert store.search(("ada",), query="secret")
    assert not any(b"unspeakable" in request.body for request in api.requests)


@pytest.mark.parametrize("status", [400, 401, 429, 500, 503])
def test_an_outage_costs_few_requests_and_no_vector(api, pauses, db, status):
    refuse(api, status, lambda text: True)
    with pytest.warns(wellkept.WellkeptWarning, match="get their vectors later"):
        db.memory("ada").notes.add_many(NOTES)
    assert len(api.requests) <= 5

    del api.answer
    assert best(db, "eat") == NOTES[0]


def test_an_outage_that_starts_after_the_probe_is_not_taken_for_refusals(api, pauses, db):
    refuse(api, 500, lambda text: len(api.requests) != 2)
    with pytest.warns(wellkept.WellkeptWarning, match="get their vectors later"):
        db.memory("ada").notes.add_many(NOTES)
    assert len(api.requests) < len(NOTES) / 2


def test_a_passing_500_costs_nothing(api, pauses, db):
    api.script(error(500), error(500))
    db.memory("ada").remember(f"{UUIDS} peanuts")
    *_, accepted, _sample = api.requests
    assert accepted.json["input"] == [f"{UUIDS} peanuts"]


def test_a_server_with_a_smaller_limit_gets_smaller_batches(api, db):
    api.most_inputs = 4
    db.memory("ada").notes.add_many(NOTES)
    assert db.reindex() == 0
