"""TranscriptChannel. Each checkpoint holds its whole transcript, as it would any other list.

So branches never conflict, and pruning or expiry can't leave a transcript with a part missing.
"""

from collections.abc import Collection
from itertools import chain

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint
from langgraph.checkpoint.serde.types import (
    _Transcript,
    _TranscriptEntry,
    _TranscriptRef,
    _TranscriptWrite,
)

from wellkept.errors import InvalidInput
from wellkept.integrations.langgraph import checkpoints
from wellkept.integrations.langgraph.checkpoints import Opened, namespace_of
from wellkept.integrations.langgraph.thread import Thread
from wellkept.threads import protocol


def read(thread: Thread, config: RunnableConfig, ref: _TranscriptRef) -> _Transcript:
    entries = _entries(thread, config, ref, thread.get(config))
    # Claiming later entries makes every run append under a new id. That costs us nothing, and
    # means that no two branches ever give the same id and head to different messages.
    return _Transcript(ref.transcript_id, entries, has_later_entries=True)


def spelled_out(
    thread: Thread,
    config: RunnableConfig,
    checkpoint: Checkpoint,
    parent: Opened | None,
    carried: Collection[str],
) -> Checkpoint:
    """Replace each reference or addition to a transcript with the whole transcript."""
    whole = {}
    for name, write in checkpoint["channel_values"].items():
        if isinstance(write, _TranscriptRef):
            write = _TranscriptWrite(write.transcript_id, write.head, write.head)
        if not isinstance(write, _TranscriptWrite) or name in carried:
            continue
        seqs = [entry.seq for entry in write.entries]
        if write.head < write.base or seqs != list(range(write.base + 1, write.head + 1)):
            raise InvalidInput(
                f"Transcript {write.transcript_id} needs entries {write.base + 1} to {write.head}"
            )
        start = _TranscriptRef(write.parent_transcript_id or write.transcript_id, write.base)
        if parent and any(held[0] == write.transcript_id for held in parent.transcripts.values()):
            start = _TranscriptRef(write.transcript_id, write.base)
        earlier = _entries(thread, config, start, parent.stored if parent else None)
        whole[name] = _Transcript(write.transcript_id, [*earlier, *write.entries], False)
    return {**checkpoint, "channel_values": checkpoint["channel_values"] | whole}


def _entries(
    thread: Thread, config: RunnableConfig, ref: _TranscriptRef, likely: protocol.Checkpoint | None
) -> list[_TranscriptEntry]:
    if ref.head == 0:
        return []
    history = thread.history(namespace_of(config))
    for stored in chain([likely] if likely else [], history):
        opened = thread.with_codec(checkpoints.open_frame, stored)[1]
        entries = thread.with_codec(checkpoints.transcript_entries, opened, ref)
        if entries is not None:
            return entries
    raise InvalidInput(
        f"Thread {thread.id!r} holds no transcript {ref.transcript_id} with {ref.head} entries"
    )
