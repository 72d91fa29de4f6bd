"""Connections of psycopg: their URL, their time-outs and their wire format."""

import functools
import re
import struct
import time
from array import array
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

from wellkept import limits
from wellkept.common.extras import needs_extra
from wellkept.errors import InvalidInput
from wellkept.storage.columns import Halves
from wellkept.storage.postgres.silence import Silence, new_tag
from wellkept.storage.transaction import Columns

with needs_extra("postgres"):
    import psycopg
    from psycopg.abc import Buffer, PQGen
    from psycopg.adapt import Dumper, Loader, PyFormat, Transformer
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.pq import ConnStatus, ExecStatus, Format, PipelineStatus, TransactionStatus
    from psycopg.pq.abc import PGresult
    from psycopg.waiting import Ready, Wait, wait

Result = TypeVar("Result")
#: SQL, and the values of $1, $2 and so on.
Bound: TypeAlias = tuple[str, Sequence[Any]]

_DEFAULTS = {
    "application_name": "wellkept",
    "connect_timeout": limits.CONNECT_SECONDS,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
# Supabase and Vercel add these to a URL for other clients, and libpq would refuse them.
_FOREIGN_PARAMETER = re.compile(r"(?<=[?&])(?:pgbouncer|connection_limit|supa)=[^&@]*(?:&|$)")
_HALFVEC_HEADER = struct.Struct(">HH")
_HAS_NO_ROWS = ExecStatus.COMMAND_OK
_UNKNOWN_TYPES = 0
_LOST = ConnStatus.BAD
_TICK_SECONDS = 0.1


class Driver(psycopg.Connection[Any]):
    """A connection that sends whole flights, and gives up on a server that has fallen silent."""

    options: dict[str, Any]
    generation = 0
    #: The restricted role to take, if any, and when it has to be looked up again.
    role: str | None = None
    role_expires = 0.0

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.tag = new_tag()
        #: Whether a transaction has had it before.
        self.is_reused = False
        self._last_used = time.monotonic()
        self._is_synced = True

    @property
    def is_idle(self) -> bool:
        return self.pgconn.transaction_status == TransactionStatus.IDLE and self._has_landed

    def is_ready(self) -> bool:
        """Whether an idle connection still works. It takes a round trip after a long rest."""
        try:
            self.pgconn.consume_input()  # The server's farewell, if there is one,
            self.pgconn.consume_input()  # and then the end of the stream.
            if time.monotonic() - self._last_used > limits.IDLE_SECONDS:
                self.exchange([("SELECT 1", ())], limits.SILENCE_SECONDS / 2)
        except psycopg.OperationalError:
            return False
        return True

    def exchange(self, flight: Sequence[Bound], longest: float) -> list[list[Columns]]:
        """Run statements in one round trip, and return the rows of each.

        Supabase's pooler hangs if more is sent before a reply has ended, so there is one Sync.
        `longest` is the silence to bear from a server that is at work.
        """
        pgconn, transformer = self.pgconn, self._transformer
        self._is_synced = False
        pgconn.enter_pipeline_mode()
        for sql, arguments in flight:
            tagged = f"{self.tag} {sql}".encode()
            if not arguments:
                pgconn.send_query_params(tagged, None, None, None, Format.BINARY)
                continue
            dumped = transformer.dump_sequence(arguments, [PyFormat.AUTO] * len(arguments))
            pgconn.send_query_params(
                tagged, dumped, transformer.types, transformer.formats, Format.BINARY
            )
        self._is_synced = True
        pgconn.pipeline_sync()
        results = self._await(self._results(), self.silence(longest))
        pgconn.exit_pipeline_mode()
        self._last_used = time.monotonic()
        return [
            [] if result.status == _HAS_NO_ROWS else _rows(result, transformer)
            for result in results
        ]

    def roll_back(self) -> None:
        """End any open transaction. After a flight that was cut short, it can only be closed."""
        if self.closed or self.is_idle:
            return
        if self._has_landed:
            self.exchange([("ROLLBACK", ())], limits.SILENCE_SECONDS)
        elif self.pgconn.transaction_status == TransactionStatus.ACTIVE:
            # The server would go on alone, and might commit after the caller's next write.
            if not self._is_synced:
                self.pgconn.pipeline_sync()
            with suppress(psycopg.Error):
                self.cancel_safe(timeout=limits.SILENCE_SECONDS)
            self._await(self._results(), self.silence(limits.SILENCE_SECONDS))

    def silence(self, longest: float, *, is_tagged: bool = True) -> Silence:
        tag = self.tag if is_tagged else None
        return Silence(longest, tag, functools.partial(connect, self.options))

    def wait(self, gen: PQGen[Result], *args: Any, **kwargs: Any) -> Result:
        """psycopg's own methods wait here."""
        return self._await(gen, self.silence(limits.LOCK_WAIT_SECONDS, is_tagged=False))

    def _await(self, steps: PQGen[Result], silence: Silence) -> Result:
        return wait(self._until_silent(steps, silence), self.pgconn.socket, _TICK_SECONDS)

    @functools.cached_property
    def _transformer(self) -> psycopg.abc.Transformer:
        """Kept, since it remembers how to convert each type."""
        return Transformer(self)

    @property
    def _has_landed(self) -> bool:
        return self.pgconn.pipeline_status == PipelineStatus.OFF

    def _results(self) -> PQGen[list[PGresult]]:
        pgconn, results = self.pgconn, list[PGresult]()
        while pgconn.flush():
            if (yield Wait.RW) & Ready.R:
                pgconn.consume_input()
        while True:
            while pgconn.is_busy():
                if (yield Wait.R):
                    pgconn.consume_input()
            if (result := pgconn.get_result()) is None:  # It comes after each statement's.
                if pgconn.status == _LOST:
                    raise psycopg.OperationalError("the connection was lost")
            elif result.status == ExecStatus.PIPELINE_SYNC:
                return results
            else:
                results.append(result)

    def _until_silent(self, steps: PQGen[Result], silence: Silence) -> PQGen[Result]:
        try:
            awaited = next(steps)
            while True:
                if ready := (yield awaited):
                    silence.end()
                else:
                    silence.check()
                awaited = steps.send(ready)
        except StopIteration as done:
            result: Result = done.value
            return result
        except psycopg.OperationalError:
            self.pgconn.finish()
            raise


def _rows(result: PGresult, transformer: psycopg.abc.Transformer) -> list[Columns]:
    if result.status == ExecStatus.FATAL_ERROR:
        raise psycopg.errors.error_from_result(result)
    if not result.ntuples:
        return []
    transformer.set_pgresult(result)
    rows = transformer.load_rows(0, result.ntuples, tuple)
    transformer.set_pgresult(None)
    return rows


def _swap_byte_order(halves: Buffer) -> bytes:
    swapped = array("H")
    swapped.frombytes(halves)
    swapped.byteswap()
    return swapped.tobytes()


class _HalfvecDumper(Dumper):
    """Names no type, so the server infers `halfvec` in whichever schema pgvector lives."""

    format = Format.BINARY

    def dump(self, obj: bytes) -> bytes:
        return _HALFVEC_HEADER.pack(len(obj) // 2, 0) + _swap_byte_order(obj)


class _HalfvecLoader(Loader):
    """Loads every type that psycopg doesn't know. Of those, we only ever read `halfvec`."""

    format = Format.BINARY

    def load(self, data: Buffer) -> bytes:
        return _swap_byte_order(data[_HALFVEC_HEADER.size :])


def connect(options: dict[str, Any]) -> Driver:
    # A pooler may hand each transaction another session, so nothing is ever prepared.
    driver = Driver.connect(autocommit=True, prepare_threshold=None, **options)
    driver.options = options
    driver.adapters.register_dumper(Halves, _HalfvecDumper)
    driver.adapters.register_loader(_UNKNOWN_TYPES, _HalfvecLoader)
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
