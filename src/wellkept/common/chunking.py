"""Working through a long sequence a part at a time."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

Member = TypeVar("Member")


def chunks(members: Sequence[Member], size: int = 500) -> Iterator[Sequence[Member]]:
    return (members[start : start + size] for start in range(0, len(members), size))
