"""Taking in procedures and runs that have a past in another system. Repeating it adds nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wellkept.common import values
from wellkept.common.values import JsonObject, When
from wellkept.errors import Conflict, InvalidInput
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.procedures import records
from wellkept.procedures.library import Procedures
from wellkept.procedures.ratings import Rating, checked_stars, put_rating
from wellkept.procedures.records import PROCEDURE, Procedure, Tally
from wellkept.procedures.runs import checked_status, run_draft
from wellkept.procedures.sandbox import Outcome
from wellkept.procedures.source import DEFAULT_ENTRY
from wellkept.storage.rows import Row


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
    seconds: float = 0.0


def add_procedure(
    library: Procedures,
    *,
    key: str,
    request: str,
    versions: Sequence[PastVersion],
    run_count: int = 0,
    last_used: When | None = None,
    metadata: JsonObject | None = None,
) -> tuple[Procedure, int]:
    """All or nothing. Returns the procedure, and how many of its versions were new.

    Code that the sandbox can't run is kept, and its version's `problem` says why.
    """
    if not versions:
        raise InvalidInput("a procedure needs at least one version")
    draft = records.head_draft(request, values.identifier(key, "key"), metadata)
    run_count = values.integer(run_count, "run_count")
    checked = [_checked(library, version) for version in versions]
    with library._space.write([draft]) as batch:
        head, added = records.put_head(batch, draft), 0
        for version, fields in zip(versions, checked, strict=True):
            if (stored := records.find_version(batch, head, version.version)) is None:
                head, added = records.add_version(batch, head, **fields), added + 1
            elif stored.body["code"] != fields["code"]:
                raise Conflict(f"Version {version.version} of {key!r} is here with other code")
            _add_ratings(batch, head, version)
        [tally] = Tally.read(batch, [head.id])
        tally.runs += run_count - tally.imported_runs
        tally.imported_runs = run_count
        if last_used is not None:
            tally.use(values.moment(last_used, "last_used"))
        batch.put(tally.draft())
        return records.load_latest(batch, [head])[0], added


def add_runs(library: Procedures, runs: Sequence[PastRun]) -> int:
    """Add runs to the audit, and count the new ones. `add_procedure` has set the run counts.

    A run whose procedure is not here has that procedure's key as its `procedure_id`.
    """
    keys = sorted({values.identifier(run.procedure_key, "procedure_key") for run in runs})
    with library._space.write() as batch:
        heads = batch.by_keys(PROCEDURE, keys)
        drafts = [_run_draft(run, heads.get(run.procedure_key)) for run in runs]
        batch.put_many(sorted(drafts, key=lambda draft: draft.when))
        return batch.outcomes["added"]


def _checked(library: Procedures, version: PastVersion) -> dict[str, Any]:
    code, problem = records.checked_code(version.code), None
    try:
        entry = library._sandbox.check(code, None)
    except InvalidInput as error:
        entry, problem = DEFAULT_ENTRY, str(error)
    return {
        "number": values.integer(version.version, "version", 1),
        "code": code,
        "entry": entry,
        "author": values.optional_identifier(version.author, "author"),
        "at": version.at,
        "problem": problem,
    }


def _add_ratings(batch: Batch, head: Row, version: PastVersion) -> None:
    at = values.optional_moment(version.at, "at") or head.at
    said: dict[str, tuple[int | None, str | None]] = {
        **{f"stars {n}": (checked_stars(stars), None) for n, stars in enumerate(version.stars)},
        **{f"feedback {n}": (None, feedback) for n, feedback in enumerate(version.feedback)},
    }
    for name, (stars, feedback) in said.items():
        rating = Rating(version=version.version, stars=stars, feedback=feedback, by=None, at=at)
        put_rating(batch, head.id, rating, key=f"{version.version} {name}")


def _run_draft(run: PastRun, head: Row | None) -> Draft:
    outcome = Outcome(
        result=values.json_value(run.result, "result"),
        error=values.optional_string(run.error, "error"),
        seconds=values.number(run.seconds, "seconds", 0),
    )
    return run_draft(
        head.id if head else run.procedure_key,
        values.integer(run.version, "version", 1),
        outcome,
        by=values.optional_identifier(run.by, "by"),
        source=values.optional_string(run.source, "source"),
        at=run.at,
        metadata=head.metadata["given"] if head else {},
        status=checked_status(run.status),
        key=run.key,
    )
