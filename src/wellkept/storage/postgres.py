"""Postgres with pgvector. Nothing here outlives a transaction, so any pooler will do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Table, create_engine, exc, text
from sqlalchemy.dialects import postgresql

from wellkept import limits
from wellkept.errors import InvalidInput, Unavailable, WellkeptError
from wellkept.extras import needs_extra
from wellkept.storage.base import Owners, Storage, Transaction, Upsert
from wellkept.storage.columns import HalfvecBytes
from wellkept.storage.schema import SCHEMA

with needs_extra("postgres"):
    import psycopg
    from psycopg import errors
    from psycopg.adapt import Dumper
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.pq import Format

_MIGRATION_LOCK = int.from_bytes(b"wellkept")
_CONNECTION_DEFAULTS = {
    "application_name": "wellkept",
    "client_encoding": "utf8",
    "connect_timeout": limits.CONNECT_SECONDS,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
_BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_BEGIN_WRITE = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{limits.LOCK_WAIT_SECONDS}s'"
)
_PLANS = "; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off"
_HAS_TABLES = text(
    f"SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = '{SCHEMA}' AND tablename = 'properties'"
)
_VECTOR_SCHEMA = text(
    "SELECT extnamespace::regnamespace::text FROM pg_catalog.pg_extension WHERE extname = 'vector'"
)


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


class PostgresStorage(Storage):
    driver_error = psycopg.Error

    def __init__(self, url: str) -> None:
        self._options: dict[str, Any] = _CONNECTION_DEFAULTS | _parse(url)
        engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            isolation_level="AUTOCOMMIT",  # We send BEGIN ourselves, with its settings.
            pool_size=10,
            max_overflow=10,
            pool_timeout=limits.LOCK_WAIT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        host, port, name = (self._options.get(part) for part in ("host", "port", "dbname"))
        super().__init__(engine, f"postgresql://{host or ''}:{port or 5432}/{name or ''}")

    @staticmethod
    def upsert(table: Table) -> Upsert:
        return postgresql.insert(table)

    def is_set_up(self, tx: Transaction) -> bool:
        return tx.execute(_HAS_TABLES).first() is not None

    @contextmanager
    def migrating(self) -> Iterator[Transaction]:
        with self.administer(writing=True) as tx:
            run = tx.connection.exec_driver_sql
            run(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            run(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
            run(f"SET LOCAL search_path = {SCHEMA}, {self._install_pgvector(tx)}")
            yield tx

    def _install_pgvector(self, tx: Transaction) -> str:
        """The schema that holds pgvector."""
        if tx.execute(_VECTOR_SCHEMA).first() is None:
            try:
                tx.connection.exec_driver_sql("CREATE EXTENSION vector")
            except exc.DBAPIError as error:
                raise Unavailable(
                    f"{self.location} lacks the pgvector extension, and it could not be created. "
                    "Install pgvector 0.8 or later, and as an administrator run: "
                    "CREATE EXTENSION vector"
                ) from error
        return str(tx.execute(_VECTOR_SCHEMA).scalar_one())

    def _connect(self) -> psycopg.Connection[Any]:
        driver = psycopg.connect(
            autocommit=True, prepare_threshold=None, cursor_factory=_BinaryCursor, **self._options
        )
        driver.adapters.register_dumper(HalfvecBytes, _HalfvecDumper)
        return driver

    def _begin(self, driver: psycopg.Connection[Any], owners: Owners, writing: bool) -> None:
        # Only a text cursor sends several statements in one round trip.
        psycopg.Cursor(driver).execute(
            (_BEGIN_WRITE if writing else _BEGIN_READ) + (_PLANS if owners else "")
        )

    def _connect_and_begin(self, owners: Owners, writing: bool) -> Connection:
        connection = self.engine.connect()
        driver: Any = connection.connection.driver_connection
        try:
            self._begin(driver, owners, writing)
        except psycopg.Error:
            # The server has restarted since the pool was filled. Nothing ran, so try once more.
            connection.invalidate()
            connection.close()
            self.engine.pool.dispose()
            return super()._connect_and_begin(owners, writing)
        return connection

    def _commit(self, driver: psycopg.Connection[Any], writing: bool) -> None:
        try:
            driver.commit()
        except psycopg.Error as error:
            if writing and driver.broken:
                raise Unavailable(
                    f"The connection to {self.location} was lost while committing, so the outcome "
                    "of this write is unknown. A write with a key is safe to repeat."
                ) from error
            raise

    def _after_fork_in_child(self) -> None:
        self.engine.dispose(close=False)

    def _explain(self, error: BaseException) -> WellkeptError:
        cause = str(error).strip().partition("\n")[0]
        if password := self._options.get("password"):
            cause = cause.replace(password, "***")
        match error:
            case errors.LockNotAvailable() | errors.DeadlockDetected():
                remedy = "Another writer held a lock for too long. Nothing was changed; try again."
            case errors.DiskFull():
                remedy = "Nothing was changed; free some space on the server."
            case errors.InsufficientPrivilege():
                remedy = f"Connect as a role that owns the schema {SCHEMA}, or may create it."
            case psycopg.OperationalError():
                remedy = "Nothing was changed. Check that the server is up and the URL is right."
            case _:
                remedy = "Nothing was changed."
        return Unavailable(f"Postgres at {self.location} failed: {cause}. {remedy}")


def _parse(url: str) -> dict[str, Any]:
    # The driver's message, or a host cut out at the wrong "@", could quote part of the password.
    try:
        options = conninfo_to_dict(url)
    except psycopg.Error:
        options = None
    if (
        options is None
        or any("@" in str(options.get(part, "")) for part in ("host", "dbname"))
        or not str(options.get("port", 0)).replace(",", "").isdigit()
    ):
        raise InvalidInput(
            "The Postgres URL is malformed. It should look like "
            "postgresql://user:password@host:5432/database, with any @ : / ? or % in the "
            "password percent-encoded."
        )
    return options
