"""An operation with a small answer reads no more among ten times the data."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.store.base import PutOp

import wellkept
from tests.support.postgres import skip_before_postgres_17
from tests.support.work_done import rows_read
from wellkept.integrations.langgraph import WellkeptSaver, WellkeptStore
from wellkept.nodes import (
    ConversationBufferMemory,
    ConversationSummaryMemory,
    EpisodicMemory,
    GraphMemory,
    KnowledgeBaseMemory,
)

SMALL, LARGE = 15, 150


def day(number):
    return datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=number)


def answer(call):
    result = asyncio.run(call)
    assert result["success"], result
    return result


def cost(db, call):
    skip_before_postgres_17(db)
    with rows_read(db) as counts:
        call()
    return counts.total()


def episodes(db, user, size):
    node = EpisodicMemory(user, "node", db=db)
    for number in range(size):
        node.memory.episodes.add("Paid", at=day(number))
    queries = {"newest": {}, "important": {"order_by": "importance"}, "old": {"end_time": day(5)}}
    return {
        name: lambda query=query: answer(node.retrieve(query | {"max_results": 3}))
        for name, query in queries.items()
    }


def turns(db, user, size):
    node = ConversationSummaryMemory(user, "node", db=db)
    node.memory.conversation("summary").add([{"role": "user", "content": "Hello"}] * size)
    answer(node.store({"content": "Bye"}))
    return {
        "retrieve": lambda: answer(node.retrieve()),
        "delete": lambda: answer(node.delete({"message_order": size})),
    }


def buffer(db, user, size):
    node = ConversationBufferMemory(user, "node", db=db, context_tokens=40)
    node.memory.conversation().add([{"role": "user", "content": "Hello"}] * size)
    return {"get_context": lambda: answer(node.get_context({}))}


def hub(db, user, size):
    entities = db.memory(user).entities
    centre, *others = (entities.add(f"Entity {number}").id for number in range(size))
    for other in others:
        entities.link(centre, other, "knows")
        entities.link(other, centre, "knows")
    return {
        "unlink from it": lambda: entities.unlink(centre, others[0]),
        "unlink to it": lambda: entities.unlink(others[0], centre),
        "rename it": lambda: entities.update(centre, name="Centre"),
        "delete another": lambda: entities.delete(others[1]),
    }


def graph_hub(db, user, size):
    node = GraphMemory(user, "node", db=db)
    nodes = [{"id": str(number)} for number in range(size)]
    links = [{"source": "0", "target": one["id"]} for one in nodes]
    answer(node.store({"nodes": nodes, "relationships": links}))
    return {"link it": lambda: answer(node.store({"relationships": [links[1] | {"type": "new"}]}))}


def history(db, user, size):
    node, about = KnowledgeBaseMemory(user, "node", db=db), {"subject": "Ada", "predicate": "is in"}
    moves = [about | {"object": n, "timestamp": day(n), "replaces": True} for n in range(size)]
    answer(node.store({"facts": moves}))
    return {
        "now": lambda: node.memory.facts.list(**about),
        "then": lambda: node.memory.facts.list(**about, as_of=day(5)),
        "by the node": lambda: answer(node.retrieve(about)),
    }


def premises(db, user, size):
    memory = db.memory(user)
    facts = [memory.facts.add(f"Person {number}", "likes", "tea") for number in range(size)]
    memory.rules.add("drinks", [("?s", "likes", "?o")], [("?s", "drinks", "?o")])
    memory.facts.infer()
    return {"delete one": lambda: memory.facts.delete(facts[0].id)}


def ratings(db, user, size):
    library = db.procedures(user)
    id = library.save("Count to one", "def one():\n    return 1").id
    for number in range(size):
        library.rate(id, 4, by=f"person {number}")
    return {"rate": lambda: library.rate(id, 5, by="ada")}


def checkpoints(db, user, size):
    saver, root = WellkeptSaver(db), {"configurable": {"thread_id": user, "checkpoint_ns": ""}}
    for _ in range(size):
        saver.put(root, empty_checkpoint(), {}, {})
    return {"latest": lambda: saver.get(root), "a page": lambda: list(saver.list(root, limit=3))}


@pytest.mark.parametrize(
    "scene", [episodes, turns, buffer, hub, graph_hub, history, premises, ratings, checkpoints]
)
def test_it_reads_as_much_among_ten_times_the_data(keyword_db, scene):
    small, large = scene(keyword_db, "small", SMALL), scene(keyword_db, "large", LARGE)
    for call in scene(keyword_db, "first", SMALL).values():
        call()  # Later SQLites count the steps of compiling a statement too.
    more = {name: cost(keyword_db, large[name]) - cost(keyword_db, small[name]) for name in small}

    assert {name: rows for name, rows in more.items() if rows > LARGE // 4} == {}


def test_a_page_of_users_reads_as_much_among_ten_times_the_namespaces(tmp_path):
    def listing(size):
        with wellkept.connect(tmp_path / f"{size}.db", embedder="none") as db:
            store = WellkeptStore(db, user_of=lambda namespace: namespace[0])
            store.batch([PutOp((str(number),), "key", {}) for number in range(size)])
            return cost(db, lambda: db.users(limit=3))

    assert listing(LARGE) - listing(SMALL) <= LARGE // 4


def test_a_history_across_namespaces_costs_about_as_much_as_that_of_one(keyword_db):
    saver, thread = WellkeptSaver(keyword_db), {"thread_id": "long"}
    root = {"configurable": thread | {"checkpoint_ns": ""}}
    for _ in range(3 * LARGE):
        saver.put(root, empty_checkpoint(), {}, {})

    of_one = cost(keyword_db, lambda: list(saver.list(root)))
    of_all = cost(keyword_db, lambda: list(saver.list({"configurable": thread})))

    assert of_one <= of_all < 2 * of_one


@pytest.mark.parametrize("summarised", [False, True])
def test_learning_reads_in_proportion_to_the_messages(url, summarised):
    def learning(size):
        memory = db.memory(f"user {size}")
        memory.conversation().add([{"role": "user", "content": "Hello"}] * size)
        if summarised:
            memory.conversation().summary()
        return cost(db, memory.learn)

    with wellkept.connect(url, embedder="none", llm=lambda _: '{"facts": []}') as db:
        assert learning(400) < 6 * learning(100)


def test_the_count_of_turns_follows_deletes_and_imports(keyword_db, tmp_path):
    node = ConversationSummaryMemory("ada", "node", db=keyword_db)
    chat, export = node.memory.conversation("summary"), tmp_path / "ada.jsonl"
    said = chat.add([{"role": "user", "content": "Hello", "key": key} for key in "abcde"])
    keyword_db.export(export)
    steps = [
        (lambda: chat.add({"role": "user", "content": "Again", "key": "a"}), 5),
        (lambda: chat.delete(said[1].id), 4),
        (lambda: node.memory.forget(said[4].id), 3),
        (lambda: keyword_db.import_file(export), 5),
        (lambda: keyword_db.erase("ada"), 0),
        (lambda: keyword_db.import_file(export), 5),
        (chat.clear, 0),
        (lambda: chat.add({"role": "user", "content": "Anew"}), 1),
        (lambda: keyword_db.import_file(export), 6),
        (lambda: chat.clear(before="2999-01-01"), 0),
    ]
    for step, count in steps:
        step()
        assert answer(node.retrieve())["total_count"] == len(chat.messages()) == count


@pytest.mark.parametrize("order", ["importance", "timestamp"])
def test_episodes_that_tie_are_not_lost_between_pages(keyword_db, order):
    node = EpisodicMemory("ada", "node", db=keyword_db)
    wanted = node.memory.episodes.add("Paid", actor="Ada", at=day(0))
    for _ in range(8):
        node.memory.episodes.add("Called", actor="Bruno", object="Ada", at=day(0))

    found = answer(node.retrieve({"actor": "Ada", "order_by": order, "max_results": 1}))

    assert [episode["episode_id"] for episode in found["episodes"]] == [wanted.id]


def test_what_holds_of_a_predicate_is_what_holds_of_its_subject(keyword_db):
    memory = keyword_db.memory("ada")
    for number, replaces in [(4, True), (1, False), (2, True), (4, False), (3, False), (6, False)]:
        memory.facts.add("Ada", "is in", f"{number} {replaces}", at=day(number), replaces=replaces)
    memory.facts.add("Ada", "is in", "the future", at="2999-01-01", replaces=True)
    memory.facts.add("Ada", "visits", "Porto", at=day(0))
    memory.rules.add("visit", [("?p", "visits", "?c")], [("?p", "is in", "?c")])
    memory.facts.infer()

    for as_of in (None, *map(day, range(8))):
        held = [f for f in memory.facts.list(subject="Ada", as_of=as_of) if f.predicate == "is in"]
        asked = {"subject": "Ada", "predicate": "is in", "as_of": as_of}
        assert memory.facts.list(**asked) == held
        assert memory.facts.list(**asked, after=held[0].id, limit=2) == held[1:3]
        assert memory.facts.list(**asked, after=held[-1].id, newest_first=True) == held[-2::-1]
