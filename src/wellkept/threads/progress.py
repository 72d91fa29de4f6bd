"""How a LangGraph run stood at a checkpoint, told without the graph's code."""

from dataclasses import dataclass
from typing import Any, Literal

from wellkept.threads.protocol import Checkpoint
from wellkept.threads.view import view

_START, _SENDS, _BRANCH, _JOIN = "__start__", "__pregel_tasks", "branch:to:", "join:"
_UNKNOWN_NODE = "a node"


@dataclass(frozen=True, kw_only=True)
class Progress:
    #: A run that is still going can't be told from one that is paused.
    status: Literal["finished", "paused", "interrupted", "failed"]
    #: The nodes that were due to run.
    next: list[str]


def progress(checkpoint: Checkpoint) -> Progress:
    due = list(dict.fromkeys(_due_nodes(checkpoint)))
    written = {write.channel for write in checkpoint.writes}
    if "__error__" in written:
        return Progress(status="failed", next=due)
    if "__interrupt__" in written:
        return Progress(status="interrupted", next=due)
    return Progress(status="paused" if due else "finished", next=due)


def _due_nodes(checkpoint: Checkpoint) -> list[str]:
    """A channel that triggers a node has a value only until that node has run."""
    due = []
    for name, value in checkpoint.channels.items():
        if name == _START or name.startswith(_BRANCH):
            due.append(name.removeprefix(_BRANCH))
        elif name == _SENDS:
            due += _sent_to(view(value))
        elif name.startswith(_JOIN):
            sources, _, node = name.removeprefix(_JOIN).rpartition(":")
            if _arrived(view(value)) == set(sources.split("+")):
                due.append(node)
    return due


def _sent_to(sends: Any) -> list[str]:
    nodes = []
    for send in sends if isinstance(sends, list) else ():
        match send:
            case {"value": [str(node), *_]} | {"node": str(node)}:
                nodes.append(node)
            case _:
                nodes.append(_UNKNOWN_NODE)
    return nodes


def _arrived(barrier: Any) -> set[str]:
    match barrier:
        # A deferred node's barrier also says whether the rest of the graph has finished.
        case {"value": list(nodes)} | [{"value": list(nodes)}, bool()]:
            return set(map(str, nodes))
    return set()
