"""The records of a JSON file, one at a time and with their lines.

A file is JSON Lines, one or more arrays, or an object that wraps an array. Values are parsed by
the standard library, which alone keeps big integers and lone surrogates as they are.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TextIO

from wellkept import limits
from wellkept.common.sizes import too_large
from wellkept.errors import InvalidInput, LimitExceeded
from wellkept.transfer.entries import Broken, Entry, attempt
from wellkept.transfer.parsing.json_extent import Extent
from wellkept.transfer.parsing.sources import Source

SUFFIXES = (".json", ".jsonl", ".ndjson")

_BLOCK = 64 * limits.KIB
# An error this near the end of the buffer may only mean that the rest is yet to be read.
_LOOKAHEAD = 256
_DECODER = json.JSONDecoder()
# Files that were joined have byte-order marks inside, and DOS ends a file with Ctrl-Z.
_BLANK = re.compile(r"[\s\ufeff\x1a]*")
# Between records: a comment, or the fence of a Markdown block that they were copied from.
_ASIDES = ("//", "#", "```")
_START = re.compile(r'[\s\ufeff\[]*\{\s*["}]|\s*\[\s*\]\s*$|(\s*\[){8}')
# No line of JSON starts so, however it is laid out or wherever it is cut short.
_PROSE = re.compile(r'^[ \t]*(?!true|false|null|-\d)[^\s{}\[\]",\d\ufeff\x1a]', re.MULTILINE)
# A hosted API puts the fields of its paging before the array.
_PAGING = r'(\s*"(count|next|previous)"\s*:\s*(\w+|"[^"]*")\s*,)*'
_WRAPPER = re.compile(rf'\{{{_PAGING}\s*"(results|memories|conversations)"\s*:\s*(?=\[\s*[{{\]])')


class Record(NamedTuple):
    line: int
    value: Any
    #: Which of the file's arrays it stands in, counting from 1. 0 if it stands alone.
    array: int = 0

    @property
    def where(self) -> str:
        return f"line {self.line:,}"


def starts_as_json(source: Source) -> bool:
    return bool(_START.match(source.head))


def has_prose(source: Source) -> bool:
    return bool(_PROSE.search(source.head))


def records(source: Source, limit: int = limits.RECORD_BYTES) -> Iterator[Record | Broken]:
    with source.text() as text:
        yield from _Scanner(text, limit).records()


def objects(source: Source) -> Iterator[dict[str, Any]]:
    """Yield the records that are objects. Broken ones are left for the import to report."""
    return (r.value for r in records(source) if isinstance(r, Record) and isinstance(r.value, dict))


def read_each(source: Source, read: Callable[[Record], Iterable[Entry]]) -> Iterator[Entry]:
    """Yield the entries that `read` makes of each record, or a `Broken` one if it raises."""
    for record in records(source):
        yield from [record] if isinstance(record, Broken) else attempt(record.where, read, record)


class _Scanner:
    def __init__(self, text: TextIO, limit: int) -> None:
        self._text, self._limit = text, limit
        self._buffer, self._at, self._line = "", 0, 1
        self._ended = False
        self._arrays = 0

    def records(self) -> Iterator[Record | Broken]:
        while first := self._peek():
            if wrapper := _WRAPPER.match(self._buffer, self._at):
                self._move(wrapper.end())
                yield from self._array()
                yield from self._rest_of_wrapper()
            elif first == ",":
                self._expect(",")
            elif self._buffer.startswith(_ASIDES, self._at):
                self._skip_line()
            elif first == "[":
                yield from self._array()
            else:
                yield self._on_its_own()

    def _on_its_own(self) -> Record | Broken:
        line = self._line
        try:
            return Record(line, self._value())
        except ValueError as error:
            if isinstance(error, LimitExceeded):
                raise
            broken = Broken(f"line {line:,}", InvalidInput(self._explain(error)))
        # The indented lines that follow, if any, are the rest of the same record.
        self._skip_line()
        while self._fill() and self._buffer[self._at] in " \t}]":
            if self._buffer[self._at : self._at + _LOOKAHEAD].lstrip(" \t").startswith('{"'):
                break
            self._skip_line()
        return broken

    def _array(self) -> Iterator[Record]:
        self._expect("[")
        self._arrays += 1
        while self._peek() != "]":
            yield Record(self._line, self._member(), self._arrays)
            if self._peek() != "]":
                self._expect(",")
        self._expect("]")

    def _rest_of_wrapper(self) -> Iterator[Record]:
        while self._peek() == ",":
            self._expect(",")
            self._member()
            self._expect(":")
            self._peek()
            line, value = self._line, self._member()
            if isinstance(value, list):
                yield from (Record(line, member) for member in value)
        self._expect("}")

    def _member(self) -> Any:
        """Parse an array's next member. An error is final, as the one after it can't be found."""
        self._peek()
        try:
            return self._value()
        except ValueError as error:
            if isinstance(error, LimitExceeded):
                raise
            line = self._line + self._buffer.count("\n", self._at, getattr(error, "pos", 0))
            raise InvalidInput(f"line {line:,}: {self._explain(error)}") from None

    def _value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except RecursionError:
                raise LimitExceeded(
                    f"line {self._line:,}: JSON is nested deeper than the limit of "
                    f"{limits.JSON_DEPTH} levels"
                ) from None
            except json.JSONDecodeError as error:
                if self._ended or not self._ran_out(error, _LOOKAHEAD):
                    raise
                self._read_more()
            else:
                self._move(end)
                return value

    def _ran_out(self, error: json.JSONDecodeError, slack: int) -> bool:
        return error.msg.startswith("Unterminated") or error.pos >= len(self._buffer) - slack

    def _explain(self, error: ValueError) -> str:
        if not isinstance(error, json.JSONDecodeError):
            return f"a number has more than {limits.INTEGER_DIGITS:,} digits"
        if self._ran_out(error, 0):
            return "the file is truncated: it ends in the middle of a JSON value"
        if self._buffer[error.pos] == "\n":
            return "not valid JSON (the line ends inside a string)"
        cause = error.msg.removesuffix(" at").lower()
        return f"not valid JSON ({cause} before {self._buffer[error.pos : error.pos + 20]!r})"

    def _expect(self, mark: str) -> None:
        if (found := self._peek()) != mark:
            cause = f"not valid JSON (expecting {mark!r})" if found else "the file is truncated"
            raise InvalidInput(f"line {self._line:,}: {cause}")
        self._move(self._at + 1)

    def _peek(self) -> str:
        """The next character that is not blank, or nothing at the end."""
        while self._fill():
            blank = _BLANK.match(self._buffer, self._at)
            if blank is None or blank.end() == self._at:
                return self._buffer[self._at]
            self._move(blank.end())
        return ""

    def _skip_line(self) -> None:
        while self._fill():
            end = self._buffer.find("\n", self._at) + 1
            self._move(end or len(self._buffer))
            if end:
                return

    def _move(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to
        if to > _BLOCK and to * 2 > len(self._buffer):
            self._buffer, self._at = self._buffer[to:], 0

    def _fill(self) -> bool:
        if not self._ended and len(self._buffer) - self._at < _LOOKAHEAD:
            self._read_more()
        return self._at < len(self._buffer)

    def _read_more(self) -> None:
        """Double the buffer, so that parsing a large record again and again stays linear."""
        held = self._buffer[self._at :]
        if len(held) > self._limit:
            raise self._too_large()
        blocks = self._to_its_end(held) if len(held) >= limits.MIB else [held]
        room = self._limit + 1 - sum(map(len, blocks))
        more = self._text.read(max(_BLOCK, min(len(held), room)))
        self._buffer, self._at, self._ended = "".join([*blocks, more]), 0, not more

    def _to_its_end(self, start: str) -> list[str]:
        """Read the rest of a large record without parsing it, and raise if it is too large."""
        extent, blocks, room = Extent(), [start], self._limit - len(start)
        while not extent.may_end_in(blocks[-1]):
            if not room:
                raise self._too_large()
            blocks.append(self._text.read(min(limits.MIB, room)))
            room -= len(blocks[-1])
        return blocks

    def _too_large(self) -> LimitExceeded:
        return too_large(f"line {self._line:,}: a record", self._limit)
