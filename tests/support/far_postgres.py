"""A TCP proxy in front of Postgres, which counts round trips and can make each one slow."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from psycopg.conninfo import conninfo_to_dict

# The messages that end a flight, and the one that ends its answer.
_QUERY, _SYNC, _READY = b"Q", b"S", b"Z"


class FarPostgres:
    """Connect to its `url`. Opening a connection isn't counted, and neither is it delayed."""

    def __init__(self, url, latency=0.0):
        options, parts = conninfo_to_dict(url), urlsplit(url)
        self._target = options["host"], int(options.get("port", 5432))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._lock = threading.Lock()
        #: Seconds added to each round trip.
        self.latency = latency
        self.trips = 0
        #: How often a client sent more before its last flight had been answered.
        self.overlaps = 0
        login, _, _ = parts.netloc.rpartition("@")
        self.url = parts._replace(
            netloc=f"{login}@127.0.0.1:{self._listener.getsockname()[1]}",
            query="&".join(filter(None, [parts.query, "sslmode=disable&gssencmode=disable"])),
        ).geturl()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _close(*self._sockets)

    def count(self, call):
        """Returns the round trips that a call takes."""
        before = self.trips
        call()
        assert not self.overlaps, "A flight was sent before the last one had been answered."
        return self.trips - before

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._target)
                self._sockets += client, server
                awaiting = threading.Event()
                for relay, ends in (
                    (self._ask, (client, server)),
                    (self._answer, (server, client)),
                ):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=relay, args=(*ends, awaiting), daemon=True).start()

    def _ask(self, client, server, awaiting):
        with _relaying(client, server):
            size = client.recv(4, socket.MSG_WAITALL)  # The first message has no type.
            server.sendall(size + client.recv(max(int.from_bytes(size) - 4, 0), socket.MSG_WAITALL))
            for data, types in _messages(client):
                for message in types:
                    with self._lock:
                        self.overlaps += awaiting.is_set()
                        self.trips += message in (_QUERY, _SYNC)
                    if message in (_QUERY, _SYNC):
                        awaiting.set()
                        time.sleep(self.latency)
                server.sendall(data)

    def _answer(self, server, client, awaiting):
        with _relaying(server, client):
            for data, types in _messages(server):
                if _READY in types:
                    awaiting.clear()
                client.sendall(data)


def _messages(source):
    """Yields whatever arrives, with the types of the messages that it completes."""
    unread = bytearray()
    while data := source.recv(1 << 18):
        unread += data
        types, start = [], 0
        while start + 5 <= len(unread):
            end = start + 1 + int.from_bytes(unread[start + 1 : start + 5])
            if end > len(unread):
                break
            types.append(bytes(unread[start : start + 1]))
            start = end
        del unread[:start]
        yield data, types


@contextmanager
def _relaying(*ends):
    try:
        with suppress(OSError):
            yield
    finally:
        _close(*ends)


def _close(*sockets):
    for one in sockets:
        with suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)
        one.close()
