"""Transactions that treat the database as far away.

Statements are queued, and nothing is sent until a reply is read or the transaction ends. All that
is queued then goes as one flight: one round trip, which carries BEGIN and COMMIT too. So ask for
everything first, and read the replies afterwards.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias, TypeVar

from sqlalchemy import ClauseElement

from wellkept.common import interrupts
from wellkept.errors import Unavailable
from wellkept.storage.statements import OWNER, Put, Statement

if TYPE_CHECKING:
    from wellkept.storage.base import Storage

Value = TypeVar("Value")
#: A result that has been asked for. Calling it sends the flight, unless that has gone already.
Later: TypeAlias = Callable[[], Value]
Columns: TypeAlias = tuple[Any, ...]


class GuardFailed(Exception):
    """A statement given to `Transaction.guard` changed no row, so nothing was written."""


class OutcomeUnknown(Unavailable):
    """The connection was lost during a commit, which may or may not have taken effect."""


class Mode(Enum):
    #: Each flight sees one snapshot, and no connection is held between two.
    READ = auto()
    #: All flights see the same snapshot. Ending it takes a round trip.
    SNAPSHOT = auto()
    WRITE = auto()


class Request:
    """A statement, and in time its reply. Reading the reply sends whatever is queued."""

    __slots__ = "_flush", "is_guard", "owner", "parameters", "reply", "statement"

    def __init__(
        self,
        flush: Callable[[], None],
        owner: str | None,
        statement: Statement | Put,
        parameters: Any,
    ) -> None:
        self._flush = flush
        self.owner = owner
        self.statement = statement
        #: Values by name or, for a `Put`, its rows.
        self.parameters = parameters
        self.reply: list[Columns] | None = None
        self.is_guard = False

    @property
    def rows(self) -> list[Columns]:
        if self.reply is None:
            self._flush()
        if self.reply is None:
            raise Unavailable("This transaction has failed or ended, so it can't be read from.")
        return self.reply

    @property
    def first(self) -> Columns | None:
        return next(iter(self.rows), None)

    @property
    def value(self) -> Any:
        """The first column of the first row, or None if there are no rows."""
        return next((row[0] for row in self.rows), None)

    @property
    def column(self) -> list[Any]:
        return [row[0] for row in self.rows]

    def each(self, convert: Callable[[Columns], Value]) -> Later[list[Value]]:
        return lambda: list(map(convert, self.rows))

    def paged(self, size: int, ask_after: Callable[[Columns], Request]) -> Iterator[Columns]:
        """Yield these rows and, after each full page, those that follow its last row."""
        page = self
        while len(page.rows) == size:
            yield from page.rows
            page = ask_after(page.rows[-1])
        yield from page.rows


class Session(Protocol):
    """One transaction's use of a connection, which it borrows with the first flight."""

    def exchange(self, requests: Sequence[Request], commits: bool) -> None:
        """Send one flight, which may end with COMMIT, and fill in each request's reply."""

    def release(self) -> None:
        """Give back the connection, if any. Whatever was not committed is undone.

        It is called again if it was interrupted.
        """


class _Queue:
    """What a transaction has yet to send."""

    def __init__(self, storage: Storage, mode: Mode, owner: str | None) -> None:
        self.requests: list[Request] = []
        self.has_writes = False
        self._storage, self._mode, self._owner = storage, mode, owner
        self._session: Session | None = None
        self._is_over = self._has_failed = False

    def flush(self, *, commits: bool = False) -> None:
        requests, self.requests = self.requests, []
        if self._is_over or not (requests or self._session):
            return
        commits = commits or self._mode is Mode.READ
        try:
            if self._session is None:
                self._session = self._storage.session(self._mode, self._owner)
                interrupts.owe(self._session.release)
            self._session.exchange(requests, commits)
            if commits:
                self.release()
        except BaseException as error:
            self._has_failed = True
            self.release()
            if isinstance(error, self._storage.driver_error):
                raise self._storage.explain(error) from error
            raise

    def release(self) -> None:
        self.requests = []
        self._is_over = self._mode is not Mode.READ
        if self._session:
            interrupts.settle(self._session.release)
            self._session = None

    def end(self) -> None:
        if self._mode is not Mode.WRITE:
            self.requests.clear()  # Nobody is left to read their replies.
        elif self._has_failed:
            raise Unavailable("Part of this write failed, so nothing was changed.")
        self.flush(commits=True)


class Transaction:
    """A transaction for one owner, or for none if it is administrative. Use it in a `with`.

    It commits when the block ends, and changes nothing if the block raises.
    """

    def __init__(self, storage: Storage, owner: str | None, queue: _Queue) -> None:
        self.storage = storage
        self.owner = owner
        self._queue = queue

    @classmethod
    def begin(cls, storage: Storage, owner: str | None, mode: Mode) -> Self:
        return cls(storage, owner, _Queue(storage, mode, owner))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self._queue.end()
        finally:
            self._queue.release()

    def ask(self, statement: Statement, **parameters: Any) -> Request:
        """Queue a statement whose reply is wanted."""
        parameters[OWNER.key] = self.owner
        return self._enqueue(statement, parameters)

    def send(self, statement: Statement, **parameters: Any) -> Request:
        """Queue a statement that changes something."""
        self._queue.has_writes = True
        return self.ask(statement, **parameters)

    def guard(self, statement: Statement, **parameters: Any) -> None:
        """Queue a change, with no RETURNING, that must affect a row. Otherwise raise GuardFailed.

        The database checks this itself, so what depends on it can travel in the same flight.
        """
        self.send(statement, **parameters).is_guard = True

    def put(self, statement: Put, rows: Sequence[Columns]) -> None:
        """Queue rows to store. No two of them may have the same primary key."""
        if rows:
            self._queue.has_writes = True
            self._enqueue(statement, [(self.owner, *row) for row in rows])

    def change_schema(self, changes: Iterable[ClauseElement | str]) -> None:
        for change in changes:
            self.send(change if isinstance(change, str) else self.storage.compiler.text_of(change))

    def flush(self) -> None:
        """Send what is queued now, so that its errors are raised here."""
        self._queue.flush()

    def commit(self) -> None:
        """Send what is queued together with COMMIT. Its replies can be read afterwards."""
        self._queue.flush(commits=True)

    def discard_if_unchanged(self) -> None:
        """End without a trace if nothing was sent or put, though locking may have made a row."""
        if not self._queue.has_writes:
            self._queue.release()

    def as_owner(self, owner: str) -> Transaction:
        """This same transaction, for statements on another owner's rows."""
        return Transaction(self.storage, owner, self._queue)

    def ahead(self) -> Transaction:
        """Return an administrative read that travels with this transaction's first flight.

        Ask it before that flight is sent.
        """
        return Transaction(self.storage, None, self._queue)

    def _enqueue(self, statement: Statement | Put, parameters: Any) -> Request:
        request = Request(self._queue.flush, self.owner, statement, parameters)
        self._queue.requests.append(request)
        return request
