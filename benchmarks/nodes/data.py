"""What the nodes benchmark stores, and the calls that it times."""

import random
import zlib
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from wellkept.common.settings import DEFAULT_MODEL
from wellkept.memory.conversations import summaries
from wellkept.memory.conversations.messages import message_draft
from wellkept.memory.entities import graph
from wellkept.memory.entities.entities import GRAPH_NODE, entity_draft
from wellkept.memory.facts.records import fact_draft
from wellkept.providers.embedders import embed, make_embedder

NODE = "memory"
_BUFFER = 100
_FACTS_PER_SUBJECT = 10
_WHO = ["Ada", "Bruno", "Chen", "Dalia", "Emeka", "Freya", "Goran", "Hana", "Ivo", "Jun"]
_DID = ["reviewed", "cancelled", "paid", "shipped", "booked", "repaired", "ordered", "lost"]
_WHAT = ["invoice", "flight", "laptop", "contract", "parcel", "hotel room", "report", "licence"]
_WHERE = ["Lisbon", "Osaka", "Nairobi", "Quito", "Tallinn", "Perth", "Austin", "Pune"]


def sentence(chance):
    who, did, what, where = map(chance.choice, (_WHO, _DID, _WHAT, _WHERE))
    return f"{who} {did} {what} number {chance.randrange(10**5)} in {where} last week."


class FillingModel:
    """The default model. While the store is filled, it deals out 1,000 of its vectors instead."""

    name = "default, but for the filling"

    def __init__(self):
        self.filling = False
        self._model = make_embedder(DEFAULT_MODEL)
        self._stock = embed(self._model, [sentence(random.Random(i)) for i in range(1000)])

    def embed(self, texts):
        if self.filling:
            return self._stock[[zlib.crc32(text.encode()) % len(self._stock) for text in texts]]
        return self._model.embed(texts)


def fill(db, model, rows, per_node):
    """Give one user after another a node of each type. Returns the first's ids, and the total."""
    model.filling, held, total, chance = True, [], 0, random.Random(0)
    drafts = _drafts(db.memory("anyone"), chance, per_node)  # Their text is analysed only once.
    while total < rows:
        memory = db.memory(f"user {len(held)}", NODE)
        with memory._space.write([d for some in drafts.values() for d in some]) as batch:
            ids = {name: [row.id for row in batch.put_many(some)] for name, some in drafts.items()}
            for ends in (ids["entities"], ids["graph"]):
                batch.link([graph.relationship(id, chance.choice(ends), "knows") for id in ends])
            summaries.fold_turns(batch, "summary", per_node - 11)
        held.append(SimpleNamespace(**ids))
        total += sum(map(len, ids.values()))
    model.filling = False
    return held[0], total


def _drafts(memory, chance, count):
    def turn(conversation):
        return message_draft(conversation, {"role": "user", "content": sentence(chance)})

    def episode(i):
        at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=chance.randrange(8000))
        fields = sentence(chance), chance.choice(_WHO), None, None, None, chance.random()
        return memory.episodes._draft(*fields, at=at)

    makers = {
        "summary": lambda i: turn("summary"),
        "notes": lambda i: memory.notes._draft(sentence(chance)),
        "entities": lambda i: entity_draft(
            f"Entity {i}", "person", {"city": chance.choice(_WHERE)}
        ),
        "working": lambda i: memory.working._draft(f"key {i}", {"step": i}, None, None),
        "documents": lambda i: memory.documents._draft(
            sentence(chance), f"Title {i}", None, "work", [], key=f"document {i}"
        ),
        "episodes": episode,
        "facts": lambda i: fact_draft(f"S{i // _FACTS_PER_SUBJECT}", f"p{i}", sentence(chance)),
        "graph": lambda i: entity_draft(f"Node {i}", kind=GRAPH_NODE, key=f"n{i}"),
    }
    drafts = {name: list(map(make, range(count))) for name, make in makers.items()}
    return drafts | {"buffer": [turn("default") for _ in range(_BUFFER)]}


