"""Builds the indexes of large spaces, without holding up a writer or a caller.

All state is in the catalog, so any process carries on where another stopped. One that closes
leaves its statement running, and the server finishes it alone.
"""

import math
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, closing, suppress
from functools import partial

from wellkept import limits
from wellkept.errors import Unavailable, warn
from wellkept.storage.postgres import long_statements
from wellkept.storage.postgres.driver import Driver, run_script
from wellkept.storage.postgres.space_indexes import DIGEST, EXISTING, SpaceIndexes, digest_in
from wellkept.storage.schema import SCHEMA, passages, spaces

#: Gives the statements to run, once it is this builder's turn.
_Plan = Callable[[Driver], Iterator[str]]

_SECONDS_BETWEEN_TRIES = 5
_SECONDS_AFTER_FAILURE = 3600
_MAY_BUILD = (
    f"SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = '{passages}'::regclass"
)
# The lock lasts as long as this transaction, which holds no snapshot for the build to wait on.
_TAKE_TURN = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT pg_try_advisory_xact_lock({int.from_bytes(b"wellhnsw")}) AND NOT EXISTS (
  SELECT FROM pg_stat_progress_create_index
  WHERE datname = current_database() AND coalesce(relid = '{passages}'::regclass, true)
  -- Citus builds on its workers, so the coordinator shows no progress.
  UNION ALL SELECT FROM pg_stat_activity WHERE datname = current_database() AND state = 'active'
    AND query ~ '^CREATE INDEX CONCURRENTLY \\w+ ON {passages} ')"""
_PGVECTOR = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"


class IndexBuilder:
    def __init__(
        self, connect: Callable[[], Driver], our_errors: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._connect, self._our_errors = connect, our_errors
        self._threads: list[threading.Thread] = []
        self._closing = False
        self._next_try = 0.0
        #: Whether the last build in the background failed.
        self.has_failed = False

    def request(self, wanted: SpaceIndexes) -> None:
        """Start building missing indexes in the background, unless a build is under way."""
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        if self._threads or self._closing or time.monotonic() < self._next_try:
            return
        self._next_try = time.monotonic() + _SECONDS_BETWEEN_TRIES
        thread = threading.Thread(target=self._in_background, args=[wanted], name="wellkept-index")
        thread.start()
        self._threads.append(thread)

    def build(self, wanted: SpaceIndexes) -> None:
        """Build what the space lacks, and wait for it."""
        self._in_turn(partial(_building, wanted))

    def drop(self, names: Collection[str], seconds: float = math.inf) -> None:
        if names:
            self._in_turn(lambda _: map(_dropping, names), seconds)

    def close(self) -> None:
        self._closing = True
        for thread in self._threads:
            thread.join()

    def _in_turn(self, plan: _Plan, seconds: float = math.inf) -> None:
        deadline = time.monotonic() + seconds

        def should_leave() -> bool:
            return self._closing or time.monotonic() > deadline

        while not self._attempt(plan, should_leave):
            if should_leave():
                raise Unavailable("Gave up waiting for a build, or for a long transaction.")
            time.sleep(1)

    def _in_background(self, wanted: SpaceIndexes) -> None:
        def should_leave() -> bool:
            return self._closing or not threading.main_thread().is_alive()

        try:
            self._attempt(partial(_building, wanted), should_leave)
            self.has_failed = False
        except Unavailable as error:
            self.has_failed = True
            self._next_try = time.monotonic() + _SECONDS_AFTER_FAILURE
            warn(f"A large space could not be indexed, so it is slow to search. {error}")

    def _attempt(self, plan: _Plan, should_leave: Callable[[], bool]) -> bool:
        """Run a plan. Returns False if it is another builder's turn, or this one left early."""
        with self._our_errors(), closing(self._connect()) as guard:
            if not run_script(guard, _MAY_BUILD):
                raise Unavailable("Run `wellkept reindex` as the role that owns the tables.")
            if not run_script(guard, _TAKE_TURN):
                return False
            try:
                return self._carry_out(plan, should_leave)
            except Unavailable:
                # An unfinished index serves no search, yet writes may have to maintain it.
                with suppress(Unavailable):
                    self._carry_out(_dropping_unfinished, should_leave)
                raise

    def _carry_out(self, plan: _Plan, should_leave: Callable[[], bool]) -> bool:
        with self._our_errors(), closing(self._connect()) as worker:
            return all(long_statements.run(worker, step, should_leave) for step in plan(worker))


def _dropping(name: str) -> str:
    return f"DROP INDEX CONCURRENTLY IF EXISTS {SCHEMA}.{name}"


def _dropping_unfinished(driver: Driver) -> Iterator[str]:
    existing, _ = _survey(driver)
    return (_dropping(name) for name, finished in existing.items() if not finished)


def _survey(driver: Driver) -> tuple[dict[str, bool], set[str]]:
    """Returns whether each index is finished, and the digests of those whose space exists."""
    existing: dict[str, bool] = dict(driver.execute(EXISTING).fetchall())
    digests = list(map(digest_in, existing))
    living = f"SELECT {DIGEST} FROM {spaces} WHERE {DIGEST} = ANY (%s)"
    return existing, {row[0] for row in driver.execute(living, [digests])} if digests else set()


def _building(wanted: SpaceIndexes, driver: Driver) -> Iterator[str]:
    yield from _dropping_unfinished(driver)
    existing, kept = _survey(driver)
    for name in existing:
        digest = digest_in(name)
        of_another_model = wanted.model and digest == wanted.digest and name not in wanted.names
        if digest not in kept or of_another_model:
            yield _dropping(name)
    # Each index costs every statement on the table a little planning.
    if len(kept - {wanted.digest}) >= limits.INDEXED_SPACES:
        raise Unavailable(f"The limit of {limits.INDEXED_SPACES} indexed spaces has been reached.")
    for name in wanted.names:
        if name not in existing:
            definition = wanted.definition(name, run_script(driver, _PGVECTOR))
            yield f"CREATE INDEX CONCURRENTLY {name} ON {passages} {definition}"
    # A user who was erased meanwhile must not stay in the catalog.
    existing, kept = _survey(driver)
    yield from (_dropping(name) for name in existing if digest_in(name) not in kept)
