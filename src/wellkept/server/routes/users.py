"""Users: who is calling, who there is, and taking or erasing all that one has."""

from typing import Annotated

from fastapi import FastAPI, Query

from wellkept.access.callers import Caller
from wellkept.server.api import Api
from wellkept.server.scopes import DEFAULT, TheCaller, TheDatabase, TheUser


def me(caller: TheCaller) -> Caller:
    """Whom the credential stands for. An administrator's `user` is null."""
    return caller


def users(
    database: TheDatabase, caller: TheCaller, limit: int, after: str | None = None
) -> list[str]:
    """For administrators: everyone who has something stored, sorted."""
    caller.require_administrator()
    return database.users(limit=limit, after=after)


def spaces(database: TheDatabase, user: TheUser) -> list[str]:
    """The spaces in which the user has something stored, sorted."""
    return database.spaces(user or DEFAULT)


def erase(
    database: TheDatabase,
    caller: TheCaller,
    user: Annotated[str, Query(description="Whom to erase. It must be said, even of yourself.")],
) -> dict[str, int]:
    """Remove everything of a user's for good, their API keys too, and count the items by kind."""
    caller.acting_for(user)
    return database.erase(user)


def add_routes(app: FastAPI) -> None:
    api = Api(app, "users")
    api.add("GET /me", me)
    api.add("GET /users", users)
    api.add("GET /spaces", spaces)
    api.add("POST /erase", erase)
