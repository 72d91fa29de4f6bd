"""One thread, as a saver reads it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, get_checkpoint_id
from langgraph.checkpoint.serde.base import SerializerProtocol

from wellkept.common.lru import Lru
from wellkept.integrations.langgraph import checkpoints
from wellkept.integrations.langgraph.checkpoints import Opened, Recent, namespace_of
from wellkept.integrations.langgraph.codec import Codec
from wellkept.threads.cache import weigh
from wellkept.threads.protocol import Checkpoint, ThreadStorage, check_user

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Thread(NamedTuple):
    """A thread as one user sees it. Reading raises Conflict if it belongs to another."""

    id: str
    storage: ThreadStorage
    serde: SerializerProtocol
    cache: Lru[str, Recent]
    user: str | None
    user_of: Callable[[RunnableConfig], str | None]

    def with_codec(
        self,
        work: Callable[Concatenate[Codec, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Call a function, which does no I/O, with a codec on the thread's locked memo."""
        recent = self.cache.get(self.id)
        try:
            with recent.lock:
                return work(Codec(self.serde, recent), *args, **kwargs)
        finally:
            weigh(self.cache, self.id, recent)

    def keep(self, opened: Opened) -> None:
        """Cache a checkpoint that a run will most likely go on from."""
        recent = self.cache.get(self.id)
        with recent.lock:
            recent.keep(opened)
        weigh(self.cache, self.id, recent)

    def get(self, config: RunnableConfig) -> Checkpoint | None:
        return self.find(namespace_of(config), get_checkpoint_id(config) or None)

    def find(self, namespace: str, checkpoint_id: str | None) -> Checkpoint | None:
        stored = self.storage.get(self.id, namespace, checkpoint_id)
        return None if stored is None else self._checked(stored)

    def history(
        self, namespace: str | None = None, before: str | None = None
    ) -> Iterator[Checkpoint]:
        return map(self._checked, self.storage.history(self.id, namespace, before))

    def parent(self, config: RunnableConfig) -> Opened | None:
        """The checkpoint that `config` names, if it is still there. Its writes may be stale."""
        if not (checkpoint_id := get_checkpoint_id(config)):
            return None
        recent = self.cache.peek(self.id)
        if recent and (opened := recent.parent(namespace_of(config), checkpoint_id)):
            return opened
        if (stored := self.get(config)) is None:
            return None
        return self.with_codec(checkpoints.open_frame, stored)[1]

    def matching(
        self,
        namespace: str | None,
        checkpoint_id: str | None,
        before: str | None,
        wanted: Mapping[str, Any] | None,
    ) -> Iterator[CheckpointTuple]:
        for stored in self._candidates(namespace, checkpoint_id, before):
            if wanted:
                metadata = self.with_codec(Codec.decode_whole, stored.metadata)
                if any(metadata.get(key) != value for key, value in wanted.items()):
                    continue
            yield self.with_codec(checkpoints.decode, self.id, stored)[0]

    def _candidates(
        self, namespace: str | None, checkpoint_id: str | None, before: str | None
    ) -> Iterator[Checkpoint]:
        if not checkpoint_id:
            yield from self.history(namespace, before)
        elif namespace is None:
            history = self.history(None, before)
            yield from (stored for stored in history if stored.header.id == checkpoint_id)
        elif before is None or checkpoint_id < before:
            yield from filter(None, [self.find(namespace, checkpoint_id)])

    def _checked(self, stored: Checkpoint) -> Checkpoint:
        owner = stored.user
        if owner is None and self.user is not None:
            # Format 1 recorded no user on key-value services, but the run's metadata names one.
            metadata = self.with_codec(Codec.decode_whole, stored.metadata)
            place = checkpoints.config_of(self.id, stored.header.namespace, stored.header.id)
            owner = self.user_of(checkpoints.config_of_run(place, metadata))
        check_user(self.id, owner, self.user)
        return stored
