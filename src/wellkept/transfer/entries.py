"""What readers are given, and what they yield."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from wellkept.errors import InvalidInput
from wellkept.items.drafts import Draft
from wellkept.storage.owners import Owner
from wellkept.transfer.times import DateOrder, DateOrderUnknown

DEFAULT = "default"


@dataclass(frozen=True)
class Place:
    owner: str
    space: str
    #: Whose data it is, where the owner is not itself a user.
    user: str | None = None


@dataclass(frozen=True, kw_only=True)
class Options:
    user: str | None = None
    space: str | None = None
    library: str = DEFAULT
    date_order: DateOrder | None = None

    def place(self, user: str | None = None, space: str | None = None) -> Place:
        """Where a record goes that names this user and space. The caller's choice wins."""
        return Place(Owner.USER.named(self.user or user or DEFAULT), self.space or space or DEFAULT)

    def refuse_several(self, users: Iterable[str | None]) -> None:
        """Importing under one name must not merge several people. Only then is `users` read."""
        if self.user is None:
            return
        seen = set()
        for user in filter(None, users):
            seen.add(user)
            if len(seen) > 1:
                raise InvalidInput(
                    f"it holds several users, who can't all become {self.user!r}. "
                    "Leave out --user (in Python, user=) to keep them apart"
                )


@dataclass(frozen=True)
class Add:
    place: Place
    draft: Draft


@dataclass(frozen=True)
class Skip:
    """Something that is left out on purpose."""

    reason: str
    count: int = 1


@dataclass(frozen=True)
class Broken:
    #: Such as "line 12".
    where: str
    error: InvalidInput = field(compare=False)


Entry: TypeAlias = Add | Skip | Broken


def attempt(where: str, read: Callable[..., Iterable[Entry]], *record: object) -> Iterator[Entry]:
    """The entries of one record. If it can't be read, that is said, and the import goes on."""
    try:
        yield from read(*record)
    except DateOrderUnknown as error:
        raise InvalidInput(f"{where}: {error}") from None
    except InvalidInput as error:
        yield Broken(where, error.with_traceback(None))
