"""Connections to one Postgres database: reusing them, and running a flight."""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import chain
from typing import TypeAlias

from wellkept import limits
from wellkept.common.cancellation import committing
from wellkept.common.extras import needs_extra
from wellkept.common.forks import ProcessLocal
from wellkept.common.slots import Slots
from wellkept.errors import Unavailable
from wellkept.storage.postgres import isolation
from wellkept.storage.postgres.dialect import COMPILER
from wellkept.storage.postgres.driver import Bound, Driver, literal
from wellkept.storage.postgres.silence import NoAnswer
from wellkept.storage.statements import Put
from wellkept.storage.transaction import Columns, GuardFailed, Mode, OutcomeUnknown, Request

with needs_extra("postgres"):
    import psycopg

_Step: TypeAlias = Bound | Request

_BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_BEGIN_WRITE = "BEGIN ISOLATION LEVEL READ COMMITTED"
_FOR_EVERYONE = {isolation.OWNER_SETTING: isolation.EVERYONE}
# How long a connection goes on taking the role that it last looked up.
_ROLE_SECONDS = 60
# An owner's statements each have one right index (see planner.py), whatever the estimates say.
_PLAIN_PLANS = dict.fromkeys(("enable_seqscan", "enable_bitmapscan", "jit"), "off")
# Only an error stops the rest of a flight, and plain SQL has no other way to raise one.
_GUARD = (
    "WITH guard AS ({} RETURNING 1) SELECT 1 / count(*) AS fails_if_stale_and_is_retried FROM guard"
)
# Well under the protocol's 65,535 parameters.
_ROWS_PER_INSERT = 1000
# A restore may have dropped the role or its grants, and a failover may have demoted the server.
_OF_AN_OUTDATED_CONNECTION = (
    psycopg.errors.InsufficientPrivilege,
    psycopg.errors.InvalidParameterValue,
    psycopg.errors.ReadOnlySqlTransaction,
)


class Connections(ProcessLocal):
    def __init__(self, location: str, connect: Callable[[], Driver]) -> None:
        self.location = location
        self._connect = connect
        self._closed = False
        #: Counts the calls of `discard`. A connection from before the last one is not reused.
        self._generation = 0
        self._idle: list[Driver]
        super().__init__()

    def take(self) -> Driver:
        """The caller holds one of the `slots`."""
        while True:
            try:
                driver = self._idle.pop()
            except IndexError:
                driver = self._connect()
                driver.generation = self._generation
                return driver
            if driver.is_ready():
                driver.is_reused = True
                return driver
            driver.close()
            self.discard()  # The others are most likely lost too.

    def give_back(self, driver: Driver) -> None:
        if driver.is_idle and driver.generation == self._generation and not self._closed:
            self._idle.append(driver)
        else:
            driver.close()

    def discard(self) -> None:
        """Start again with new connections."""
        self._generation += 1
        idle, self._idle = self._idle, []
        for driver in idle:
            driver.close()

    def close(self) -> None:
        self._closed = True
        self.discard()

    def _start_afresh(self) -> None:
        self._idle = []
        self.slots = Slots(limits.CONNECTIONS)


