"""Routes about users: who is calling, listing users and spaces, export and erasure."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import FastAPI, Query
from fastapi.responses import StreamingResponse

from wellkept import limits
from wellkept.auth.callers import Caller
from wellkept.server.api import Api
from wellkept.server.scopes import (
    DEFAULT,
    AdminDatabase,
    SharedName,
    TheCaller,
    TheDatabase,
    TheUser,
)

_JSON_LINES = "application/x-ndjson"


def me(caller: TheCaller) -> Caller:
    """Whom the credential stands for. An administrator's `user` is null. `read` and `write`
    are the shared spaces that it was granted."""
    return caller


def users(database: AdminDatabase, limit: int, after: str | None = None) -> list[str]:
    """For administrators: everyone who has something stored, sorted."""
    return database.users(limit=limit, after=after)


def spaces(database: TheDatabase, user: TheUser) -> list[str]:
    """The spaces in which the user has something stored, sorted."""
    return database.spaces(user or DEFAULT)


def shared_spaces(database: TheDatabase, caller: TheCaller) -> list[str]:
    """The shared spaces that hold anything and that the caller may read, sorted."""
    return list(filter(caller.may_read, database.shared_spaces()))


def export(
    database: TheDatabase, caller: TheCaller, user: TheUser, shared: SharedName = None
) -> StreamingResponse:
    """All of the user's data, or a shared space, as the JSON Lines that `wellkept import` restores.
    An administrator who names neither gets the whole store."""
    if shared is not None:
        caller.require_grant(shared)
        user = None if user == caller.user else user
    # Export to a file first, so that a slow client doesn't hold a transaction open.
    with ExitStack() as stack:
        path = Path(stack.enter_context(TemporaryDirectory(prefix="wellkept-")), "export.jsonl")
        database.export(path, user=user, shared=shared)
        file, cleanup = stack.enter_context(path.open("rb")), stack.pop_all()

    def chunks() -> Iterator[bytes]:
        with cleanup:
            while chunk := file.read(limits.MIB):
                yield chunk

    headers = {
        "Content-Disposition": 'attachment; filename="wellkept.jsonl"',
        "Content-Length": str(path.stat().st_size),
    }
    return StreamingResponse(chunks(), headers=headers, media_type=_JSON_LINES)


def erase(
    database: TheDatabase,
    caller: TheCaller,
    user: Annotated[str, Query(description="The user to erase. Required, even for yourself.")],
) -> dict[str, int]:
    """Remove everything of a user's for good, their API keys too, and count the items by kind."""
    caller.acting_for(user)
    return database.erase(user)


def add_routes(app: FastAPI) -> None:
    api = Api(app, "users")
    api.add("GET /me", me)
    api.add("GET /users", users)
    api.add("GET /spaces", spaces)
    api.add("GET /shared-spaces", shared_spaces)
    api.add("GET /export", export, returns=_JSON_LINES)
    api.add("POST /erase", erase)
