"""Threads that last only as long as their saver, as plain objects.

Nothing else can reach them, so they need no SQL, no compression and no numbers for their pieces.
"""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from wellkept.common import forks, values
from wellkept.common.cancellation import committing
from wellkept.errors import Unavailable
from wellkept.threads import retention
from wellkept.threads.protocol import (
    Checkpoint,
    Choice,
    Entry,
    Value,
    Write,
    Writes,
    check_user,
    settled,
)
from wellkept.threads.retention import Key


class _Start(NamedTuple):
    """A value whose pieces are only the first `length` of a list that later values extend."""

    value: Value
    length: int

    def whole(self) -> Value:
        format_, head, pieces, encrypted = self.value
        return Value(format_, head, pieces[: self.length], encrypted)


class _Thread:
    def __init__(self, user: str | None) -> None:
        self.user = user
        self.expires_at: datetime | None = None
        self.checkpoints: dict[Key, tuple[Checkpoint, dict[str, _Start]]] = {}
        self.writes: dict[Key, list[Write]] = {}
        self.latest: dict[str, str] = {}
        self._pieces: dict[bytes, bytes] = {}
        self._lists: dict[tuple[str, str], list[bytes]] = {}

    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= values.now()

    def add(self, entry: Entry) -> None:
        if isinstance(entry, Writes):
            writes = [Write(*write[:-1], self._with_known(write.value)) for write in entry.writes]
            self.writes.setdefault(entry[:2], []).extend(writes)
            return
        namespace, id_ = key = entry.header[:2]
        channels = {name: self._extend((namespace, name), v) for name, v in entry.channels.items()}
        latest = max(id_, self.latest.get(namespace, ""))
        self.checkpoints[key] = Checkpoint(*entry[:3], {}), channels
        self.latest[namespace] = latest

    def get(self, key: Key) -> Checkpoint | None:
        if key not in self.checkpoints:
            return None
        bare, starts = self.checkpoints[key]
        channels = {name: start.whole() for name, start in starts.items()}
        return Checkpoint(*bare[:3], channels, settled(self.writes.get(key, ())), self.user)

    def without(self, doomed: set[Key]) -> "_Thread":
        """Build it anew, so that no piece outlives the values that held it."""
        rest = _Thread(self.user)
        rest.expires_at = self.expires_at
        rest.writes = {key: writes for key, writes in self.writes.items() if key not in doomed}
        for key in self.checkpoints:
            if key not in doomed and (checkpoint := self.get(key)):
                rest.add(checkpoint)
        return rest

    def _extend(self, channel: tuple[str, str], value: Value) -> _Start:
        """Use the list of the channel's last value, if this one only adds to it."""
        format_, head, pieces, encrypted = value
        shared = self._lists.get(channel)
        if shared is None or shared != pieces[: len(shared)]:
            shared = self._lists[channel] = []
        new = pieces[len(shared) :]
        shared += map(self._pieces.setdefault, new, new)
        return _Start(Value(format_, head, shared, encrypted), len(pieces))

    def _with_known(self, value: Value) -> Value:
        format_, head, pieces, encrypted = value
        return Value(format_, head, list(map(self._pieces.setdefault, pieces, pieces)), encrypted)


class MemoryThreads:
    """The `ThreadStorage` of ":memory:"."""

    def __init__(self) -> None:
        self._lock = forks.Lock()
        #: The least recently written first.
        self._threads: OrderedDict[str, _Thread] | None = OrderedDict()

    def put(
        self, thread: str, entries: Sequence[Entry], *, user: str | None, ttl: float | None
    ) -> None:
        values.identifier(thread, "thread")
        values.optional_identifier(user, "user")
        for entry in entries:
            id_ = entry.checkpoint_id if isinstance(entry, Writes) else entry.header.id
            values.identifier(id_, "checkpoint_id")
        with committing(), self._lock:
            threads = self._live()
            held = threads.get(thread) or _Thread(user)
            check_user(thread, held.user, user)
            held.user = held.user or user
            held.expires_at = values.now() + timedelta(seconds=ttl) if ttl else None
            for entry in entries:
                held.add(entry)
            threads[thread] = held
            threads.move_to_end(thread)

    def get(self, thread: str, namespace: str, checkpoint_id: str | None) -> Checkpoint | None:
        values.identifier(thread, "thread")
        with self._lock:
            held = self._live().get(thread)
            if held is None:
                return None
            return held.get((namespace, checkpoint_id or held.latest.get(namespace, "")))

    def history(
        self, thread: str, namespace: str | None = None, before: str | None = None
    ) -> Iterator[Checkpoint]:
        with self._lock:
            held = self._live().get(thread)
            keys = list(held.checkpoints if held else ())
        for id_, its_namespace in sorted((key[::-1] for key in keys), reverse=True):
            is_wanted = namespace in (None, its_namespace) and (before is None or id_ < before)
            if is_wanted and (found := self.get(thread, its_namespace, id_)):
                yield found

    def names(self, run_ids: Sequence[str] | None = None) -> Iterator[str]:
        with self._lock:
            return iter(sorted(self._live()))

    def remove(self, thread: str, choose: Choice) -> int:
        with committing(), self._lock:
            threads = self._live()
            if (held := threads.get(thread)) is None:
                return 0
            headers = [bare.header for bare, _ in held.checkpoints.values()]
            chosen = {header[:2] for header in choose(headers)}
            rest = held.without(retention.doomed(chosen, held.checkpoints, held.writes))
            if rest.checkpoints or rest.writes:
                threads[thread] = rest
            else:
                del threads[thread]
            return len(chosen)

    def delete(self, thread: str) -> bool:
        with committing(), self._lock:
            return self._live().pop(thread, None) is not None

    def close(self) -> None:
        self._threads = None

    def _live(self) -> OrderedDict[str, _Thread]:
        """Drop the threads that have expired. A saver has one `ttl`, so they are the first."""
        if (threads := self._threads) is None:
            raise Unavailable("This saver has been closed. Create a new one.")
        while threads and next(iter(threads.values())).has_expired():
            threads.popitem(last=False)
        return threads
