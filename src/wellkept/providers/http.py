"""An HTTP client for hosted APIs, with time-outs, retries and errors that hide secrets."""

import itertools
import random
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import closing
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx2

from wellkept import limits
from wellkept.common import forks, values
from wellkept.errors import Unavailable

_FIRST_PAUSE_SECONDS = 0.25
_QUOTED_CHARACTERS = 300
_CONNECTION_LOST = (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError)


class Refused(Unavailable):
    """A service answered with an error."""

    def __init__(self, message: str, status: int = 0, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        #: How many seconds the service asked us to wait.
        self.retry_after = retry_after


class _Pool(forks.ProcessLocal):
    """Connections that open on first use. A forked child opens its own."""

    _client: httpx2.Client | None

    def get(self, connect: Callable[[], httpx2.Client]) -> httpx2.Client:
        with self._lock:
            self._client = self._client or connect()
            return self._client

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._client = None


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
        self._pool = _Pool()
        weakref.finalize(self, self._pool.close)

    def close(self) -> None:
        """Close the connections. A later request opens new ones."""
        self._pool.close()

    def json(self, method: str, path: str, **options: Any) -> Any:
        """Send an idempotent request and parse its JSON answer. Failures raise `Unavailable`.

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
        pool = self._pool.get(self._open)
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
                failure = self._transport_failure(error, wait)
                retry = isinstance(error, _CONNECTION_LOST)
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
        # Raised outside the `except`, so that httpx's error, which holds the key, is not chained.
        raise failure

    def _send(self, pool: httpx2.Client, request: httpx2.Request) -> httpx2.Response:
        """Send a request and read the answer, up to the size limit."""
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
        """Build an error that says `what` the service did, and names its host."""
        host = httpx2.URL(self._base_url).netloc.decode()
        return Unavailable(f"{self._service} at {host} {what}")

    def quote(self, text: object) -> str:
        """Shorten a service's text to one line for an error message, with secrets removed."""
        said, url = str(text), httpx2.URL(self._base_url)
        for secret in filter(None, (self._key, url.password, *url.params.values())):
            if len(secret) > 3:  # Local servers are given placeholders such as "x".
                said = said.replace(secret, "***")
        shown = "".join(c if c.isprintable() else " " for c in said[:_QUOTED_CHARACTERS])
        return " ".join(shown.split()) or "(nothing)"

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

    def _transport_failure(self, error: httpx2.HTTPError, wait: float) -> Unavailable:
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
        return Refused(str(self.failure(f"answered {status}: {reason}")), status, seconds)


def _error_body(response: httpx2.Response) -> object:
    try:
        body = response.json()
    except (ValueError, RecursionError):
        return None
    # Google's OpenAI-compatible endpoint wraps its error in a list.
    return body[0] if isinstance(body, list) and body else body


def _reason(response: httpx2.Response) -> object:
    match _error_body(response):
        case {"error": {"message": reason}} | {"errors": [{"message": reason}, *_]}:
            return reason
        case {"error": str(reason)}:
            return reason
    return response.text or response.reason_phrase


def _retry_after(response: httpx2.Response) -> float:
    """Return how many seconds the service asks us to wait, in a header or in Google's RetryInfo."""
    asked = [response.headers.get("retry-after", "")]
    match _error_body(response):
        case {"error": {"details": list(details)}}:
            asked += (str(one.get("retryDelay")) for one in details if isinstance(one, dict))
    return max(map(_seconds, asked))


def _seconds(delay: str) -> float:
    """Parse a number, a duration such as "1.5s", or an HTTP date. Anything else is 0."""
    try:
        date = parsedate_tz(delay)
        return max(0.0, mktime_tz(date) - time.time() if date else float(delay.removesuffix("s")))
    except (ValueError, OverflowError):
        return 0.0
