"""FastAPI dependencies: a request's caller, and the space or library that its query names."""

from typing import Annotated

from fastapi import Depends, Query, Request

from wellkept.api.database import Database
from wellkept.api.memory import Memory
from wellkept.auth.callers import Caller
from wellkept.auth.keys import shared_names
from wellkept.auth.procedures import Membership
from wellkept.common import values
from wellkept.errors import InvalidInput

DEFAULT = "default"
_ADMINISTRATOR = "administrator"

_UserName = Annotated[
    str | None, Query(min_length=1, description="For administrators: whom to act for.")
]
SharedName = Annotated[
    str | None, Query(min_length=1, description="A shared space to use, instead of a user's.")
]


# The dependencies do no I/O. They are async only because FastAPI runs a plain function in a thread,
# and they call each other directly because each level of `Depends` costs a request 0.1 ms.


async def _database(http: Request) -> Database:
    database: Database = http.app.state.database
    return database


async def _caller(http: Request) -> Caller:
    caller: Caller = http.state.caller
    return caller


async def _admin_database(http: Request) -> Database:
    http.state.caller.require_administrator()
    return await _database(http)


async def _user(http: Request, user: _UserName = None) -> str | None:
    caller = await _caller(http)
    return caller.acting_for(values.optional_identifier(user, "user"))


async def memory_to_read(
    http: Request, user: _UserName = None, space: str = DEFAULT, shared: SharedName = None
) -> Memory:
    database, caller = await _database(http), await _caller(http)
    by = caller.user or _ADMINISTRATOR
    if shared is None:
        return database.memory(await _user(http, user) or DEFAULT, space, by=by)
    caller.require_grant(values.identifier(shared, "shared"))
    if user is not None or space != DEFAULT:
        raise InvalidInput("A shared space has no user. Give shared, or user and space.")
    return database.shared(shared, by=by)


async def memory_of(
    http: Request, user: _UserName = None, space: str = DEFAULT, shared: SharedName = None
) -> Memory:
    """Return the memory. Any method but GET counts as a write, so new routes are guarded."""
    if shared is not None and http.method != "GET":
        http.state.caller.require_grant(shared, writing=True)
    return await memory_to_read(http, user, space, shared)


def shared_to_read(http: Request, names: object) -> list[Memory]:
    """Return the shared spaces with these names, if the caller may read them all."""
    checked = shared_names(names, "also")
    for name in checked:
        http.state.caller.require_grant(name)
    return [http.app.state.database.shared(name) for name in checked]


async def membership_of(
    http: Request, user: _UserName = None, library: str = DEFAULT
) -> Membership:
    database = await _database(http)
    return Membership(database.procedures(library), await _user(http, user))


TheDatabase = Annotated[Database, Depends(_database)]
#: The database, for a route that only administrators may use.
AdminDatabase = Annotated[Database, Depends(_admin_database)]
TheCaller = Annotated[Caller, Depends(_caller)]
#: None for an administrator who names nobody.
TheUser = Annotated[str | None, Depends(_user)]
TheMemory = Annotated[Memory, Depends(memory_of)]
#: For a POST that only reads.
TheMemoryToRead = Annotated[Memory, Depends(memory_to_read)]
TheMembership = Annotated[Membership, Depends(membership_of)]
