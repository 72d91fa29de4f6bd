"""Every public method of `Memory` and its collections. Each budget holds at both sizes.

A walk takes a trip for each level, and so does removing what was derived from an item.
"""

import inspect
import json

import wellkept
from tests.support.embedders import Topics
from wellkept import Note

PUBLIC = {"private": None}
RULE = [("?p", "likes", "?x")], [("?p", "buys", "?x")]


def assert_within(far, operations):
    """Runs (budget, call) pairs in order. A failure names the calls by their lines."""
    taken = [(budget, far.count(call), call) for budget, call in operations]
    over = [
        f"{trips} > {budget}: {inspect.getsource(call).strip()}"
        for budget, trips, call in taken
        if trips > budget
    ]
    assert not over, "\n".join(over)


def turn(text, **more):
    return {"role": "user", "content": text, **more}


def test_conversations_recall_and_context(far, far_db, size):
    memory = far_db.memory("ada")
    chat = memory.conversation()
    said = chat.add([turn(f"Are there peanuts in dish {n}?") for n in range(size)])
    for number in range(size // 6):
        memory.conversation(f"other {number}").add(turn(f"Peanuts {number}"))
    memory.facts.add("Ada", "avoids", "peanuts")
    assert_within(
        far,
        [
            (2, lambda: memory.recall("peanuts", k=size)),
            (2, lambda: memory.recall("peanuts", k=1000)),
            (2, lambda: memory.recall("peanuts", k=size, where=PUBLIC, since="2020-01-01")),
            (2, lambda: memory.recall("peanuts", kinds=["summary", "fact"])),
            (2, lambda: memory.recall("peanuts", kinds=["summary"], where=PUBLIC)),
            (2, lambda: memory.context("peanuts")),
            (2, memory.profile),
            (2, lambda: memory.context("peanuts", conversation="default")),
            (3, lambda: memory.context("peanuts", conversation="default", where=PUBLIC)),
            (1, lambda: memory.conversations()),
            (1, lambda: memory.recent_conversations()),
            (1, lambda: chat.messages()),
            (1, lambda: chat.messages(last=5)),
            (1, lambda: chat.summary()),
            *[(2, lambda: chat.add([turn("And in this?"), turn("None in 12.")]))] * 17,
            (2, lambda: chat.add(turn("Keyed", key="a"))),
            (2, lambda: chat.add(turn("Keyed again", key="a"))),
            (3, lambda: chat.update(said[0].id, content="Is there fish in Lisbon?")),
            (3, lambda: memory.forget(said[0].id)),
            (3, lambda: chat.delete(said[1].id)),
            (5, lambda: chat.clear()),
        ],
    )


def test_the_verbs_that_all_collections_share(far, far_db, size):
    memory = far_db.memory("ada")
    kinds = [
        (memory.notes, lambda text: {"text": text}),
        (memory.documents, lambda text: {"text": text}),
        (memory.episodes, lambda text: {"action": text}),
        (memory.entities, lambda text: {"name": text}),
        (memory.rules, lambda text: {"name": text, "when": RULE[0], "then": RULE[1]}),
        (memory.working, lambda text: {"value": text}),
    ]
    for items, fields in kinds:
        check_verbs(far, memory, items, fields, size // 4 + 2)


def check_verbs(far, memory, items, fields, size):
    first, second, *_ = [items.add(key=str(n), **fields(f"Item {n}")) for n in range(size)]
    echoes = isinstance(first, Note)  # Its words are searched for in later replies.
    assert_within(
        far,
        [
            (2, lambda: items.add(key="new", **fields("New"))),
            (2, lambda: items.add(key="new", **fields("Newer"))),
            (1, lambda: items.get(id=first.id)),
            (1, lambda: items.get(key="new")),
            (1, lambda: items.list()),
            (1, lambda: items.list(where=PUBLIC, limit=size)),
            (3, lambda: items.update(first.id, **fields("Changed"))),
            (2 + echoes, lambda: items.delete(id=first.id)),
            (2 + echoes, lambda: memory.forget(second.id)),
            (3, lambda: items.delete(key="new")),
            (2, lambda: items.add(key="last", **fields("Last"))),
            (3 + echoes, lambda: items.clear(where=PUBLIC)),
        ],
    )


def test_a_long_list_is_not_paged(far, far_db):
    notes = far_db.memory("ada").notes
    assert_within(
        far, [(3, lambda: notes.add_many(map(str, range(1100)))), (1, lambda: notes.list())]
    )


def test_facts(far, far_db, size):
    memory = far_db.memory("ada")
    facts = memory.facts
    first, second, *_ = [facts.add("Ada", "likes", f"tea {n}") for n in range(size)]
    memory.rules.add("buying", *RULE)
    assert_within(
        far,
        [
            (2, lambda: facts.add("Ada", "owns", "a bike")),
            (2, lambda: facts.add("Ada", "owns", "a car", key="car")),
            (3, lambda: facts.add("Ada", "owns", "a van", key="car")),
            (3, lambda: facts.add("Ada", "lives_in", "Oslo", replaces=True)),
            (3, lambda: facts.add("Ada", "lives_in", "Rome", replaces=True)),
            (1, lambda: facts.get(first.id)),
            (1, lambda: facts.list(where=PUBLIC)),
            (2, lambda: facts.list(subject="Ada", predicate="lives_in")),
            (2, lambda: facts.list(subject="Ada", predicate="likes", where=PUBLIC)),
            (4, lambda: facts.infer()),
            (5, lambda: facts.update(first.id, object="coffee")),
            (5, lambda: facts.delete(second.id)),
            (5, lambda: facts.add("Ada", "likes", "water", replaces=True)),
            (4, lambda: facts.clear()),
        ],
    )


def test_entities_and_links(far, far_db, size):
    entities = far_db.memory("ada").entities
    hub = entities.add("Hub", aliases=["Centre"]).id
    a, b, *others = [entities.add(f"Spoke {n}").id for n in range(size)]
    for id in (b, *others):
        entities.link(hub, id, "knows")
    assert_within(
        far,
        [
            (2, lambda: entities.link(hub, a, "knows")),
            (1, lambda: entities.links(hub)),
            (2, lambda: entities.list(name="centre")),
            (2, lambda: entities.neighbours(hub)),
            (3, lambda: entities.neighbours(a, depth=2)),
            (3, lambda: entities.path(a, b)),
            (2, lambda: entities.unlink(hub, a)),
            (4, lambda: entities.merge(a, hub)),
            (3, lambda: entities.delete(a)),
        ],
    )


def test_learning(far, size):
    def answer(prompt):
        count = size // 3 + 1
        facts = [
            {"subject": "Ada", "predicate": f"p{n}", "object": "tea", "messages": [1]}
            for n in range(count)
        ]
        entities = [{"name": f"E{n}", "messages": [1]} for n in range(count)]
        return json.dumps({"facts": facts, "entities": entities, "summary": "Tea."})

    with wellkept.connect(far.url, embedder=Topics(), llm=answer) as db:
        memory = db.memory("ada")
        memory.conversation().add(turn("I like tea."))
        assert_within(far, [(18, lambda: memory.learn())])
        memory.conversation().add(turn("I still like tea."))
        assert_within(far, [(18, lambda: memory.learn())])
        assert len(memory.facts.list()) == size // 3 + 1


def test_forgetting_what_replies_repeat(far, far_db, size):
    memory = far_db.memory("ada")
    chat = memory.conversation()
    for n in range(size):
        echo = {"role": "assistant", "content": f"Your locker is {n}00. Have a good swim."}
        said, _ = chat.add([turn(f"My locker is {n}00", metadata={"secret": True}), echo])
    assert_within(
        far,
        [(8, lambda: memory.forget(said.id)), (10, lambda: chat.clear(where={"secret": True}))],
    )
    assert not [hit for hit in memory.recall("locker", k=100) if "locker" in hit.text]


def test_an_entity_is_recalled_with_its_links(far, far_db, size):
    memory = far_db.memory("ada")
    hub = memory.entities.add("Hub").id
    for n in range(size // 6 + 1):
        memory.entities.link(memory.entities.add(f"Spoke {n}").id, hub, "joins")
    memory.facts.add("Hub", "is", "round")
    assert_within(far, [(2, lambda: memory.recall("Hub", k=size, where=PUBLIC))])
