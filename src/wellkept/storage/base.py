"""A database, and what each kind of database has to supply."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import ClassVar, NamedTuple

from wellkept.errors import InvalidInput, Unavailable, WellkeptError
from wellkept.storage.large_space import LargeSpace
from wellkept.storage.statements import Compiler
from wellkept.storage.transaction import Mode, Session, Transaction


class Findings(NamedTuple):
    """What a database says of itself."""

    product: str
    #: None where the database has no such thing.
    isolated: bool | None
    problems: list[str]
    notes: list[str]


class Storage(ABC):
    """A database. A write is durable once its block has ended."""

    compiler: ClassVar[Compiler]
    driver_error: ClassVar[type[Exception]]

    def __init__(self, location: str) -> None:
        #: Where the data is, without any password.
        self.location = location
        self.closed = False
        #: Whether opening it is what made the store.
        self.is_new = False

    def read(self, owner: str) -> Transaction:
        """Read an owner's rows. Statements that travel together see the same snapshot."""
        return self._begin(owner, Mode.READ)

    def snapshot(self, owner: str | None = None) -> Transaction:
        """Read an owner's rows, or everyone's, as they are at one moment, however long it takes."""
        return self._begin(owner, Mode.SNAPSHOT)

    def write(self, owner: str) -> Transaction:
        return self._begin(owner, Mode.WRITE)

    def administer(self, *, writing: bool = False) -> Transaction:
        """Work across owners, as listing, sweeping and erasing do."""
        return self._begin(None, Mode.WRITE if writing else Mode.READ)

    def close(self) -> None:
        self.closed = True

    @abstractmethod
    def session(self, mode: Mode, owner: str | None) -> Session:
        """Start a transaction's session, which is administrative if it has no owner."""

    @abstractmethod
    def explain(self, error: BaseException) -> WellkeptError:
        """Turn a driver's error into one of ours."""

    @abstractmethod
    def examine(self, model: str | None = None) -> Findings:
        """Check the database, given the label of the store's model."""

    @abstractmethod
    def is_set_up(self, tx: Transaction) -> bool:
        """Whether our tables exist. Raises if the database is not one that we may use."""

    @abstractmethod
    def migrating(self) -> AbstractContextManager[Transaction]:
        """Open a transaction that may change the schema, and excludes all others that would."""

    @abstractmethod
    def erasing(
        self, tx: Transaction, owners: list[str]
    ) -> AbstractContextManager[Callable[[], None]]:
        """Erase owners within this block, and call what it gives after the commit.

        That removes the traces of them that deleting rows leaves behind.
        """

    def renew_views_and_policies(self, tx: Transaction) -> None:  # noqa: B027
        """Only a server has any."""

    def isolate(self) -> None:
        """Make the database itself hold each transaction to its owner's rows."""
        raise InvalidInput(f"Isolation needs Postgres, but {self.location} is an SQLite store.")

    def large_space(
        self, tx: Transaction, space: str, history: object, model: str | None, size: int | None
    ) -> LargeSpace | None:
        """Returns a way to search the space in the database, or None if it should be loaded.

        `size` is its number of passages, if that is known. What was found out about the space
        holds only while `history` stays equal.
        """
        return None

    def index_large_spaces(self, model: str | None) -> bool:
        """Build the indexes that `large_space` needs. Returns whether this database has any."""
        return False

    @contextmanager
    def our_errors(self) -> Iterator[None]:
        """For work with the driver that goes around a transaction."""
        try:
            yield
        except self.driver_error as error:
            raise self.explain(error) from error

    def _begin(self, owner: str | None, mode: Mode) -> Transaction:
        self.check_open()
        return Transaction.begin(self, owner, mode)

    def check_open(self) -> None:
        if self.closed:
            raise Unavailable("This database has been closed. Call connect() again.")
