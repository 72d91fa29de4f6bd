import asyncio

import pytest

from tests.support.nodes import counts, each, store_samples
from wellkept.nodes import WorkingMemory, acopy_to_database, copy_to_database


@pytest.fixture
def flag(monkeypatch):
    return lambda value: monkeypatch.setenv("USE_PERSISTENT_MEMORY", value)


def contents(node):
    return [message["content"] for message in node.retrieve()["messages"]]


def test_the_flag_lists_the_types_that_persist(quick_engine, flag):
    flag(" working_memory, ENTITY_MEMORY ")
    store_samples(quick_engine)
    reported = [
        asyncio.run(quick_engine.execute(memory_type, "retrieve", {})).metadata["storage"]
        for memory_type in ("WORKING_MEMORY", "GRAPH_MEMORY")
    ]

    assert (counts(quick_engine), reported) == (each(1), ["persistent_database", "in_memory"])
    flag("true")
    assert counts(quick_engine) == each(0) | {"WORKING_MEMORY": 1, "ENTITY_MEMORY": 1}


def test_a_class_without_a_database_follows_the_flag(quick_engine, flag, tmp_path):
    flag("false")
    assert asyncio.run(WorkingMemory("ada", "node-1").store({"key": "k"}))["success"]
    assert quick_engine.node("WORKING_MEMORY").retrieve()["total_keys"] == 1
    assert not (tmp_path / "data").exists()


def test_a_misspelt_flag_is_an_error(quick_engine, flag):
    flag("ture")
    result = asyncio.run(quick_engine.execute("WORKING_MEMORY", "store", {"key": "k"}))
    assert "USE_PERSISTENT_MEMORY" in result.error_message


def test_an_outage_never_falls_back_to_memory(quick_engine, flag):
    quick_engine.db.close()
    result = asyncio.run(quick_engine.execute("WORKING_MEMORY", "store", {"key": "k"}))

    assert result.error_details["reason"] == "database_operation_failed"
    flag("false")
    assert counts(quick_engine) == each(0)


def test_memory_is_copied_once_and_can_be_switched_back_to(engine, flag):
    flag("false")
    store_samples(engine)
    engine.node("CONVERSATION_SUMMARY").update(summary="By hand.")

    assert copy_to_database(engine.db, types=["WORKING_MEMORY"]) == {"working": 1}
    assert sum(asyncio.run(acopy_to_database(engine.db)).values()) == 9
    engine.restart()
    assert copy_to_database(engine.db) == {}
    flag("true")
    assert counts(engine) == each(1)
    assert engine.node("CONVERSATION_SUMMARY").retrieve()["summary"] == "By hand."

    engine.node("CONVERSATION_BUFFER").delete()
    assert copy_to_database(engine.db) == {}
    flag("false")
    assert counts(engine) == each(1)


def test_a_copy_merges_with_what_the_database_holds(engine, flag):
    buffer, working, graph, facts, vectors = map(
        engine.node,
        [
            "CONVERSATION_BUFFER",
            "WORKING_MEMORY",
            "GRAPH_MEMORY",
            "KNOWLEDGE_BASE",
            "VECTOR_DATABASE",
        ],
    )
    for place, other in (("true", "b"), ("false", "c")):
        flag(place)
        buffer.store(content=other)
        vectors.store(text="the same")
        working.store(key="stale here", value=other)
        working.store(key="fresh here", value=other)
        facts.store(subject="Ada", predicate="lives_in", object=other, replaces=True)
        nodes = [{"id": "a"}, {"id": other}]
        graph.store(nodes=nodes, relationships=[{"source": "a", "target": other}])
    flag("true")
    working.store(key="fresh here", value="newest")

    copy_to_database(engine.db)

    assert contents(buffer) == ["b", "c"]
    assert [held["value"] for held in working.retrieve()["data"].values()] == ["c", "newest"]
    assert [fact["object"] for fact in facts.retrieve()["facts"]] == ["c"]
    assert len(vectors.retrieve(text="the same")["results"]) == 1
    assert graph.retrieve(query_type="find_paths", source="b", target="c")["paths"] == [list("bac")]


def test_a_second_copy_knows_what_the_first_merged(engine, flag):
    graph, chat = engine.node("GRAPH_MEMORY"), engine.node("CONVERSATION_SUMMARY", window=1)
    for place, said in (("true", "Ada lives in Oslo."), ("false", "Bob lives in Rome.")):
        flag(place)
        graph.store(nodes=[{"id": "a"}])
        chat.store(content=said)
    copy_to_database(engine.db)
    graph.store(nodes=[{"id": "b"}], relationships=[{"source": "a", "target": "b"}])
    chat.store(content="Cy lives in Bern.")
    copy_to_database(engine.db)
    flag("true")

    assert [(r["source"], r["target"]) for r in graph.retrieve()["relationships"]] == [("a", "b")]
    assert chat.retrieve()["key_points"] == ["Ada lives in Oslo.", "Bob lives in Rome."]


def test_a_later_summary_does_not_stand_for_turns_that_it_never_saw(engine, flag):
    chat = engine.node("CONVERSATION_SUMMARY", window=1)
    for place, said in (("true", "Ada lives in Oslo."), ("false", "Bob lives in Rome.")):
        flag(place)
        chat.store(content=said)
    copy_to_database(engine.db)
    chat.update(summary="About Bob.")
    copy_to_database(engine.db)
    flag("true")

    assert chat.retrieve()["key_points"] == ["Ada lives in Oslo."]


def test_a_later_summary_does_not_bring_back_words_edited_in_the_database(engine, flag):
    chat = engine.node("CONVERSATION_SUMMARY", window=1)
    flag("false")
    for said in "Ada banks in Zurich.", "Bob lives in Rome.":
        chat.store(content=said)
    copy_to_database(engine.db)
    [user] = engine.db.users()
    stored = engine.db.memory(user, *engine.db.spaces(user)).conversation("summary")
    stored.update(stored.messages()[0].id, content="Ada keeps bees.")
    chat.store(content="Cy lives in Bern.")
    copy_to_database(engine.db)
    flag("true")

    assert chat.retrieve()["key_points"] == ["Ada keeps bees.", "Bob lives in Rome."]


def test_erasing_a_user_reaches_the_in_memory_store(engine, flag):
    flag("false")
    store_samples(engine)
    engine.node("WORKING_MEMORY", user="bo").store(key="k")

    assert engine.db.erase("ada")["working"] == 1
    assert counts(engine) == each(0)
    assert copy_to_database(engine.db) == {"working": 1}
    assert engine.db.users() == ["bo"]
