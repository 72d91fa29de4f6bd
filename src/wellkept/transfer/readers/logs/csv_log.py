"""A chat log in CSV, with a row for each message or for each exchange."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from wellkept.common.values import JsonObject
from wellkept.memory.conversations.shapes import shape_of
from wellkept.transfer.entries import Broken
from wellkept.transfer.parsing import csv_records
from wellkept.transfer.parsing.csv_records import Header
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.readers import chats
from wellkept.transfer.readers.field_names import named
from wellkept.transfer.readers.logs.columns import can_be_a_log
from wellkept.transfer.readers.logs.json_log import read_message
from wellkept.transfer.readers.logs.records import Defaults, LogRecord
from wellkept.transfer.readers.roles import ASSISTANT, USER, role_of

_SENSES = (
    "text",
    "prompt",
    "role",
    "kind",
    "name",
    "time",
    "date",
    "possible time",
    "user",
    "conversation",
    "id",
)
_LONGEST_NAME = 40
_LOOKED_AT = 10_000


@dataclass
class CsvLog:
    source: Source
    header: Header
    format: str = "CSV"

    def records(self) -> Iterator[LogRecord | Broken]:
        defaults, columns = Defaults(chats.named_after(self.source)), self._columns()
        has_roles = bool(named(columns, "role", "name", "flag", "reply"))
        for row in csv_records.rows(self.source, self.header):
            if isinstance(row, Broken):
                yield row
                continue
            fields = {column: row.cells[index] for column, index in columns.items()}
            if not has_roles and (message := _json_message(fields.get("message", ""))):
                yield from read_message(row.where, fields | {"message": message}, defaults)
            else:
                yield LogRecord(row.where, fields, defaults)

    def metadata_name(self, column: str) -> str:
        return "_".join(column.lower().split())

    def _columns(self) -> dict[str, int]:
        """Map a unique name to each column's index. An unnamed first column is a row number."""
        columns, taken = {}, {""}
        for index, cell in enumerate(self.header.cells):
            if cell or index:
                is_free = self.metadata_name(cell) not in taken
                name = cell if is_free else f"{cell or 'column'}_{index + 1}"
                columns[name] = index
                taken.add(self.metadata_name(name))
        return columns


def _json_message(cell: str) -> JsonObject | None:
    """Parse a cell that holds a whole message, as in LangChain's history tables."""
    with suppress(ValueError, RecursionError):
        if cell.startswith("{") and ("role" in (value := json.loads(cell)) or shape_of(value)):
            return dict(value)
    return None


def find(source: Source, given: Mapping[str, str]) -> CsvLog | None:
    """Returns the file as a log if it has a header. The test is stricter without .csv or .tsv."""
    is_csv = source.suffix in csv_records.SUFFIXES

    # If the rows have roles, their column may be called anything.
    first_cells = re.split(r'[,;|"\t\n]', source.head[:_LOOKED_AT]) if is_csv else []
    has_roles = {USER, ASSISTANT} <= set(map(role_of, first_cells))

    def is_header(cells: list[str]) -> bool:
        names = [cell for cell in cells if len(cell) <= _LONGEST_NAME or cell in given.values()]
        if is_csv:
            is_enough = has_roles or len(cells) == 1 or len(named(names, *_SENSES)) > 1
            return can_be_a_log(names, given) or bool(named(names, "text", "prompt") and is_enough)
        if not cells or not cells[0] or any(":" in cell for cell in cells):
            return False  # A Markdown table, or JSON.
        return len(names) == len(cells) and can_be_a_log(names, given)

    if (header := csv_records.find_header(source, is_header)) is None:
        return None
    # The lines above it would be lost, so a mere "name, message" among them is not enough.
    is_sure = named(header.cells, "role") or len(named(header.cells, *_SENSES, "reply")) > 2
    return CsvLog(source, header) if is_csv or header.line == 1 or is_sure else None
