"""The client for every hosted API: time-outs, bounded retries, and errors that hold no secret."""

import itertools
import os
import random
import threading
import time
import weakref
from collections.abc import Mapping
from contextlib import closing
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx2

from wellkept import limits, values
from wellkept.errors import Unavailable

_FIRST_PAUSE_SECONDS = 0.25
_QUOTED_CHARACTERS = 300
_BROKEN_OFF = (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError)


class Refused(Unavailable):
    """A service answered with an error."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class HttpClient:
    """One service's API, safe across threads and forks. It does nothing until the first request.

    `key` is sent as a bearer token, or else in `key_header`. `key_name` tells users where it
    came from. With `key_required`, no request is made without one.
    """

    def __init__(
        self,
        service: str,
        base_url: str,
        *,
        key: str | None = None,
        key_name: str = "the API key",
        key_header: str | None = None,
        key_required: bool = False,
    ) -> None:
        self._service = service
        self._base_url = base_url
        self._key = key
        self._key_name = key_name
        self._key_header = key_header
        self._key_required = key_required
        # By process id, since a forked child must use neither its parent's sockets nor its lock.
        self._pools: dict[int, httpx2.Client] = {}
        self._opening: dict[int, threading.Lock] = {}
        weakref.finalize(self, _close, self._pools)

    def close(self) -> None:
        """Close the connections. A later request opens new ones."""
        _close(self._pools)

    def json(self, method: str, path: str, **options: Any) -> Any:
        """The parsed answer to a request that is safe to repeat, or else `Unavailable`.

        `path` is relative to the base URL, and already percent-encoded.
        """
        response = self._request(method, path, **options)
        try:
            return response.json()
        except (ValueError, RecursionError):
            raise self.failure(f"did not answer in JSON: {self.quote(response.text)}") from None

    def _request(
        self,
        method: str,
        path: str,
        *,
        json: object = None,
        params: Mapping[str, str | int] | None = None,
        timeout: float | None = None,
        retry_500: bool = True,
    ) -> httpx2.Response:
        wait = timeout or limits.HTTP_WAIT_SECONDS
        pool = self._pool()
        request = pool.build_request(
            method,
            path,
            content=None if json is None else values.dump_json(json).encode(),
            params=params,
            headers=None if json is None else {"content-type": "application/json"},
            timeout=httpx2.Timeout(wait, connect=min(wait, limits.CONNECT_SECONDS)),
        )
        deadline = time.monotonic() + limits.HTTP_RETRY_SECONDS
        for attempt in itertools.count(1):
            pause = _FIRST_PAUSE_SECONDS * 2 ** (attempt - 1) * random.uniform(0.75, 1.25)
            try:
                response = self._send(pool, request)
            except httpx2.HTTPError as error:
                failure = self._no_answer(error, wait)
                retry = isinstance(error, _BROKEN_OFF)
            else:
                status = response.status_code
                if response.is_success:
                    return response
                failure = self._refusal(response)
                retry = status in (408, 429) or status > 500 or (status == 500 and retry_500)
                pause = max(pause, _retry_after(response))
            if not retry or attempt >= limits.HTTP_ATTEMPTS or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
        # Raised out here so that the driver's error, which holds the request, is not attached.
        raise failure

    def _send(self, pool: httpx2.Client, request: httpx2.Request) -> httpx2.Response:
        """Like `pool.send`, which would read an answer that never ends."""
        blocks, room = [], limits.HTTP_ANSWER_BYTES
        with closing(pool.send(request, stream=True)) as response:
            for block in response.iter_bytes():
                if (room := room - len(block)) < 0:
                    raise self.failure(
                        f"sent more than the limit of {limits.HTTP_ANSWER_BYTES:,} bytes"
                    )
                blocks.append(block)
        response.headers.pop("content-encoding", None)  # The blocks are decoded already.
        content = b"".join(blocks)
        return httpx2.Response(response.status_code, headers=response.headers, content=content)

    def failure(self, what: str) -> Unavailable:
        """An error that names the service and its host, and goes on to say `what` it did."""
        host = httpx2.URL(self._base_url).netloc.decode()
        return Unavailable(f"{self._service} at {host} {what}")

    def quote(self, text: object) -> str:
        """A service's words, fit for a message: short, on one line, and without our secrets."""
        said, url = str(text), httpx2.URL(self._base_url)
        for secret in filter(None, (self._key, url.password, *url.params.values())):
            if len(secret) > 3:  # Local servers are given placeholders such as "x".
                said = said.replace(secret, "***")
        shown = "".join(c if c.isprintable() else " " for c in said[:_QUOTED_CHARACTERS])
        return " ".join(shown.split()) or "(nothing)"

    def _pool(self) -> httpx2.Client:
        process = os.getpid()
        with self._opening.setdefault(process, threading.Lock()):
            if process not in self._pools:
                self._pools[process] = self._open()
            return self._pools[process]

    def _open(self) -> httpx2.Client:
        url, headers = self._url(), self._credentials()
        try:
            return httpx2.Client(
                base_url=url.copy_with(query=None), params=url.params, headers=headers
            )
        except (ValueError, OSError, ImportError, httpx2.InvalidURL) as error:
            cause = type(error).__name__  # Its text may hold a proxy's password.
        raise self.failure(f"can't be used with these proxy or certificate settings ({cause})")

    def _url(self) -> httpx2.URL:
        try:
            url = httpx2.URL(self._base_url)
        except (httpx2.InvalidURL, ValueError):
            url = httpx2.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise Unavailable(f"{self._service} needs a base URL like https://host/path")
        return url

    def _credentials(self) -> dict[str, str]:
        if not self._key:
            if self._key_required:
                raise Unavailable(f"{self._service} needs a key. Set {self._key_name}.")
            return {}
        if not (self._key.isascii() and self._key.isprintable()):
            raise Unavailable(f"{self._key_name} has a character that no key has. Copy it again.")
        if self._key_header:
            return {self._key_header: self._key}
        return {"authorization": f"Bearer {self._key}"}

    def _no_answer(self, error: httpx2.HTTPError, wait: float) -> Unavailable:
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            return self.failure(f"can't be reached: {self.quote(error)}")
        if isinstance(error, httpx2.TimeoutException):
            return self.failure(f"timed out after {wait:.0f} seconds")
        return self.failure(f"gave no complete answer: {self.quote(error)}")

    def _refusal(self, response: httpx2.Response) -> Refused:
        status = response.status_code
        # The text of a 401 tends to quote a part of the key, which we could not find to remove.
        reason = f"check {self._key_name}" if status == 401 else self.quote(_reason(response))
        if (seconds := _retry_after(response)) >= 1:
            reason += f" (try again in {seconds:.0f} seconds)"
        return Refused(str(self.failure(f"answered {status}: {reason}")), status)


def _close(pools: dict[int, httpx2.Client]) -> None:
    if pool := pools.pop(os.getpid(), None):
        pool.close()


def _reason(response: httpx2.Response) -> object:
    try:
        body = response.json()
    except (ValueError, RecursionError):
        body = None
    match body:
        case {"error": {"message": reason}} | {"errors": [{"message": reason}, *_]}:
            return reason
        case {"error": str(reason)}:
            return reason
    return response.text or response.reason_phrase


def _retry_after(response: httpx2.Response) -> float:
    """The pause that the service asks for, in seconds. It may give a number or a date."""
    asked = response.headers.get("retry-after", "")
    try:
        date = parsedate_tz(asked)
        return max(0.0, mktime_tz(date) - time.time() if date else float(asked))
    except (ValueError, OverflowError):
        return 0.0
