"""Reads request bodies within limits of size and time, and sends large responses."""

import anyio
import numpy as np
from starlette.requests import Request
from starlette.types import Message, Send

from wellkept import limits
from wellkept.errors import LimitExceeded
from wellkept.server.responses import BodyTooLarge, RequestTimeout


def may_be_large(request: Request) -> bool:
    """Judge a body's size by the headers. One that is over the limit is refused unread."""
    _check_size(length := int(request.headers.get("content-length", 0)))
    return length > limits.LARGE_BODY_BYTES or "transfer-encoding" in request.headers


async def read(request: Request) -> bytes:
    """Read the body. Each chunk extends the deadline, so only a slow client times out."""
    body = bytearray()
    with anyio.move_on_after(limits.STALL_SECONDS) as wait:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body))
            earned = wait.deadline + len(chunk) / limits.SLOWEST_BYTES_A_SECOND
            wait.deadline = min(earned, anyio.current_time() + limits.STALL_SECONDS)
    if wait.cancelled_caught:
        raise RequestTimeout("The body stopped arriving, or came too slowly.")
    if len(body) > limits.BODY_LISTS_AND_OBJECTS:
        await anyio.to_thread.run_sync(_check_structure, body)
    return bytes(body)


async def send_with_backpressure(send: Send, message: Message) -> None:
    """Send part of a response. After a large last part, wait until the client has read most."""
    if len(message.get("body", b"")) > limits.LARGE_BODY_BYTES and not message.get("more_body"):
        await send({**message, "more_body": True})
        message = {"type": "http.response.body"}  # uvicorn waits for room before each message.
    await send(message)


def _check_structure(body: bytearray) -> None:
    """Limit the number of lists and objects before parsing, since each costs memory."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in body else body
    characters, count, quotes = np.frombuffer(unescaped, np.uint8), 0, 0
    for start in range(0, len(characters), limits.MIB):
        some = characters[start : start + limits.MIB]
        quotes_before = np.cumsum(some == ord('"'), dtype=np.uint8) + np.uint8(quotes)
        opens = (some == ord("[")) | (some == ord("{"))
        count += int(np.count_nonzero(opens & (quotes_before & 1 == 0)))
        quotes = int(quotes_before[-1])
        if count > (most := limits.BODY_LISTS_AND_OBJECTS):
            raise LimitExceeded(f"The body has more than {most:,} lists and objects. Split it.")


def _check_size(length: int) -> None:
    if length > limits.BODY_BYTES:
        raise BodyTooLarge(f"The body is larger than the limit of {limits.BODY_BYTES:,} bytes.")
