"""LangGraph's checkpointer."""

import builtins
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_id,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import _Transcript, _TranscriptRef

from wellkept.api.database import Database, DatabaseOrUrl, own_or_borrow
from wellkept.api.internals import threads_of
from wellkept.common import values
from wellkept.common.cancellation import in_thread
from wellkept.common.closing import Closing
from wellkept.common.interrupts import interruptible
from wellkept.common.lru import Lru
from wellkept.common.telemetry import observed
from wellkept.common.twins import twin
from wellkept.errors import Conflict, InvalidInput
from wellkept.integrations.langgraph import checkpoints, copying, transcripts
from wellkept.integrations.langgraph.checkpoints import Recent, config_of, namespace_of
from wellkept.integrations.langgraph.deltas import delta_history
from wellkept.integrations.langgraph.thread import Thread
from wellkept.integrations.langgraph.users import user_of_run
from wellkept.memory.format_1 import CONTENT_STEPS
from wellkept.threads import retention
from wellkept.threads.open import open_threads
from wellkept.threads.protocol import Entry, ThreadStorage, Writes

_COPIED_AT_ONCE = 256


class WellkeptSaver(BaseCheckpointSaver[str], Closing):
    """A checkpointer, sync and async, whose storage grows with what each step changed.

    `db` is a `Database` or a URL. `user_of` names the user of a config, by default its
    `user_id`. A thread belongs to its first user: their `erase` takes it, and a call for another
    user raises Conflict. `ttl` expires a thread that has not been written for that many seconds.
    """

    def __init__(
        self,
        db: DatabaseOrUrl,
        *,
        user_of: Callable[[RunnableConfig], object] | None = None,
        serde: SerializerProtocol | None = None,
        ttl: float | None = None,
    ) -> None:
        super().__init__(serde=serde)
        if user_of is not None and not callable(user_of):
            raise values.wrong_type("user_of", "a function of a config", user_of)
        self._user_of = user_of or user_of_run
        self._ttl = None if ttl is None else values.lifetime(ttl)
        self._recent = Lru[str, Recent](Recent)
        opened, self._release = own_or_borrow(db, lambda url: open_threads(url, CONTENT_STEPS))
        self._storage: ThreadStorage = (
            threads_of(opened).backend if isinstance(opened, Database) else opened
        )

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread = self._thread(config)
        stored = thread.get(config)
        if stored is None:
            return None
        decoded, opened = thread.with_codec(checkpoints.decode, thread.id, stored)
        thread.keep(opened)
        return decoded

    @observed
    @interruptible
    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        """Checkpoints, newest first. With no `config`, thread by thread."""
        place = (config or {}).get("configurable", {})
        names = [place.get("thread_id")] if config else self._storage.names()
        user = self._user(config) if config else None
        matching = (
            found
            for name in names
            for found in self._named(name, user).matching(
                place.get("checkpoint_ns"),
                place.get("checkpoint_id"),
                (get_checkpoint_id(before) or None) if before else None,
                filter,
            )
        )
        yield from islice(matching, None if limit is None else max(limit, 0))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread = self._thread(config)
        parent = thread.parent(config)
        carried = checkpoints.unchanged(checkpoint, new_versions, parent)
        checkpoint = transcripts.spelled_out(thread, config, checkpoint, parent, carried)
        metadata = get_checkpoint_metadata(config, metadata)
        opened = thread.with_codec(
            checkpoints.encode, config, checkpoint, metadata, parent=parent, carried=carried
        )
        thread.keep(opened)
        try:
            self._put(thread, [opened.stored])
        except Conflict:
            self._recent.drop(thread.id)  # The owner's next step must not build on this one.
            raise
        return config_of(thread.id, namespace_of(config), checkpoint["id"])

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        thread = self._thread(config)
        if encoded := thread.with_codec(checkpoints.encode_writes, writes, task_id, task_path):
            checkpoint_id = config["configurable"]["checkpoint_id"]
            self._put(thread, [Writes(namespace_of(config), checkpoint_id, encoded)])

    def delete_thread(self, thread_id: str) -> None:
        thread = self._named(thread_id)
        self._storage.delete(thread.id)
        self._recent.drop(thread.id)

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Keep only the latest checkpoint of each namespace, or with "delete" none.

        Ancestors that a DeltaChannel is rebuilt from stay too.
        """
        if strategy not in ("keep_latest", "delete"):
            raise InvalidInput(f'strategy must be "keep_latest" or "delete", not {strategy!r}')
        for thread in map(self._named, values.sequence(thread_ids, "thread_ids")):
            if strategy == "delete":
                self._storage.delete(thread.id)
            else:
                self._storage.remove(thread.id, retention.all_but_latest)
            self._recent.drop(thread.id)

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Delete these runs' checkpoints, except those that a DeltaChannel is rebuilt from."""
        runs = {str(run_id) for run_id in values.sequence(run_ids, "run_ids")}
        for name in self._storage.names(sorted(runs)) if runs else ():
            if self._storage.remove(name, retention.of_runs(runs)):
                self._recent.drop(name)

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """Copy a thread's whole history. The copy belongs to the same user."""
        source, target = self._named(source_thread_id), self._named(target_thread_id)
        target.find("", None)  # A key-value back end learns whose a thread is by reading it.
        present = {stored.header[:2]: stored.writes for stored in target.history()}
        history = source.history()
        while some := [*islice(history, _COPIED_AT_ONCE)]:
            target = target._replace(user=target.user or some[0].user)
            lacking = (copying.missing(stored, present.get(stored.header[:2])) for stored in some)
            self._put(target, [*chain.from_iterable(lacking)])

    def copy_from(self, saver: BaseCheckpointSaver[Any]) -> int:
        """Copy every thread of another saver, history and pending writes too, and count them.

        What is already here is skipped, so it is safe to run again.
        """
        if not isinstance(saver, BaseCheckpointSaver):
            raise values.wrong_type("saver", "a LangGraph checkpointer", saver)
        copied = set()
        for found in saver.list(None):
            thread = self._thread(checkpoints.config_of_run(found.config, found.metadata))
            if thread.id not in copied:
                thread.find("", None)  # Raises if the thread here is another user's.
            stored = copying.encode(thread, saver, found)
            present = thread.find(stored.header.namespace, stored.header.id)
            self._put(thread, [*copying.missing(stored, present.writes if present else None)])
            copied.add(thread.id)
        return len(copied)

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return delta_history(self._thread(config), config, channels) if channels else {}

    def get_transcript(self, *, config: RunnableConfig, ref: _TranscriptRef) -> _Transcript:
        return transcripts.read(self._thread(config), config, ref)

    def get_next_version(self, current: Any, channel: None) -> Any:
        # Text sorts with the versions of threads that came from LangGraph's own savers. Theirs end
        # in a random number to tell forks apart, but we never look a value up by its version.
        if isinstance(current, int | float):
            return current + 1
        return f"{int((current or '0').partition('.')[0]) + 1:032}"

    def close(self) -> None:
        """Close the database, if this saver opened it from a URL."""
        self._release()

    aget_tuple = twin(get_tuple)
    aput = twin(put)
    aput_writes = twin(put_writes)
    adelete_thread = twin(delete_thread)
    aprune = twin(prune)
    adelete_for_runs = twin(delete_for_runs)
    acopy_thread = twin(copy_thread)
    acopy_from = twin(copy_from)
    aget_delta_channel_history = twin(get_delta_channel_history)
    aget_transcript = twin(get_transcript)

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        found = self.list(config, filter=filter, before=before, limit=limit)
        while some := await in_thread(builtins.list, islice(found, 4)):
            for each in some:
                yield each

    def _put(self, thread: Thread, entries: Sequence[Entry]) -> None:
        if entries:
            self._storage.put(thread.id, entries, user=thread.user, ttl=self._ttl)

    def _thread(self, config: RunnableConfig) -> Thread:
        return self._named(config.get("configurable", {}).get("thread_id"), self._user(config))

    def _named(self, thread_id: object, user: str | None = None) -> Thread:
        if thread_id is None:
            raise InvalidInput('A thread_id is needed, as in {"configurable": {"thread_id": "1"}}')
        return Thread(str(thread_id), self._storage, self.serde, self._recent, user, self._user)

    def _user(self, config: RunnableConfig) -> str | None:
        try:
            user = self._user_of(config)
        except KeyError:
            return None  # A snapshot's config, as given to update_state, has only the ids.
        return None if user is None else str(user) or None
