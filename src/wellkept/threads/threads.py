"""A database's threads, for those who look after them: the command line, erasure, the inspector."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.storage.base import Storage
from wellkept.storage.owners import Owner
from wellkept.storage.queries import thread_tables as tables
from wellkept.threads import retention
from wellkept.threads.progress import Progress, progress
from wellkept.threads.protocol import Checkpoint
from wellkept.threads.sql import SqlThreads
from wellkept.threads.view import view

# LangGraph's routing, rather than the graph's own state.
_ROUTING = ("branch:", "join:")


@dataclass(frozen=True, kw_only=True)
class ThreadInfo:
    id: str
    user: str | None
    checkpoints: int
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class CheckpointInfo:
    id: str
    #: Empty for the graph itself, else the path of a subgraph.
    namespace: str
    parent_id: str | None
    step: int | None
    at: datetime | None
    #: JSON-ready: a dict, or text such as "<encrypted>".
    metadata: Any
    progress: Progress
    _stored: Checkpoint = field(repr=False)

    def state(self) -> JsonObject:
        """Each channel's value, JSON-ready. See `view` for how objects are shown."""
        channels, replayed = self._stored.channels, self._stored.header.replayed
        shown = {name: view(v) for name, v in channels.items() if not name.startswith(_ROUTING)}
        return shown | dict.fromkeys(replayed, "<a DeltaChannel, rebuilt from earlier writes>")

    def writes(self) -> list[JsonObject]:
        """What tasks wrote after this checkpoint, interrupts and errors included, JSON-ready."""
        return [
            {"task": write.task_id, "channel": write.channel, "value": view(write.value)}
            for write in self._stored.writes
            if not write.channel.startswith(_ROUTING)
        ]


class Threads:
    """Reached as `Database._threads`. An expired thread is never shown, swept or not."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.backend = SqlThreads(storage)

    def page(
        self, *, user: str | None = None, limit: int | None = None, after: str | None = None
    ) -> list[ThreadInfo]:
        """List threads in order of their ids. `after` is the last id of the page before."""
        user = values.optional_identifier(user, "user")
        after = values.optional_identifier(after, "after")
        limit = values.optional_integer(limit, "limit")
        with self._storage.administer() as tx:
            rows = tables.page(tx, user=user, after=after, limit=limit)
        return [_thread_info(row) for row in rows]

    def get(self, thread: str) -> ThreadInfo | None:
        with self._storage.read(Owner.THREAD.named(thread)) as tx:
            row = tables.describe(tx)
        return None if row is None else _thread_info(row)

    def checkpoints(
        self,
        thread: str,
        *,
        namespace: str | None = None,
        limit: int | None = None,
        before: str | None = None,
    ) -> list[CheckpointInfo]:
        """List checkpoints, newest first. `before` is the last id of the previous page."""
        history = self.backend.history(thread, namespace, before)
        return list(map(_checkpoint_info, islice(history, values.optional_integer(limit, "limit"))))

    def checkpoint(
        self, thread: str, checkpoint_id: str | None = None, *, namespace: str = ""
    ) -> CheckpointInfo | None:
        """One checkpoint, by default the latest."""
        stored = self.backend.get(thread, namespace, checkpoint_id)
        return None if stored is None else _checkpoint_info(stored)

    def progress_of(self, threads: Sequence[str]) -> list[Progress | None]:
        """How each thread stands at its latest checkpoint, if it has one."""
        return [latest and progress(latest) for latest in self.backend.latest(threads)]

    def prune(self, thread: str) -> int:
        """Remove the checkpoints that the thread doesn't need to go on, and count them."""
        return self.backend.remove(thread, retention.all_but_latest)

    def delete(self, thread: str) -> bool:
        return self.backend.delete(thread)

    def sweep(self) -> int:
        """Free the space of a bounded number of expired threads, and count them."""
        return self.backend.sweep()


def _thread_info(row: tables.ThreadRow) -> ThreadInfo:
    return ThreadInfo(
        id=row.id,
        user=row.user,
        checkpoints=row.checkpoints,
        created_at=values.from_microseconds(row.created_at),
        updated_at=values.from_microseconds(row.updated_at),
        expires_at=None if row.expires_at is None else values.from_microseconds(row.expires_at),
    )


def _checkpoint_info(stored: Checkpoint) -> CheckpointInfo:
    header = stored.header
    return CheckpointInfo(
        id=header.id,
        namespace=header.namespace,
        parent_id=header.parent_id,
        step=header.step,
        at=values.optional_moment(header.at or None, "a checkpoint's time"),
        metadata=view(stored.metadata),
        progress=progress(stored),
        _stored=stored,
    )
