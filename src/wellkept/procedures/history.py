"""Imports procedures and runs from another system. Importing them again adds nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from wellkept.common import values
from wellkept.common.values import JsonObject, When
from wellkept.errors import Conflict, InvalidInput
from wellkept.procedures import records
from wellkept.procedures.library import Procedures
from wellkept.procedures.protocol import PastUse
from wellkept.procedures.records import Rating, Record, Version, checked_stars
from wellkept.procedures.runs import AuditEntry, checked_status, new_run
from wellkept.procedures.sandbox import Outcome
from wellkept.procedures.source import DEFAULT_ENTRY


@dataclass(frozen=True, kw_only=True)
class PastVersion:
    version: int
    code: str
    author: str | None = None
    at: When | None = None
    #: Ratings and feedback, in an order that stays the same from one import to the next.
    stars: Sequence[int] = ()
    feedback: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class PastRun:
    #: Unique among the runs of its procedure.
    key: str
    procedure_key: str
    version: int
    status: str
    at: When
    #: For violations, a list of `{"violation": ..., "resource_name": ...}`.
    result: Any = None
    error: str | None = None
    by: str | None = None
    source: str | None = None


def add_procedure(
    library: Procedures,
    *,
    key: str,
    request: str,
    versions: Sequence[PastVersion],
    run_count: int = 0,
    last_used: When | None = None,
    metadata: JsonObject | None = None,
) -> int:
    """Import a procedure, all or nothing. Returns how many of its versions were new.

    Code that the sandbox can't run is kept, and its version's `problem` says why.
    """
    if not versions:
        raise InvalidInput("a procedure needs at least one version")
    key, request = values.identifier(key, "key"), records.checked_request(request)
    given = records.checked_metadata(metadata)
    checked = [_checked(library, version) for version in versions]
    past = PastUse(
        ratings=dict(
            rating for pair in zip(versions, checked, strict=True) for rating in _ratings(*pair)
        ),
        run_count=values.integer(run_count, "run_count"),
        last_used=values.optional_moment(last_used, "last_used"),
    )
    added = 0

    def decide(old: Record | None) -> Record:
        nonlocal added
        record = with_versions(records.new_or_updated(old, key, request, given), checked)
        added = len(record.versions) - len(old.versions if old else ())
        return record

    library._backend.change(decide, key=key, request=request, past=past)
    return added


def count_new_versions(library: Procedures, key: str, versions: Sequence[PastVersion]) -> int:
    """Count the versions that `add_procedure` would add."""
    here, _ = library._backend.get(key=key)
    numbers = {version.number for version in here.versions} if here else set()
    return len({version.version for version in versions} - numbers)


def with_versions(record: Record, versions: Sequence[Version]) -> Record:
    """Add the versions that a procedure lacks. One that it has must have the same code."""
    for version in versions:
        if (stored := record.find_version(version.number)) is None:
            record = record.with_version(version)
        elif stored.code != version.code:
            name = record.key or record.id
            raise Conflict(f"Version {version.number} of {name!r} is here with other code")
    return record


def add_runs(library: Procedures, runs: Sequence[PastRun], *, dry_run: bool = False) -> int:
    """Add runs to the audit log, and count the new ones.

    This doesn't change a procedure's run count, which `add_procedure` sets. A run of an unknown
    procedure gets that procedure's key as its `procedure_id`.
    """
    backend = library._backend
    keyed = {record.key: record for record in backend.scan()}
    entries = [_entry(run, keyed.get(run.procedure_key)) for run in runs]
    return backend.add_past_runs(sorted(entries, key=lambda entry: entry.run.at), dry_run=dry_run)


def _checked(library: Procedures, version: PastVersion) -> Version:
    code, problem = records.checked_code(version.code), None
    try:
        entry = library._sandbox.check(code, None)
    except InvalidInput as error:
        entry, problem = DEFAULT_ENTRY, str(error)
    return Version(
        number=values.integer(version.version, "version", 1),
        code=code,
        entry=entry,
        author=values.optional_identifier(version.author, "author"),
        at=values.optional_moment(version.at, "at") or values.now(),
        problem=problem,
    )


def _ratings(past: PastVersion, version: Version) -> Iterator[tuple[str, Rating]]:
    """Yield a version's ratings, each with a key that is the same in every import."""
    rating = partial(Rating, version=version.number, by=None, at=version.at)
    for n, stars in enumerate(past.stars):
        yield f"{version.number} stars {n}", rating(stars=checked_stars(stars), feedback=None)
    for n, feedback in enumerate(past.feedback):
        text = values.string(feedback, "feedback")
        yield f"{version.number} feedback {n}", rating(stars=None, feedback=text)


def _entry(past: PastRun, record: Record | None) -> AuditEntry:
    outcome = Outcome(
        result=values.json_value(past.result, "result"),
        error=values.optional_string(past.error, "error"),
    )
    run = new_run(
        record.id if record else values.identifier(past.procedure_key, "procedure_key"),
        values.integer(past.version, "version", 1),
        outcome,
        by=values.optional_identifier(past.by, "by"),
        source=values.optional_string(past.source, "source"),
        at=values.moment(past.at, "at"),
        status=checked_status(past.status),
    )
    return AuditEntry(run, record.metadata if record else {}, values.identifier(past.key, "key"))
