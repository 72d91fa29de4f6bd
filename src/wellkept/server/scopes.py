"""What a request is about: its caller, and the space or library that its query string names."""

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

_Named = Annotated[
    str | None, Query(min_length=1, description="For administrators: whom to act for.")
]
SharedName = Annotated[
    str | None, Query(min_length=1, description="A shared space to use, instead of a user's.")
]

# These do no I/O, and are coroutines only because FastAPI sends a plain function to a thread. They
# call one another, since each level of `Depends` would add a tenth of a millisecond to a request.


async def _database(http: Request) -> Database:
    database: Database = http.app.state.database
    return database


async def _caller(http: Request) -> Caller:
    caller: Caller = http.state.caller
    return caller


async def _user(http: Request, user: _Named = None) -> str | None:
    return (await _caller(http)).acting_for(values.optional_identifier(user, "user"))


async def memory_to_read(
    http: Request, user: _Named = None, space: str = DEFAULT, shared: SharedName = None
) -> Memory:
    by = (await _caller(http)).user or _ADMINISTRATOR
    if shared is None:
        return (await _database(http)).memory(await _user(http, user) or DEFAULT, space, by=by)
    (await _caller(http)).require_grant(values.identifier(shared, "shared"))
    if user is not None or space != DEFAULT:
        raise InvalidInput("A shared space is no user's. Give shared, or user and space.")
    return (await _database(http)).shared(shared, by=by)


async def memory_of(
    http: Request, user: _Named = None, space: str = DEFAULT, shared: SharedName = None
) -> Memory:
    """Any method but GET is taken to write, so that a new route is guarded from the start."""
    if shared is not None and http.method != "GET":
        (await _caller(http)).require_grant(shared, writing=True)
    return await memory_to_read(http, user, space, shared)


def shared_to_read(http: Request, names: object) -> list[Memory]:
    """Returns the shared spaces with these names, if the caller may read them all."""
    checked = shared_names(names, "also")
    for name in checked:
        http.state.caller.require_grant(name)
    return [http.app.state.database.shared(name) for name in checked]


async def membership_of(http: Request, user: _Named = None, library: str = DEFAULT) -> Membership:
    return Membership((await _database(http)).procedures(library), await _user(http, user))


TheDatabase = Annotated[Database, Depends(_database)]
TheCaller = Annotated[Caller, Depends(_caller)]
#: None for an administrator who names nobody.
TheUser = Annotated[str | None, Depends(_user)]
TheMemory = Annotated[Memory, Depends(memory_of)]
#: For a POST that only reads.
TheMemoryToRead = Annotated[Memory, Depends(memory_to_read)]
TheMembership = Annotated[Membership, Depends(membership_of)]
