"""One thread, as a saver reads it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, get_checkpoint_id
from langgraph.checkpoint.serde.base import SerializerProtocol

from wellkept.integrations.langgraph import checkpoints
from wellkept.integrations.langgraph.checkpoints import Opened, Recent, namespace_of
from wellkept.integrations.langgraph.codec import Codec
from wellkept.threads.cache import ThreadCache
from wellkept.threads.protocol import Checkpoint, ThreadStorage


class Thread(NamedTuple):
    id: str
    storage: ThreadStorage
    serde: SerializerProtocol
    cache: ThreadCache[Recent]

    @contextmanager
    def codec(self) -> Iterator[tuple[Codec, Recent]]:
        """Other users of the thread wait for this block, so it does no I/O and never yields."""
        with self.cache.using(self.id) as recent:
            yield Codec(self.serde, recent), recent

    def get(self, config: RunnableConfig) -> Checkpoint | None:
        return self.storage.get(self.id, namespace_of(config), get_checkpoint_id(config) or None)

    def parent(self, config: RunnableConfig) -> Opened | None:
        """The checkpoint that `config` names, if it is still there. Its writes may be stale."""
        if not (checkpoint_id := get_checkpoint_id(config)):
            return None
        recent = self.cache.peek(self.id)
        if recent and (opened := recent.parent(namespace_of(config), checkpoint_id)):
            return opened
        if (stored := self.get(config)) is None:
            return None
        with self.codec() as (codec, _):
            return checkpoints.open_frame(codec, stored)[1]

    def matching(
        self,
        namespace: str | None,
        checkpoint_id: str | None,
        before: str | None,
        wanted: Mapping[str, Any] | None,
    ) -> Iterator[CheckpointTuple]:
        for stored in self._candidates(namespace, checkpoint_id, before):
            with self.codec() as (codec, _):
                if wanted:
                    metadata = codec.decode_whole(stored.metadata)
                    if any(metadata.get(key) != value for key, value in wanted.items()):
                        continue
                decoded = checkpoints.decode(codec, self.id, stored)[0]
            yield decoded

    def _candidates(
        self, namespace: str | None, checkpoint_id: str | None, before: str | None
    ) -> Iterator[Checkpoint]:
        if not checkpoint_id:
            yield from self.storage.history(self.id, namespace, before)
        elif namespace is None:
            history = self.storage.history(self.id, None, before)
            yield from (stored for stored in history if stored.header.id == checkpoint_id)
        elif before is None or checkpoint_id < before:
            yield from filter(None, [self.storage.get(self.id, namespace, checkpoint_id)])
