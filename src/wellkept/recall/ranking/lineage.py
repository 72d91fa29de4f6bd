"""Filtering derived items: one passes only if all its sources do, at any remove."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias

from wellkept.common.json_fields import fields_of

#: Tests an item, given its id and its metadata as JSON text.
ItemTest: TypeAlias = Callable[[str, str], bool]

_BYTES_PER_DERIVATION = 300


class Lineage:
    """What the items of one space were derived from, given the rows of `lineage.sources`."""

    def __init__(self, derivations: Iterable[Sequence[str]] = ()) -> None:
        self._derived: set[str] = set()
        self._dependents: dict[str, list[str]] = defaultdict(list)
        self._metadata: dict[str, str] = {}
        self.nbytes = 0
        for id, source, metadata in derivations:
            self._derived.add(id)
            self._dependents[source].append(id)
            self._metadata[source] = metadata
            self.nbytes += _BYTES_PER_DERIVATION
        self.nbytes += sum(map(len, self._metadata.values()))

    def test(self, matches: Callable[[Mapping[str, Any]], bool]) -> ItemTest:
        """Turn a test of metadata into a test of items and their sources."""
        matches_json = cache(lambda metadata: matches(fields_of(metadata)))

        def passes_alone(id: str, metadata: str) -> bool:
            # A derived item with no metadata of its own is judged by its sources only.
            return (metadata == "{}" and id in self._derived) or matches_json(metadata)

        failing = [id for id, metadata in self._metadata.items() if not passes_alone(id, metadata)]
        hidden = set(failing)
        while failing:
            dependents = set(self._dependents.get(failing.pop(), ())) - hidden
            hidden |= dependents
            failing += dependents
        return lambda id, metadata: id not in hidden and passes_alone(id, metadata)
