"""A small workflow of memory nodes. Run it twice, and the second run remembers the first.

python examples/workflow.py "I'm allergic to peanuts"
python examples/workflow.py "What can't I eat?"
"""

import argparse
import asyncio
import os
from dataclasses import dataclass
from typing import Any

from wellkept.nodes import ExecutionStatus, MemoryNodeExecutor


# The engine's own classes. The executor needs only these attributes of them.
@dataclass
class Node:
    id: str
    configurations: dict[str, Any]


@dataclass
class Context:
    node: Node
    execution: dict[str, Any]
    input_data: dict[str, Any]


def memory_node(id: str, memory_type: str, operation: str, **options: Any) -> Node:
    """All nodes name the same memory, so what one saves another loads."""
    settings = {"memory_type": memory_type, "operation": operation, "memory_node_id": "assistant"}
    return Node(id, settings | options)


LOAD_RUNS = memory_node("load-runs", "WORKING_MEMORY", "retrieve")
LOAD_CHAT = memory_node("load-chat", "CONVERSATION_BUFFER", "retrieve")
SEARCH = memory_node("search", "VECTOR_DATABASE", "retrieve", similarity_threshold=0.2)
SAVE_RUNS = memory_node("save-runs", "WORKING_MEMORY", "store")
SAVE_CHAT = memory_node("save-chat", "CONVERSATION_BUFFER", "store", max_messages=5)
INDEX = memory_node("index", "VECTOR_DATABASE", "store")


async def workflow(executor: MemoryNodeExecutor, user: str, message: str) -> None:
    async def run(node: Node, **main: Any) -> Any:
        result = await executor.execute(Context(node, {"user_id": user}, {"main": main}))
        if result.status != ExecutionStatus.SUCCESS:
            raise SystemExit(f"{node.id} failed: {result.error_message}")
        return result.output_data["main"]

    runs, chat, related = await asyncio.gather(
        run(LOAD_RUNS, key="runs"), run(LOAD_CHAT), run(SEARCH, text=message, limit=3)
    )
    number = runs.get("value", 0) + 1
    print(f"Run {number} for {user}")
    for turn in chat["messages"]:
        print(f"  Earlier you said: {turn['content']}")
    for result in related["results"]:
        print(f"  Related ({result['similarity_score']:.2f}): {result['content']}")

    await run(SAVE_CHAT, content=message)
    await run(INDEX, text=message)
    await run(SAVE_RUNS, key="runs", value=number)
    print(f"  Saved: {message}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A workflow that remembers its earlier runs.")
    parser.add_argument("message", nargs="?", default="I'm allergic to peanuts")
    parser.add_argument("--user", default="ada")
    parser.add_argument("--db", default=os.environ.get("WELLKEPT_URL") or "workflow.db")
    arguments = parser.parse_args()
    asyncio.run(workflow(MemoryNodeExecutor(arguments.db), arguments.user, arguments.message))
