"""A first look through a log: which columns it has, and what their values are like."""

import re
from collections.abc import Iterable
from contextlib import suppress

from wellkept.errors import InvalidInput
from wellkept.transfer.parsing.fields import keyword
from wellkept.transfer.parsing.times import is_a_time
from wellkept.transfer.readers.logs.records import LogRecord
from wellkept.transfer.readers.roles import role_of
from wellkept.transfer.readers.users import user_of

TRUE = ("true", "1", "1.0", "yes", "y", "t")

_FALSE = ("false", "0", "0.0", "no", "n", "f")
_MOST = 500
_VALUES = 50
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d([.,]\d+)?)?\s?([ap]\.? ?m\.?)?", re.IGNORECASE)
_NUMBER = re.compile(r"-?[\d.,]+")


class Survey:
    """A sample of each column's values. Its size is bounded, however long the log is."""

    def __init__(self, records: Iterable[LogRecord]) -> None:
        #: For each column, the start of its first distinct values. An object or a list is "{".
        self.values: dict[str, dict[str, None]] = {}
        #: The sets of columns that records have. Those of JSON may differ.
        self.column_sets: set[frozenset[str]] = set()
        self.shapes: set[str | None] = set()
        #: What stands beside lists of messages: the fields used, by their sense, and the rest.
        self.beside: dict[str, str] = {}
        self.left_out: set[str] = set()
        #: The columns that have a different value in each of the first records.
        self.unique: set[str] = set()
        for count, record in enumerate(records, 1):
            self._note(record)
            if count <= _VALUES:
                self.unique = {name for name, seen in self.values.items() if len(seen) == count}

    def roles(self, column: str) -> list[str | None]:
        return [role_of(value) for value in self.values[column]]

    def has_flags(self, column: str) -> bool:
        values = self.values[column]
        return bool(values) and all(keyword(value) in TRUE + _FALSE for value in values)

    def has_words(self, column: str) -> bool:
        """Whether it may be text. An empty column may."""
        values = self.values[column]
        is_worded = any(value != "{" and not _NUMBER.fullmatch(value) for value in values)
        return not values or (
            is_worded and not all(keyword(v) in ("true", "false") for v in values)
        )

    def has_labels(self, column: str) -> bool:
        return "{" not in self.values[column]

    def has_times(self, column: str) -> bool:
        values = self.values[column]
        return sum(map(is_a_time, values)) * 2 > len(values)

    def has_clocks(self, column: str) -> bool:
        return bool(values := self.values[column]) and all(map(_CLOCK.fullmatch, values))

    def has_dateless_times(self, column: str) -> bool:
        """Whether it holds times of day, or seconds from some start."""
        values = self.values[column]
        are_numbers = bool(values) and all(map(_NUMBER.fullmatch, values))
        return self.has_clocks(column) or (are_numbers and not any(map(is_a_time, values)))

    def _note(self, record: LogRecord) -> None:
        self.shapes.add(record.shape)
        self.beside |= record.defaults.used
        if user_of(record.fields.get("metadata")):
            self.beside.setdefault("user", "metadata")
        if len(self.left_out) < _MOST:
            self.left_out.update(record.defaults.left_out)
        if len(self.column_sets) < _MOST:
            self.column_sets.add(
                frozenset(c for c, value in record.fields.items() if value is not None)
            )
        for column, value in record.fields.items():
            if column in self.values or len(self.values) < _MOST:
                seen = self.values.setdefault(column, {})
                if len(seen) < _VALUES and value not in (None, ""):
                    seen["{" if isinstance(value, dict | list) else str(value)[:100]] = None


def readable(records: Iterable[object]) -> Iterable[LogRecord]:
    """Yield the records that can be read. Broken ones are left for the import to report."""
    with suppress(InvalidInput):
        yield from (record for record in records if isinstance(record, LogRecord))
