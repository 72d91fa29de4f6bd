"""Postgres with pgvector. Nothing here outlives a transaction, so any pooler will do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from sqlalchemy import text

from wellkept.common.extras import needs_extra
from wellkept.errors import Unavailable, WellkeptError
from wellkept.storage.base import Findings, Storage
from wellkept.storage.large_space import LargeSpace
from wellkept.storage.owners import Owner
from wellkept.storage.postgres import citus, ddl, driver, isolation, space_indexes
from wellkept.storage.postgres.connections import Connections, PostgresSession
from wellkept.storage.postgres.dialect import COMPILER
from wellkept.storage.postgres.index_builder import IndexBuilder
from wellkept.storage.postgres.large_spaces import LargeSpaces, audit
from wellkept.storage.schema import SCHEMA
from wellkept.storage.transaction import Mode, Session, Transaction

with needs_extra("postgres"):
    import psycopg
    from psycopg import errors

_MIGRATION_LOCK = int.from_bytes(b"wellkept")
_CANNOT_INSTALL = errors.InsufficientPrivilege, errors.FeatureNotSupported
_HAS_TABLES = text(
    f"SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = '{SCHEMA}' AND tablename = 'properties'"
)
_SERVER = text(
    "SELECT split_part(current_setting('server_version'), ' ', 1), extversion, "
    "'off' NOT IN (current_setting('fsync'), current_setting('synchronous_commit')) "
    "FROM pg_extension WHERE extname = 'vector'"
)


class PostgresStorage(Storage):
    compiler = COMPILER
    driver_error = psycopg.Error

    def __init__(self, url: str) -> None:
        self._options = driver.options_of(url)
        host, port, name = (self._options.get(part) for part in ("host", "port", "dbname"))
        super().__init__(f"postgresql://{host or ''}:{port or 5432}/{name or ''}")
        connect = partial(driver.connect, self._options)
        self._connections = Connections(self.location, connect)
        self._large_spaces = LargeSpaces(IndexBuilder(connect, self.our_errors))

    def session(self, mode: Mode, owner: str | None) -> Session:
        return PostgresSession(self._connections, mode, owner)

    def close(self) -> None:
        super().close()
        self._large_spaces.close()
        self._connections.close()

    def is_set_up(self, tx: Transaction) -> bool:
        return bool(tx.ask(_HAS_TABLES).rows)

    @contextmanager
    def migrating(self) -> Iterator[Transaction]:
        with self.administer(writing=True) as tx:
            tx.ask(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            tx.send(ddl.INSTALL_PGVECTOR)
            try:
                tx.flush()
            except Unavailable as error:
                if isinstance(error.__cause__, _CANNOT_INSTALL):
                    raise Unavailable(
                        f"{self.location} lacks the pgvector extension, and it could not be "
                        "created. Install pgvector 0.8 or later, and as an administrator run: "
                        "CREATE EXTENSION vector"
                    ) from error
                raise
            tx.change_schema([ddl.CHECK_VERSIONS, citus.ONE_CONNECTION_PER_WORKER, ddl.PREPARE])
            yield tx

    def renew_views_and_policies(self, tx: Transaction) -> None:
        tx.change_schema([*ddl.VIEWS_AND_FUNCTIONS, citus.LET_TENANT_LOG_IN])

    def isolate(self) -> None:
        for step in isolation.steps():
            with self.migrating() as tx:
                tx.change_schema([*step, citus.LET_TENANT_LOG_IN])
        self._connections.discard()  # Each has asked whether there is a role to take.

    def examine(self, model: str | None = None) -> Findings:
        with self.read(Owner.SYSTEM.named("status")) as tx:
            server = tx.ask(_SERVER)
            problems, notes = isolation.check(tx)
            [(version, pgvector, durable)] = server.rows
        if not durable:
            notes.append("With fsync or synchronous_commit off, a crash loses writes.")
        if slow := len(audit(self, model)[0]):
            notes.append(
                f"Large spaces that lack an index: {slow}. Their next recall starts building it, "
                "and `wellkept reindex` waits for it."
            )
        return Findings(f"Postgres {version}, pgvector {pgvector}", not problems, problems, notes)

    @contextmanager
    def erasing(self, tx: Transaction, owners: list[str]) -> Iterator[Callable[[], None]]:
        digests = space_indexes.digests_of(tx, owners)
        yield lambda: self._large_spaces.drop_erased(self, digests())

    def large_space(
        self, tx: Transaction, space: str, history: object, model: str | None, size: int | None
    ) -> LargeSpace | None:
        return self._large_spaces.find(tx, space, history, model, size)

    def index_large_spaces(self, model: str | None) -> bool:
        self._large_spaces.index_all(self, model)
        return True

    def explain(self, error: BaseException) -> WellkeptError:
        cause = _first_line(error)
        if password := self._options.get("password"):
            cause = cause.replace(password, "***")
        match error:
            case errors.LockNotAvailable() | errors.DeadlockDetected():
                remedy = "Another writer held a lock for too long. Nothing was changed; try again."
            case errors.QueryCanceled():
                remedy = "Nothing was changed. The server may be overloaded; try again."
            case errors.DiskFull():
                remedy = "Nothing was changed; free some space on the server."
            case errors.InsufficientPrivilege():
                remedy = (
                    f"Connect as a role that owns the schema {SCHEMA} or may create it, "
                    "or apply `wellkept schema` and grant this role its tables."
                )
            case psycopg.OperationalError():
                remedy = "Nothing was changed. Check that the server is up and the URL is right."
            case _:
                remedy = "Nothing was changed."
        return Unavailable(f"Postgres at {self.location} failed: {cause}. {remedy}")


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
