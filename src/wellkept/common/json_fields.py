"""Storing a large JSON object so that one field can be read without parsing the others.

Each top-level field gets a line of its own. Compact JSON has no other line breaks, so a field can
be found by a plain text search, whatever is nested in its neighbours.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from wellkept.common.values import JsonObject, dump_json, load_json

#: A shorter object is stored compactly, and parsed whole.
LARGE_CHARACTERS = 2000
# Past this many searches, parsing the whole object is cheaper.
_MOST_SEARCHES = 8


def dump_by_lines(value: JsonObject) -> str:
    """Serialise an object as JSON with one top-level field on each line."""
    lines = (f"{dump_json(name)}:{dump_json(member)}" for name, member in value.items())
    return "{\n" + ",\n".join(lines) + "\n}"


def fields_of(stored: str) -> Mapping[str, Any]:
    """Return a stored object. One from `dump_by_lines` is parsed only as far as it is read."""
    return _LazyFields(stored) if stored.startswith("{\n") else load_json(stored)


class _LazyFields(Mapping[str, Any]):
    def __init__(self, stored: str) -> None:
        self._stored = stored
        self._searches = 0

    def __getitem__(self, name: str) -> Any:
        self._searches += 1
        if self._searches > _MOST_SEARCHES:
            return self._whole[name]
        if (line := self._stored.find(label := f"\n{dump_json(name)}:")) < 0:
            raise KeyError(name)
        start = line + len(label)
        return load_json(self._stored[start : self._stored.find("\n", start)].removesuffix(","))

    def __iter__(self) -> Iterator[str]:
        return iter(self._whole)

    def __len__(self) -> int:
        return len(self._whole)

    @cached_property
    def _whole(self) -> JsonObject:
        whole: JsonObject = load_json(self._stored)
        return whole
