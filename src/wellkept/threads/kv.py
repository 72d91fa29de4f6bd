"""Threads in a key-value service, where each checkpoint is stored whole, in one request."""

import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import NamedTuple

from wellkept import limits
from wellkept.common import values
from wellkept.common.cancellation import committing
from wellkept.errors import LimitExceeded, NotFound, Unavailable
from wellkept.storage.digests import digest
from wellkept.storage.kv.base import KeyValues
from wellkept.threads import kv_records as records
from wellkept.threads import packing
from wellkept.threads.cache import Cached, ThreadCache
from wellkept.threads.kv_records import Place, Record
from wellkept.threads.protocol import Checkpoint, Choice, Entry, Write, Writes, check_user, settled

_PARENTS_KEPT = 64


class _Seen(Cached):
    """One thread's user, and the writes that this process has lately put or read in it."""

    def __init__(self) -> None:
        super().__init__()
        self.user: str | None = None
        self._channels: OrderedDict[str, dict[str, set[str]]] = OrderedDict()
        self._stamp = 0

    def next_stamp(self) -> int:
        """Later than all that were seen, even those from a machine whose clock is ahead."""
        self._stamp = max(self._stamp + 1, time.time_ns())
        return self._stamp

    def note(self, name: str, writes: Iterable[Write]) -> None:
        prefix = records.prefix_in(name)
        self._stamp = max(self._stamp, records.stamp_in(name))
        self._channels.setdefault(prefix, {})[name] = {write.channel for write in writes}
        self._channels.move_to_end(prefix)
        if len(self._channels) > _PARENTS_KEPT:
            self._channels.popitem(last=False)
        self.size = limits.KIB * sum(map(len, self._channels.values()))

    def writing_to(self, prefix: str, channels: Sequence[str]) -> list[str]:
        seen = self._channels.get(prefix, {})
        return [name for name, written in seen.items() if not written.isdisjoint(channels)]


class _Found(NamedTuple):
    place: Place
    record: Record
    writes: dict[str, list[Write]]

    def whole(self) -> Checkpoint:
        writes = settled(chain.from_iterable(self.writes.values()))
        checkpoint = packing.unpack_checkpoint(self.record.body)
        return checkpoint._replace(writes=writes, user=self.record.user)


