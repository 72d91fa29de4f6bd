"""What every request passes through. A route needs a credential unless it is named here."""

import asyncio
import logging
import time

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wellkept import limits
from wellkept.auth.callers import Caller, Unauthenticated
from wellkept.auth.credentials import Credentials
from wellkept.errors import Unavailable
from wellkept.server.metrics import Metrics
from wellkept.server.rates import Rates
from wellkept.server.responses import BodyTooLarge, error_response
from wellkept.server.sites import RESPONSE_HEADERS, Sites

logger = logging.getLogger(__name__)

_OPEN_PATHS = ("/", "/healthz", "/docs", "/openapi.json")
_OPEN_FOLDER = "/static/"


def is_open(path: str) -> bool:
    return path in _OPEN_PATHS or path.startswith(_OPEN_FOLDER)


class Gate:
    """Leaves the `caller` and the `body` in the request's state."""

    def __init__(
        self, app: ASGIApp, credentials: Credentials, sites: Sites, rates: Rates, metrics: Metrics
    ) -> None:
        self._app = app
        self._credentials = credentials
        self._sites = sites
        self._rates = rates
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        status, started = None, time.perf_counter()

        async def respond(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        try:
            await self._app(scope, await self._admit(Request(scope, receive)), respond)
        except ClientDisconnect:
            pass
        except Exception as error:
            if status is not None:
                raise
            response = error_response(error)
            if response.status_code >= 500:
                _log(error)
            await response(scope, receive, respond)
        if status is not None:
            self._metrics.record(scope, status, time.perf_counter() - started)

    async def _admit(self, request: Request) -> Receive:
        self._sites.check(request.headers)
        if is_open(request.scope["path"]):
            return request.receive
        try:
            request.state.caller = caller = await self._identify(request)
        except Unauthenticated:
            await self._take_turn(request.client and request.client.host)
            raise
        await self._take_turn(caller)
        request.state.body = body = await _read_body(request)
        unread = [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        return receive

    async def _identify(self, request: Request) -> Caller:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise Unauthenticated("Send an API key in the header Authorization: Bearer KEY.")
        try:
            return await run_in_threadpool(self._credentials.identify, token.strip())
        except Unavailable as error:  # Where the database is, is not for strangers.
            raise Unavailable("Credentials can't be checked at the moment.") from error

    async def _take_turn(self, caller: Caller | str | None) -> None:
        if wait := self._rates.wait_for(caller):
            await asyncio.sleep(wait)


def _log(error: Exception) -> None:
    """An outage gets a line, and a bug its traceback."""
    if isinstance(error, Unavailable):
        logger.error("A request failed. %s", error.__cause__ or error)
    else:
        logger.error("A request failed.", exc_info=error)


async def _read_body(request: Request) -> bytes:
    too_large = BodyTooLarge(f"The body is larger than the limit of {limits.BODY_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limits.BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.BODY_BYTES:
            raise too_large
    return bytes(body)
