"""An import's options, and the owner and space that they give a record."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import get_args

from wellkept.common import values
from wellkept.errors import InvalidInput
from wellkept.storage.owners import SOLE_SPACE, Owner
from wellkept.transfer.parsing.times import DateOrder

DEFAULT = "default"
#: What a log's column can be said to hold.
SENSES = ("role", "text", "time", "user", "conversation", "name", "id", "prompt", "reply")


@dataclass(frozen=True)
class Place:
    owner: str
    space: str
    #: Whose data it is, where the owner is not itself a user.
    user: str | None = None

    @property
    def is_a_users(self) -> bool:
        return Owner.USER.tags(self.owner)

    @property
    def is_shared(self) -> bool:
        return Owner.SHARED.tags(self.owner)


@dataclass(frozen=True, kw_only=True)
class Options:
    user: str | None = None
    space: str | None = None
    shared: str | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None
    #: The names of a log's columns, by what they hold. An empty name means that it has none.
    columns: Mapping[str, str] = field(default_factory=dict)
    sync: bool = False
    dry_run: bool = False

    def __post_init__(self) -> None:
        values.optional_identifier(self.user, "user")
        values.optional_identifier(self.space, "space")
        if values.optional_identifier(self.shared, "shared") and (self.user or self.space):
            raise InvalidInput("A shared space is no user's. Give shared, or user and space.")
        values.flag(self.sync, "sync")
        values.flag(self.dry_run, "dry_run")
        if self.date_order not in (None, *get_args(DateOrder)):
            raise InvalidInput("date_order must be dmy, mdy or ymd")
        for sense, name in values.json_object(self.columns, "columns").items():
            values.string(name, f"the column for {sense}")
            if sense not in SENSES:
                raise InvalidInput(f"a column can give {', '.join(SENSES)}, but not {sense!r}")
        if self.encoding is not None:
            _check_encoding(values.text(self.encoding, "encoding"))

    def place(self, user: str | None = None, space: str | None = None) -> Place:
        """Where a record goes that names this user and space. The caller's choice wins."""
        if self.shared:
            return Place(Owner.SHARED.named(self.shared), SOLE_SPACE)
        return Place(Owner.USER.named(self.user or user or DEFAULT), self.space or space or DEFAULT)

    def refuse_merging(
        self, *, users: Iterable[object] = (), spaces: Iterable[object] = ()
    ) -> None:
        """Raise if `user`, `space` or `shared` would put several users or spaces into one."""
        for what, own, named in (("user", self.user, users), ("space", self.space, spaces)):
            option, chosen = ("shared", self.shared) if self.shared else (what, own)
            if chosen is None:
                continue
            distinct = (str(name) for name in named if name is not None)
            first = next(distinct, None)
            if any(name != first for name in distinct):
                raise InvalidInput(
                    f"it holds several {what}s, which can't all become {chosen!r}. "
                    f"Leave out --{option} (in Python, {option}=) to keep them apart"
                )


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InvalidInput(f"{name!r} is not an encoding. Try utf-8, cp1251 or shift_jis") from None
