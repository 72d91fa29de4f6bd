"""What a request is about: its caller, and the user, space or library in its query string."""

from typing import Annotated

from fastapi import Depends, Query, Request

from wellkept.access.callers import Caller
from wellkept.access.procedures import Membership
from wellkept.database import Database
from wellkept.memory.memory import Memory

DEFAULT = "default"

# These do no I/O. They are coroutines because FastAPI would send a plain function to a thread.


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


TheDatabase = Annotated[Database, Depends(_database)]
TheCaller = Annotated[Caller, Depends(_caller)]


async def _user(
    caller: TheCaller,
    user: Annotated[
        str | None, Query(min_length=1, description="For administrators: whom to act for.")
    ] = None,
) -> str | None:
    return caller.acting_for(user)


#: None for an administrator who names nobody.
TheUser = Annotated[str | None, Depends(_user)]


async def _memory(database: TheDatabase, user: TheUser, space: str = DEFAULT) -> Memory:
    return database.memory(user or DEFAULT, space)


async def _membership(database: TheDatabase, user: TheUser, library: str = DEFAULT) -> Membership:
    return Membership(database.procedures(library), user)


TheMemory = Annotated[Memory, Depends(_memory)]
TheMembership = Annotated[Membership, Depends(_membership)]
