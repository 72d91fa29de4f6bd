"""Scenes in which the input grows, rather than the store."""

from benchmarks.growth.data import FEWER, hour, linear, prose, text, turn, unique, wait
from wellkept.integrations.langgraph import WellkeptStore
from wellkept.nodes import GraphMemory, KnowledgeBaseMemory


def long_texts(db, size):
    def memory():
        return db.memory(unique())

    def summarised(content):
        chat = memory().conversation()
        chat.add({"role": "user", "content": content})
        return chat.summary()

    shapes = {
        "sentences": lambda: prose(size),
        "words without a full stop": lambda: text(8 * size),
        "one word": lambda: "a" * 50 * size,
        "Chinese": lambda: "我们五月三日到里斯本" * 2 * size,
        "blank lines": lambda: "a" + " \n" * 25 * size + "b",
    }
    for shape, make in shapes.items():
        yield linear(f"a document of {shape}", lambda t: memory().documents.add(t), given=make)
        yield linear(f"the summary of {shape}", summarised, given=make)

    known, library = memory(), db.procedures()
    known.notes.add_many([text() for _ in range(100)])
    library.save(text(), "def one():\n    return 1")
    for shape, make in (shapes | {"dates": lambda: "on 3 May 2020 or last week " * size}).items():
        query = make()[: 10 * size]
        yield linear(f"recall by {shape}", lambda q=query: known.recall(q))
        yield linear(f"find a procedure by {shape}", lambda q=query: library.search(q[:size]))

    known.documents.add(prose(size))
    yield linear("context from a long document", lambda: known.context(text()))
    yield linear("context for a larger budget", lambda: known.context(text(), tokens=size))
    code = "def total():\n    x = 0\n" + "    x += 1\n" * (size // FEWER) + "    return x"
    yield linear("save long code", lambda: library.save(text(), code))


def large_calls(db, size):
    count = size // FEWER

    def memory():
        return db.memory(unique())

    def stored(node_class, **data):
        assert wait(node_class("ada", unique(), db=db).store(data))["success"]

    yield linear("add_many", lambda: memory().notes.add_many([text() for _ in range(count)]))
    yield linear("add messages", lambda: memory().conversation().add(turn() for _ in range(count)))
    names, value = list(map(str, range(count))), {str(n): [n, text(1)] for n in range(size)}
    yield linear("a large value", lambda: memory().working.set("key", value))
    yield linear("a large entry", lambda: WellkeptStore(db).put(("a",), unique(), value))
    yield linear("many aliases", lambda: memory().entities.add("Ada", aliases=names))
    links = [{"source": "0", "target": name} for name in names]
    yield linear(
        "a graph at once",
        lambda: stored(GraphMemory, nodes=[{"id": name} for name in names], relationships=links),
    )
    fact = {"subject": "Ada", "predicate": "is in", "replaces": True}
    moves = [fact | {"object": n, "timestamp": hour(n)} for n in range(count)]
    yield linear("a history at once", lambda: stored(KnowledgeBaseMemory, facts=moves))

    known, library = memory(), db.procedures()
    known.notes.add_many([text() for _ in range(count)])
    yield linear("recall more hits", lambda: known.recall(text(), k=count))
    yield linear(
        "a longer $in, of more items", lambda: known.notes.list(where={"a": {"$in": names}})
    )
    id = library.save(text(), "def total(prices):\n    return sum(prices)").id
    yield linear("run on a large argument", lambda: library.run(id, list(range(size))))


def rule_chains(db, size):
    length = size // 25

    def one_rule():
        memory = db.memory(unique())
        for n in range(length):
            memory.facts.add(f"S{n}", "precedes", f"S{n + 1}")
        memory.facts.add("S0", "is", "late")
        when = [("?a", "is", "late"), ("?a", "precedes", "?b")]
        memory.rules.add("delay", when, [("?b", "is", "late")])
        return memory.facts

    def many_rules():
        memory = db.memory(unique())
        memory.facts.add("Ada", "is", "0")
        for n in range(length):
            memory.rules.add(str(n), [("?p", "is", str(n))], [("?p", "is", str(n + 1))])
        return memory.facts

    for name, facts in (("one rule", one_rule()), ("many rules", many_rules())):
        yield linear(f"infer a chain by {name}", facts.infer, once=True)
        yield linear(f"clear a chain by {name}", facts.clear, once=True)


SCENES = [long_texts, large_calls, rule_chains]
