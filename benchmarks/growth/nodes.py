"""Scenes: the workflow nodes."""

import itertools

from benchmarks.growth.data import (
    PAGE,
    constant,
    exception,
    fill,
    hour,
    linear,
    link,
    text,
    turn,
    unique,
    wait,
)
from benchmarks.growth.memory import episode_drafts
from wellkept import nodes
from wellkept.memory.entities.entities import GRAPH_NODE, entity_draft
from wellkept.memory.facts.records import fact_draft


class Node:
    """Makes operations of a node's calls, and raises where the node would report a failure."""

    def __init__(self, node_class, db, **options):
        self._node = node_class("ada", node_class.__name__, db=db, **options)
        self.memory = self._node.memory

    def __call__(self, verb, fields):
        result = wait(getattr(self._node, verb)(fields))
        assert result["success"], result
        return result

    def reading(self, job, name, /, **query):
        return job(f"{self.memory.space}: retrieve {name}", lambda: self("retrieve", query))

    def verbs(self, new, selector, change, *, scanning=None, named=None, changing=constant):
        """`new` makes what is stored, whose `selector` is in the answer or else is `named`.

        `scanning` is the query for a context, where making one has to look at every item.
        """

        def stored():
            data = new()
            answer = self("store", data)
            return {selector: named(data, answer) if named else answer[selector]}

        space = self.memory.space
        yield constant(f"{space}: store", stored)
        yield changing(f"{space}: update", lambda one: self("update", one | change), given=stored)
        yield changing(f"{space}: delete", lambda one: self("delete", one), given=stored)
        job, query = (constant, {}) if scanning is None else (linear, scanning)
        yield job(f"{space}: get_context", lambda: self("get_context", query))

    def clearing(self):
        return linear(f"{self.memory.space}: delete all", lambda: self("delete", {}), once=True)


def conversation_nodes(db, size):
    for node_class, name, change in (
        (nodes.ConversationBufferMemory, "default", {"content": text()}),
        (nodes.ConversationSummaryMemory, "summary", {"summary": text()}),
    ):
        node = Node(node_class, db, context_tokens=500)
        node.memory.conversation(name).add(turn() for _ in range(size))
        yield linear(f"{node.memory.space}: catch up", lambda n=node: n("store", turn()), once=True)
        yield node.reading(constant, "the latest", limit=PAGE)
        yield from node.verbs(turn, "message_order", change, changing=exception)


def search_nodes(db, size):
    node = Node(nodes.VectorDatabaseMemory, db)
    node.memory.notes.add_many([text() for _ in range(size)])
    yield node.reading(linear, "by meaning", text=text())
    yield from node.verbs(lambda: {"text": text()}, "id", {"text": text()})

    node = Node(nodes.DocumentStoreMemory, db)
    draft = node.memory.documents._draft
    fill(node.memory, (draft(text(), None, None, None, [], key=str(n)) for n in range(size)))
    yield node.reading(constant, "by id", document_id="50")
    yield node.reading(linear, "by query", query=text())
    yield from node.verbs(lambda: {"content": text()}, "document_id", {"content": text()})
    yield node.clearing()


def episodic_node(db, size):
    node = Node(nodes.EpisodicMemory, db)
    fill(node.memory, episode_drafts(node.memory, size))
    yield node.reading(constant, "the newest")
    yield node.reading(constant, "the most important", order_by="importance")
    yield node.reading(constant, "a day's", start_time=hour(24), end_time=hour(48))
    yield node.reading(linear, "a rare actor's", actor="Bruno")
    yield node.reading(linear, "by query", query=text())
    yield from node.verbs(lambda: {"action": text()}, "episode_id", {"action": text()})


def structured_nodes(db, size):
    node = Node(nodes.WorkingMemory, db)
    fill(node.memory, (node.memory.working._draft(str(n), n, None, None) for n in range(size)))
    yield node.reading(constant, "by key", key="50")
    yield from node.verbs(lambda: {"key": unique(), "value": 1}, "key", {"value": 2}, scanning={})

    node = Node(nodes.EntityMemory, db)
    ids = fill(node.memory, (entity_draft(f"Name {n}") for n in range(size)))
    link(node.memory, itertools.pairwise(ids))
    yield node.reading(constant, "by name", name="Name 50")
    yield node.reading(constant, "a page", limit=PAGE)
    yield node.reading(linear, "all")
    yield from node.verbs(
        lambda: {"name": unique(), "relationships": [{"target_entity_id": ids[0]}]},
        "entity_id",
        {"name": unique()},
        scanning={"query": "Name 50"},
    )

    node = Node(nodes.KnowledgeBaseMemory, db)
    fill(node.memory, (fact_draft(f"S{n}", "likes", text(2)) for n in range(size)))
    yield node.reading(constant, "by subject", subject="S50")
    yield node.reading(linear, "all")
    yield from node.verbs(
        lambda: {"subject": unique(), "predicate": "likes", "object": "tea"},
        "fact_id",
        {"object": "coffee"},
        scanning={"query": text()},
        named=lambda _, answer: answer["fact_ids"][0],
    )


def graph_node(db, size):
    node = Node(nodes.GraphMemory, db)
    drafts = [entity_draft(f"Node {n}", kind=GRAPH_NODE, key=str(n)) for n in range(size)]
    ids = fill(node.memory, drafts)
    link(node.memory, [*itertools.pairwise(ids), *zip(ids, ids[3:], strict=False)])
    yield node.reading(constant, "two levels", query_type="traverse", node_id="50")
    yield node.reading(constant, "paths", query_type="find_paths", source="50", target="57")
    yield node.reading(linear, "all")
    link(node.memory, ((ids[0], id) for id in ids))

    def linked_from_a_hub():
        id = unique()
        return {"nodes": [{"id": id}], "relationships": [{"source": "0", "target": id}]}

    yield from node.verbs(
        linked_from_a_hub,
        "node_id",
        {"label": unique()},
        scanning={"query": "Node 50"},
        named=lambda data, _: data["nodes"][0]["id"],
    )
    yield node.clearing()


SCENES = [conversation_nodes, search_nodes, episodic_node, structured_nodes, graph_node]
