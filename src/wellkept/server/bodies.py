"""Receiving a request's body within limits of size and time, and sending a large answer."""

import anyio
from starlette.requests import Request
from starlette.types import Message, Send

from wellkept import limits
from wellkept.server.responses import BodyTooLarge, RequestTimeout


def may_be_large(request: Request) -> bool:
    """Go by the headers. A body that says that it is past the limit is refused unread."""
    _check_size(length := int(request.headers.get("content-length", 0)))
    return length > limits.LARGE_BODY_BYTES or "transfer-encoding" in request.headers


async def read(request: Request) -> bytes:
    body = bytearray()
    with anyio.move_on_after(limits.STALL_SECONDS) as wait:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body))
            earned = wait.deadline + len(chunk) / limits.SLOWEST_BYTES_A_SECOND
            wait.deadline = min(earned, anyio.current_time() + limits.STALL_SECONDS)
    if wait.cancelled_caught:
        raise RequestTimeout("The body stopped arriving, or came too slowly.")
    return bytes(body)


async def send_through(send: Send, message: Message) -> None:
    """Send part of an answer. A large end returns only once the client has taken most of it."""
    if len(message.get("body", b"")) > limits.LARGE_BODY_BYTES and not message.get("more_body"):
        await send({**message, "more_body": True})
        message = {"type": "http.response.body"}  # uvicorn waits for room before each message.
    await send(message)


def _check_size(length: int) -> None:
    if length > limits.BODY_BYTES:
        raise BodyTooLarge(f"The body is larger than the limit of {limits.BODY_BYTES:,} bytes.")
