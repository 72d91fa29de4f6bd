"""Searching the store, with our model and with a user's."""

import asyncio
import random
from types import SimpleNamespace

import pytest
from langchain_core.embeddings import Embeddings
from langgraph.store.base import PutOp

import wellkept
from tests.support.fake_apis import word_counts
from wellkept import WellkeptWarning, limits
from wellkept.common.settings import DEFAULT_MODEL
from wellkept.integrations.langgraph import WellkeptStore

HOME = ("users", "ada")


class Words(Embeddings):
    def __init__(self, model="words"):
        self.model = model
        self.documents, self.queries = [], []
        self.working = True

    def embed_documents(self, texts):
        if not self.working:
            raise ConnectionError("no route")
        self.documents += texts
        return [word_counts(text) for text in texts]

    def embed_query(self, text):
        self.queries.append(text)
        return word_counts(text)


def with_model(db, embed):
    return WellkeptStore(db, index={"dims": 64, "embed": embed, "fields": ["text"]})


def keys(items):
    return [item.key for item in items]


def test_search_goes_by_meaning_and_keyword_with_no_index(db):
    store = WellkeptStore(db)
    store.put(HOME, "hidden", {"text": "I can't eat shellfish"}, index=False)
    store.put(HOME, "allergy", {"text": "Allergic to peanuts"})
    store.put(HOME, "bill", {"owes": {"invoice": "INV-2041"}, "note": "first line\nLisbon"})
    store.put((*HOME, "pets"), "dog", {"favourite_animal": "a beagle called Rex"})

    found = store.search(HOME, query="what food should I avoid?")
    assert (found[0].key, found[-1].key, found[-1].score) == ("allergy", "hidden", None)
    assert 1 >= found[0].score > found[1].score >= found[2].score >= 0
    for query, key in ("INV-2041", "bill"), ("lisbon", "bill"), ("which dog?", "dog"):
        assert keys(store.search(("users",), query=query, limit=1)) == [key]
    assert db.memory("ada").recall("peanuts") == []


def test_fields_choose_what_is_searched_and_an_overwrite_replaces_it(keyword_db):
    def matching(query):
        return [item.key for item in store.search(HOME, query=query) if item.score]

    store = WellkeptStore(keyword_db, index={"fields": ["title"]})
    store.put(HOME, "a", {"title": "tea", "body": "coffee"})
    store.put(HOME, "b", {"title": "tea", "body": "coffee"}, index=["body"])
    assert (matching("tea"), matching("coffee")) == (["a"], ["b"])
    store.put(HOME, "a", {"title": "tea"}, index=False)
    store.delete(HOME, "b")
    assert matching("tea") == matching("coffee") == []


def test_a_filter_applies_before_the_cut(keyword_db, monkeypatch):
    monkeypatch.setattr(limits, "HITS", 20)
    store = with_model(keyword_db, Words())
    store.batch([PutOp(HOME, str(n), {"text": "green tea", "n": n}) for n in range(50)])
    store.put(HOME, "far", {"text": "rain all day", "n": 99})
    store.put(HOME, "near", {"text": "tea all day", "n": 99})
    found = store.search(HOME, query="green tea", filter={"n": 99})
    assert keys(found) == ["near", "far"]
    assert None not in [item.score for item in found]
    assert len(store.search(HOME, query="green tea", limit=99)) == 52


def test_pages_of_a_search_see_each_item_once(keyword_db):
    store = with_model(keyword_db, Words())
    for n in range(9):
        store.put(("n", str(n % 2)), str(n), {"text": "tea " + "x " * n}, False if n > 5 else None)
    pages = [store.search(("n",), query="tea", limit=2, offset=n) for n in range(0, 10, 2)]
    assert [key for page in pages for key in keys(page)] == [*"012345", *"687"]


def test_a_search_of_many_namespaces_embeds_its_query_once(url):
    class Counted:
        name, texts = "counted", ()

        def embed(self, texts):
            self.texts += tuple(texts)
            return [word_counts(text) for text in texts]

    ours, theirs = Counted(), Words()
    with wellkept.connect(url, embedder=ours) as db:
        for root, store in ("ours", WellkeptStore(db)), ("theirs", with_model(db, theirs)):
            store.batch([PutOp((root, str(n)), str(n), {"text": f"room {n}"}) for n in range(12)])
            assert keys(store.search((root,), query="7 room", limit=1)) == ["7"]
    assert ours.texts.count("7 room") == 1
    assert theirs.queries == ["7 room"]
    assert theirs.documents == [f"room {n}" for n in range(12)]


def test_the_first_reindex_leaves_the_vectors_of_a_users_model(db):
    with_model(db, Words()).put(HOME, "tea", {"text": "green tea"})
    assert db.reindex() == 0


