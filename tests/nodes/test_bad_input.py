import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.nodes import SAMPLES, counts, each, store_samples

FACT = {"subject": "s", "predicate": "p", "object": "o"}
RULE = {"name": "r", "conditions": [["?a", "p", "o"]], "actions": [["?a", "q", "o"]]}
MISTAKES = [
    ("CONVERSATION_BUFFER", "store", {}, "content"),
    ("CONVERSATION_BUFFER", "store", {"content": 7}, "content"),
    ("CONVERSATION_BUFFER", "store", {"content": "x", "metadata": "x"}, "metadata"),
    ("CONVERSATION_BUFFER", "update", {"content": "x"}, "message_order"),
    ("CONVERSATION_BUFFER", "update", {"message_order": 0}, "content"),
    ("CONVERSATION_BUFFER", "delete", {"message_order": "0"}, "message_order"),
    ("CONVERSATION_SUMMARY", "store", {"content": "x", "force_summarize": 1}, "force_summarize"),
    ("CONVERSATION_SUMMARY", "update", {}, "summary"),
    ("VECTOR_DATABASE", "store", {"text": " "}, "text"),
    ("VECTOR_DATABASE", "store", {"text": "x", "document_type": 1}, "document_type"),
    ("VECTOR_DATABASE", "retrieve", {}, "text"),
    ("VECTOR_DATABASE", "retrieve", {"text": "x", "limit": "5"}, "limit"),
    ("VECTOR_DATABASE", "retrieve", {"text": "x", "metadata_filters": []}, "metadata_filters"),
    ("VECTOR_DATABASE", "update", {"id": "missing", "text": "x"}, "id"),
    ("VECTOR_DATABASE", "delete", {"metadata_filters": {"topic": None}}, "metadata_filters"),
    ("ENTITY_MEMORY", "store", {"name": "x", "entity_type": 3}, "entity_type"),
    ("ENTITY_MEMORY", "store", {"name": "x", "relationships": [{}]}, "target_entity_id"),
    ("ENTITY_MEMORY", "store", {"name": "x", "relationships": "x"}, "relationships"),
    ("ENTITY_MEMORY", "update", {"name": "x"}, "entity_id"),
    ("ENTITY_MEMORY", "update", {"entity_id": "missing", "name": "x"}, "entity_id"),
    ("WORKING_MEMORY", "store", {"value": 1}, "key"),
    ("WORKING_MEMORY", "store", {"key": "x", "value": {1, 2}}, "value"),
    ("WORKING_MEMORY", "update", {"key": "x", "ttl_seconds": "soon"}, "ttl_seconds"),
    ("DOCUMENT_STORE", "store", {"title": "x"}, "content"),
    ("DOCUMENT_STORE", "store", {"content": "x", "tags": "x"}, "tags"),
    ("DOCUMENT_STORE", "update", {"document_id": "missing", "title": "x"}, "document_id"),
    ("EPISODIC_MEMORY", "store", {"action": "x", "timestamp": "yesterday"}, "timestamp"),
    ("EPISODIC_MEMORY", "retrieve", {"order_by": "size"}, "order_by"),
    ("EPISODIC_MEMORY", "update", {"episode_id": "missing", "actor": "x"}, "episode_id"),
    ("KNOWLEDGE_BASE", "store", {}, "subject"),
    ("KNOWLEDGE_BASE", "store", {"facts": [FACT, FACT | {"object": None}]}, "facts[1].object"),
    ("KNOWLEDGE_BASE", "store", {**FACT, "rules": [RULE | {"conditions": ["x"]}]}, "conditions"),
    ("KNOWLEDGE_BASE", "store", {"rules": [RULE | {"actions": [["?b", "q", "o"]]}]}, "actions"),
    ("KNOWLEDGE_BASE", "update", {"object": "x"}, "fact_id"),
    ("GRAPH_MEMORY", "store", {}, "nodes"),
    ("GRAPH_MEMORY", "store", {"nodes": [{"id": "x"}, {"label": "x"}]}, "nodes[1].id"),
    ("GRAPH_MEMORY", "retrieve", {"query_type": "fly"}, "query_type"),
    ("GRAPH_MEMORY", "retrieve", {"query_type": "traverse"}, "node_id"),
    ("GRAPH_MEMORY", "update", {"node_id": "missing", "label": "x"}, "node_id"),
]
SELECTORS = {
    "CONVERSATION_BUFFER": "message_order",
    "CONVERSATION_SUMMARY": "message_order",
    "VECTOR_DATABASE": "metadata_filters",
    "ENTITY_MEMORY": "entity_id",
    "WORKING_MEMORY": "key",
    "DOCUMENT_STORE": "document_id",
    "EPISODIC_MEMORY": "episode_id",
    "KNOWLEDGE_BASE": "fact_id",
    "GRAPH_MEMORY": "node_id",
}


