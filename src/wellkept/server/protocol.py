"""uvicorn's faster HTTP parser, with three gaps closed.

It gathers headers without end, answers a malformed request in plain text, and drops the body of a
request that offers another protocol, as Java's HttpClient and `curl --http2` do.
"""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from wellkept import limits
from wellkept.server.responses import BadRequest, error_response


class Http(HttpToolsProtocol):
    _gathered = 0

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._gathered += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            self._decline_upgrade(data[offer.args[0] :])
        except httptools.HttpParserError:
            if not self.transport.is_closing():
                self._refuse()
        if self._gathered > limits.HEADER_BYTES:
            self.transport.close()

    def on_headers_complete(self) -> None:
        # Headers that came in one read are complete before `data_received` can count them.
        if len(self.url) + sum(len(k) + len(v) for k, v in self.headers) > limits.HEADER_BYTES:
            self.transport.close()
            raise BadRequest  # It stops the parser.
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._gathered = 0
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
