"""A log as a series of records, whether it is CSV or JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from wellkept.common.values import JsonObject
from wellkept.transfer.entries import Broken


@dataclass(frozen=True)
class Around:
    """What holds for a record unless it says otherwise: its file's, or its list's."""

    conversation: str
    #: Whether that is one conversation, and not just the name of the file.
    is_distinct: bool = False
    user: str | None = None
    #: Whether the next keys or ids are users', as within a field called "users".
    lists_users: bool = False
    at: object = None
    metadata: JsonObject = field(default_factory=dict)
    #: The fields beside the list that gave those, by their sense, and those that gave nothing.
    used: Mapping[str, str] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()


class LogRecord(NamedTuple):
    where: str
    fields: JsonObject
    around: Around
    #: If it is a message already, whose: "OpenAI", say. Its other fields then stay in it.
    shape: str | None = None


class Log(Protocol):
    #: "CSV" or "JSON".
    format: str

    def records(self) -> Iterator[LogRecord | Broken]: ...

    def metadata_name(self, column: str) -> str: ...
