"""Middleware for every request. All routes need a credential, except those listed here."""

import logging
import time
import traceback

import anyio
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wellkept import limits
from wellkept.auth.callers import Caller, Unauthenticated
from wellkept.auth.credentials import Credentials
from wellkept.errors import Unavailable
from wellkept.server import bodies
from wellkept.server.metrics import Metrics
from wellkept.server.rates import Rates
from wellkept.server.responses import error_response
from wellkept.server.shares import Shares
from wellkept.server.sites import RESPONSE_HEADERS, Sites

logger = logging.getLogger(__name__)

_PUBLIC_PATHS = ("/", "/healthz", "/docs", "/openapi.json")
_PUBLIC_FOLDER = "/static/"


def is_public(path: str) -> bool:
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDER)


class Gate:
    """Checks, authenticates and queues a request, then puts `caller` and `body` in its state."""

    def __init__(
        self, app: ASGIApp, credentials: Credentials, sites: Sites, rates: Rates, metrics: Metrics
    ) -> None:
        self._app = app
        self._credentials = credentials
        self._sites = sites
        self._rates = rates
        self._metrics = metrics
        self._shares = Shares()
        self._identifying = anyio.CapacityLimiter(limits.USER_TURNS)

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
            await bodies.send_with_backpressure(send, message)

        try:
            await self._serve(Request(scope, receive), respond)
        except ClientDisconnect:
            pass
        except Exception as error:
            if status is not None:
                raise
            response = error_response(error)
            if response.status_code >= 500:
                _log(error)
            _free_frames(error)
            await response(scope, receive, respond)
        if status is not None:
            self._metrics.record(scope, status, time.perf_counter() - started)

    async def _serve(self, request: Request, send: Send) -> None:
        self._sites.check(request.headers)
        if is_public(request.scope["path"]):
            await self._app(request.scope, request.receive, send)
            return
        try:
            request.state.caller = caller = await self._identify(request)
        except Unauthenticated:
            await self._throttle(request.client and request.client.host)
            raise
        await self._throttle(caller)
        # An application may serve all its users with one administrator's key.
        user = caller.user or request.query_params.get("user")
        async with self._shares.turn(user, has_large_body=bodies.may_be_large(request)):
            await self._serve_with_body(request, send)

    async def _serve_with_body(self, request: Request, send: Send) -> None:
        request.state.body = await bodies.read(request)
        unread = [{"type": "http.request", "body": request.state.body}]

        async def receive() -> Message:
            # Hide disconnects. The work goes on in its thread, so it must keep its turn.
            while not unread:
                await anyio.sleep_forever()
            return unread.pop()

        try:
            await self._app(request.scope, receive, send)
        finally:  # Free the body, since the connection keeps a reference to its last request.
            unread.clear()
            del request.state.body

    async def _identify(self, request: Request) -> Caller:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise Unauthenticated("Send an API key in the header Authorization: Bearer KEY.")
        try:
            return await anyio.to_thread.run_sync(
                self._credentials.identify, token.strip(), limiter=self._identifying
            )
        except Unavailable as error:  # Its message has the database's address.
            raise Unavailable("Credentials can't be checked at the moment.") from error

    async def _throttle(self, caller: Caller | str | None) -> None:
        if wait := self._rates.wait_for(caller):
            await anyio.sleep(wait)


def _log(error: Exception) -> None:
    """Log one line for an outage, and a traceback for a bug."""
    if isinstance(error, Unavailable):
        logger.error("A request failed. %s", error.__cause__ or error)
    else:
        logger.error("A request failed.", exc_info=error)


def _free_frames(error: BaseException | None) -> None:
    """Break the reference cycle of a worker thread's error, which would keep the parsed body."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
