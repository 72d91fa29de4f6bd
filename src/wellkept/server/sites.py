"""Checks Host and Origin, against DNS rebinding and cross-site requests.

This is defence in depth: no cookie is ever set, so a browser has no credential to send for another
site.
"""

import ipaddress
from collections.abc import Iterable

from starlette.datastructures import Headers

from wellkept.auth.callers import Forbidden
from wellkept.errors import InvalidInput

RESPONSE_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Sites:
    def __init__(self, host: str, allowed: Iterable[str]) -> None:
        self._allowed = set(map(_allowed_name, allowed))
        address = _address(host)
        is_local = address.is_loopback if address else host == "localhost"
        # A server on a network accepts any host name, unless some are listed.
        self._accepts_any_name = not is_local and not self._allowed

    def check(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        name = _name_in(host)
        # DNS rebinding needs a host name, so an IP address is safe.
        is_ours = name == "localhost" or name in self._allowed or _address(name) is not None
        if not is_ours and not self._accepts_any_name:
            raise Forbidden("This server does not go by that host name. See its --allow-host.")
        if (origin := headers.get("origin")) is not None:
            site = origin.lower().partition("://")[2]
            if site != host and _name_in(site) not in self._allowed:
                raise Forbidden("Requests from another site's pages are refused.")


def _allowed_name(given: str) -> str:
    if "/" in given or "*" in given or not (name := _name_in(given)):
        raise InvalidInput(f"--allow-host takes a name such as memory.example.com, not {given!r}.")
    return name


def _name_in(host: str) -> str:
    """Return a host without its port."""
    return (host[1:].partition("]") if host.startswith("[") else host.partition(":"))[0].lower()


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