class KeyValueThreads:
    """The `ThreadStorage` of Redis, Cloudflare KV and D1.

    These services can't refuse a write, so every record names its thread's user. A run starts with
    a read, and its writes are checked against the user that was found there.
    """

    def __init__(self, service: KeyValues) -> None:
        self._open_service: KeyValues | None = service
        self._seen = ThreadCache(_Seen)

    @property
    def _service(self) -> KeyValues:
        if self._open_service is None:
            raise Unavailable("This saver has been closed. Create a new one.")
        return self._open_service

    def put(
        self, thread: str, entries: Sequence[Entry], *, user: str | None, ttl: float | None
    ) -> None:
        for entry in entries:
            if isinstance(entry, Writes):
                self._put_writes(thread, entry, user, ttl)
            else:
                self._put_checkpoint(thread, entry, user, ttl)

    def _put_checkpoint(
        self, thread: str, checkpoint: Checkpoint, user: str | None, ttl: float | None
    ) -> None:
        header, needs = checkpoint.header, []
        if header.parent_id and header.replayed:
            parent = records.prefix_of(header.namespace, header.parent_id)
            with self._seen.using(thread) as seen:
                needs = seen.writing_to(parent, header.replayed)
        record = Record(thread, None, needs, packing.pack_checkpoint(checkpoint), user)
        self._add(records.prefix_of(header.namespace, header.id), records.CHECKPOINT, record, ttl)

    def _put_writes(self, thread: str, entry: Writes, user: str | None, ttl: float | None) -> None:
        namespace, checkpoint_id, writes = entry
        record = Record(thread, None, (), packing.pack_writes(writes), user)
        name = self._add(records.prefix_of(namespace, checkpoint_id), records.WRITES, record, ttl)
        with self._seen.using(thread) as seen:
            seen.note(name, writes)

    def get(self, thread: str, namespace: str, checkpoint_id: str | None) -> Checkpoint | None:
        group = digest(thread)
        places = self._places(group, records.prefix_of(namespace, checkpoint_id))
        found = next(self._read(group, places, first_page=1), None)
        with self._seen.using(thread) as seen:
            if found is None:
                if not namespace and checkpoint_id is None:
                    seen.user = None  # The thread is new, or was deleted or has expired.
                return None
            seen.user = found.record.user or seen.user
            for name, writes in found.writes.items():
                seen.note(name, writes)
        return found.whole()

    def history(
        self, thread: str, namespace: str | None = None, before: str | None = None
    ) -> Iterator[Checkpoint]:
        group, start = digest(thread), "" if before is None else records.age_of(before)
        places: Iterable[Place]
        if namespace is None:
            places = sorted(self._places(group), key=lambda place: place.age)
        else:
            places = self._places(group, records.prefix_of(namespace))
        # `before` itself is read too, for what it needs of its parent.
        needed: dict[str, set[str]] = {}
        for found in self._read(group, (place for place in places if place.age >= start)):
            for name in found.record.needs:
                needed.setdefault(records.prefix_in(name), set()).add(name)
            if not needed.pop(found.place.prefix, set()) <= found.writes.keys():
                raise NotFound(
                    f"Can't rebuild a DeltaChannel in thread {thread!r}: a write of checkpoint "
                    f"{found.whole().header.id} has expired, was deleted or has not arrived yet."
                )
            if found.place.age != start:
                yield found.whole()

    def names(self, run_ids: Sequence[str] | None = None) -> Iterator[str]:
        for group in self._service.groups():
            for found in islice(self._read(group, self._places(group), first_page=1), 1):
                yield found.record.thread

    def remove(self, thread: str, choose: Choice) -> int:
        group = digest(thread)
        places = list(self._places(group))
        stored = list(self._read(group, (place._replace(writes=[]) for place in places)))
        headers = {found.place.prefix: found.whole().header for found in stored}
        chosen = {(header.namespace, header.id) for header in choose(list(headers.values()))}
        doomed = {prefix for prefix, h in headers.items() if (h.namespace, h.id) in chosen}
        # Writes without a checkpoint: older ones came after it was pruned, newer ones await it.
        latest = {found.place.namespace: found.place.age for found in reversed(stored)}
        doomed |= {
            place.prefix
            for place in places
            if not place.versions and place.age > latest.get(place.namespace, place.age)
        }
        self._delete(group, [place for place in places if place.prefix in doomed])
        return len(chosen)

    def delete(self, thread: str) -> bool:
        group = digest(thread)
        places = list(self._places(group))
        self._delete(group, places)
        self._seen.drop(thread)
        return bool(places)

    def close(self) -> None:
        self._seen = ThreadCache(_Seen)
        service, self._open_service = self._open_service, None
        if service is not None:
            service.close()

    def _add(self, prefix: str, kind: str, record: Record, ttl: float | None) -> str:
        service = self._service
        user = values.optional_identifier(record.user, "user")
        with self._seen.using(record.thread) as seen:
            check_user(record.thread, seen.user, user)
            seen.user = user = seen.user or user
            name = records.new_name(prefix, kind, seen.next_stamp())
        packed = record._replace(expires_at=time.time() + ttl if ttl else None, user=user).pack()
        if len(packed) > service.largest_value:
            what = "This checkpoint" if kind == records.CHECKPOINT else "This task's output"
            raise LimitExceeded(
                f"{what} takes {len(packed):,} bytes compressed, and the limit on "
                f"{service.service} is {service.largest_value:,}. Keep large data out of the "
                "graph's state, or use SQLite or Postgres."
            )
        with committing():
            service.put(digest(record.thread), name, packed, ttl or 0)
        return name

    def _places(self, group: str, prefix: str = "") -> Iterator[Place]:
        return records.places(self._service.names(group, prefix))

    def _read(self, group: str, places: Iterable[Place], first_page: int = 8) -> Iterator[_Found]:
        """The live checkpoints at these places, fetched in pages that grow."""
        remaining = (place for place in places if place.versions)
        for size in chain([first_page], repeat(32)):
            if not (page := list(islice(remaining, size))):
                return
            names = [name for place in page for name in place.versions + place.writes]
            fetched = self._service.get(group, names)
            live = {n: r for n, packed in fetched.items() if (r := Record.unpack(packed)).is_live}
            for place in page:
                if versions := [live[name] for name in place.versions if name in live]:
                    bodies = ((name, live[name].body) for name in place.writes if name in live)
                    writes = {name: packing.unpack_writes(body) for name, body in bodies}
                    yield _Found(place, versions[-1], writes)

    def _delete(self, group: str, places: Sequence[Place]) -> None:
        """Oldest first and writes last, so that an interruption leaves no checkpoint in part."""
        oldest_first = sorted(places, key=lambda place: place.age, reverse=True)
        versions = [name for place in oldest_first for name in place.versions]
        writes = [name for place in places for name in place.writes]
        with committing():
            self._service.delete(group, versions + writes)
