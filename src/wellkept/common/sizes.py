"""Limiting the size of a caller's value before anything copies or serialises it."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from wellkept import limits
from wellkept.errors import LimitExceeded

# A container this large is measured once, however often it is referred to.
_REMEMBERED_BYTES = limits.KIB
_KEYLESS = (list, tuple, set, frozenset)
# Mapping comes last, since testing for an abstract class is slow.
_CONTAINERS = (dict, *_KEYLESS, Mapping)


def too_large(what: str, limit: int) -> LimitExceeded:
    return LimitExceeded(f"{what} is larger than the limit of {limit:,} bytes")


class Allowance:
    """A budget of bytes. Spending more than the limit raises `LimitExceeded`.

    A value is never charged more than the size of its JSON, so nothing that fits is refused. The
    work is bounded by the limit, even for a value whose shared parts would make its JSON vast. A
    container is charged `member_bytes` for each member up front (a comma and a first character), so
    one that is far too long is refused unread.
    """

    def __init__(self, what: str, limit: int, member_bytes: int = 2) -> None:
        self._what, self._limit, self._member_bytes = what, limit, member_bytes
        self._spent = 0
        # Costs by id. Each container is kept alive, so that its id isn't reused.
        self._known: dict[int, tuple[int, object]] = {}

    def spend(self, value: object) -> None:
        self._spent += 1  # The first character, which a container would have paid for.
        self._spend([value], 0)

    def _spend(self, members: Iterable[object], depth: int) -> None:
        for value in members:
            if isinstance(value, (str, bytes)):
                self._spent += len(value) + 1
            elif value is None or isinstance(value, bool):
                self._spent += 3
            elif isinstance(value, int):
                self._spent += (abs(value) >> 1).bit_length() * 3 // 10
            elif isinstance(value, float):
                self._spent += len(float.__repr__(value)) - 1
            # Deeper nesting, as in a cycle, is left for the caller to refuse.
            elif isinstance(value, _CONTAINERS) and depth <= limits.JSON_DEPTH:
                self._spend_on_container(value, depth + 1)
            if self._spent > self._limit:
                raise too_large(self._what, self._limit)

    def _spend_on_container(self, container: Any, depth: int) -> None:
        if not container:
            self._spent += 1
        elif known := self._known.get(id(container)):
            self._spent += known[0]
        else:
            before, has_keys = self._spent, not isinstance(container, _KEYLESS)
            self._spent += len(container) * (1 + has_keys) * self._member_bytes
            self._spend(chain.from_iterable(container.items()) if has_keys else container, depth)
            if (cost := self._spent - before) >= _REMEMBERED_BYTES:
                self._known[id(container)] = cost, container
