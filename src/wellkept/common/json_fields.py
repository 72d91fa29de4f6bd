"""Reading a few fields of a large stored JSON object without parsing the others."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from wellkept.common.values import JsonObject, load_json

_SHORT_CHARACTERS = 2000
_MOST_SEARCHES = 8
# Such a name is stored as it is, and can't be mistaken for what follows the end of a string.
_PLAIN_NAME = re.compile(r'[^,:\]}"\\\0-\x1f\ud800-\udfff][^"\\\0-\x1f\ud800-\udfff]*')
_MARK = "\x01"  # JSON has this only as an escape.
_NOT_STRUCTURE = bytes(set(range(256)) - set(f'"{{}}{_MARK}'.encode()))
_DECODER = json.JSONDecoder()


def fields_of(stored: str) -> Mapping[str, Any]:
    """Return the object that `dump_json` wrote. A large one is parsed only as far as it is read."""
    return load_json(stored) if len(stored) < _SHORT_CHARACTERS else _Fields(stored)


class _Fields(Mapping[str, Any]):
    def __init__(self, stored: str) -> None:
        self._stored = stored
        self._searches = 0

    def __getitem__(self, name: str) -> Any:
        self._searches += 1
        if self._searches > _MOST_SEARCHES or not _PLAIN_NAME.fullmatch(name):
            return self._whole[name]
        if (start := _value_start(self._stored, f'"{name}":')) is None:
            raise KeyError(name)
        try:
            return _DECODER.raw_decode(self._stored, start)[0]
        except ValueError:
            return self._whole[name]  # It reports the damage.

    def __iter__(self) -> Iterator[str]:
        return iter(self._whole)

    def __len__(self) -> int:
        return len(self._whole)

    @cached_property
    def _whole(self) -> JsonObject:
        whole: JsonObject = load_json(self._stored)
        return whole


def _value_start(text: str, label: str) -> int | None:
    """Find where the value begins that has this label in the outermost object."""
    if "\\" in text:  # Blank out escapes, so that each quote that is left starts or ends a string.
        text = text.replace("\\\\", "\0\0").replace('\\"', "\0\0")
    if (first := text.find(label)) < 0:
        return None
    if text.find("{", 1, first) < 0:
        return first + len(label)
    if text.find("}", last := text.rfind(label), -1) < 0:
        return last + len(label)
    pieces = text.split(label)
    structure = np.frombuffer(_MARK.join(pieces).encode().translate(None, _NOT_STRUCTURE), np.uint8)
    places = np.flatnonzero(structure != ord('"'))
    # A sign is outside all strings if an even number of quotes precede it.
    signs = structure[places[(places - np.arange(len(places))) & 1 == 0]]
    depths = np.cumsum((signs == ord("{")).view(np.int8) - (signs == ord("}")))
    outermost = np.flatnonzero(depths[signs == ord(_MARK)] == 1)
    if not len(outermost):
        return None
    count = int(outermost[0]) + 1
    return sum(map(len, pieces[:count])) + count * len(label)
