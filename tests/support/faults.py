"""Faults to inject: Ctrl+C at a chosen point, and a network that cuts or swallows connections."""

import selectors
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from tests.support.servers import program


def interrupted(call, at):
    """Raise KeyboardInterrupt at a call's `at`th chance. Returns that, or the chances there were.

    Python acts on a signal when a function starts and when a built-in one returns. Hold on to the
    exception, as a terminal does, so that collecting it releases nothing.
    """
    chances = 0

    def strike(frame, event, _):
        nonlocal chances
        if event in ("call", "c_return") and frame.f_code is not interrupted.__code__:
            chances += 1
            if chances == at:
                raise KeyboardInterrupt

    # As with a real signal, one that strikes in a finalizer is swallowed.
    usual, sys.unraisablehook = sys.unraisablehook, lambda _: None
    try:
        sys.setprofile(strike)
        call()
    except KeyboardInterrupt as interruption:
        return interruption
    finally:
        sys.setprofile(None)
        sys.unraisablehook = usual
    return chances


class Network:
    """A proxy in front of Postgres. Connect to its `url`."""

    def __init__(self, url):
        parts = urlsplit(url)
        self._target = parts.hostname, parts.port or 5432
        self._listener = socket.create_server(("127.0.0.1", 0))
        login, _, _ = parts.netloc.rpartition("@")
        self.url = parts._replace(
            netloc=f"{login}@127.0.0.1:{self._listener.getsockname()[1]}"
        ).geturl()
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._peers, self._silent, self._planned = {}, set(), None
        self._thread, self._is_over = threading.Thread(target=self._relay, daemon=True), False
        #: While this is set, new connections are silent too.
        self.is_down = False

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_over = True
        self._thread.join()
        for end in (self._listener, self._selector, *self._peers):
            end.close()

    def cut(self):
        for end in list(self._peers):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def silence(self):
        """The connections of the moment carry nothing more, not even the news of their closing."""
        self._silent.update(list(self._peers))

    def plan(self, fault, after):
        """Call `fault` once that many more messages have passed, in either direction."""
        self._planned = [fault, after]

    def call_off(self):
        """Returns whether the planned fault had yet to strike."""
        planned, self._planned = self._planned, None
        return planned is not None

    def _relay(self):
        while not self._is_over:
            for key, _ in self._selector.select(0.05):
                if key.fileobj is self._listener:
                    self._accept()
                elif key.fileobj in self._peers:
                    self._forward(key.fileobj)

    def _accept(self):
        client, _ = self._listener.accept()
        try:
            server = socket.create_connection(self._target)
        except OSError:
            client.close()
            return
        self._peers |= {client: server, server: client}
        for end in client, server:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._selector.register(end, selectors.EVENT_READ)
        if self.is_down:
            self._silent |= {client, server}

    def _forward(self, end):
        with suppress(OSError):
            if data := end.recv(1 << 18):
                self._count_down()
                if end not in self._silent:
                    self._peers[end].sendall(data)
                return
        for closed in [end] if end in self._silent else [end, self._peers[end]]:
            self._selector.unregister(closed)
            self._silent.discard(closed)
            del self._peers[closed]
            closed.close()

    def _count_down(self):
        if planned := self._planned:
            planned[1] -= 1
            if planned[1] < 0:
                self._planned = None
                planned[0]()


def dump(url):
    command = [program("pg_dump"), "--schema=wellkept", "--no-owner", "--no-privileges", url]
    return subprocess.run(command, capture_output=True, check=True).stdout


def restore(url, dumped):
    """Put a dump in the store's place. Connections to it stay open."""
    command = [program("psql"), "-q", "-1", "-v", "ON_ERROR_STOP=1", "-f", "-", url]
    script = b"DROP SCHEMA wellkept CASCADE;\n" + dumped
    subprocess.run(command, input=script, capture_output=True, check=True)