class PostgresSession:
    def __init__(self, connections: Connections, mode: Mode, owner: str | None) -> None:
        self._connections = connections
        self._mode = mode
        self._administrative = owner is None
        # Each owner has a share of the connections. Its reads don't queue behind its writes.
        self._party = owner, mode
        self._driver: Driver | None = None
        #: The owner whose rows the transaction's policies admit at present.
        self._owner: str | None = None

    def exchange(self, requests: Sequence[Request], commits: bool) -> None:
        if self._driver:
            self._fly(self._driver, [], requests, commits)
            return
        if not self._connections.slots.take(self, self._party, limits.LOCK_WAIT_SECONDS):
            raise Unavailable(
                f"Every connection to {self._connections.location} stayed busy. "
                "Nothing was changed; try again."
            )
        try:
            self._begin(requests, commits)
        except psycopg.Error as error:
            driver = self._driver
            if not (driver and (driver.closed or isinstance(error, _OF_AN_OUTDATED_CONNECTION))):
                raise
            self._connections.discard()  # The others are most likely no better.
            if isinstance(error, NoAnswer) or not driver.is_reused:
                raise
            driver.close()
            self._begin(requests, commits)  # Nothing can have been committed.

    def release(self) -> None:
        if driver := self._driver:
            try:
                with suppress(psycopg.Error):
                    driver.roll_back()
            except BaseException:
                driver.close()
                raise
            self._driver = None
            self._connections.give_back(driver)
        self._connections.slots.give_back(self)

    def _begin(self, requests: Sequence[Request], commits: bool) -> None:
        self._driver = driver = self._connections.take()
        self._owner = None
        begin = _BEGIN_WRITE if self._mode is Mode.WRITE else _BEGIN_READ
        if self._administrative:
            self._fly(driver, _opening(begin, _FOR_EVERYONE), requests, commits)
            return
        opening: list[_Step] = []
        if ahead := [request for request in requests if request.owner is None]:
            # A transaction of its own, so that the owner's stays within its rows and its worker.
            opening += [*_opening(_BEGIN_READ, _FOR_EVERYONE), *ahead, ("COMMIT", ())]
        settings = _PLAIN_PLANS | {"statement_timeout": f"{limits.STATEMENT_SECONDS}s"}
        if self._mode is Mode.WRITE:  # A frozen process must not keep its space locked.
            settings["idle_in_transaction_session_timeout"] = f"{limits.STATEMENT_SECONDS}s"
        opening += _opening(begin, settings)
        lookup = Request(lambda: None, self._party[0], isolation.TAKE_ROLE, {})
        if time.monotonic() > driver.role_expires:
            opening.append(lookup)
        elif driver.role:
            opening.append(_set("role", driver.role))
        self._fly(driver, opening, [one for one in requests if one.owner is not None], commits)
        if lookup.reply is not None:
            driver.role, driver.role_expires = lookup.value, time.monotonic() + _ROLE_SECONDS

    def _fly(
        self, driver: Driver, steps: list[_Step], requests: Sequence[Request], commits: bool
    ) -> None:
        for request in requests:
            if not self._administrative and request.owner != self._owner:
                self._owner = request.owner
                steps.append(_set(isolation.OWNER_SETTING, str(request.owner)))
            steps.append(request)
        flight, places = _flight_of(steps)
        if commits:
            flight.append(("COMMIT", ()))
        takes_effect = commits and self._mode is Mode.WRITE
        longest = limits.STATEMENT_SECONDS + limits.CONNECT_SECONDS
        if self._administrative:
            longest = limits.ADMINISTRATIVE_STATEMENT_SECONDS
        try:
            with committing() if takes_effect else nullcontext():
                replies = driver.exchange(flight, longest)
        except psycopg.Error as error:
            if isinstance(error, psycopg.errors.DivisionByZero) and any(
                request.is_guard for request in requests
            ):
                raise GuardFailed from None
            if driver.closed and takes_effect:
                self._connections.discard()
                raise OutcomeUnknown(
                    f"The connection to {self._connections.location} was lost while committing, so "
                    "the outcome of this write is unknown. A write with a key is safe to repeat."
                ) from error
            raise
        for request, place in places.items():
            request.reply = replies[place]


def _opening(begin: str, settings: dict[str, str]) -> list[_Step]:
    settings = {"lock_timeout": f"{limits.LOCK_WAIT_SECONDS}s"} | settings
    return [(begin, ()), *map(_set_constant, settings, settings.values())]


def _set(name: str, value: str) -> Bound:
    if name == "role":
        # Citus logs in to workers as the current role. If the setting reached them too, it would
        # override the owner's rights that the search of a large space runs with.
        return "SELECT set_config('role', $1, true)", [value]
    # Citus passes a setting on to its workers only in this form, and as a statement of its own.
    return f"SET LOCAL {name} = {literal(value)}", ()


_set_constant = functools.cache(_set)


def _flight_of(steps: list[_Step]) -> tuple[list[Bound], dict[Request, int]]:
    """Return the statements to send, and the place of each request's reply among theirs."""
    flight: list[Bound] = []
    places = {}
    for step in steps:
        if isinstance(step, Request):
            flight += _bound(step)
            places[step] = len(flight) - 1
        else:
            flight.append(step)
    return flight, places


def _bound(request: Request) -> Iterator[Bound]:
    statement = request.statement
    if not isinstance(statement, Put):
        sql, arguments = COMPILER.bind(statement, request.parameters)
        yield _GUARD.format(sql) if request.is_guard else sql, arguments
        return
    rows: list[Columns] = request.parameters
    for start in range(0, len(rows), _ROWS_PER_INSERT):
        some = rows[start : start + _ROWS_PER_INSERT]
        yield _insert(statement, len(some)), list(chain.from_iterable(some))


@functools.lru_cache(maxsize=64)
def _insert(statement: Put, rows: int) -> str:
    width = len(statement.columns)
    marks = [f"${number}" for number in range(1, rows * width + 1)]
    values = (f"({', '.join(marks[i : i + width])})" for i in range(0, len(marks), width))
    return statement.sql(statement.table.fullname, ", ".join(values))
