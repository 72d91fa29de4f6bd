"""The audit log: who ran which version, on what, and with what result. Arguments aren't kept."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias, cast, get_args

from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.procedures.sandbox import Outcome

Status: TypeAlias = Literal["success", "violations_found", "failure"]


@dataclass(frozen=True, kw_only=True)
class Run:
    id: str
    procedure_id: str
    version: int
    status: Status
    #: What the code returned, or None if it failed.
    result: Any
    #: The members of the result that have a `violation`.
    violations: list[JsonObject]
    error: str | None
    by: str | None
    #: What it was run on, in the caller's words.
    source: str | None
    at: datetime
    seconds: float


@dataclass(frozen=True)
class AuditEntry:
    run: Run
    #: The procedure's metadata at the time, so that reports can filter on it after a deletion.
    metadata: JsonObject
    #: Identifies an imported run among those of its procedure.
    key: str | None = None


@dataclass(frozen=True, kw_only=True)
class RunQuery:
    """Which runs to read. A field left at None selects them all."""

    procedure_id: str | None = None
    by: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    after: str | None = None
    newest_first: bool = False
    #: How many the caller expects to consume. It is a hint for the size of the first page.
    expected: int | None = None


def checked_status(status: object) -> Status:
    if not isinstance(status, str) or status not in get_args(Status):
        raise InvalidInput(f"status must be one of {', '.join(get_args(Status))}")
    return cast(Status, status)


def violations_in(result: object) -> list[JsonObject]:
    members = result if isinstance(result, list) else []
    return [
        member
        for member in members
        if isinstance(member, dict) and member.get("violation") not in (None, False)
    ]


def new_run(
    procedure_id: str,
    version: int,
    outcome: Outcome,
    *,
    by: str | None,
    source: str | None,
    at: datetime,
    status: Status | None = None,
) -> Run:
    """Build a run from an outcome. It has no id until it is stored."""
    violations = violations_in(outcome.result)
    if status is None and outcome.error is not None:
        status = "failure"
    return Run(
        id="",
        procedure_id=procedure_id,
        version=version,
        status=status or ("violations_found" if violations else "success"),
        result=outcome.result,
        violations=violations,
        error=outcome.error,
        by=by,
        source=source,
        at=at,
        seconds=outcome.seconds,
    )