def test_a_missing_or_mistyped_field_is_named_and_nothing_changes(engine):
    store_samples(engine)
    for memory_type, operation, data, field in MISTAKES:
        assert field in engine.node(memory_type).error(operation, data)
    assert counts(engine) == each(1)


def test_a_typo_in_a_delete_wipes_nothing(quick_engine):
    store_samples(quick_engine)
    for memory_type, selector in SELECTORS.items():
        node = quick_engine.node(memory_type)
        assert "ky" in node.error("delete", {"ky": "k"})
        assert "dict" in node.error("delete", None)
        for empty in (None, "", {}, []):
            assert selector in node.error("delete", {selector: empty})
    assert counts(quick_engine) == each(1)


NAMES = """
    action actor category content document_id entity_type facts filters importance key label limit
    max_depth message_order metadata metadata_filters name node_id nodes object order_by predicate
    properties query query_type relationships role rules source subject summary tags target text
    timestamp ttl_seconds type value id
"""
SCALARS = st.sampled_from(
    [None, True, 0, -1, 2**70, 0.5, float("nan"), "", "z", "k", "\0\ud800", "find_paths", b"x"]
)
KEYS = st.sampled_from(NAMES.split())
ANYTHING = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=4
)


@pytest.mark.parametrize("memory_type", SAMPLES)
def test_any_input_gets_an_answer(quick_engine, memory_type):
    node = quick_engine.node(memory_type)

    @given(st.dictionaries(KEYS, ANYTHING, max_size=6))
    def check(noise):
        for operation in ("store", "retrieve", "get_context", "update", "delete"):
            result = node.attempt(operation, SAMPLES[memory_type][0] | noise)
            assert result["success"] or result["error"]

    check()


def test_a_context_stays_within_its_budget(quick_engine):
    node = quick_engine.node("CONVERSATION_BUFFER", context_tokens=100)
    node.store(content="old " * 5000)
    node.store(content="the latest")
    context = node.get_context()["context"]
    assert context.index("old") < context.index("the latest")
    assert len(context) <= 400


FILTER_FIELDS = {"VECTOR_DATABASE": "metadata_filters", "DOCUMENT_STORE": "filters"}


def test_a_filter_works_or_is_refused_with_the_right_spelling(engine):
    store_samples(engine)
    tenant = {"tenant": "y"}
    for memory_type, (data, query, found) in SAMPLES.items():
        node, right = engine.node(memory_type), FILTER_FIELDS.get(memory_type)
        advice = right or "memory_node_id"
        for name in {"filters", "filter", "where", "metadata_filters", "metadata"} - {right}:
            assert advice in node.error("retrieve", query | {name: tenant})
            assert advice in node.error("get_context", query | {name: tenant})
        assert advice in node.error("update", data | {"filters": tenant})
        for operation in ("retrieve", "delete"):
            configured = engine.node(memory_type, filters=tenant)
            assert advice in configured.error(operation, query if operation == "retrieve" else {})
        if right:
            assert node.retrieve(**query, **{right: tenant})[found] == []
            assert "$in" in node.error("retrieve", query | {right: {"OR": [tenant]}})
    assert counts(engine) == each(1)


def test_no_field_that_should_narrow_a_result_is_ignored(engine):
    documents, entities, graph = map(
        engine.node, ("DOCUMENT_STORE", "ENTITY_MEMORY", "GRAPH_MEMORY")
    )
    documents.store(content="zebra", document_id="z", metadata={"tenant": "x"})
    ada, _ = (entities.store(name=name)["entity_id"] for name in ("Ada", "Volcano"))

    for tenant, count in (("x", 1), ("y", 0)):
        found = documents.retrieve(document_id="z", filters={"tenant": tenant})
        assert found["total_count"] == count
    assert "filters" in documents.error("retrieve", {"category": "legal"})
    assert [found["id"] for found in entities.retrieve(query="Ada", limit=1)["entities"]] == [ada]
    assert entities.retrieve(entity_id=ada, name="Volcano")["entities"] == []
    assert "type" in graph.error(
        "retrieve", {"query_type": "traverse", "node_id": "a", "type": "t"}
    )
