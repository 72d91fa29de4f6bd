"""Transactions, and what each database has to supply for them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar
from weakref import WeakSet

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    CursorResult,
    Engine,
    Executable,
    FromClause,
    Table,
    bindparam,
    exc,
)
from sqlalchemy.dialects import postgresql, sqlite

from wellkept.errors import InvalidInput, Unavailable, WellkeptError
from wellkept.storage.fork_gate import GATE

if TYPE_CHECKING:
    from wellkept.storage.large_spaces import LargeSpaces

Member = TypeVar("Member")
Upsert = sqlite.Insert | postgresql.Insert
# Whose rows a transaction may touch: its owner and perhaps an app. Empty if it is administrative.
Owners = tuple[str, ...]

# A transaction binds this in every statement, so that no caller has to remember its scope.
OWNER: BindParameter[str] = bindparam("of_owner")
# The list in an `IN (...)`.
MEMBERS: BindParameter[Any] = bindparam("members", expanding=True)


def owned(table: FromClause) -> ColumnElement[bool]:
    return table.c.owner == OWNER


def chunks(members: Sequence[Member], size: int = 500) -> Iterator[Sequence[Member]]:
    """Slices that are short enough for one `IN (...)`."""
    return (members[start : start + size] for start in range(0, len(members), size))


class Transaction:
    """An open transaction for one owner, or for none if it is administrative."""

    def __init__(self, storage: "Storage", connection: Connection, owner: str | None) -> None:
        self.storage = storage
        self.connection = connection
        self.owner = owner

    def execute(self, statement: Executable, **parameters: Any) -> CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, {OWNER.key: self.owner, **parameters})

    def execute_many(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self.connection.execute(statement, [{OWNER.key: self.owner, **row} for row in rows])

    def as_owner(self, owner: str) -> "Transaction":
        """This transaction, for its app or, if it is administrative, for any one owner."""
        return Transaction(self.storage, self.connection, owner)


class Findings(NamedTuple):
    """What a database says of itself."""

    product: str
    #: None where the database has no such thing.
    isolated: bool | None
    problems: list[str]
    notes: list[str]


class Storage(ABC):
    """A database. Reads see one snapshot; a write is durable once its block has ended."""

    driver_error: ClassVar[type[Exception]]
    #: Where the database can search a space itself.
    large_spaces: "LargeSpaces | None" = None

    def __init__(self, engine: Engine, location: str) -> None:
        self.engine = engine
        #: Where the data is, without any password.
        self.location = location
        self.closed = False
        #: Whether opening it is what made the store.
        self.is_new = False
        _open_storages.add(self)

    def read(self, owner: str, app: str | None = None) -> AbstractContextManager[Transaction]:
        """A user's transaction may also name one app, whose rows it reaches by `as_owner`."""
        return self._transaction((owner, app) if app else (owner,), writing=False)

    def write(self, owner: str, app: str | None = None) -> AbstractContextManager[Transaction]:
        return self._transaction((owner, app) if app else (owner,), writing=True)

    def administer(self, *, writing: bool = False) -> AbstractContextManager[Transaction]:
        """The one kind of transaction that works across owners: listing, sweeping, migrating."""
        return self._transaction((), writing=writing)

    def close(self) -> None:
        self.closed = True
        if self.large_spaces:
            self.large_spaces.close()
        self.engine.dispose()

    def create_views_and_functions(self, tx: Transaction) -> None:  # noqa: B027
        """Only a server has any."""

    def isolate(self) -> None:
        """Make the database itself hold each transaction to its owner's rows."""
        raise InvalidInput(f"Isolation needs Postgres, but {self.location} is an SQLite store.")

    @abstractmethod
    def examine(self) -> Findings: ...

    @staticmethod
    @abstractmethod
    def upsert(table: Table) -> Upsert:
        """An INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing`."""

    @abstractmethod
    def is_set_up(self, tx: Transaction) -> bool:
        """Whether our tables exist. Raises if the database is not one that we may use."""

    @abstractmethod
    def migrating(self) -> AbstractContextManager[Transaction]:
        """A transaction that may change the schema, and excludes all others that would."""

    @abstractmethod
    def _begin(self, driver: Any, owners: Owners, writing: bool) -> None: ...

    @abstractmethod
    def _explain(self, error: BaseException) -> WellkeptError:
        """A driver's error as one of ours."""

    @abstractmethod
    def _after_fork_in_child(self) -> None: ...

    def _before_fork(self) -> None:  # noqa: B027
        """Most databases have nothing to do."""

    def _turn(self, writing: bool) -> AbstractContextManager[object]:
        """Held for the length of a transaction, where threads have to take turns."""
        return nullcontext()

    def _borrow(self) -> Connection:
        return self.engine.connect()

    def _give_back(self, connection: Connection) -> None:
        connection.close()

    def _connect_and_begin(self, owners: Owners, writing: bool) -> Connection:
        connection = self._borrow()
        try:
            self._begin(connection.connection.driver_connection, owners, writing)
        except BaseException:
            connection.close()
            raise
        return connection

    def _commit(self, driver: Any, writing: bool) -> None:
        driver.commit()

    @contextmanager
    def _transaction(self, owners: Owners, writing: bool) -> Iterator[Transaction]:
        self._check_open()
        with self._our_errors(), self._turn(writing):
            connection = self._connect_and_begin(owners, writing)
            try:
                yield Transaction(self, connection, owners[0] if owners else None)
                self._commit(connection.connection.driver_connection, writing)
            except BaseException:
                connection.close()  # This rolls back whatever it has not committed.
                raise
            self._give_back(connection)

    def _check_open(self) -> None:
        if self.closed:
            raise Unavailable("This database has been closed. Call connect() again.")

    @contextmanager
    def _our_errors(self) -> Iterator[None]:
        try:
            yield
        except exc.DBAPIError as error:
            raise self._explain(error.orig or error) from error.orig
        except self.driver_error as error:
            raise self._explain(error) from error
        except exc.TimeoutError as error:
            raise Unavailable(
                f"Every connection to {self.location} stayed busy. Nothing was changed; try again."
            ) from error


_open_storages: WeakSet[Storage] = WeakSet()


def _before_fork() -> None:
    GATE.shut()
    for storage in list(_open_storages):
        storage._before_fork()


def _after_fork_in_child() -> None:
    GATE.open_in_child()
    for storage in list(_open_storages):
        storage._after_fork_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=GATE.open_in_parent,
        after_in_child=_after_fork_in_child,
    )
