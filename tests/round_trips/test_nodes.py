from functools import partial

import pytest

from tests.support.budgets import over_budget
from wellkept import nodes


@pytest.fixture
def within(far):
    """Takes a node, and steps of a budget, an operation and its input."""

    async def run(node, *steps):
        operations = {
            f"{number}: {name} {str(given)[:40]}": (budget, partial(getattr(node, name), given))
            for number, (budget, name, given) in enumerate(steps)
        }
        over = await over_budget(far, operations)
        assert not over, repr(over)

    return run


async def filled(node_type, db, inputs, **options):
    node = node_type("ada", "node", db=db, **options)
    return node, [await node.store(data) for data in inputs]


def said(count):
    return [{"content": f"I eat peanuts on day {number}."} for number in range(count)]


async def test_buffer(far_db, size, within):
    node, _ = await filled(nodes.ConversationBufferMemory, far_db, said(size), max_messages=size)
    await within(
        node,
        (3, "store", {"content": "This one trims."}),
        (3, "store", {"content": "So does this."}),
        (1, "retrieve", {}),
        (1, "get_context", {"limit": 5}),
        (3, "update", {"message_order": size, "content": "Changed"}),
        (3, "delete", {"message_order": size}),
        (3, "delete", {}),
    )


async def test_summary(far_db, size, within):
    node, _ = await filled(nodes.ConversationSummaryMemory, far_db, said(size), window=2)
    await within(
        node,
        (3, "store", {"content": "This one folds another."}),
        (1, "retrieve", {}),
        (1, "get_context", {}),
        (3, "store", {"force_summarize": True}),
        (3, "delete", {"message_order": 0}),
        (3, "update", {"summary": "Ada eats peanuts."}),
        (5, "delete", {"message_order": size}),  # The written summary goes, and is folded anew.
        (3, "delete", {}),
    )


async def test_vectors(far_db, size, within):
    inputs = [{"text": f"Peanuts {n}", "metadata": {"n": n}} for n in range(size)]
    node, [first, *_] = await filled(nodes.VectorDatabaseMemory, far_db, inputs)
    await within(
        node,
        (2, "store", {"text": "A cello"}),
        (2, "retrieve", {"text": "peanuts", "limit": size}),
        (2, "retrieve", {"text": "peanuts", "metadata_filters": {"n": 1}}),
        (2, "get_context", "peanuts"),
        (1, "get_context", {}),
        (3, "update", {"id": first["id"], "text": "A Volvo"}),
        (3, "delete", {"id": first["id"]}),
        (3, "delete", {"metadata_filters": {"n": 1}}),
        (3, "delete", {}),
    )


async def test_working(far_db, size, within):
    inputs = [{"key": str(n), "value": n} for n in range(size)]
    node, _ = await filled(nodes.WorkingMemory, far_db, inputs)
    await within(
        node,
        (2, "store", {"key": "0", "value": "new"}),
        (1, "retrieve", {"key": "0"}),
        (1, "retrieve", {}),
        (1, "get_context", {}),
        (2, "update", {"key": "0", "value": "newer"}),
        (2, "update", {"key": "missing", "value": 1}),
        (3, "delete", {"key": "0"}),
        (3, "delete", {}),
    )


async def test_documents(far_db, size, within):
    inputs = [{"document_id": str(n), "content": f"Peanuts {n}"} for n in range(size)]
    node, _ = await filled(nodes.DocumentStoreMemory, far_db, inputs)
    await within(
        node,
        (2, "store", {"content": "A cello"}),
        (1, "retrieve", {"document_id": "0"}),
        (1, "retrieve", {"document_id": "missing"}),
        (1, "retrieve", {"max_results": size}),
        (1, "retrieve", {"filters": {"document_id": "0"}, "max_results": 1}),
        (2, "retrieve", {"query": "peanuts", "max_results": size}),
        (2, "get_context", "peanuts"),
        (3, "update", {"document_id": "0", "content": "A Volvo"}),
        (3, "delete", {"document_id": "0"}),
        (3, "delete", {}),
    )


async def test_episodes(far_db, size, within):
    inputs = [{"action": f"eat {n}"} for n in range(size)]
    node, [first, *_] = await filled(nodes.EpisodicMemory, far_db, inputs)
    one = {"episode_id": first["episode_id"]}
    await within(
        node,
        (2, "store", {"action": "drive"}),
        (1, "retrieve", {"order_by": "importance"}),
        (2, "retrieve", {"query": "eat"}),
        (1, "get_context", {}),
        (3, "update", one | {"action": "play the cello"}),
        (3, "delete", one),
        (3, "delete", {}),
    )


async def test_entities(far_db, size, within):
    inputs = [{"name": f"Peanuts {n}", "aliases": [f"P{n}"]} for n in range(size)]
    node, stored = await filled(nodes.EntityMemory, far_db, inputs)
    links = {"relationships": [{"target_entity_id": one["entity_id"]} for one in stored]}
    one = {"entity_id": stored[0]["entity_id"]}
    await within(
        node,
        (2, "store", {"name": "Ada"} | links),
        (1, "retrieve", one),
        (2, "retrieve", {}),
        (3, "retrieve", {"name": "P1"}),
        (3, "retrieve", {"query": "peanuts", "limit": size}),
        (4, "get_context", "peanuts"),
        (4, "update", one | {"name": "Cello"} | links),
        (3, "delete", one),
        (4, "delete", {}),
    )


async def test_knowledge(far_db, size, within):
    def facts(object, **more):
        fact = {"predicate": "eats", "object": object, **more}
        return {"facts": [fact | {"subject": f"cat {n}"} for n in range(size)]}

    rule = {"name": "r", "conditions": [["?x", "eats", "?y"]], "actions": [["?x", "likes", "?y"]]}
    inputs = [facts("fish") | {"rules": [rule]}]
    node, [stored] = await filled(nodes.KnowledgeBaseMemory, far_db, inputs)
    fact, rule = {"fact_id": stored["fact_ids"][0]}, {"rule_id": stored["rule_ids"][0]}
    await within(
        node,
        (4, "store", facts("mice")),
        (4, "store", facts("peanuts", replaces=True)),
        (1, "retrieve", {}),
        (2, "retrieve", {"include_rules": True}),
        (2, "retrieve", {"subject": "cat 1", "predicate": "eats"}),
        (2, "retrieve", {"query": "peanuts"}),
        (1, "get_context", {}),
        (4, "update", fact | {"object": "grass"}),
        (3, "update", rule | {"priority": 2}),
        (6, "retrieve", {"infer": True}),
        (4, "delete", fact),
        (5, "delete", {}),
    )


async def test_graph(far_db, size, within):
    star = {
        "nodes": [{"id": str(n), "label": f"Peanuts {n}"} for n in range(size)],
        "relationships": [{"source": "0", "target": str(n)} for n in range(1, size)],
    }
    node, _ = await filled(nodes.GraphMemory, far_db, [])
    # A walk takes a trip for each level.
    await within(
        node,
        (4, "store", star),
        (3, "store", {"relationships": star["relationships"]}),
        (2, "retrieve", {}),
        (3, "retrieve", {"query": "peanuts"}),
        (4, "retrieve", {"query_type": "traverse", "node_id": "1", "max_depth": 2}),
        (4, "retrieve", {"query_type": "find_paths", "source": "0", "target": "1", "max_depth": 2}),
        (2, "get_context", {}),
        (3, "update", {"node_id": "0", "label": "Cello"}),
        (3, "delete", {"node_id": "0"}),
        (3, "delete", {}),
    )
