"""The authenticated caller of a request, and whose data they may access."""

from dataclasses import dataclass, field
from typing import Literal

from wellkept.errors import WellkeptError


class Unauthenticated(WellkeptError):
    """There is no credential, or it is not valid."""


class Forbidden(WellkeptError):
    """The credential is valid, but does not allow this."""


@dataclass(frozen=True, kw_only=True)
class Caller:
    #: None for an administrator.
    user: str | None
    credential: Literal["key", "supabase", "link"]
    #: The shared spaces that the caller may read, and may write. Equality ignores them, so that
    #: all of a user's keys share one rate limit.
    read: list[str] = field(default_factory=list, compare=False)
    write: list[str] = field(default_factory=list, compare=False)

    @property
    def is_administrator(self) -> bool:
        return self.user is None

    def may_access(self, user: str | None) -> bool:
        """Check access to a user's data. Data with no user is for administrators only."""
        return self.is_administrator or user == self.user

    def acting_for(self, user: str | None) -> str | None:
        """Return the user that a request acts on. Only an administrator may name another."""
        if user is None:
            return self.user
        if not self.may_access(user):
            raise Forbidden("Only an administrator may name another user.")
        return user

    def may_read(self, shared: str) -> bool:
        return shared in self.read or self.may_write(shared)

    def may_write(self, shared: str) -> bool:
        return self.is_administrator or shared in self.write

    def require_grant(self, shared: str, *, writing: bool = False) -> None:
        """Check access to a shared space. The error doesn't reveal whether the space exists."""
        if not (self.may_write if writing else self.may_read)(shared):
            grant = "write" if writing else "read"
            raise Forbidden(
                f"This needs a key that may {grant} the shared space {shared!r}. "
                f"`wellkept keys create --{grant}` makes one."
            )

    def require_administrator(self) -> None:
        if not self.is_administrator:
            raise Forbidden("This needs an administrator's key.")
