"""How threads lie in a key-value service. This is the stored format.

A thread is a group, and each checkpoint or batch of writes is one record in it, under the name

    namespace digest / checkpoint id, inverted / "c" or "w", then a rising stamp and a random tail

So a listing starts at the latest checkpoint, and has each one's writes next to it. No name is
written twice, which leaves nothing for two writers to race for or for a replica to hold stale.
"""

import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Self

import ormsgpack

from wellkept import limits
from wellkept.common import values
from wellkept.errors import LimitExceeded
from wellkept.storage.digests import digest

CHECKPOINT, WRITES = "c", "w"


class Record(NamedTuple):
    thread: str
    #: Seconds since 1970. Services expire late: KV after a minute at least, D1 when it is swept.
    expires_at: float | None
    #: The names of its parent's writes from which a checkpoint rebuilds a DeltaChannel.
    needs: Sequence[str]
    #: As `packing` makes it.
    body: bytes
    user: str | None = None

    def pack(self) -> bytes:
        return ormsgpack.packb([self.thread.encode(errors="surrogatepass"), *self[1:]])

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        thread, *rest = ormsgpack.unpackb(packed)
        return cls(thread.decode(errors="surrogatepass"), *rest)

    @property
    def is_live(self) -> bool:
        return self.expires_at is None or self.expires_at > time.time()


class Place(NamedTuple):
    """One checkpoint's records, each list from first written to last."""

    prefix: str
    versions: list[str]
    writes: list[str]

    @property
    def namespace(self) -> str:
        return self.prefix.split("/")[0]

    @property
    def age(self) -> str:
        """Sorts newest first, across namespaces."""
        return self.prefix.split("/")[1]


def places(names: Iterable[str]) -> Iterator[Place]:
    """A listing, checkpoint by checkpoint."""
    for prefix, together in groupby(names, key=prefix_in):
        found = list(together)
        of_type = ([n for n in found if n[len(prefix)] == kind] for kind in (CHECKPOINT, WRITES))
        yield Place(prefix, *of_type)


def age_of(checkpoint_id: str) -> str:
    encoded = values.identifier(checkpoint_id, "checkpoint_id").encode()
    if len(encoded) > limits.KV_CHECKPOINT_ID_BYTES:
        raise LimitExceeded(
            f"checkpoint_id is longer than the limit of {limits.KV_CHECKPOINT_ID_BYTES} bytes"
        )
    # The last character sorts an id after the longer ones that start with it.
    return bytes(255 - byte for byte in encoded).hex() + "z"


def prefix_of(namespace: str, checkpoint_id: str | None = None) -> str:
    return digest(namespace) + ("/" if checkpoint_id is None else f"/{age_of(checkpoint_id)}/")


def prefix_in(name: str) -> str:
    return name[: name.rindex("/") + 1]


def new_name(prefix: str, kind: str, stamp: int) -> str:
    return f"{prefix}{kind}{stamp:016x}{secrets.token_hex(4)}"


def stamp_in(name: str) -> int:
    return int(name[-24:-8], 16)
