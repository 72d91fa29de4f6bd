"""Permissions on a library of procedures, for REST, MCP and ADK's tools."""

from typing import Any

from wellkept.auth.callers import Forbidden
from wellkept.common import values
from wellkept.common.values import JsonObject, When
from wellkept.items.filters import Where
from wellkept.procedures.library import Match, Procedures
from wellkept.procedures.records import Procedure, Rating
from wellkept.procedures.runs import Run


class Membership:
    """A library as one user may use it. With no user, it has an administrator's rights.

    Anyone may read, run and rate any procedure. Users may change only those that they created, and
    see only their own runs and ratings. There is no method to approve, so no agent's tool can.
    """

    def __init__(self, library: Procedures, user: str | None) -> None:
        self.library = library
        self._user = user

    def save(
        self,
        request: str,
        code: str,
        *,
        entry: str | None = None,
        key: str | None = None,
        metadata: JsonObject | None = None,
    ) -> Procedure:
        """Save code that answers a request, for everyone. Only an administrator may give a key."""
        # Keys are shared too, and saving under one replaces whatever has it.
        if key is not None and self._user is not None:
            raise Forbidden("Only an administrator may save a procedure under a key.")
        return self.library.save(
            request, code, entry=entry, key=key, author=self._user, metadata=metadata
        )

    def revise(self, id: str, code: str) -> Procedure:
        """Add the next version of a procedure of your own."""
        self._require_own(id)
        return self.library.revise(id, code, author=self._user)

    def update(
        self, id: str, *, request: str | None = None, metadata: JsonObject | None = None
    ) -> Procedure:
        """Reword the request or replace the metadata of a procedure of your own."""
        self._require_own(id)
        return self.library.update(id, request=request, metadata=metadata)

    def delete(self, id: str) -> bool:
        """Remove a procedure of your own. Its runs stay."""
        self._require_own(id)
        return self.library.delete(id)

    def get(
        self, id: str | None = None, *, version: int | None = None, key: str | None = None
    ) -> Procedure | None:
        """Return a version: by default the latest or, under review, the latest that you may run."""
        return self.library.get(id, version=version, key=key, by=self._user)

    def search(
        self, request: str, *, k: int = 5, author: str | None = None, where: Where | None = None
    ) -> list[Match]:
        """Find the `k` procedures nearest in meaning, each in the latest version you may run."""
        return self.library.search(request, k=k, author=author, where=where, by=self._user)

    def run(
        self,
        id: str,
        *,
        args: list[Any] | None = None,
        version: int | None = None,
        source: str | None = None,
    ) -> Run:
        """Call the entry with `args` in the sandbox. If the code fails, the run says so."""
        given = [] if args is None else values.sequence(args, "args")
        return self.library.run(id, *given, version=version, by=self._user, source=source)

    def runs(
        self,
        *,
        procedure_id: str | None = None,
        status: str | None = None,
        since: When | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> list[Run]:
        """List your runs of one procedure or of all. An administrator sees everyone's."""
        return self.library.runs(
            procedure_id,
            status=status,
            by=self._user,
            since=since,
            limit=limit,
            after=after,
            newest_first=newest_first,
        )

    def rate(
        self, id: str, stars: int, *, version: int | None = None, feedback: str | None = None
    ) -> Procedure:
        """Give a version 1 to 5 stars, in place of any that you gave it before."""
        return self.library.rate(id, stars, version=version, feedback=feedback, by=self._user)

    def ratings(self, id: str) -> list[Rating]:
        """List your ratings of a procedure. An administrator sees everyone's."""
        return [rating for rating in self.library.ratings(id) if self._is_own(rating.by)]

    def _is_own(self, person: str | None) -> bool:
        return self._user is None or person == self._user

    def _require_own(self, id: str) -> None:
        versions = self.library.versions(id)
        if versions and not self._is_own(versions[0].author):
            raise Forbidden("Only its first author or an administrator may change a procedure.")
