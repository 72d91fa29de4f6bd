"""Running the service on a socket."""

import ipaddress
import socket

import uvicorn
from fastapi import FastAPI

from wellkept.errors import InvalidInput, Unavailable
from wellkept.server.protocol import Http


def listen(host: str, port: int) -> socket.socket:
    """Bind the socket before uvicorn starts, to learn its port and report a failure clearly."""
    if not host:  # This would listen on every address, but is probably an unset variable.
        raise InvalidInput("--host is empty. To listen on every address, give 0.0.0.0.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        raise Unavailable(
            f"Can't listen on {host} port {port} ({error}). Choose another --host or --port."
        ) from error
    # Without this, a response's body waits for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_server(app: FastAPI) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            http=Http,
            ws="none",
            log_level="warning",
            access_log=False,  # Query strings hold the names of users and their keys.
            server_header=False,
            timeout_keep_alive=75,  # Longer than clients and proxies keep theirs.
            timeout_graceful_shutdown=10,
        )
    )
