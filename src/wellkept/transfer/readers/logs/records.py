"""A log as a series of records, whether it is CSV or JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from wellkept.common.values import JsonObject
from wellkept.transfer.entries import Broken


@dataclass(frozen=True)
class Defaults:
    """What a record takes from its file or its list, unless it has its own."""

    conversation: str
    #: Whether that is one conversation, and not just the name of the file.
    is_distinct: bool = False
    user: str | None = None
    #: Whether the next keys or ids are users', as within a field called "users".
    lists_users: bool = False
    at: object = None
    metadata: JsonObject = field(default_factory=dict)
    #: For the report: the fields beside the list that were used, by their sense, and the rest.
    used: Mapping[str, str] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()


class LogRecord(NamedTuple):
    where: str
    fields: JsonObject
    defaults: Defaults
    #: The API whose message it is, such as "OpenAI". Such a record is stored whole.
    shape: str | None = None


class Log(Protocol):
    #: "CSV" or "JSON".
    format: str

    def records(self) -> Iterator[LogRecord | Broken]: ...

    def metadata_name(self, column: str) -> str: ...
