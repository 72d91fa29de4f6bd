"""Reading the fields of `policies` and `policy_executions`, which other programs write too."""

from typing import Any

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.procedures.sandbox import Outcome

POLICIES, EXECUTIONS = "policies", "policy_executions"

# Not `embedding`, which comes from another program's model.
POLICY_FIELDS = (
    *("policy_id", "version", "query", "code", "source", "author", "created_at"),
    *("last_used", "ratings", "feedback", "total_runs"),
)
EXECUTION_FIELDS = (
    *("policy_id", "version", "timestamp", "status", "source", "summary"),
    *("violation_count", "violated_resources"),
)
_MOST_VIOLATIONS = 100_000


def whole(fields: JsonObject, name: str, low: int = 0, high: int = 2**53) -> int:
    """Read a whole number, which is `low` if absent. Clients write these in several ways."""
    value = fields.get(name)
    if (isinstance(value, float) and value.is_integer()) or (
        isinstance(value, str) and value.isdecimal() and len(value) < 16
    ):
        value = int(value)
    return low if value is None else values.integer(value, name, low, high)


def members(fields: JsonObject, name: str) -> list[Any]:
    """Read an array. A single value stands for an array of one."""
    value = fields.get(name)
    return list(value) if isinstance(value, list) else [] if value is None else [value]


def stars(fields: JsonObject) -> list[int]:
    """Read the ratings that are 1 to 5 stars."""
    given = (
        one.get("rating") if isinstance(one, dict) else one for one in members(fields, "ratings")
    )
    return [int(one) for one in given if one in range(1, 6) and one is not None]


def feedback(fields: JsonObject) -> list[str]:
    return [str(text) for text in members(fields, "feedback") if text]


def outcome(fields: JsonObject, status: str) -> Outcome:
    """Rebuild a run's result from its summary and its violated resources."""
    summary = values.optional_string(fields.get("summary"), "summary")
    resources = values.json_value(members(fields, "violated_resources"), "resources")
    count = whole(fields, "violation_count", high=_MOST_VIOLATIONS)
    # The count may be higher than the number of resources that were written down.
    named = resources + [None] * (count - len(resources))
    violations = [{"violation": "violation", "resource_name": name} for name in named]
    if violations and summary:
        violations[0]["summary"] = summary
    if status == "failure":
        return Outcome(result=violations or None, error=summary or "failure")
    return Outcome(result=violations or summary)
