"""What an adapter has to supply."""

from collections.abc import Iterator, Sequence
from typing import Protocol


class KeyValues(Protocol):
    """Values in groups. A name is written once, and its value never changes.

    Groups and names are short ASCII, and a group has no "/". An adapter may return a value for a
    while after its `ttl`, and may list a name whose value has gone. It serves many threads at once.
    """

    #: What to call the service in a message.
    service: str
    largest_value: int

    def put(self, group: str, name: str, value: bytes, ttl: float) -> None:
        """Store a value for `ttl` seconds, or with 0 for good."""

    def get(self, group: str, names: Sequence[str]) -> dict[str, bytes]:
        """The values of those names that have one."""

    def delete(self, group: str, names: Sequence[str]) -> None: ...

    def names(self, group: str, prefix: str = "") -> Iterator[str]:
        """The names that go on from `prefix`, in order, fetched as they are needed."""

    def groups(self) -> Iterator[str]:
        """Each group once."""

    def close(self) -> None: ...


#: Sorts after every character of a name.
AFTER_ALL = "\x7f"


def page_sizes() -> Iterator[int]:
    """For listings. Most callers want only the first few names."""
    yield 50
    while True:
        yield 1000
