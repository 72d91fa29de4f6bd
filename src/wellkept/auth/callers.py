"""The authenticated caller of a request, and whose data they may access."""

from dataclasses import dataclass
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

    @property
    def is_administrator(self) -> bool:
        return self.user is None

    def may_reach(self, user: str | None) -> bool:
        """Check access to a user's data. Data with no user is for administrators only."""
        return self.is_administrator or user == self.user

    def acting_for(self, user: str | None) -> str | None:
        """Return the user that a request acts on. Only an administrator may name another."""
        if user is None:
            return self.user
        if not self.may_reach(user):
            raise Forbidden("Only an administrator may name another user.")
        return user

    def require_administrator(self) -> None:
        if not self.is_administrator:
            raise Forbidden("This needs an administrator's key.")