def test_a_users_model_lives_beside_the_databases_and_survives_changes_to_either(db):
    def best(store):
        [found] = store.search(HOME, query="green tea", limit=1)
        return found.key, round(found.score, 1)

    db.memory("ada").remember("Allergic to peanuts")
    first, second = Words(), Words("another")
    store = with_model(db, first)
    store.batch([PutOp(HOME, text, {"text": text}) for text in ("rain", "green tea")])
    assert best(store) == ("green tea", 1.0)
    assert db.memory("ada").recall("food")[0].score > 0
    assert db.reindex() == 0
    assert best(store) == ("green tea", 1.0)
    assert first.documents == ["rain", "green tea"]
    assert db.reindex(SimpleNamespace(name="counts", embed=Words().embed_documents)) == 3
    assert best(store) == ("green tea", 1.0)
    db.reindex(DEFAULT_MODEL)
    assert best(with_model(db, second)) == ("green tea", 1.0)
    assert best(with_model(db, second)) == ("green tea", 1.0)
    assert second.documents == ["rain", "green tea"]
    assert keys(WellkeptStore(db).search(HOME, query="wet weather", limit=1)) == ["rain"]


PETS = {"cat": [1, 0], "dog": [0, 1]}


@pytest.mark.parametrize(
    "vector",
    [word_counts, lambda text: PETS[text], lambda text: PETS.get(text, [1, 1])],
    ids=["any text", "refuses other texts", "one vector for other texts"],
)
def test_two_lambdas_of_one_size_never_share_vectors(keyword_db, vector):
    first, second = (
        with_model(keyword_db, lambda texts, step=step: [vector(text)[::step] for text in texts])
        for step in (1, -1)
    )
    first.put(HOME, "dog", {"text": "dog"})
    assert keys(first.search(HOME, query="dog")) == ["dog"]
    second.put(HOME, "cat", {"text": "cat"})
    for store in first, second, first:
        found = store.search(HOME, query="cat")
        assert [(item.key, round(item.score)) for item in found] == [("cat", 1), ("dog", 0)]


def test_the_first_search_with_a_new_model_ranks_every_item(keyword_db, monkeypatch):
    monkeypatch.setattr("wellkept.search.source.CATCH_UP_SECONDS", 0)
    puts = [PutOp(HOME, str(n), {"text": f"room {n}"}) for n in range(130)]
    with_model(keyword_db, Words()).batch(puts)
    found = with_model(keyword_db, Words("another")).search(HOME, query="room", limit=130)
    assert len([item for item in found if item.score]) == 130


@pytest.mark.parametrize("by", ["write", "reindex"])
def test_a_new_models_vectors_get_stored_for_other_processes(url, by):
    with wellkept.connect(url, embedder="none") as db:
        with_model(db, Words()).put(HOME, "tea", {"text": "green tea"})
        store = with_model(db, Words("another"))
        if by == "write":
            store.search(HOME, query="tea")
            store.put(HOME, "rain", {"text": "rain"})
        else:
            assert (store.reindex(("others",)), store.reindex(), store.reindex()) == (0, 1, 0)
    with wellkept.connect(url, embedder="none") as db:
        found = with_model(db, model := Words("another")).search(HOME, query="green tea")
    assert (found[0].score, model.documents) == (pytest.approx(1, abs=0.01), [])


def test_an_unnamed_model_is_recognized_although_its_vectors_vary(keyword_db):
    chance, embedded = random.Random(1), []

    def embed(texts):
        embedded.extend(texts)
        return [[n + chance.gauss(0, 0.001) for n in word_counts(text)] for text in texts]

    with_model(keyword_db, embed).put(HOME, "k", {"text": "green tea"})
    [found] = with_model(keyword_db, lambda texts: embed(texts)).search(HOME, query="tea green")
    assert found.score == pytest.approx(1, abs=0.01)
    assert embedded.count("green tea") == 1


def test_a_write_lands_while_a_users_model_is_down(keyword_db):
    model = Words()
    store = with_model(keyword_db, model)
    model.working = False
    with pytest.warns(WellkeptWarning, match="no route"):
        store.put(HOME, "k", {"text": "green tea"})
    assert keys(store.search(HOME, query="tea")) == ["k"]
    model.working = True
    assert store.search(HOME, query="green tea")[0].score == pytest.approx(1, abs=0.01)


async def test_an_async_model_runs_on_the_callers_loop_however_many_wait_for_it(keyword_db):
    loops = set()

    async def embed(texts):
        loops.add(asyncio.get_running_loop())
        return await asyncio.to_thread(Words().embed_documents, texts)

    store = with_model(keyword_db, embed)
    await asyncio.gather(*(store.aput(HOME, str(n), {"text": f"room {n}"}) for n in range(34)))
    [found] = await store.asearch(HOME, query="room 7", limit=1)
    assert found.score == pytest.approx(1, abs=0.01)
    assert loops == {asyncio.get_running_loop()}
    [again] = await asyncio.to_thread(store.search, HOME, query="room 7", limit=1)
    assert again.score == found.score
