"""The shared libraries of procedures."""

from typing import Annotated

from fastapi import Depends, FastAPI

from wellkept.api.database import Database
from wellkept.auth.procedures import Membership
from wellkept.procedures.library import Procedures
from wellkept.server.api import Api
from wellkept.server.scopes import DEFAULT, AdminDatabase, TheDatabase, TheMembership


async def _library(membership: TheMembership) -> Procedures:
    return membership.library


async def _admin_library(database: AdminDatabase, library: str = DEFAULT) -> Procedures:
    return database.procedures(library)


def add_routes(app: FastAPI) -> None:
    api = Api(app, "procedures")
    anyone = Annotated[Procedures, Depends(_library)]
    administrator = Annotated[Procedures, Depends(_admin_library)]
    api.add("GET /libraries", Database.libraries, on=TheDatabase)
    api.add("POST /procedures", Membership.save, on=TheMembership)
    api.add("GET /procedures", Procedures.list, on=anyone)
    api.add("POST /procedures/search", Membership.search, on=TheMembership)
    api.add("POST /procedures/{id}/versions", Membership.revise, on=TheMembership)
    api.add("GET /procedures/{id}/versions", Procedures.versions, on=anyone)
    api.add("POST /procedures/{id}/ratings", Membership.rate, on=TheMembership)
    api.add("GET /procedures/{id}/ratings", Membership.ratings, on=TheMembership)
    api.add("POST /procedures/{id}/approval", Procedures.approve, on=administrator)
    api.add("POST /procedures/{id}/run", Membership.run, on=TheMembership)
    api.add("GET /procedures/{id}", Membership.get, on=TheMembership, without=["key"])
    api.add("PATCH /procedures/{id}", Membership.update, on=TheMembership)
    api.add("DELETE /procedures/{id}", Membership.delete, on=TheMembership)
    api.add("GET /runs", Membership.runs, on=TheMembership)
    api.add("GET /runs/report", Procedures.report, on=administrator)