def _buffer(text, held, some, other):
    yield "store", "write", {"content": text()}
    order = (yield "store", "write", {"content": text()})["message_order"]
    yield "retrieve 100", "read", {}
    yield "update", "write", {"message_order": order, "content": text()}
    yield "delete", "write", {"message_order": order}


def _summary(text, held, some, other):
    yield "store", "write", {"content": text()}
    order = (yield "store", "write", {"content": text()})["message_order"]
    yield "retrieve", "read", {}
    yield "delete", "write", {"message_order": order}
    yield "update", "write", {"summary": text()}


def _vectors(text, held, some, other):
    id = (yield "store", "write", {"text": text()})["id"]
    yield "retrieve by meaning", "search", {"text": text()}
    yield "update", "write", {"id": id, "text": text()}
    yield "delete", "write", {"id": id}


def _entities(text, held, some, other):
    related = [{"target_entity_id": held.entities[some]}]
    id = (yield "store", "write", {"name": text(), "relationships": related})["entity_id"]
    yield "retrieve by name", "read", {"name": f"Entity {some}"}
    yield "update", "write", {"entity_id": id, "properties": {"news": text()}}
    yield "delete", "write", {"entity_id": id}


def _working(text, held, some, other):
    yield "store", "write", {"key": "new", "value": text(), "ttl_seconds": 3600}
    yield "retrieve by key", "read", {"key": f"key {some}"}
    yield "update", "write", {"key": "new", "value": text()}
    yield "delete", "write", {"key": "new"}


def _documents(text, held, some, other):
    yield "store", "write", {"document_id": "new", "content": text(), "title": "New"}
    yield "retrieve by id", "read", {"document_id": f"document {some}"}
    yield "retrieve by query", "search", {"query": text()}
    yield "update", "write", {"document_id": "new", "content": text()}
    yield "delete", "write", {"document_id": "new"}


def _episodes(text, held, some, other):
    id = (yield "store", "write", {"action": text(), "actor": "Ada"})["episode_id"]
    yield "retrieve newest 50", "read", {}
    yield "retrieve 50 most important", "read", {"order_by": "importance"}
    yield "retrieve by query", "search", {"query": text()}
    yield "update", "write", {"episode_id": id, "outcome": "done"}
    yield "delete", "write", {"episode_id": id}


def _knowledge(text, held, some, other):
    subject = f"S{some // _FACTS_PER_SUBJECT}"
    fact = {"subject": subject, "predicate": "said", "object": text()}
    (id,) = (yield "store", "write", fact)["fact_ids"]
    yield "retrieve by subject", "read", {"subject": subject}
    yield "update", "write", {"fact_id": id, "object": text()}
    yield "delete", "write", {"fact_id": id}


def _graph_memory(text, held, some, other):
    start, end = f"n{some}", f"n{other}"
    edges = [{"source": "new", "target": start}]
    yield "store", "write", {"nodes": [{"id": "new", "label": text()}], "relationships": edges}
    yield "retrieve 2 levels", "read", {"query_type": "traverse", "node_id": start}
    yield "retrieve paths", "read", {"query_type": "find_paths", "source": start, "target": end}
    yield "update", "write", {"node_id": "new", "label": text()}
    yield "delete", "write", {"node_id": "new"}


_SCRIPTS = {
    "CONVERSATION_BUFFER": _buffer,
    "CONVERSATION_SUMMARY": _summary,
    "VECTOR_DATABASE": _vectors,
    "ENTITY_MEMORY": _entities,
    "WORKING_MEMORY": _working,
    "DOCUMENT_STORE": _documents,
    "EPISODIC_MEMORY": _episodes,
    "KNOWLEDGE_BASE": _knowledge,
    "GRAPH_MEMORY": _graph_memory,
}


def operations(chance, held):
    """For each type, a script that yields (operation, budget, input) and is sent each result."""
    picks = chance.sample(range(len(held.notes)), 2)
    return {
        memory_type: script(lambda: sentence(chance), held, *picks)
        for memory_type, script in _SCRIPTS.items()
    }
