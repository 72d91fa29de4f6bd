import asyncio
import threading
from enum import Enum
from types import SimpleNamespace
from uuid import UUID

import pytest

from wellkept.nodes import (
    ExecutionStatus,
    MemoryNodeExecutor,
    PersistentMemoryBase,
    WorkingMemory,
    rollout,
)

WORKING = "WORKING_MEMORY"


def run(engine, *arguments, **more):
    return asyncio.run(engine.execute(*arguments, **more))


def context(**configurations):
    node = SimpleNamespace(id="node-1", configurations=configurations)
    return SimpleNamespace(
        node=node, execution={"user_id": "ada"}, input_data={"main": {"key": "k"}}
    )


def test_a_saving_and_a_loading_node_share_one_memory(engine):
    user = UUID(int=7)
    for text in ("one", "two"):
        data = {"content": text}
        run(
            engine,
            "CONVERSATION_BUFFER",
            "store",
            data,
            user,
            memory_node_id="chat",
            max_messages=1,
        )
    engine.restart()

    result = run(engine, "CONVERSATION_BUFFER", "retrieve", ..., user, memory_node_id="chat")

    assert result.status == ExecutionStatus.SUCCESS == "success"
    assert [message["content"] for message in result.output_data["main"]["messages"]] == ["two"]
    assert result.metadata == {
        "memory_type": "CONVERSATION_BUFFER",
        "operation": "retrieve",
        "storage": "persistent_database",
    }
    assert engine.db.spaces(str(user)) == ["chat"]


@pytest.mark.parametrize(
    ("arguments", "reason", "named"),
    [
        ((WORKING, "explode", {}), "unsupported_operation", "explode"),
        ((WORKING, "store", {}), "database_operation_failed", "key"),
        ((WORKING, "delete", ...), "database_operation_failed", "main"),
        ((WORKING, "delete", None), "database_operation_failed", "main"),
        (("TELEPATHY", "store", {}), "execution_error", "TELEPATHY"),
        ((WORKING, "store", {"key": "k"}, None), "execution_error", "user_id"),
    ],
)
def test_a_failure_is_a_result(quick_engine, arguments, reason, named):
    quick_engine.node(WORKING).store(key="kept")
    result = run(quick_engine, *arguments)

    assert (result.status, named in result.error_message) == ("error", True)
    about = {"reason": reason, "memory_type": arguments[0], "operation": arguments[1]}
    if reason == "unsupported_operation":
        about["supported_operations"] = ["store", "retrieve", "update", "delete"]
    assert result.error_details == about
    assert quick_engine.node(WORKING).retrieve()["total_keys"] == 1


def test_it_never_raises(quick_engine):
    result = asyncio.run(MemoryNodeExecutor(quick_engine.db).execute(object()))
    assert result.error_details["reason"] == "execution_error"
    with pytest.raises(ValueError, match="TELEPATHY"):
        MemoryNodeExecutor.create_memory_instance("TELEPATHY", "ada", "node-1")


def test_a_configuration_cannot_choose_the_user_or_the_database(quick_engine, tmp_path):
    other = tmp_path / "other.db"
    run(quick_engine, WORKING, "store", {"key": "k"}, user_id="bob", db=str(other))
    assert (quick_engine.db.users(), other.exists()) == (["ada"], False)


def test_an_engine_gets_its_own_types(quick_engine):
    status = Enum("Status", ["SUCCESS", "ERROR"])
    executor = MemoryNodeExecutor(quick_engine.db, result_type=SimpleNamespace, status_type=status)
    results = [asyncio.run(executor.execute(context(memory_type=t))) for t in (WORKING, None)]

    assert [result.status for result in results] == [status.SUCCESS, status.ERROR]
    assert isinstance(results[0], SimpleNamespace)


def test_a_user_may_add_a_class_that_takes_only_the_two_ids(quick_engine, monkeypatch):
    class Diary(PersistentMemoryBase):
        def __init__(self, user_id, memory_node_id):
            super().__init__(user_id, memory_node_id)

        async def store(self, data):
            return {"success": True, "id": (await self.memory.aremember(data["key"])).id}

    monkeypatch.setitem(MemoryNodeExecutor.MEMORY_IMPLEMENTATIONS, "DIARY", Diary)
    result = run(quick_engine, "DIARY", "store", {"key": "Dear diary"}, max_messages=3)

    note = quick_engine.db.memory("ada", "node-1").get(result.output_data["main"]["id"])
    assert note.text == "Dear diary"
    assert "does not define" in run(quick_engine, "DIARY", "delete", {}).error_message


def test_fifty_executions_at_once_lose_nothing(engine):
    async def all_at_once():
        store = ({"content": f"turn {i}"} for i in range(50))
        return await asyncio.gather(
            *(engine.execute("CONVERSATION_BUFFER", "store", d, max_messages=20) for d in store)
        )

    orders = [result.output_data["main"]["message_order"] for result in asyncio.run(all_at_once())]

    assert sorted(orders) == list(range(50))
    kept = engine.node("CONVERSATION_BUFFER").retrieve()["messages"]
    assert [(m["message_order"], m["content"]) for m in kept] == [
        (order, f"turn {orders.index(order)}") for order in range(30, 50)
    ]


def test_even_connecting_happens_off_the_event_loop(tmp_path, monkeypatch):
    threads, connect = [], rollout.connect
    monkeypatch.setenv("WELLKEPT_URL", str(tmp_path / "shared.db"))
    monkeypatch.setattr(
        rollout, "connect", lambda url: threads.append(threading.current_thread()) or connect(url)
    )
    for _ in range(2):
        assert asyncio.run(MemoryNodeExecutor().execute(context(memory_type=WORKING))).output_data

    assert len(threads) == 1
    assert threads[0] is not threading.main_thread()


def test_supabase_url_alone_asks_for_the_connection_string(tmp_path, monkeypatch):
    monkeypatch.setenv("SUPABASE_URL", "https://project.example")
    result = asyncio.run(WorkingMemory("ada", "node-1").store({"key": "k"}))

    assert "WELLKEPT_URL=postgresql://" in result["error"]
    assert list(tmp_path.iterdir()) == []
