"""Splitting a sequence into chunks or groups."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Key = TypeVar("Key")
Member = TypeVar("Member")


def chunks(members: Sequence[Member], size: int = 500) -> Iterator[Sequence[Member]]:
    return (members[start : start + size] for start in range(0, len(members), size))


def chunks_by_weight(
    members: Iterable[Member], weight: Callable[[Member], int], most: int
) -> Iterator[list[Member]]:
    """Split into runs that weigh `most` or less. A heavier member gets a run to itself."""
    run: list[Member] = []
    total = 0
    for member in members:
        if run and total + weight(member) > most:
            yield run
            run, total = [], 0
        run.append(member)
        total += weight(member)
    if run:
        yield run


def group_by(members: Iterable[Member], key: Callable[[Member], Key]) -> dict[Key, list[Member]]:
    """Group members by a key, keeping their order."""
    groups = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return dict(groups)
