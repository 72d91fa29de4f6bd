"""The writes from which a DeltaChannel is rebuilt."""

from collections.abc import Iterator, Sequence

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import DeltaChannelHistory

from wellkept.errors import NotFound
from wellkept.integrations.langgraph import checkpoints
from wellkept.integrations.langgraph.thread import Thread
from wellkept.threads.protocol import Checkpoint


def delta_history(
    thread: Thread, config: RunnableConfig, channels: Sequence[str]
) -> dict[str, DeltaChannelHistory]:
    histories = {name: DeltaChannelHistory(writes=[]) for name in channels}
    oldest = thread.get(config)
    if oldest is None:
        if checkpoint_id := config["configurable"].get("checkpoint_id"):
            raise _missing(thread, checkpoint_id, channels)
        return histories
    unseeded = set(channels)
    for ancestor in _ancestors(thread, oldest):
        oldest = ancestor
        writes = (write for write in reversed(ancestor.writes) if write.channel in unseeded)
        for write in thread.with_codec(checkpoints.decode_writes, writes):
            histories[write[1]]["writes"].append(write)
        for name in unseeded & ancestor.channels.keys():
            opened = thread.with_codec(checkpoints.open_frame, ancestor)[1]
            histories[name]["seed"] = thread.with_codec(checkpoints.channel_value, opened, name)
            unseeded.remove(name)
        if not unseeded:
            break
    if unseeded and oldest.header.parent_id:
        # Its parent has gone. That is harmless only for channels that had yet to be written.
        written = thread.with_codec(checkpoints.open_frame, oldest)[1].versions
        if broken := sorted(unseeded & written.keys()):
            raise _missing(thread, oldest.header.parent_id, broken)
    for history in histories.values():
        history["writes"].reverse()
    return histories


def _ancestors(thread: Thread, child: Checkpoint) -> Iterator[Checkpoint]:
    """The parent, its parent and so on, to the root or the first that is missing."""
    namespace = child.header.namespace
    older = thread.history(namespace, child.header.id)
    seen = {child.header.id}
    while (parent_id := child.header.parent_id) and parent_id not in seen:
        seen.add(parent_id)
        parent = next((stored for stored in older if stored.header.id <= parent_id), None)
        if parent is None or parent.header.id != parent_id:
            # Ids come from clocks, so a parent written on another machine may sort after its child.
            if (parent := thread.find(namespace, parent_id)) is None:
                return
            older = thread.history(namespace, parent_id)
        yield (child := parent)


def _missing(thread: Thread, checkpoint_id: str, channels: Sequence[str]) -> NotFound:
    return NotFound(
        f"Can't rebuild {', '.join(channels)} in thread {thread.id!r}: checkpoint {checkpoint_id}, "
        "which a DeltaChannel needs, has expired, was deleted or has not arrived yet."
    )
