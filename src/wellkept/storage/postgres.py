"""Postgres with pgvector. Nothing here outlives a transaction, so any pooler will do."""

from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Table, create_engine, text
from sqlalchemy.dialects import postgresql

from wellkept import limits
from wellkept.errors import Unavailable, WellkeptError
from wellkept.extras import needs_extra
from wellkept.storage import ddl, isolation, postgres_driver
from wellkept.storage.base import Findings, Owners, Storage, Transaction, Upsert
from wellkept.storage.index_builder import IndexBuilder
from wellkept.storage.large_spaces import LargeSpaces
from wellkept.storage.owners import Owner
from wellkept.storage.postgres_driver import Driver, NoAnswer, literal, run_script
from wellkept.storage.schema import SCHEMA

with needs_extra("postgres"):
    import psycopg
    from psycopg import errors

_MIGRATION_LOCK = int.from_bytes(b"wellkept")
_BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_BEGIN_WRITE = "BEGIN ISOLATION LEVEL READ COMMITTED"
# An owner's statements each have one right index (see planner.py), whatever the estimates say.
_PLAIN_PLANS = dict.fromkeys(("enable_seqscan", "enable_bitmapscan", "jit"), "off")
_HAS_TABLES = text(
    f"SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = '{SCHEMA}' AND tablename = 'properties'"
)
_SERVER = text(
    "SELECT split_part(current_setting('server_version'), ' ', 1), extversion, "
    "'off' NOT IN (current_setting('fsync'), current_setting('synchronous_commit')) "
    "FROM pg_extension WHERE extname = 'vector'"
)


class PostgresStorage(Storage):
    driver_error = psycopg.Error

    def __init__(self, url: str) -> None:
        self._options = postgres_driver.options_of(url)
        self._roles: WeakKeyDictionary[Driver, str | None] = WeakKeyDictionary()
        engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            isolation_level="AUTOCOMMIT",  # We send BEGIN ourselves, with its settings.
            pool_size=limits.CONNECTIONS // 2,
            max_overflow=limits.CONNECTIONS // 2,
            pool_timeout=limits.LOCK_WAIT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        host, port, name = (self._options.get(part) for part in ("host", "port", "dbname"))
        super().__init__(engine, f"postgresql://{host or ''}:{port or 5432}/{name or ''}")
        self.large_spaces = LargeSpaces(IndexBuilder(self._connect, self._our_errors))

    @staticmethod
    def upsert(table: Table) -> Upsert:
        return postgresql.insert(table)

    def is_set_up(self, tx: Transaction) -> bool:
        return tx.execute(_HAS_TABLES).first() is not None

    @contextmanager
    def migrating(self) -> Iterator[Transaction]:
        with self.administer(writing=True) as tx:
            driver = _driver_of(tx.connection)
            run_script(driver, f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            try:
                run_script(driver, ddl.INSTALL_PGVECTOR)
            except (errors.InsufficientPrivilege, errors.FeatureNotSupported) as error:
                raise Unavailable(
                    f"{self.location} lacks the pgvector extension, and it could not be created. "
                    "Install pgvector 0.8 or later, and as an administrator run: "
                    "CREATE EXTENSION vector"
                ) from error
            run_script(driver, f"{ddl.CHECK_VERSIONS};{ddl.PREPARE}")
            yield tx

    def create_views_and_functions(self, tx: Transaction) -> None:
        run_script(_driver_of(tx.connection), ";".join(ddl.VIEWS_AND_FUNCTIONS))

    def isolate(self) -> None:
        for step in isolation.steps():
            with self.migrating() as tx:
                run_script(_driver_of(tx.connection), ";".join(step))
        self._roles.clear()

    def examine(self) -> Findings:
        with self.read(Owner.SYSTEM.named("status")) as tx:
            problems, notes = isolation.check(tx)
            version, pgvector, durable = tx.execute(_SERVER).one()
        if not durable:
            notes.append("With fsync or synchronous_commit off, a crash loses writes.")
        return Findings(f"Postgres {version}, pgvector {pgvector}", not problems, problems, notes)

    def _role_to_take(self, driver: Driver) -> str | None:
        """The restricted role for an owner's transactions. Each connection asks once."""
        try:
            return self._roles[driver]
        except KeyError:
            role: str | None = run_script(driver, isolation.ROLE_TO_TAKE)
            self._roles[driver] = role
            return role

    def _connect(self) -> Driver:
        driver = postgres_driver.connect(self._options)
        driver.patience = limits.LOCK_WAIT_SECONDS
        return driver

    def _begin(self, driver: Driver, owners: Owners, writing: bool) -> None:
        settings = isolation.settings(owners) | {"lock_timeout": f"{limits.LOCK_WAIT_SECONDS}s"}
        if owners:
            settings |= _PLAIN_PLANS | {"statement_timeout": f"{limits.STATEMENT_SECONDS}s"}
        if owners and writing:  # A frozen process must not keep its space locked for good.
            settings["idle_in_transaction_session_timeout"] = f"{limits.STATEMENT_SECONDS}s"
        script = [_BEGIN_WRITE if writing else _BEGIN_READ]
        script += (f"SET LOCAL {name} = {literal(value)}" for name, value in settings.items())
        driver.patience = limits.LOCK_WAIT_SECONDS
        if owners and (role := self._role_to_take(driver)):
            script.append(f"SET LOCAL ROLE {literal(role)}")
        run_script(driver, ";".join(script))
        driver.patience = limits.STATEMENT_SECONDS + limits.CONNECT_SECONDS if owners else None

    def _connect_and_begin(self, owners: Owners, writing: bool) -> Connection:
        connection = self._borrow()
        driver = _driver_of(connection)
        try:
            self._begin(driver, owners, writing)
        except BaseException as error:
            lost = driver.broken and isinstance(error, psycopg.Error)
            connection.invalidate()
            connection.close()
            if lost:  # So are the other connections in the pool, most likely.
                self.engine.pool.dispose()
            if not lost or isinstance(error, NoAnswer):
                raise
            # The server has restarted. Nothing ran, so this is the one step that is tried again.
            return super()._connect_and_begin(owners, writing)
        return connection

    def _commit(self, driver: Driver, writing: bool) -> None:
        try:
            driver.commit()
        except psycopg.Error as error:
            if writing and (driver.broken or isinstance(error, psycopg.OperationalError)):
                raise Unavailable(
                    f"The connection to {self.location} was lost while committing, so the outcome "
                    "of this write is unknown. A write with a key is safe to repeat."
                ) from error
            raise

    def _after_fork_in_child(self) -> None:
        self.engine.dispose(close=False)

    def _explain(self, error: BaseException) -> WellkeptError:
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
                self._roles.clear()  # A restored dump may lack the restricted role's grants.
                remedy = (
                    f"Connect as a role that owns the schema {SCHEMA} or may create it, "
                    "or apply `wellkept schema` and grant this role its tables."
                )
            case psycopg.OperationalError():
                remedy = "Nothing was changed. Check that the server is up and the URL is right."
            case _:
                remedy = "Nothing was changed."
        return Unavailable(f"Postgres at {self.location} failed: {cause}. {remedy}")


def _driver_of(connection: Connection) -> Driver:
    driver = connection.connection.driver_connection
    assert isinstance(driver, Driver)
    return driver


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
