"""The store's policy, which only administrators may see or change."""

from typing import Annotated

from fastapi import Depends, FastAPI

from wellkept.api.database import Database
from wellkept.server.api import Api
from wellkept.server.scopes import TheCaller, TheDatabase


async def _administered(caller: TheCaller, database: TheDatabase) -> Database:
    caller.require_administrator()
    return database


def add_routes(app: FastAPI) -> None:
    api, administrator = Api(app, "policy"), Annotated[Database, Depends(_administered)]
    api.add("GET /policy", Database.policy, on=administrator)
    api.add("PATCH /policy", Database.set_policy, on=administrator)
    api.add("POST /sweep", Database.sweep, on=administrator)
