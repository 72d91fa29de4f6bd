import asyncio
import json
from types import SimpleNamespace

import pytest

import wellkept
from wellkept.nodes import MemoryNodeExecutor, rollout


@pytest.fixture(autouse=True)
def _own_stores(monkeypatch):
    """Each test starts with no flag, no shared connection and an empty in-memory store."""
    monkeypatch.delenv("USE_PERSISTENT_MEMORY", raising=False)
    yield
    while rollout._shared:
        rollout._shared.popitem()[1].close()


class Node:
    """Calls a node as an engine would, without `await`. It is made anew for each call."""

    def __init__(self, engine, memory_type, user, node, options):
        self._make = lambda: MemoryNodeExecutor.create_memory_instance(
            memory_type, user, node, db=engine.db, **options
        )

    def attempt(self, operation, *data):
        result = asyncio.run(getattr(self._make(), operation)(*data))
        assert json.loads(json.dumps(result)) == result
        return result

    def error(self, operation, data):
        result = self.attempt(operation, data)
        assert result["success"] is False
        return result["error"]

    def __getattr__(self, operation):
        def call(**data):
            result = self.attempt(operation, data)
            assert result.pop("success") is True, result
            return result

        return call


class Engine:
    def __init__(self, url, embedder):
        self._connect = lambda: wellkept.connect(url, embedder=embedder)
        self.db = self._connect()

    def node(self, memory_type, user="ada", node="node-1", **options):
        return Node(self, memory_type, user, node, options)

    def restart(self):
        self.db.close()
        self.db = self._connect()

    def execute(self, memory_type, operation, main, user="ada", **configurations):
        context = SimpleNamespace(
            node=SimpleNamespace(
                id="node-1",
                configurations={"memory_type": memory_type, "operation": operation}
                | configurations,
            ),
            execution={"user_id": user},
            input_data={} if main is ... else {"main": main},
        )
        return MemoryNodeExecutor(self.db).execute(context)


def _engine(url, embedder):
    engine = Engine(url, embedder)
    yield engine
    engine.db.close()


@pytest.fixture
def engine(url):
    """On both databases, with the real model."""
    yield from _engine(url, None)


@pytest.fixture
def quick_engine(tmp_path, monkeypatch):
    """For what doesn't depend on the database or the model."""
    monkeypatch.setenv("WELLKEPT_EMBEDDER", "none")
    yield from _engine(tmp_path / "quick.db", "none")
