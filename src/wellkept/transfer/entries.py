"""What readers are given, and what they yield."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from wellkept.errors import InvalidInput
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.storage.links import Edge
from wellkept.storage.owners import Owner
from wellkept.transfer.times import DateOrder, DateOrderUnknown

DEFAULT = "default"


@dataclass(frozen=True)
class Place:
    owner: str
    space: str
    #: Whose data it is, where the owner is not itself a user.
    user: str | None = None

    @property
    def is_a_users(self) -> bool:
        return self.owner.startswith(Owner.USER.bounds[0])


@dataclass(frozen=True, kw_only=True)
class Options:
    user: str | None = None
    space: str | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None
    dry_run: bool = False

    def place(self, user: str | None = None, space: str | None = None) -> Place:
        """Where a record goes that names this user and space. The caller's choice wins."""
        return Place(Owner.USER.named(self.user or user or DEFAULT), self.space or space or DEFAULT)

    def refuse_merging(self, *, users: Iterable[object], spaces: Iterable[object] = ()) -> None:
        """Several people, or spaces, must not become one. They are read only if one was chosen."""
        for what, chosen, named in (("user", self.user, users), ("space", self.space, spaces)):
            if chosen is None:
                continue
            distinct = (str(name) for name in named if name is not None)
            first = next(distinct, None)
            if any(name != first for name in distinct):
                raise InvalidInput(
                    f"it holds several {what}s, which can't all become {chosen!r}. "
                    f"Leave out --{what} (in Python, {what}=) to keep them apart"
                )


@dataclass(frozen=True)
class Add:
    """An item from another program. It replaces the one that has its key."""

    place: Place
    draft: Draft


@dataclass(frozen=True)
class Restore(Add):
    """An item from an export, with its id and times. It never replaces a newer one."""

    edited: bool


@dataclass(frozen=True)
class Relate:
    """A link between items that came before it."""

    place: Place
    edge: Edge
    #: If given, the ends are the keys of items of this kind, and not ids.
    keys_of: Kind[Item] | None = None


@dataclass(frozen=True)
class Done:
    """The outcomes of what was written in a transaction of its own: a thread or a procedure."""

    outcomes: Counter[str]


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
class Broken:
    #: Such as "line 12".
    where: str
    error: InvalidInput


Entry: TypeAlias = Add | Relate | Done | Skip | Remark | Broken


def attempt(where: str, read: Callable[..., Iterable[Entry]], *record: object) -> Iterator[Entry]:
    """The entries of one record. If it can't be read, that is said, and the import goes on."""
    try:
        yield from read(*record)
    except DateOrderUnknown as error:
        if str(error).startswith(where):  # An attempt within this one has said where.
            raise
        raise DateOrderUnknown(f"{where}: {error}") from None
    except InvalidInput as error:
        yield Broken(where, error.with_traceback(None))
