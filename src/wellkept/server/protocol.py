"""Extends uvicorn's httptools protocol, to fix four of its gaps.

It waits for a stalled client for ever, buffers headers without limit, answers a malformed request
in plain text, and drops the body of a request that offers an upgrade, as Java's HttpClient and
`curl --http2` do.
"""

import asyncio

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from wellkept import limits
from wellkept.server.responses import BadRequest, error_response


class _WithTimeouts(HttpToolsProtocol):
    """Closes a connection whose client stops sending headers, or stops reading."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.waiting_since, self._unsent = self.loop.time(), 0
        self._check_stall()
        if len(self.connections) > limits.CLIENT_CONNECTIONS:
            self._evict_longest_waiting()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def resume_writing(self) -> None:
        self._unsent = 0
        super().resume_writing()

    def _unset_keepalive_if_required(self) -> None:
        if self.timeout_keep_alive_task:  # The next request begins.
            self.waiting_since = self.loop.time()
        super()._unset_keepalive_if_required()

    def _check_stall(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent and unsent != self._unsent:
            self.waiting_since = self.loop.time()
        self._unsent = unsent
        is_clients_turn = unsent or not (self._is_answering() or self.timeout_keep_alive_task)
        if is_clients_turn and self.loop.time() - self.waiting_since > limits.STALL_SECONDS:
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(limits.STALL_SECONDS / 4, self._check_stall)

    def _is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def waits_for_client(self) -> bool:
        return not self._is_answering() or self.cycle.more_body or self.flow.write_paused

    def _evict_longest_waiting(self) -> None:
        others = (c for c in self.connections if isinstance(c, _WithTimeouts) and c is not self)
        if waiting := [other for other in others if other.waits_for_client()]:
            longest = min(waiting, key=lambda other: other.waiting_since)
            self.connections.discard(longest)  # At once, or the next new connection picks it too.
            longest.transport.abort()


class Http(_WithTimeouts):
    _header_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._header_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            self._decline_upgrade(data[offer.args[0] :])
        except httptools.HttpParserError:
            if not self.transport.is_closing():
                self._refuse()
        if self._header_bytes > limits.HEADER_BYTES:
            self.transport.close()

    def on_headers_complete(self) -> None:
        # Headers that came in one read are complete before `data_received` can count them.
        if len(self.url) + sum(len(k) + len(v) for k, v in self.headers) > limits.HEADER_BYTES:
            self.transport.close()
            raise BadRequest  # It stops the parser.
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def _decline_upgrade(self, rest: bytes) -> None:
        """Parse the request again, without its offer."""
        if (method := self.parser.get_method()) == b"CONNECT":
            self._refuse()
            return
        lines = [b"%b %b HTTP/1.1" % (method, self.url)]
        lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([*lines, b"", rest]))

    def _refuse(self) -> None:
        advice = "In a URL, percent-encode spaces and whatever is not ASCII."
        response = error_response(BadRequest(f"That is not a valid HTTP request. {advice}"))
        lines = [b"HTTP/1.1 400 Bad Request", b"connection: close"]
        lines += [b"%b: %b" % header for header in response.raw_headers]
        self.transport.write(b"\r\n".join([*lines, b"", response.body]))
        self.transport.close()
