"""What a checkpoint is made of, and what a back end has to do to keep it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from wellkept.errors import Conflict


class Value(NamedTuple):
    """A serialized value: `head` and then every piece, joined.

    The cuts fall so that the next step's value has mostly the same pieces. A back end may store
    equal pieces once, or store them all as they come.
    """

    #: The serializer's name for its format, such as "msgpack".
    format: str
    head: bytes
    pieces: list[bytes]
    #: Whether each piece was encrypted, on its own.
    encrypted: bool


class Write(NamedTuple):
    """One output of a task that ran after a checkpoint."""

    task_path: str
    task_id: str
    #: Its place among the task's outputs. Negative for an error, interrupt or resume value.
    slot: int
    channel: str
    value: Value


class Header(NamedTuple):
    """What can be known of a checkpoint without its serializer."""

    namespace: str
    id: str
    parent_id: str | None
    run_id: str | None
    step: int | None
    at: str | None
    #: Channels that have no value here, and are rebuilt from the writes of ancestors.
    replayed: Sequence[str]


class Checkpoint(NamedTuple):
    header: Header
    #: The framework's own bookkeeping: versions, and which node has seen which.
    frame: Value
    metadata: Value
    channels: dict[str, Value]
    #: Filled in by reads, as `settled` leaves them. `put` ignores them.
    writes: Sequence[Write] = ()
    #: The user that its thread belongs to. Filled in by reads too.
    user: str | None = None


class Writes(NamedTuple):
    """Writes to add to a checkpoint, which may itself arrive later."""

    namespace: str
    checkpoint_id: str
    writes: Sequence[Write]


Entry: TypeAlias = Checkpoint | Writes


def check_user(thread: str, owner: str | None, user: str | None) -> None:
    """Raise Conflict if a call for `user` has reached a thread that belongs to someone else."""
    if owner is not None and user not in (None, owner):
        raise Conflict(
            f"Thread {thread!r} belongs to another user than {user!r}. Use another thread_id or, "
            "to share threads, give WellkeptSaver a user_of that returns the group, or None."
        )


def settled(writes: Iterable[Write]) -> list[Write]:
    """Drop repeated writes, given in order of arrival, and sort the rest as they are to be applied.

    A task's output stands as first written. Its error, interrupt or resume value is the last.
    """
    slots: dict[tuple[str, int], Write] = {}
    for write in writes:
        if write.slot < 0 or (write.task_id, write.slot) not in slots:
            slots[write.task_id, write.slot] = write
    return sorted(slots.values(), key=lambda write: write[:3])


#: Given the headers of all of a thread's checkpoints, picks those to remove.
Choice = Callable[[Sequence[Header]], Sequence[Header]]


class ThreadStorage(Protocol):
    """A back end for checkpoints. It is called from many threads at once.

    Every checkpoint goes in and comes out whole. `ttl` is in seconds: 0 and None never expire.
    What has expired is never returned. A thread belongs to the first user that it is written for,
    and a write for another raises Conflict.
    """

    def put(
        self, thread: str, entries: Sequence[Entry], *, user: str | None, ttl: float | None
    ) -> None:
        """Store one or more entries. A checkpoint replaces any with its namespace and id."""

    def get(self, thread: str, namespace: str, checkpoint_id: str | None) -> Checkpoint | None:
        """One checkpoint, or with no id the namespace's latest: the one with the highest id."""

    def history(
        self, thread: str, namespace: str | None = None, before: str | None = None
    ) -> Iterator[Checkpoint]:
        """Checkpoints by falling id, below `before`, of one namespace or all.

        They are read as they are needed, and no lock is held while the caller has one.
        """

    def names(self, run_ids: Sequence[str] | None = None) -> Iterator[str]:
        """Every thread. With `run_ids`, those that hold none of these runs may be left out."""

    def remove(self, thread: str, choose: Choice) -> int:
        """Remove the chosen checkpoints with their writes, and count them."""

    def delete(self, thread: str) -> bool:
        """Remove a thread, and say whether there was one."""

    def close(self) -> None:
        """Let go of connections and caches."""
