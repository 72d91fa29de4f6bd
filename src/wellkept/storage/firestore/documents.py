"""Documents, queries and writes as plain values. Nothing here needs Google's client."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias

from wellkept import limits
from wellkept.errors import InvalidInput, LimitExceeded

Fields: TypeAlias = dict[str, Any]
#: A field's path, an operator and a value.
Condition: TypeAlias = tuple[str, str, Any]


@dataclass(frozen=True)
class Document:
    path: str
    fields: Fields
    created_at: datetime
    #: Changes with every write, so a later write can require that it hasn't.
    updated_at: datetime

    @property
    def id(self) -> str:
        return self.path.rpartition("/")[2]


@dataclass(frozen=True)
class Increment:
    """As the value in an update, adds to a number without reading it."""

    by: int


@dataclass(frozen=True)
class Embedding:
    """Stored as Firestore's vector type. A plain list would never match a search."""

    values: tuple[float, ...]


@dataclass(frozen=True)
class Query:
    collection: str
    where: tuple[Condition, ...] = ()
    #: The fields to read. None reads them all.
    select: tuple[str, ...] | None = None
    #: Ordering leaves out the documents that lack the field.
    order_by: str | None = None
    descending: bool = False


@dataclass(frozen=True)
class Write:
    action: Literal["create", "update", "delete"]
    path: str
    #: In an update, a name with dots is a path, and the fields that aren't named stay.
    fields: Fields = field(default_factory=dict)
    #: The commit fails unless the document was last changed at this time.
    unchanged_since: datetime | None = None


class Contention(Exception):
    """A commit changed nothing, because its documents were not as it expected."""


def create(path: str, fields: Fields) -> Write:
    _check_size(path, fields)
    return Write("create", path, fields)


def update(document: Document, fields: Fields, *, if_unchanged: bool = True) -> Write:
    _check_size(document.path, fields)
    return Write("update", document.path, fields, document.updated_at if if_unchanged else None)


def delete(document: Document) -> Write:
    return Write("delete", document.path, unchanged_since=document.updated_at)


def size_of(value: object) -> int:
    """Count a value's bytes as Firestore does."""
    match value:
        case str():
            return len(value.encode()) + 1
        case Mapping():
            return sum(size_of(name) + size_of(member) for name, member in value.items())
        case list():
            return sum(map(size_of, value))
        case Embedding():
            return 8 * len(value.values)
        case bool() | None:
            return 1
    return 8


def _check_size(path: str, fields: Fields) -> None:
    try:
        size = size_of(path) + size_of(fields) + 48  # The overhead of a name and of a document.
    except UnicodeEncodeError:
        raise InvalidInput("Firestore can't hold text with a lone surrogate in it") from None
    if size > limits.FIRESTORE_DOCUMENT_BYTES:
        raise LimitExceeded(
            f"This needs a document of {size:,} bytes in {path.split('/')[-2]}, and Firestore's "
            f"limit is {limits.FIRESTORE_DOCUMENT_BYTES:,} bytes (1 MiB). Nothing was stored."
        )
