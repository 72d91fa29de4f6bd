"""Keeping items: namespaces, filters, expiry, users, and bad input."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import GetOp, PutOp

import wellkept
from tests.support.hosted_postgres import hosted_database, isolate, pgbouncer
from tests.support.processes import output_of, start_python
from wellkept import InvalidInput, LimitExceeded, WellkeptWarning
from wellkept.common import values
from wellkept.integrations.langgraph import WellkeptSaver, WellkeptStore

HOME = ("users", "ada")


@pytest.fixture
def store(keyword_db):
    return WellkeptStore(keyword_db, user_of=lambda namespace: namespace[1])


@pytest.fixture
def wait(monkeypatch):
    def minutes(count):
        now = values.now
        monkeypatch.setattr(values, "now", lambda: now() + timedelta(minutes=count))

    return minutes


def keys(items):
    return [item.key for item in items]


async def test_one_store_serves_invoke_and_ainvoke_and_outlives_its_process(url):
    def remember(state, *, store):
        store.put(HOME, state["messages"][-1].content, {"said": True})

    builder = StateGraph(MessagesState).add_node(remember).add_edge(START, "remember")
    with wellkept.connect(url, embedder="none") as db, WellkeptStore(db) as store:
        graph = builder.compile(checkpointer=WellkeptSaver(db), store=store)
        graph.invoke({"messages": ["one"]}, {"thread_id": "1"})
        await graph.ainvoke({"messages": ["two"]}, {"thread_id": "2"})
        store.close()
        assert store.get(HOME, "one")  # The database was not the store's to close.
    async with WellkeptStore(url) as store:
        assert keys(await store.asearch(HOME)) == ["one", "two"]
    with pytest.raises(wellkept.Unavailable, match="closed"):
        store.get(HOME, "one")


def test_namespaces_never_collide(store):
    long = "日" * 400
    names = [("foo",), ("foobar",), ("john_doe",), ("john-doe",), ("a%",), ("A",), ("a",)]
    names += [("a/b",), ("a.b",), ("a", "b"), (long,), (long + "!",), (long, "b"), ("a\0", "")]
    store.batch([PutOp(("n", "u", *name), "k", {"name": name}) for name in names])
    assert store.list_namespaces() == sorted(("n", "u", *name) for name in names)
    for name in names:
        [item] = store.batch([GetOp(("n", "u", *name), "k")])
        assert item.value == {"name": list(name)}
    for label in "foo", "john_doe", "a", "a%", long:
        found = [item.namespace[2:] for item in store.search(("n", "u", label))]
        assert found == [name for name in names if name[0] == label]


def test_pages_follow_the_order_of_creation_across_namespaces(store):
    for number, label in enumerate("zzzaam"):
        store.put(("n", label), str(number), {})
    store.put(("n", "z"), "0", {"changed": True})
    pages = [keys(store.search(("n",), limit=2, offset=offset)) for offset in (0, 2, 4, 6)]
    assert pages == [["0", "1"], ["2", "3"], ["4", "5"], []]
    assert store.search(("n",), limit=0) == []


def test_filters(store):
    odd = "x') OR 1=1; --\""
    store.put(HOME, "ten", {"n": 10, odd: 1, "on": "2026-05-03", "big": 2**70 + 1})
    store.put(HOME, "nine", {"n": 9, "on": "2025-01-01", "big": 2**70})
    store.put(HOME, "unlike", {"n": "many", "on": [1]})
    store.put(HOME, "empty", {})
    for wanted in {"n": {"$gt": 9}}, {odd: 1}, {"on": {"$gte": "2026-01"}}, {"big": {"$gt": 2**70}}:
        assert keys(store.search(HOME, filter=wanted)) == ["ten"]
    with pytest.raises(InvalidInput, match=r"unknown operator '\$like'"):
        store.search(("nothing here",), filter={"n": {"$like": 1}})


def test_overwriting_keeps_created_at_and_a_result_is_a_copy(store):
    store.put(HOME, "k", {"list": [1]})
    first = store.get(HOME, "k")
    first.value["list"].append(2)
    assert store.get(HOME, "k").value == {"list": [1]}
    store.put(HOME, "k", {"list": [1]})
    second = store.get(HOME, "k")
    assert second.created_at == first.created_at == first.updated_at < second.updated_at


def test_filters_combine_and_follow_dotted_paths(store):
    for n in 1, 2, 3:
        store.put(HOME, str(n), {"n": n, "range": {"gte": n}, "$ref": n})
    for wanted, found in [
        ({"$or": [{"n": 1}, {"n": {"$gt": 2}}]}, "13"),
        ({"$and": [{"n": {"$ne": 1}}, {"$not": {"n": 3}}]}, "2"),
        ({"$or": [{"n": 1}, {"n": 2}], "n": {"$nin": [1]}}, "2"),
        ({"n": {"$in": [3, 1]}}, "13"),
        ({"n": {"$not": {"$eq": 2}}}, "13"),
        ({"range.gte": {"$ne": 1}}, "23"),
        ({"range": {"gte": {"$eq": 2}}}, "2"),
        ({"$ref": {"$eq": 3}}, "3"),
    ]:
        assert keys(store.search(HOME, filter=wanted)) == list(found)
        assert sorted(keys(store.search(HOME, filter=wanted, query="range"))) == list(found)


def test_a_misspelled_filter_is_refused_with_the_right_spelling(store):
    for wanted, says in [
        ({"OR": [{"n": 1}]}, "Write $or"),
        ({"$or": [{"and": [{"n": 1}]}]}, "Write $and"),
        ({"n": {"gte": 1}}, "Write $gte"),
        ({"n": {"<": 1}}, "Write $lt"),
        ({"n__in": [1]}, 'Write {"n": {"$in": ...}}'),
        ({"n": {"contains": "x"}}, "Use $eq"),
        ({"$nor": [{"n": 1}]}, "Only $and $or $not"),
        ({"$gt": 1}, "Only $and $or $not"),
        ({"$or": {"n": 1}}, "a list of one or more filters"),
        ({"n": {"$in": "abc"}}, "must be a list"),
    ]:
        with pytest.raises(InvalidInput) as caught:
            store.search(HOME, filter=wanted)
        assert says in str(caught.value)


def test_an_expired_item_is_never_returned_swept_or_not(store, wait):
    store.put(HOME, "brief", {"text": "green tea"}, ttl=5)
    store.put(("users", "bo"), "lasting", {"text": "black tea"})
    assert len(store.search((), query="tea", refresh_ttl=False)) == 2
    wait(6)
    for swept in 1, 0:
        assert store.get(HOME, "brief") is None
        assert keys(store.search(())) == keys(store.search((), query="tea")) == ["lasting"]
        assert store.list_namespaces() == [("users", "bo")]
        assert store.sweep_ttl() == swept


@pytest.mark.parametrize(
    ("config", "read", "lasts"),
    [
        ({}, lambda store: store.get(HOME, "k"), True),
        ({}, lambda store: store.search(HOME), True),
        ({}, lambda store: store.search(HOME, query="tea"), True),
        ({}, lambda store: store.search(HOME, offset=1), False),
        ({}, lambda store: store.get(HOME, "k", refresh_ttl=False), False),
        ({"refresh_on_read": False}, lambda store: store.get(HOME, "k"), False),
        ({"refresh_on_read": False}, lambda store: store.get(HOME, "k", refresh_ttl=True), True),
    ],
)
def test_a_read_refreshes_the_ttl_of_what_it_returns(keyword_db, wait, config, read, lasts):
    store = WellkeptStore(keyword_db, ttl={"default_ttl": 10} | config)
    store.put(HOME, "k", {"text": "tea"})
    store.put(("other",), "k", {}, ttl=None)
    written = store.get(HOME, "k", refresh_ttl=False)
    wait(6)
    read(store)
    wait(6)
    assert store.get(HOME, "k", refresh_ttl=False) == (written if lasts else None)
    assert len(store.search(HOME, query="tea", refresh_ttl=False)) == lasts
    wait(6)
    assert store.list_namespaces() == [("other",)]


def test_writes_sweep(keyword_db, store, wait):
    store.put(HOME, "brief", {}, ttl=1)
    wait(2)
    WellkeptStore(keyword_db).put(("other",), "k", {})
    assert store.sweep_ttl() == 0


def test_erase_takes_a_users_namespaces_and_warns_of_those_without_one(keyword_db, store):
    for namespace in HOME, (*HOME, "trips"), ("users", "bo"):
        store.put(namespace, "k", {"text": "tea"})
    assert len(store.search((), query="tea")) == 3
    assert keyword_db.users() == ["ada", "bo"]
    with warnings.catch_warnings(action="error"):
        assert keyword_db.erase("ada") == {"store_entry": 2}
    assert [item.namespace for item in store.search((), query="tea")] == [("users", "bo")]

    store.put(("shared",), "k", {})
    with pytest.warns(WellkeptWarning, match="entries with no user .* there are 1"):
        assert keyword_db.erase("bo") == {"store_entry": 1}
    assert store.list_namespaces() == [("shared",)]


@dataclass
class Context:
    user_id: str


@pytest.mark.filterwarnings("ignore:Store entries with no user")
@pytest.mark.parametrize(
    ("config", "context"),
    [({"user_id": "cy"}, None), ({}, {"user_id": "cy"}), ({}, Context("cy"))],
)
async def test_erase_takes_what_a_users_runs_wrote_under_their_id(keyword_db, config, context):
    others = [("memories", "bo"), ("memories", "cyril"), ("shared",), ("team_cy",), ("cy-lee",)]
    joined = [("memories_cy",), ("cy-notes",), ("app:cy",), ("users/cy/notes",)]

    def remember(state, *, store):
        for namespace in ("memories", "cy"), ("user_cy", "trips"), *joined, *others:
            store.put(namespace, "k", {})

    async def remember_more(state, *, store):
        await store.aput(("cy", "more"), "k", {})

    store = WellkeptStore(keyword_db)
    first, second = (
        StateGraph(MessagesState)
        .add_node("node", node)
        .add_edge(START, "node")
        .compile(checkpointer=WellkeptSaver(keyword_db), store=store)
        for node in (remember, remember_more)
    )
    first.invoke({"messages": []}, {"configurable": {"thread_id": "1"} | config}, context=context)
    await second.ainvoke(
        {"messages": []}, {"configurable": {"thread_id": "2"} | config}, context=context
    )
    assert keyword_db.erase("cy") == {"store_entry": 7, "thread": 2}
    assert set(store.list_namespaces()) == set(others)


def test_an_export_brings_back_a_users_items_and_whose_they_are(keyword_db, store, tmp_path):
    store.put((*HOME, "x" * 900), "k" * 900, {"text": "green tea", "n": 1.0}, ttl=60)
    store.put(("users", "bo"), "k", {})
    assert keyword_db.export(tmp_path / "ada.jsonl", user="ada") == {"store_entry": 1}
    with wellkept.connect(":memory:", embedder="none") as other:
        other.import_file(tmp_path / "ada.jsonl")
        [found] = WellkeptStore(other).search((), query="tea")
        assert [found] == store.search(HOME)
        assert found.score > 0
        assert other.erase("ada") == {"store_entry": 1}


def test_processes_that_open_a_new_store_together_lose_nothing(url):
    code = """
        import sys, wellkept
        from wellkept.integrations.langgraph import WellkeptStore
        store = WellkeptStore(wellkept.connect(sys.argv[1], embedder="none"))
        for n in range(20):
            store.put(("n",), f"{sys.argv[2]} {n}", {})
            store.put(("n",), "contested", {"n": n})
    """
    for process in [start_python(code, url, name) for name in "ab"]:
        output_of(process)
    with WellkeptStore(url) as store:
        assert len(store.search(("n",), limit=99)) == 41
        assert store.get(("n",), "contested").value == {"n": 19}


def test_it_works_on_an_isolated_postgres_behind_a_pooler(postgres_server, wait):
    with hosted_database(postgres_server) as direct:
        isolate(direct)
        with pgbouncer(direct) as url, wellkept.connect(url, embedder="none") as db:
            store = WellkeptStore(db, user_of=lambda namespace: namespace[1])
            store.put(HOME, "lasting", {"text": "green tea"})
            store.put(("users", "bo"), "brief", {"text": "black tea"}, ttl=1)
            assert [item.score > 0 for item in store.search((), query="tea")] == [True, True]
            wait(2)
            assert store.sweep_ttl() == 1
            assert db.erase("ada") == {"store_entry": 1}


@pytest.mark.parametrize(
    ("bad", "error", "says"),
    [
        (PutOp(HOME, "k", {"at": {1, 2}}), InvalidInput, r"value\['at'\] is of type set"),
        (PutOp(HOME, "k", ["a list"]), InvalidInput, "value must be a dict"),
        (PutOp("users", "k", {}), InvalidInput, "namespace must be a list"),
        (PutOp(HOME, "k", {}, ttl=-1), InvalidInput, "ttl must be at least 0"),
        (PutOp(HOME, "k", {}, index="text"), InvalidInput, "index must be a list"),
        (PutOp(HOME, "k", {"text": "x" * 2**24}), LimitExceeded, "larger than the limit"),
        ("get", InvalidInput, "each of ops must be a GetOp"),
    ],
)
def test_a_batch_with_bad_input_changes_nothing(bad, error, says):
    with WellkeptStore(":memory:") as store:
        with pytest.raises(error, match=says):
            store.batch([PutOp(("good",), "k", {}), bad])
        assert store.list_namespaces() == []


def test_batches_over_the_same_namespaces_commit_whole_and_never_deadlock(store):
    places = [("shared", str(number)) for number in range(5)]

    def write(number):
        store.batch([PutOp(at, "k", {"by": number}) for at in places[:: 1 if number % 2 else -1]])
        return {item.value["by"] for item in store.batch([GetOp(at, "k") for at in places])}

    with ThreadPoolExecutor(4) as pool:
        assert {len(writers) for writers in pool.map(write, range(16))} == {1}
