"""The interface of a backend. It only stores and finds; the rules are in `library.py`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeAlias

from wellkept.procedures.records import Labels, Rating, Record
from wellkept.procedures.runs import AuditEntry, Run, RunQuery

#: Takes the stored procedure, or None, and returns the one to store. A retry calls it again.
Decision: TypeAlias = Callable[[Record | None], Record]
#: Takes the stored procedure, or None, and whether review is required. Returns the new rating.
RatingDecision: TypeAlias = Callable[[Record | None, bool], Rating]
#: Tests a procedure's labels, given whether review is required.
SearchFilter: TypeAlias = Callable[[Labels, bool], bool]


@dataclass(frozen=True, kw_only=True)
class PastUse:
    """An imported procedure's ratings and run count. Storing them again adds nothing."""

    #: By keys that stay the same from one import to the next.
    ratings: Mapping[str, Rating]
    run_count: int
    last_used: datetime | None


class Backend(Protocol):
    """Storage for one library. Each write is atomic.

    `get` and `search` also return whether the policy requires review, which saves a round trip.
    """

    def get(self, *, id: str | None = None, key: str | None = None) -> tuple[Record | None, bool]:
        """Read the procedure with this id or key."""

    def scan(
        self, *, after: str | None = None, newest_first: bool = False, expected: int | None = None
    ) -> Iterator[Record]:
        """Read procedures in the order of their creation. `expected` hints at how many."""

    def search(
        self, request: str, k: int, accepts: SearchFilter
    ) -> tuple[list[tuple[Record, float]], bool]:
        """Return the `k` accepted procedures with the nearest requests, and their scores."""

    def change(
        self,
        decide: Decision,
        *,
        id: str | None = None,
        key: str | None = None,
        request: str | None = None,
        past: PastUse | None = None,
    ) -> Record:
        """Store the result of `decide` for the procedure with this id or key, or for a new one.

        `request` is the text that `decide` will set, so that it can be embedded before any lock is
        taken. `past` is stored in the same commit, but the returned record need not count it.
        """

    def delete(self, id: str) -> bool:
        """Remove a procedure with its versions and ratings."""

    def delete_where(self, should_delete: Callable[[Record], bool]) -> int:
        """Remove the procedures that pass a test, and count them."""

    def rate(self, id: str, by: str | None, decide: RatingDecision) -> tuple[Record, Rating]:
        """Store a rating in place of the one that `by` gave the same version."""

    def ratings(self, id: str) -> list[Rating]:
        """Read a procedure's ratings, in the order in which they were stored."""

    def add_run(self, entry: AuditEntry) -> Run:
        """Record a run, and count it if its procedure still exists."""

    def add_past_runs(self, entries: Sequence[AuditEntry], *, dry_run: bool = False) -> int:
        """Record imported runs without counting them. Returns how many were new."""

    def runs(self, query: RunQuery) -> Iterator[AuditEntry]:
        """Read runs in the order in which they were recorded."""


class Libraries(Protocol):
    """All the libraries of one store or Firestore database."""

    def open(self, name: str) -> Backend:
        """Return a library's backend, without any I/O."""

    def names(self) -> list[str]:
        """List the libraries that hold procedures or runs, sorted."""
