"""What a request is about: its caller, and the user, space or library in its query string."""

from typing import Annotated

from fastapi import Depends, Query, Request

from wellkept.api.database import Database
from wellkept.api.memory import Memory
from wellkept.auth.callers import Caller
from wellkept.auth.procedures import Membership
from wellkept.common import values

DEFAULT = "default"

_Named = Annotated[
    str | None, Query(min_length=1, description="For administrators: whom to act for.")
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


async def memory_of(http: Request, user: _Named = None, space: str = DEFAULT) -> Memory:
    return (await _database(http)).memory(await _user(http, user) or DEFAULT, space)


async def membership_of(http: Request, user: _Named = None, library: str = DEFAULT) -> Membership:
    return Membership((await _database(http)).procedures(library), await _user(http, user))


TheDatabase = Annotated[Database, Depends(_database)]
TheCaller = Annotated[Caller, Depends(_caller)]
#: None for an administrator who names nobody.
TheUser = Annotated[str | None, Depends(_user)]
TheMemory = Annotated[Memory, Depends(memory_of)]
TheMembership = Annotated[Membership, Depends(membership_of)]
