"""The entries that readers yield and the writer stores."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import TypeAlias

from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.storage.rows import Edge
from wellkept.transfer.options import Place
from wellkept.transfer.parsing.times import DateOrderUnknown


@dataclass(frozen=True)
class Add:
    """An item from another program. It replaces the one that has its key."""

    place: Place
    draft: Draft


@dataclass(frozen=True)
class AddOnce(Add):
    """An item that is added only if nothing has its key yet."""


@dataclass(frozen=True)
class Branch:
    """The visible messages of a conversation, from a program in which they can be edited."""

    place: Place
    conversation: str
    drafts: Sequence[Draft]
    #: The ids of all its visible messages, including those that are not imported.
    ids: Set[str]
    #: The ids of the messages that were edited or regenerated.
    abandoned: Set[str]


@dataclass(frozen=True)
class Restore(Add):
    """An item from an export, with its id and times. It never replaces a newer one."""

    edited: bool
    #: Its links to the items that it was derived from.
    derivations: Sequence[Edge] = ()


@dataclass(frozen=True)
class Relate:
    """A link between items that came before it."""

    place: Place
    edge: Edge
    #: If given, the ends are the keys of items of this kind, and not ids.
    keys_of: Kind[Item] | None = None


@dataclass(frozen=True)
class Thread:
    """A thread from an export. Its parts must be read before the next entry is."""

    where: str
    record: JsonObject
    parts: Iterator[JsonObject]
    #: If given, it replaces the record's.
    user: str | None


@dataclass(frozen=True)
class Done:
    """Counts for something that the writer need not store, such as a procedure."""

    added: int
    already_there: int


@dataclass(frozen=True)
class Skip:
    """Something that is left out on purpose."""

    reason: str
    count: int = 1


@dataclass(frozen=True)
class Remark:
    """Something about a file that its owner should know, though nothing is wrong with it."""

    text: str


@dataclass(frozen=True)
class Understood:
    """A file's format and, for a log, what each of its columns was used for."""

    text: str


@dataclass(frozen=True)
class Broken:
    #: Such as "line 12".
    where: str
    error: InvalidInput


Entry: TypeAlias = Add | Branch | Relate | Thread | Done | Skip | Remark | Understood | Broken


def attempt(where: str, read: Callable[..., Iterable[Entry]], *record: object) -> Iterator[Entry]:
    """Yield the entries of one record, and turn an error in it into a `Broken` entry."""
    try:
        yield from read(*record)
    except DateOrderUnknown as error:
        if str(error).startswith(where):  # An attempt within this one has said where.
            raise
        raise DateOrderUnknown(f"{where}: {error}") from None
    except InvalidInput as error:
        yield Broken(where, error.with_traceback(None))
