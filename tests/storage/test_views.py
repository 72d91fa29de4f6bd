import asyncio

import psycopg
import pytest

import wellkept
from tests.support.postgres import run_sql
from wellkept.nodes import MemoryNodeExecutor
from wellkept.storage import schema

ODD = "nul \0, lone \ud800, literal \\u0000, slash \\\0"
SHOWN = "nul \ufffd, lone \ufffd, literal \\u0000, slash \\\ufffd"
META = {"odd": ODD, "big": 10**400}
PATTERNS = [["?a", "p", "?b"]]


@pytest.fixture
def store(postgres_url):
    with wellkept.connect(postgres_url) as db:

        def call(memory_type, **data):
            node = MemoryNodeExecutor.create_memory_instance(memory_type, "a:b", "n1", db=db)
            result = asyncio.run(node.store(data | {"metadata": META}))
            assert result["success"], result
            return result

        yield call


def test_each_view_shows_its_type_whatever_characters_it_holds(store, postgres_url):
    store("CONVERSATION_BUFFER", content=ODD)
    store("CONVERSATION_SUMMARY", content="Ada flew to Oslo.", force_summarize=True)
    store("VECTOR_DATABASE", text=ODD)
    acme = store("ENTITY_MEMORY", name=ODD)["entity_id"]
    related = [{"target_entity_id": acme, "properties": {"odd": ODD}}]
    ada = store("ENTITY_MEMORY", name="Ada", relationships=related)["entity_id"]
    store("WORKING_MEMORY", key="k", value=[ODD], ttl_seconds=600)
    store("WORKING_MEMORY", key="expired", ttl_seconds=0)
    store("DOCUMENT_STORE", document_id="d", content=ODD, tags=["t"])
    store("EPISODIC_MEMORY", action=ODD, context={"n": 1}, timestamp="2026-05-03T10:00:00.000001")
    rules = [{"name": ODD, "conditions": PATTERNS, "actions": PATTERNS}]
    store("KNOWLEDGE_BASE", subject=ODD, predicate="p", object="o", rules=rules)
    edges = [{"source": "a", "target": "a", "weight": 2}]
    store("GRAPH_MEMORY", nodes=[{"id": "a", "label": ODD}], relationships=edges)
    expected = {
        "conversation_buffers": {
            "message_order, role, content, metadata ->> 'odd'": [(0, "user", SHOWN, SHOWN)]
        },
        "embeddings": {"content, vector_dims(embedding)": [(SHOWN, 384)]},
        "entities": {
            "name, entity_type, properties": [(SHOWN, "unknown", {}), ("Ada", "unknown", {})]
        },
        "entity_relationships": {
            "source_entity_id, target_entity_id, relationship_type, properties": [
                (ada, acme, "related_to", {"odd": SHOWN})
            ]
        },
        "memory_data": {"key, value, expires_at > now()": [("k", [SHOWN], True)]},
        "conversation_summaries": {"summary, entities": [("user: Ada flew to Oslo.", ["Oslo"])]},
        "document_store": {"document_id, content, tags": [("d", SHOWN, ["t"])]},
        "episodic_memory": {
            "action, context, importance, timestamp = '2026-05-03T10:00:00.000001Z'": [
                (SHOWN, {"n": 1}, 0.5, True)
            ]
        },
        "knowledge_facts": {"subject, object, confidence": [(SHOWN, "o", 1)]},
        "knowledge_rules": {"name, conditions, priority, active": [(SHOWN, PATTERNS, 0, True)]},
        "graph_nodes": {"id, label": [("a", SHOWN)]},
        "graph_relationships": {"source, target, type, weight": [("a", "a", "related_to", 2)]},
    }

    mine = "user_id = 'a:b' AND memory_node_id = 'n1' AND now() - created_at < '1 hour'"
    for view, query in expected.items():
        ((columns, rows),) = query.items()
        select = f"SELECT {columns} FROM wellkept.{view} WHERE {mine} ORDER BY id"
        assert run_sql(postgres_url, select) == rows
        assert len(run_sql(postgres_url, f"SELECT * FROM wellkept.{view}")) == len(rows)
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
            run_sql(postgres_url, f"DELETE FROM wellkept.{view}")
    invokers = "SELECT relname FROM pg_class WHERE 'security_invoker=true' = ANY (reloptions)"
    assert {name for (name,) in run_sql(postgres_url, invokers)} == set(expected)


def test_a_filter_on_the_user_reads_only_that_users_items(postgres_url):
    with wellkept.connect(postgres_url, embedder="none") as db:
        db.memory("u").conversation().add([{"role": "user", "content": "Hi"}] * 5)
    for table in (schema.spaces, schema.items):
        columns = ", ".join(f'"{one.name}"' for one in table.c if one.name != "owner")
        copies = (
            f"SELECT owner || n, {columns} FROM wellkept.{table.name}, generate_series(1, 3999) n"
        )
        run_sql(postgres_url, f"INSERT INTO wellkept.{table.name} (owner, {columns}) {copies}")
        run_sql(postgres_url, f"ANALYZE wellkept.{table.name}")

    select = "SELECT content FROM wellkept.conversation_buffers WHERE user_id = 'u7'"
    assert run_sql(postgres_url, select) == [("Hi",)] * 5
    plan = str(run_sql(postgres_url, f"EXPLAIN {select}"))
    assert "spaces_by_view" in plan
    assert "Seq Scan on items" not in plan
    assert "Seq Scan on spaces" not in plan


def test_a_view_leaves_out_an_expired_item_of_any_kind(postgres_url):
    with wellkept.connect(postgres_url, embedder="none") as db:
        db.memory("ada").remember("Current")
        db.memory("ada").remember("Expired", key="old")
    run_sql(postgres_url, "UPDATE wellkept.items SET expires_at = 1 WHERE key = 'old'")

    assert run_sql(postgres_url, "SELECT content FROM wellkept.embeddings") == [("Current",)]
