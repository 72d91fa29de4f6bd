"""The audit: who ran which version on what, and how it went. Arguments are never part of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias, get_args

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.drafts import Draft
from wellkept.procedures.records import RUN
from wellkept.procedures.sandbox import Outcome
from wellkept.storage.rows import Row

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


def checked_status(status: object) -> str:
    if not isinstance(status, str) or status not in get_args(Status):
        raise InvalidInput(f"status must be one of {', '.join(get_args(Status))}")
    return status


def violations_in(result: object) -> list[JsonObject]:
    members = result if isinstance(result, list) else []
    return [
        member
        for member in members
        if isinstance(member, dict) and member.get("violation") not in (None, False)
    ]


def run_draft(
    procedure_id: str,
    version: int,
    outcome: Outcome,
    *,
    by: str | None,
    source: str | None,
    at: values.When,
    metadata: JsonObject,
    status: str | None = None,
    key: str | None = None,
) -> Draft:
    """`metadata` is the procedure's, by which reports still select the run when that has gone."""
    body = {
        "version": version,
        "status": status or _status(outcome),
        "result": outcome.result,
        "error": outcome.error,
        "by": by,
        "source": source,
        "seconds": outcome.seconds,
    }
    return Draft(RUN, body, key=key, metadata=metadata, at=at, parent=procedure_id)


def _status(outcome: Outcome) -> Status:
    if outcome.error is not None:
        return "failure"
    return "violations_found" if violations_in(outcome.result) else "success"


def load_run(row: Row) -> Run:
    violations = violations_in(row.body["result"])
    return Run(id=row.id, procedure_id=row.parent, at=row.at, violations=violations, **row.body)
