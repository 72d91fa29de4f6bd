"""Checkpoints that come from another thread or another saver."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, get_checkpoint_id
from langgraph.checkpoint.serde.types import _TranscriptRef

from wellkept.integrations.langgraph import checkpoints
from wellkept.integrations.langgraph.thread import Thread
from wellkept.threads.protocol import Checkpoint, Entry, Write, Writes


def encode(thread: Thread, source: BaseCheckpointSaver[Any], found: CheckpointTuple) -> Checkpoint:
    checkpoint = found.checkpoint.copy()
    checkpoint["channel_values"] = {
        name: source.get_transcript(config=found.config, ref=value)
        if isinstance(value, _TranscriptRef)
        else value
        for name, value in checkpoint["channel_values"].items()
    }
    parent_id = get_checkpoint_id(found.parent_config) if found.parent_config else None
    config = checkpoints.config_of(thread.id, checkpoints.namespace_of(found.config), parent_id)
    pending = found.pending_writes or []
    writes: list[Write] = []
    stored = thread.with_codec(checkpoints.encode, config, checkpoint, found.metadata).stored
    # Savers give out writes in order but without their paths, so ranks stand in for those.
    for rank, (task_id, of_task) in enumerate(groupby(pending, key=lambda write: write[0])):
        outputs = [(name, value) for _, name, value in of_task]
        writes += thread.with_codec(checkpoints.encode_writes, outputs, task_id, f"{rank:08}")
    return stored._replace(writes=writes)


def missing(stored: Checkpoint, present: Sequence[Write] | None) -> Iterator[Entry]:
    """Yields what a thread lacks of a checkpoint. `present` is its writes there, if it is there."""
    if present is None:
        yield stored
    if writes := list(_lacking(present or (), stored.writes)):
        yield Writes(stored.header.namespace, stored.header.id, writes)


def _lacking(present: Sequence[Write], offered: Sequence[Write]) -> Iterator[Write]:
    # Outputs are counted, since their slots move up when the task gains a resume value.
    outputs = Counter(write.task_id for write in present if write.slot >= 0)
    held = {(write.task_id, write.slot): write for write in present}
    for write in offered:
        if write.slot >= 0:
            outputs[write.task_id] -= 1
            if outputs[write.task_id] < 0:
                yield write
        elif (old := held.get((write.task_id, write.slot))) is None or _is_outdated(old, write):
            yield write


def _is_outdated(old: Write, offered: Write) -> bool:
    """Whether an error, interrupt or resume value was copied, and has since changed at its source.

    One with a real path, rather than a rank, was written by a run here, and stands.
    """
    return old.task_path.isdigit() and old.value != offered.value
