"""The public API of a library of procedures, and the rules that hold on every backend."""

import builtins
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

from wellkept import limits
from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject, When
from wellkept.errors import InvalidInput
from wellkept.items import filters
from wellkept.items.filters import Where
from wellkept.procedures import records
from wellkept.procedures.protocol import Backend
from wellkept.procedures.records import (
    Labels,
    Procedure,
    Rating,
    Record,
    Version,
    checked_stars,
    require,
)
from wellkept.procedures.reports import Report, report_on
from wellkept.procedures.review import Access
from wellkept.procedures.runs import AuditEntry, Run, RunQuery, checked_status, new_run
from wellkept.procedures.sameness import same_request
from wellkept.procedures.sandbox import Outcome, Sandbox

_SECONDS_A_DAY = 24 * 60 * 60


@dataclass(frozen=True, kw_only=True)
class Match:
    procedure: Procedure
    #: From 0 to 1.
    score: float
    #: The wording very probably asks the same thing. This says nothing about the code.
    same_request: bool


class Procedures:
    """Made by `Database.procedures`. Saving and running need the extra `sandbox`."""

    def __init__(
        self, backend: Backend, sandbox: Sandbox, name: str, as_stored: Callable[[str], str]
    ) -> None:
        self._as_stored = as_stored
        self._backend = backend
        self._sandbox = sandbox
        self.name = name

    def __repr__(self) -> str:
        return f"Procedures({self.name!r})"

    def save(
        self,
        request: str,
        code: str,
        *,
        entry: str | None = None,
        key: str | None = None,
        author: str | None = None,
        metadata: JsonObject | None = None,
    ) -> Procedure:
        """Save code that answers a request.

        If `key` names an existing procedure and the code differs, it becomes that procedure's next
        version.
        """
        request, given = records.checked_request(request), records.checked_metadata(metadata)
        key = values.optional_identifier(key, "key")
        author = values.optional_identifier(author, "author")
        entry = values.optional_identifier(entry, "entry")
        # Redact first, or saving the same code again would look like a change.
        code = self._as_stored(records.checked_code(code))
        function = self._sandbox.check(code, entry)

        def decide(old: Record | None) -> Record:
            record = records.new_or_updated(old, key, request, given)
            if old and (old.latest.code, old.latest.entry) == (code, function):
                return record
            return _add_version(record, code, function, author)

        return _latest(self._backend.change(decide, key=key, request=request))

    def revise(self, id: str, code: str, *, author: str | None = None) -> Procedure:
        """Add a new version with the same entry function. Earlier versions never change."""
        author = values.optional_identifier(author, "author")
        record, _ = self._backend.get(id=values.identifier(id, "id"))
        latest, code = require(record, id).latest, records.checked_code(code)
        entry = self._sandbox.check(code, None if latest.problem else latest.entry)

        def decide(old: Record | None) -> Record:
            return _add_version(require(old, id), code, entry, author)

        return _latest(self._backend.change(decide, id=id))

    def update(
        self, id: str, *, request: str | None = None, metadata: JsonObject | None = None
    ) -> Procedure:
        """Reword the request or replace the metadata, for all versions."""
        request = None if request is None else records.checked_request(request)
        metadata = None if metadata is None else records.checked_metadata(metadata)

        def decide(old: Record | None) -> Record:
            record = require(old, id)
            given = record.metadata if metadata is None else metadata
            return replace(record, request=request or record.request, metadata=given)

        id = values.identifier(id, "id")
        return _latest(self._backend.change(decide, id=id, request=request))

    def approve(self, id: str, *, version: int | None = None, by: str | None = None) -> Procedure:
        """Approve a version, by default the latest, so that it passes review for everyone."""
        number, by = _checked_version(version), values.optional_identifier(by, "by")

        def decide(old: Record | None) -> Record:
            record = require(old, id)
            if (chosen := record.version(number)).approved:
                return record
            return record.with_version(replace(chosen, approved=True, approved_by=by))

        record = self._backend.change(decide, id=values.identifier(id, "id"))
        return record.procedure(record.version(number))

    def get(
        self,
        id: str | None = None,
        *,
        version: int | None = None,
        key: str | None = None,
        by: str | None = None,
    ) -> Procedure | None:
        """Return a version of the procedure with this id or key, or None.

        The default is the latest version. If the policy requires review, it is the latest that is
        approved or written by `by`.
        """
        if (id is None) == (key is None):
            raise InvalidInput("give either an id or a key")
        number, by = _checked_version(version), values.optional_identifier(by, "by")
        record, under_review = self._backend.get(
            id=values.optional_identifier(id, "id"), key=values.optional_identifier(key, "key")
        )
        if record is None:
            return None
        found = record.find_version(number) if number else Access(under_review, by).current(record)
        return record.procedure(found) if found else None

    def versions(self, id: str) -> builtins.list[Procedure]:
        """Return every version, oldest first, or nothing if there is no such procedure."""
        record, _ = self._backend.get(id=values.identifier(id, "id"))
        return [record.procedure(version) for version in record.versions] if record else []

    def list(
        self,
        *,
        author: str | None = None,
        where: Where | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> builtins.list[Procedure]:
        """List the latest version of each procedure. `after` is the last id of the page before."""
        wanted, limit = _Filter(author, where), values.optional_integer(limit, "limit")
        found = self._backend.scan(
            after=values.optional_identifier(after, "after"),
            newest_first=values.flag(newest_first, "newest_first"),
            expected=limit if author is None and where is None else None,
        )
        selected = (record for record in found if wanted.accepts(record.labels))
        return [_latest(record) for record in islice(selected, limit)]

    def search(
        self,
        request: str,
        *,
        k: int = 5,
        author: str | None = None,
        where: Where | None = None,
        by: str | None = None,
    ) -> builtins.list[Match]:
        """Find the `k` procedures whose requests are nearest in meaning, best first.

        `author` keeps only procedures with a version by that person. If the policy requires review,
        each match is the latest version that is approved or written by `by`.
        """
        request, k = records.checked_request(request), values.integer(k, "k", 1, limits.HITS)
        wanted, by = _Filter(author, where), values.optional_identifier(by, "by")

        def accepts(labels: Labels, under_review: bool) -> bool:
            return wanted.accepts(labels) and Access(under_review, by).allows_any(labels)

        found, under_review = self._backend.search(request, k, accepts)
        return [
            Match(
                procedure=record.procedure(version),
                score=score,
                same_request=same_request(request, record.request),
            )
            for record, score in found
            if (version := Access(under_review, by).current(record))
        ]

    def delete(self, id: str) -> bool:
        """Remove a procedure with its versions and ratings, if there is one. Its runs stay."""
        return self._backend.delete(values.identifier(id, "id"))

    def prune(self, *, unused_days: float) -> int:
        """Delete the procedures that nobody has run or revised for so long, and count them."""
        idle, now = values.number(unused_days, "unused_days", 0) * _SECONDS_A_DAY, values.now()

        def is_unused(record: Record) -> bool:
            last = max(record.latest.at, record.last_used or record.latest.at)
            return (now - last).total_seconds() >= idle

        return self._backend.delete_where(is_unused)

    def run(
        self,
        id: str,
        *args: object,
        version: int | None = None,
        by: str | None = None,
        source: str | None = None,
    ) -> Run:
        """Call the entry in the sandbox and record the run. A failure is returned, not raised."""
        by, source = values.optional_identifier(by, "by"), values.optional_string(source, "source")
        number = _checked_version(version)
        found, under_review = self._backend.get(id=values.identifier(id, "id"))
        record, at = require(found, id), values.now()
        chosen = Access(under_review, by).to_run(record, number)
        if chosen.problem:
            outcome = Outcome(error=chosen.problem)
        else:
            outcome = self._sandbox.run(chosen.code, chosen.entry, args)
        run = new_run(id, chosen.number, outcome, by=by, source=source, at=at)
        return self._backend.add_run(AuditEntry(run, record.metadata))

    def runs(
        self,
        id: str | None = None,
        *,
        status: str | None = None,
        by: str | None = None,
        since: When | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> builtins.list[Run]:
        """List the runs of one procedure or of all, in the order in which they were recorded."""
        wanted = None if status is None else checked_status(status)
        limit = values.optional_integer(limit, "limit")
        query = RunQuery(
            procedure_id=values.optional_identifier(id, "id"),
            by=values.optional_identifier(by, "by"),
            since=values.optional_moment(since, "since"),
            after=values.optional_identifier(after, "after"),
            newest_first=values.flag(newest_first, "newest_first"),
            expected=None if wanted else limit,
        )
        found = (entry.run for entry in self._backend.runs(query))
        return builtins.list(islice((run for run in found if wanted in (None, run.status)), limit))

    def rate(
        self,
        id: str,
        stars: int,
        *,
        version: int | None = None,
        feedback: str | None = None,
        by: str | None = None,
    ) -> Procedure:
        """Give a version 1 to 5 stars, and return it. This replaces `by`'s earlier rating of it."""
        stars, number = checked_stars(stars), _checked_version(version)
        feedback = values.optional_string(feedback, "feedback")
        by = values.optional_identifier(by, "by")

        def decide(found: Record | None, under_review: bool) -> Rating:
            record = require(found, id)
            current = None if number else Access(under_review, by).current(record)
            rated = (current or record.version(number)).number
            return Rating(version=rated, stars=stars, feedback=feedback, by=by, at=values.now())

        record, rating = self._backend.rate(values.identifier(id, "id"), by, decide)
        return record.procedure(record.version(rating.version))

    def ratings(self, id: str) -> builtins.list[Rating]:
        """List the stars and feedback given to any of its versions, oldest first."""
        found = self._backend.ratings(values.identifier(id, "id"))
        return sorted(found, key=lambda rating: rating.at)

    def report(
        self, *, since: When | None = None, until: When | None = None, where: Where | None = None
    ) -> Report:
        """Summarize the runs of all procedures, or of those whose metadata matches `where`."""
        query = RunQuery(
            since=values.optional_moment(since, "since"), until=values.optional_end(until, "until")
        )
        matches = filters.predicate(where)
        current = {record.id: record.metadata for record in self._backend.scan()} if matches else {}
        return report_on(
            entry.run
            for entry in self._backend.runs(query)
            if not matches or matches(current.get(entry.run.procedure_id, entry.metadata))
        )

    asave = twin(save)
    arevise = twin(revise)
    aupdate = twin(update)
    aget = twin(get)
    aversions = twin(versions)
    alist = twin(list)
    asearch = twin(search)
    aapprove = twin(approve)
    adelete = twin(delete)
    aprune = twin(prune)
    arun = twin(run)
    aruns = twin(runs)
    arate = twin(rate)
    aratings = twin(ratings)
    areport = twin(report)


class _Filter:
    def __init__(self, author: str | None, where: Where | None) -> None:
        self._author = values.optional_identifier(author, "author")
        self._matches = filters.predicate(where)

    def accepts(self, labels: Labels) -> bool:
        by_author = self._author is None or self._author in labels.authors
        return by_author and (self._matches is None or self._matches(labels.metadata))


def _checked_version(number: object) -> int | None:
    return values.optional_integer(number, "version", 1)


def _add_version(record: Record, code: str, entry: str, author: str | None) -> Record:
    number = record.latest.number + 1 if record.versions else 1
    version = Version(number=number, code=code, entry=entry, author=author, at=values.now())
    return record.with_version(version)


def _latest(record: Record) -> Procedure:
    return record.procedure(record.latest)
