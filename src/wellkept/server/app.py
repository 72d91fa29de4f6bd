"""Builds the ASGI app."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import anyio
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException
from starlette.routing import Route

from wellkept import limits
from wellkept.api.database import Database
from wellkept.api.internals import store_of
from wellkept.auth.credentials import Credentials
from wellkept.errors import NotFound, WellkeptError
from wellkept.server import metrics
from wellkept.server.gate import Gate
from wellkept.server.mcp.http import McpEndpoint
from wellkept.server.openapi import DESCRIPTION, DescribedApp
from wellkept.server.rates import Rates
from wellkept.server.responses import Error, error_response
from wellkept.server.routes import (
    inspector,
    kinds,
    memory,
    nodes,
    operations,
    procedures,
    threads,
    users,
)
from wellkept.server.sites import Sites

logger = logging.getLogger(__name__)

_STATIC = Path(__file__).with_name("static")
# The system's table may give .js a type that browsers refuse for modules.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def create_app(
    database: Database,
    credentials: Credentials,
    *,
    host: str = "127.0.0.1",
    allowed_hosts: Iterable[str] = (),
    rate: float = limits.REQUESTS_A_SECOND,
) -> FastAPI:
    mcp = McpEndpoint()
    app = DescribedApp(
        title="wellkept",
        version=version("wellkept"),
        description=DESCRIPTION,
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        responses={"default": {"model": Error, "description": "An error"}},
        lifespan=lambda _: _lifespan(mcp, database),
        exception_handlers={HTTPException: _on_error, RequestValidationError: _on_error},
    )
    app.state.database = database
    app.state.metrics = metrics.Metrics(store_of(database))
    app.add_middleware(
        Gate, credentials, Sites(host, allowed_hosts), Rates(rate), app.state.metrics
    )
    for group in (memory, kinds, nodes, procedures, threads, users, operations, inspector):
        group.add_routes(app)
    app.routes.append(Route("/mcp", mcp, methods=["POST"]))
    _add_pages(app)
    return app


@asynccontextmanager
async def _lifespan(mcp: McpEndpoint, database: Database) -> AsyncIterator[None]:
    # Nodes use asyncio's default pool, which on a small machine one user could nearly fill.
    threads = int(anyio.to_thread.current_default_thread_limiter().total_tokens)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(threads))
    # A recall gives up the GIL often, and would wait 5 ms behind a busy thread each time.
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    sweeping = asyncio.create_task(_keep_sweeping(database))
    try:
        async with mcp.running():
            yield
    finally:
        sweeping.cancel()
        sys.setswitchinterval(usual)


def _add_pages(app: FastAPI) -> None:
    files = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*.*")}

    def static(name: str) -> Response:
        if (path := files.get(name)) is None:
            raise NotFound("There is no such file.")
        return FileResponse(path, media_type=_MEDIA_TYPES.get(path.suffix))

    app.get("/", include_in_schema=False)(lambda: static("index.html"))
    app.get("/docs", include_in_schema=False)(lambda: static("docs.html"))
    app.get("/static/{name:path}", include_in_schema=False)(static)


async def _on_error(_: Request, error: Exception) -> Response:
    return error_response(error)


async def _keep_sweeping(database: Database) -> None:
    """Remove expired items periodically, even if nobody writes."""
    while True:
        await asyncio.sleep(limits.SWEEP_SECONDS)
        try:
            await database.asweep()
        except WellkeptError as error:
            logger.warning("Expired items could not be removed. %s", error)
