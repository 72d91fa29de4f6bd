"""Connections of psycopg: their URL, their time-outs and their wire format."""

import re
import time
from typing import Any, TypeVar

from wellkept import limits
from wellkept.errors import InvalidInput
from wellkept.extras import needs_extra
from wellkept.storage.columns import HalfvecBytes

with needs_extra("postgres"):
    import psycopg
    from psycopg.abc import PQGen
    from psycopg.adapt import Dumper
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.pq import Format

Result = TypeVar("Result")

_DEFAULTS = {
    "application_name": "wellkept",
    "connect_timeout": limits.CONNECT_SECONDS,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
# Supabase and Vercel add these to a URL for other clients, and libpq would refuse them.
_FOREIGN_PARAMETER = re.compile(r"(?<=[?&])(?:pgbouncer|connection_limit|supa)=[^&@]*(?:&|$)")


class Driver(psycopg.Connection[Any]):
    """Gives up on a server that has fallen silent, which TCP alone may never notice."""

    #: Seconds of silence to bear, or None to wait for as long as a statement takes.
    patience: float | None = None

    def wait(self, gen: PQGen[Result], *args: Any, **kwargs: Any) -> Result:
        watched = gen if self.patience is None else self._until_silent(gen, self.patience)
        return super().wait(watched, *args, **kwargs)

    def rollback(self) -> None:
        if not self.broken:  # The server has done it, and the next BEGIN replaces the connection.
            super().rollback()

    def _until_silent(self, steps: PQGen[Result], seconds: float) -> PQGen[Result]:
        heard = time.monotonic()
        try:
            awaited = next(steps)
            while True:
                if ready := (yield awaited):
                    heard = time.monotonic()
                elif time.monotonic() - heard > seconds:
                    self.pgconn.finish()
                    raise NoAnswer(f"no answer for {seconds:g} seconds")
                awaited = steps.send(ready)
        except StopIteration as done:
            result: Result = done.value
            return result


class NoAnswer(psycopg.OperationalError):
    pass


class _BinaryCursor(psycopg.Cursor[Any]):
    """Takes results in binary, which spares parsing vectors and bytes from text."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.format = Format.BINARY


class _HalfvecDumper(Dumper):
    """Names no type, so the server infers `halfvec` in whichever schema pgvector lives."""

    format = Format.BINARY

    def dump(self, obj: bytes) -> bytes:
        return obj


def connect(options: dict[str, Any]) -> Driver:
    # A pooler may hand each transaction another session, so nothing is ever prepared.
    driver = Driver.connect(
        autocommit=True, prepare_threshold=None, cursor_factory=_BinaryCursor, **options
    )
    driver.adapters.register_dumper(HalfvecBytes, _HalfvecDumper)
    return driver


def run_script(driver: Driver, sql: str) -> Any:
    """Send any number of statements in one round trip. Gives the first value of the last."""
    cursor = psycopg.Cursor(driver).execute(sql.encode()).set_result(-1)
    return row[0] if cursor.rownumber is not None and (row := cursor.fetchone()) else None


def literal(text: str) -> str:
    """Text as an SQL constant, whatever the server's standard_conforming_strings."""
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def options_of(url: str) -> dict[str, Any]:
    # The driver's message, or a host cut out at the wrong "@", could quote part of the password.
    try:
        options = conninfo_to_dict(_FOREIGN_PARAMETER.sub("", url))
    except (psycopg.Error, UnicodeError):
        options = None
    if (
        options is None
        or "\0" in url  # libpq would read no further.
        or any("@" in str(options.get(part, "")) for part in ("host", "dbname"))
        or not re.fullmatch(r"[0-9,]*", str(options.get("port", "")))
    ):
        raise InvalidInput(
            "The Postgres URL is malformed. It should look like "
            "postgresql://user:password@host:5432/database, with any @ : / ? or % in the "
            "password percent-encoded, and no parameters but libpq's."
        )
    if options.get("password") == "[YOUR-PASSWORD]":
        raise InvalidInput("Replace [YOUR-PASSWORD] in the Postgres URL, brackets and all.")
    # Whatever the URL asks for, text travels as UTF-8.
    return _DEFAULTS | options | {"client_encoding": "utf8"}
