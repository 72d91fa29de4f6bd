"""Each type's four operations, across a restart."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.linalg import norm

from tests.support.nodes import SAMPLES, counts, each, store_samples
from wellkept.common import values
from wellkept.items.reindex import count_backlog


def column(items, name):
    return [item[name] for item in items]


def test_types_users_and_nodes_are_kept_apart(engine):
    store_samples(engine)
    engine.restart()

    assert counts(engine) == each(1)
    assert counts(engine, user="bob") == counts(engine, node="node-2") == each(0)
    left = each(1)
    for memory_type, (_, query, _) in SAMPLES.items():
        assert "zebra" in engine.node(memory_type).get_context(**query)["context"]
        for stranger in ({"user": "bob"}, {"node": "node-2"}):
            assert engine.node(memory_type, **stranger).get_context()["context"] == ""
            assert engine.node(memory_type, **stranger).delete()["deleted"] == 0
        assert engine.node(memory_type).delete()["deleted"] == 1
        left[memory_type] = 0
        assert counts(engine) == left
    assert engine.db.users() == []


@pytest.mark.parametrize("memory_type", ["CONVERSATION_BUFFER", "CONVERSATION_SUMMARY"])
def test_a_conversations_context_recalls_earlier_turns_for_a_query(engine, memory_type):
    node = engine.node(memory_type, window=2)
    for content in "I'm allergic to shellfish.", "How do I fold a napkin?", "I hate ironing.":
        node.store(content=content)

    recalled, _, latest = node.get_context(query="Plan a dinner", limit=2)["context"].partition(
        "</"
    )
    assert "] user: I'm allergic to shellfish.\n" in recalled
    assert ("ironing" in recalled, "ironing" in latest) == (False, True)


def test_conversation_buffer(engine):
    node = engine.node("CONVERSATION_BUFFER", max_messages=3)
    assert node.store(content="m0") == {"message_order": 0, "stored_at": "conversation_buffers"}
    for i in range(1, 5):
        node.store(role="assistant", content=f"m{i}", metadata={"i": i})
    engine.restart()

    assert column(node.update(message_order=3, content="edited")["data"], "metadata") == [{"i": 3}]
    assert "message_order" in node.error("update", {"message_order": 0, "content": "trimmed"})
    assert column(node.delete(message_order=4)["data"], "content") == ["m4"]
    assert node.store(content="m5")["message_order"] == 5
    found = node.retrieve()
    assert (column(found["messages"], "message_order"), found["total_count"]) == ([2, 3, 5], 3)
    assert "assistant: m2\nassistant: edited\nuser: m5" in node.get_context()["context"]
    node.delete()
    assert node.store(content="again")["message_order"] == 0


def test_a_buffer_trims_only_what_nodes_stored(engine, tmp_path):
    node = engine.node("CONVERSATION_BUFFER", max_messages=2)
    for n in range(4):
        chat = engine.db.memory("ada", "node-1").conversation()
        chat.add({"role": "user", "content": f"p{n}"})
        node.update(message_order=node.store(content="draft")["message_order"], content=f"n{n}")
        engine.db.export(tmp_path / f"{n}.jsonl")
        engine.db.erase("ada")
        engine.db.import_file(tmp_path / f"{n}.jsonl")
    assert [message.content for message in chat.messages()] == ["p0", "p1", "p2", "n2", "p3", "n3"]


def test_vector_database(engine):
    node, text, query = engine.node("VECTOR_DATABASE"), "Cats purr when content", "a happy kitten"
    cat = node.store(text=text, metadata={"topic": "pets", "memory_node_id": "node-2"})["id"]
    tax = node.store(text="Taxes are due in April", document_type="law")["id"]
    engine.restart()

    found = node.retrieve(text=query)
    (result,) = found["results"]
    a, b = np.asarray(engine.db._store.vectors.embedder.embed([text, query]))
    assert result["similarity_score"] == pytest.approx(a @ b / norm(a) / norm(b), abs=0.03)
    assert (result["content"], result["metadata"]["document_type"]) == (text, "text")
    assert (found["query_text"], found["similarity_threshold"]) == (query, 0.3)
    anything = {"text": query, "similarity_threshold": -1}
    assert column(node.retrieve(**anything)["results"], "id") == [cat, tax]
    lawful = node.retrieve(**anything, limit=1, metadata_filters={"document_type": "law"})
    assert column(lawful["results"], "id") == [tax]

    (row,) = node.update(id=tax, text="A cheerful young cat", metadata={"new": 1})["data"]
    assert row["metadata"] == {"new": 1, "document_type": "law"}
    assert node.retrieve(text=query)["results"][0]["id"] == tax
    assert column(node.delete(metadata_filters={"topic": "pets"})["data"], "id") == [cat]
    assert [node.delete(id=tax)["deleted"] for _ in range(2)] == [1, 0]


def test_entity_memory(engine):
    node = engine.node("ENTITY_MEMORY")
    acme = node.store(name="Acme")["entity_id"]
    works = {"target_entity_id": acme, "type": "works_at", "properties": {"since": 2020}}
    stored = node.store(
        name="Ada", entity_type="person", relationships=[works, {"target_entity_id": acme}]
    )
    ada = stored["entity_id"]
    foreign = engine.node("ENTITY_MEMORY", user="bob").store(name="Bob")["entity_id"]
    half = {"name": "Half", "relationships": [works, {"target_entity_id": foreign}]}
    assert "target_entity_id" in node.error("store", half)
    engine.restart()

    assert (stored["relationships_created"], node.retrieve()["total_count"]) == (2, 2)
    (found,) = node.retrieve(name="Acme")["entities"]
    assert found["entity_type"] == "unknown"
    assert sorted(column(found["relationships"], "relationship_type")) == ["related_to", "works_at"]
    node.update(entity_id=ada, properties={"age": 36}, relationships=[works])
    (found,) = node.retrieve(entity_type="person")["entities"]
    assert (found["name"], found["properties"]) == ("Ada", {"age": 36})
    assert found["relationships"] == [
        {
            "source_entity_id": ada,
            "target_entity_id": acme,
            "relationship_type": "works_at",
            "properties": {"since": 2020},
        }
    ]
    assert "Ada works_at Acme" in node.get_context(name="Acme")["context"]
    node.delete(entity_id=acme)
    assert column(node.retrieve()["entities"], "relationships") == [[]]


def test_working_memory(engine, monkeypatch):
    node = engine.node("WORKING_MEMORY")
    assert node.store(key="plan", value=[1]) == {"key": "plan", "expires_at": None}
    expiry = node.store(key="token", value="a", ttl_seconds=600, metadata={"by": "me"})[
        "expires_at"
    ]
    engine.restart()

    node.update(key="token", value="b")
    node.update(key="new", value=False)
    held = {"value": "b", "metadata": {"by": "me"}, "expires_at": expiry}
    assert node.retrieve(key="token") == {"key": "token", **held}
    assert (node.retrieve()["data"]["token"], node.retrieve()["total_keys"]) == (held, 3)
    assert node.delete(key="new")["deleted"] == 1

    later = datetime.fromisoformat(expiry) + timedelta(seconds=1)
    monkeypatch.setattr(values, "now", lambda: later)
    assert node.retrieve(key="token") == {"data": {}, "total_keys": 0}
    assert list(node.retrieve()["data"]) == ["plan"]


def test_conversation_summary(engine):
    node = engine.node("CONVERSATION_SUMMARY", window=2)
    turns = ["We fly to Lisbon on 3 May.", "I keep bees.", "The hotel is booked."]
    for turn in turns[:2]:
        node.store(content=turn)
    assert node.retrieve()["summary"] == ""
    node.store(content=turns[2])
    engine.restart()

    found = node.retrieve()
    assert (found["summary"], found["key_points"]) == (f"user: {turns[0]}", turns[:1])
    assert ("lisbon" in found["topics"], found["entities"]) == (True, ["Lisbon", "May"])
    assert (column(found["messages"], "content"), found["total_count"]) == (turns[1:], 3)
    tight = engine.node("CONVERSATION_SUMMARY", token_budget=6).retrieve()
    assert (tight["key_points"], column(tight["messages"], "content")) == (turns[:2], turns[2:])
    context = node.get_context()["context"]
    assert context.index("Lisbon") < context.index("bees") < context.index("hotel")

    node.store(force_summarize=True)
    assert node.retrieve()["key_points"] == turns
    node.update(summary="A trip to Lisbon.")
    assert node.retrieve()["summary"] == "A trip to Lisbon."
    node.delete(message_order=0)
    assert node.retrieve()["key_points"] == turns[1:]


def test_a_summary_leaves_no_backlog_and_is_recalled(engine):
    node, memory = engine.node("CONVERSATION_SUMMARY", window=1), engine.db.memory("ada", "node-1")
    for turn in ("We fly to Lisbon.", "I keep bees."):
        node.store(content=turn)
    assert count_backlog(engine.db._store) == 0
    assert memory.recall("a trip to Portugal")[0].text == "We fly to Lisbon."

    node.update(summary="A beekeeper travels.")
    assert count_backlog(engine.db._store) == 0
    assert column(map(vars, memory.recall("honey", kinds=["summary"])), "text") == [
        "A beekeeper travels."
    ]


def test_document_store(engine):
    node = engine.node("DOCUMENT_STORE")
    lease = {
        "document_id": "lease",
        "content": "Rent is due on the first of each month.",
        "title": "Lease",
        "description": "Signed copy",
        "category": "home",
        "tags": ["legal"],
        "metadata": {"year": 2026},
    }
    assert node.store(**lease) == node.store(**lease) == {"document_id": "lease"}
    other = node.store(content="The landlord raised the monthly payment.")["document_id"]
    engine.restart()

    def ids(**query):
        return column(node.retrieve(**query)["documents"], "document_id")

    assert node.retrieve(document_id="lease") == {"documents": [lease], "total_count": 1}
    assert ids(query="when is rent due?") == ["lease", other]
    for filters in ({"category": "home"}, {"tags": ["legal"]}, {"year": {"$gt": 2020}}):
        assert ids(filters=filters) == ids(query="landlord payment", filters=filters, max_results=1)
        assert ids(filters=filters) == ["lease"]
    assert node.update(document_id="lease", title=None)["data"] == [lease | {"title": None}]
    assert node.delete(document_id=other)["deleted"] == 1
    assert ids(document_id=other) == []


def test_episodic_memory(engine):
    node = engine.node("EPISODIC_MEMORY")
    deploy = {
        "action": "deployed",
        "actor": "Ada",
        "object": "the billing service",
        "context": {"region": "eu"},
        "outcome": "rolled back",
        "importance": 0.9,
        "timestamp": "2026-05-03T10:00:00+00:00",
        "metadata": {},
    }
    lunch = node.store(action="ate lunch", timestamp="2026-06-01")["episode_id"]
    id = node.store(**deploy)["episode_id"]
    engine.restart()

    def ids(**query):
        return column(node.retrieve(**query)["episodes"], "episode_id")

    assert node.retrieve(actor="Ada") == {
        "episodes": [deploy | {"episode_id": id}],
        "total_count": 1,
    }
    assert ids() == ids(order_by="timestamp") == [lunch, id]
    assert ids(order_by="importance") == [id, lunch]
    assert ids(min_importance=0.6, max_results=1) == ids(end_time="2026-05-03") == [id]
    assert ids(start_time="2026-05-04") == ids(query="food", max_results=1) == [lunch]
    assert column(node.update(episode_id=lunch, outcome="full")["data"], "importance") == [0.5]
    node.delete(episode_id=id)
    assert ids() == [lunch]


def test_episodes_that_share_a_time_are_all_seen(quick_engine):
    node = quick_engine.node("EPISODIC_MEMORY")
    for i in range(12):
        node.store(action=str(i), timestamp="2026-05-03", importance=int(i % 5 == 0))
    found = node.retrieve(min_importance=1, max_results=3)["episodes"]
    assert column(found, "action") == ["10", "5", "0"]

    node.update(episode_id=found[0]["episode_id"], importance=0.5)
    found = node.retrieve(order_by="importance", max_results=4)["episodes"]
    assert column(found, "action") == ["5", "0", "10", "11"]


def test_knowledge_base(engine):
    node = engine.node("KNOWLEDGE_BASE")
    rule = {
        "name": "commute",
        "conditions": [["?p", "works_at", "?c"], ["?c", "based_in", "?x"]],
        "actions": [["?p", "works_in", "?x"]],
    }
    facts = [
        {"subject": "Ada", "predicate": "works_at", "object": "Acme", "domain": "100%_work"},
        {"subject": "Acme", "predicate": "based_in", "object": "Oslo", "source": "web"},
    ]
    stored = node.store(facts=facts, rules=[rule])
    (doubt,) = node.store(subject="Ada", predicate="works_at", object="Bix", confidence=0.2)[
        "fact_ids"
    ]
    engine.restart()

    def objects(**query):
        return column(node.retrieve(**query)["facts"], "object")

    assert objects(subject="Ada", infer=True) == ["Acme", "Bix", "Oslo"]
    assert objects(subject="Ada") == objects(predicate="works_at") == ["Acme", "Bix"]
    assert objects(domain="100%_work") == objects(subject="Ada", min_confidence=0.5) == ["Acme"]
    assert objects(query="which city is Acme in?")[:1] == objects(object="Oslo") == ["Oslo"]
    found = node.retrieve(include_rules=True)
    assert (found["total_count"], rule.items() <= found["rules"][0].items()) == (3, True)
    assert column(found["conflicts"], "objects") == [["Acme", "Bix"]]

    node.update(fact_id=stored["fact_ids"][1], object="Rome")
    assert objects(predicate="works_in", infer=True) == ["Rome"]
    node.update(rule_id=stored["rule_ids"][0], active=False)
    assert objects(predicate="works_in", infer=True) == []
    assert node.delete(fact_id=doubt)["deleted"] == 1
    assert node.delete(rule_id=stored["rule_ids"][0])["deleted"] == 1
    found = node.retrieve(include_rules=True)
    assert (found["total_count"], found["rules"], found["conflicts"]) == (2, [], [])


def test_graph_memory(engine):
    node = engine.node("GRAPH_MEMORY")
    graph = {
        "nodes": [{"id": id} for id in "bcdez"] + [{"id": "a", "label": "Ada", "type": "person"}],
        "relationships": [{"source": s, "target": t} for s, t in ["ab", "bc", "cd", "de", "ca"]],
    }
    assert node.store(**graph) == {"nodes_created": 6, "relationships_created": 5}
    assert node.store(**graph) == {"nodes_created": 0, "relationships_created": 0}
    half = {"nodes": [{"id": "y"}], "relationships": [{"source": "y", "target": "missing"}]}
    assert "target" in node.error("store", half)
    engine.restart()

    def ids(query_type, **query):
        return "".join(column(node.retrieve(query_type=query_type, **query)["nodes"], "id"))

    def paths(target, **query):
        found = node.retrieve(query_type="find_paths", source="a", target=target, **query)
        return ["".join(path) for path in found["paths"]]

    assert ids("search_nodes", type="person") == ids("search_nodes", query="Ada") == "a"
    assert (ids("traverse", node_id="a"), ids("traverse", node_id="y")) == ("abcd", "")
    near = node.retrieve(query_type="get_subgraph", node_id="a", max_depth=1)["relationships"]
    assert sorted(r["source"] + r["target"] for r in near) == ["ab", "bc", "ca"]
    assert (near[0]["type"], near[0]["weight"], near[0]["properties"]) == ("related_to", 1, {})
    assert (paths("e"), paths("e", max_depth=3)) == (["acde", "abcde"], ["acde"])
    assert paths("z") == paths("missing") == paths("e", max_depth=2) == []
    assert column(node.update(node_id="a", properties={"age": 36})["data"], "label") == ["Ada"]
    node.delete(node_id="c")
    assert ids("traverse", node_id="a") == "ab"


def test_a_retrieved_entity_can_be_sent_back_as_an_update(engine):
    node = engine.node("ENTITY_MEMORY")
    acme = node.store(name="Acme")["entity_id"]
    node.store(name="Ada", relationships=[{"target_entity_id": acme, "type": "works_at"}])
    before = node.retrieve()["entities"]
    for entity in before:
        node.update(entity_id=entity["id"], **entity)

    assert node.retrieve()["entities"] == before


def test_a_search_for_entities_keeps_to_the_type(engine):
    node = engine.node("ENTITY_MEMORY")
    for entity_type in "city", "person":
        node.store(name="Paris", entity_type=entity_type)

    lines = node.get_context(query="Paris", entity_type="city")["context"].splitlines()
    assert lines[1:-1] == ["Paris (city)"]


def test_a_document_s_fields_do_not_hide_its_metadata(engine):
    node = engine.node("DOCUMENT_STORE")
    node.store(content="Rent is due", category="legal", metadata={"category": "home"})

    def found(**filters):
        return node.retrieve(filters=filters)["total_count"]

    assert found(category="legal", metadata={"category": "home"}) == 1
    assert found(metadata={"category": "legal"}) == 0


def test_a_null_label_restores_the_node_s_id(engine):
    node = engine.node("GRAPH_MEMORY")
    node.store(nodes=[{"id": "a", "label": "Ada"}])
    assert column(node.update(node_id="a", label=None)["data"], "label") == ["a"]
