"""Workflow memory nodes, for engines that aren't written in Python."""

from types import SimpleNamespace

import anyio.from_thread
from fastapi import FastAPI

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.nodes import MemoryNodeExecutor, NodeExecutionResult
from wellkept.server.api import Api
from wellkept.server.scopes import DEFAULT, TheDatabase, TheUser


def execute(
    database: TheDatabase,
    user: TheUser,
    memory_type: str,
    memory_node_id: str,
    operation: str = "store",
    data: JsonObject | None = None,
    options: JsonObject | None = None,
) -> NodeExecutionResult:
    """Run a memory node's `store`, `retrieve`, `update` or `delete`. If the node fails, the
    result says so in its `status`, as it does in Python."""
    configurations = values.json_object(options, "options") | {
        "memory_type": values.identifier(memory_type, "memory_type"),
        "memory_node_id": memory_node_id,
        "operation": values.identifier(operation, "operation"),
    }
    context = SimpleNamespace(
        node=SimpleNamespace(id=memory_node_id, configurations=configurations),
        execution={"user_id": user or DEFAULT},
        input_data={"main": data},
    )
    result: NodeExecutionResult = anyio.from_thread.run(
        MemoryNodeExecutor(database).execute, context
    )
    return result


def add_routes(app: FastAPI) -> None:
    Api(app, "nodes").add("POST /nodes/execute", execute)
