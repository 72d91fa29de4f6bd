"""Looking things up once, and together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from wellkept.storage.transaction import Later

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Memo(Generic[Key, Value]):
    """What is stored under each key. Keys that are wanted early travel with the next flight."""

    def __init__(
        self, fetch: Callable[[list[Key]], Later[list[Value]]], key_of: Callable[[Value], Key]
    ) -> None:
        self._fetch, self._key_of = fetch, key_of
        self._found: dict[Key, list[Value]] = {}
        self._asked: dict[Key, tuple[list[Key], Later[list[Value]]]] = {}

    def knows(self, key: Key) -> bool:
        return key in self._found

    def learn(self, key: Key, values: list[Value]) -> None:
        self._found.setdefault(key, values)

    def unasked(self, keys: Iterable[Key]) -> list[Key]:
        return [k for k in dict.fromkeys(keys) if k not in self._found and k not in self._asked]

    def want(self, keys: Iterable[Key]) -> None:
        if missing := self.unasked(keys):
            self._asked.update(dict.fromkeys(missing, (missing, self._fetch(missing))))

    def get(self, keys: Iterable[Key]) -> list[Value]:
        self.want(wanted := dict.fromkeys(keys))
        for key in wanted:
            if key not in self._found:
                self._receive(*self._asked[key])
        return [value for key in wanted for value in self._found[key]]

    def _receive(self, keys: list[Key], reply: Later[list[Value]]) -> None:
        grouped = defaultdict(list)
        for value in reply():
            grouped[self._key_of(value)].append(value)
        for key in keys:
            self.learn(key, grouped[key])
