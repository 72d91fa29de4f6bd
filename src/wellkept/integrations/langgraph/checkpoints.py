"""LangGraph's checkpoints to ours and back."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint import base
from langgraph.checkpoint.serde.types import _Transcript, _TranscriptEntry, _TranscriptRef

from wellkept.integrations.langgraph.codec import Codec, Memo
from wellkept.integrations.langgraph.messages import is_message
from wellkept.threads.protocol import Checkpoint, Header, Value, Write

# A transcript is stored as the plain list of its messages. Under this key the frame keeps, for
# each such channel, the transcript's id and head, and any entry id that is not its message's own.
_TRANSCRIPTS = "wellkept_transcripts"
_PARENTS_KEPT = 8


class Opened(NamedTuple):
    """A stored checkpoint whose frame has been decoded."""

    stored: Checkpoint
    versions: base.ChannelVersions
    transcripts: dict[str, Any]


class Recent(Memo):
    """A thread's memo, with the checkpoints that runs will most likely go on from."""

    def __init__(self) -> None:
        super().__init__()
        self._parents: dict[tuple[str, str | None], tuple[Opened, int]] = {}

    def keep(self, opened: Opened) -> None:
        """Keep a checkpoint in place of its parent."""
        namespace, id_, parent_id = opened.stored.header[:3]
        self._forget((namespace, parent_id))
        self._forget((namespace, id_))
        held = [*opened.stored.channels.values(), *(write.value for write in opened.stored.writes)]
        size = sum([sum(map(len, value.pieces)) for value in held])
        self._parents[namespace, id_] = opened, size
        self.size += size
        if len(self._parents) > _PARENTS_KEPT:
            self._forget(next(iter(self._parents)))

    def parent(self, namespace: str, checkpoint_id: str) -> Opened | None:
        return self._parents.get((namespace, checkpoint_id), (None, 0))[0]

    def _forget(self, key: tuple[str, str | None]) -> None:
        self.size -= self._parents.pop(key, (None, 0))[1]


def open_frame(codec: Codec, stored: Checkpoint) -> tuple[dict[str, Any], Opened]:
    frame = codec.decode_whole(stored.frame)
    return frame, Opened(stored, dict(frame["channel_versions"]), frame.pop(_TRANSCRIPTS, {}))


def channel_value(codec: Codec, opened: Opened, channel: str) -> Any:
    if pointer := opened.transcripts.get(channel):
        return _TranscriptRef(*pointer[:2])
    return codec.decode(opened.stored.channels[channel])


def transcript_entries(
    codec: Codec, opened: Opened, ref: _TranscriptRef
) -> list[_TranscriptEntry] | None:
    """The entries up to a head, if the checkpoint holds that transcript that far."""
    for channel, (transcript_id, head, other_ids) in opened.transcripts.items():
        if transcript_id == ref.transcript_id and head >= ref.head:
            messages = codec.decode(opened.stored.channels[channel])[: ref.head]
            return [
                _TranscriptEntry(seq, other_ids.get(str(seq)) or message.id, message)
                for seq, message in enumerate(messages, 1)
            ]
    return None


def unchanged(
    checkpoint: base.Checkpoint, new_versions: Collection[str], parent: Opened | None
) -> set[str]:
    """Returns the channels that keep the parent's stored value, even if edited in place since."""
    if parent is None:
        return set()
    versions = checkpoint["channel_versions"]
    return {
        name
        for name in parent.stored.channels
        if name not in new_versions
        and name in versions
        and versions[name] == parent.versions.get(name)
    }


def encode(
    codec: Codec,
    config: RunnableConfig,
    checkpoint: base.Checkpoint,
    metadata: Mapping[str, Any],
    *,
    parent: Opened | None = None,
    carried: Collection[str] = (),
) -> Opened:
    """Serialize a checkpoint whose transcripts are spelled out. `config` names its parent."""
    frame: dict[str, Any] = dict(checkpoint)
    channels: dict[str, Value] = {}
    transcripts = {}
    # Decrypting the parent shows the codec which pieces it need not encrypt again.
    for held in parent.stored.channels.values() if parent else ():
        codec.plain_pieces(held)
    for name, value in frame.pop("channel_values").items():
        if name in carried:
            continue
        if isinstance(value, _Transcript):
            other_ids = {
                str(entry.seq): entry.message_id
                for entry in value.entries
                if not is_message(entry.value) or entry.message_id != entry.value.id
            }
            transcripts[name] = [value.transcript_id, len(value.entries), other_ids]
            value = [entry.value for entry in value.entries]
        channels[name] = codec.encode(value)
    if parent is not None:
        channels |= {name: parent.stored.channels[name] for name in carried}
        transcripts |= {name: ref for name, ref in parent.transcripts.items() if name in carried}
    versions = dict(checkpoint["channel_versions"])
    channels = {name: channels[name] for name in (*versions, *channels) if name in channels}
    if transcripts:
        frame[_TRANSCRIPTS] = transcripts
    run_id, step = metadata.get("run_id"), metadata.get("step")
    deltas = metadata.get("counters_since_delta_snapshot") or ()
    header = Header(
        namespace=namespace_of(config),
        id=checkpoint["id"],
        parent_id=base.get_checkpoint_id(config) or None,
        run_id=None if run_id is None else str(run_id),
        step=step if isinstance(step, int) else None,
        at=checkpoint.get("ts"),
        replayed=[name for name in deltas if name in versions and name not in channels],
    )
    stored = Checkpoint(header, codec.encode_whole(frame), codec.encode_whole(metadata), channels)
    return Opened(stored, versions, transcripts)


def decode(codec: Codec, thread: str, stored: Checkpoint) -> tuple[base.CheckpointTuple, Opened]:
    frame, opened = open_frame(codec, stored)
    frame["channel_values"] = {name: channel_value(codec, opened, name) for name in stored.channels}
    namespace, parent_id = stored.header.namespace, stored.header.parent_id
    decoded = base.CheckpointTuple(
        config=config_of(thread, namespace, stored.header.id),
        checkpoint=cast(base.Checkpoint, frame),
        metadata=codec.decode_whole(stored.metadata),
        parent_config=config_of(thread, namespace, parent_id) if parent_id else None,
        pending_writes=decode_writes(codec, stored.writes),
    )
    return decoded, opened


def encode_writes(
    codec: Codec, writes: Iterable[tuple[str, Any]], task_id: str, task_path: str
) -> list[Write]:
    return [
        Write(task_path, task_id, base.WRITES_IDX_MAP.get(name, slot), name, codec.encode(value))
        for slot, (name, value) in enumerate(writes)
    ]


def decode_writes(codec: Codec, writes: Iterable[Write]) -> list[base.PendingWrite]:
    return [(write.task_id, write.channel, codec.decode(write.value)) for write in writes]


def namespace_of(config: RunnableConfig) -> str:
    return config["configurable"].get("checkpoint_ns") or ""


def config_of(thread: str, namespace: str, checkpoint_id: str | None) -> RunnableConfig:
    place = {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
    return {"configurable": place}


def config_of_run(place: RunnableConfig, metadata: Mapping[str, Any]) -> RunnableConfig:
    """Rebuild a run's config from a checkpoint's metadata, where LangGraph copies plain values."""
    return {"configurable": {**metadata, **place["configurable"]}, "metadata": dict(metadata)}
