"""Firestore's `policies` and `policy_executions`, as procedures and their runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import Conflict, InvalidInput
from wellkept.procedures import history, records
from wellkept.procedures.history import PastRun, PastVersion
from wellkept.procedures.library import Procedures
from wellkept.procedures.runs import checked_status
from wellkept.transfer.entries import Broken, Done, Entry, Skip, attempt
from wellkept.transfer.options import Options
from wellkept.transfer.parsing.fields import a_list, as_identifier, keyword, present
from wellkept.transfer.parsing.times import Times

if TYPE_CHECKING:
    from wellkept.transfer.firestore_client import Collections

POLICIES, EXECUTIONS = "policies", "policy_executions"

# Not `embedding`, which came from another model than the store's.
_POLICY = ("policy_id", "version", "query", "code", "source", "author", "created_at")
_USE = ("last_used", "ratings", "feedback", "total_runs")
_EXECUTION = ("policy_id", "version", "timestamp", "status", "source", "summary")
_VIOLATIONS = ("violation_count", "violated_resources")
_RUNS_PER_BATCH = 500
_MOST_VIOLATIONS = 100_000
_TIMES = Times(None)


def read(collections: Collections, library: Procedures, options: Options) -> Iterator[Entry]:
    if not (collections.has(POLICIES) or collections.has(EXECUTIONS)):
        raise InvalidInput(f"it has no documents in {POLICIES} or {EXECUTIONS}")
    by_policy: dict[str, list[tuple[PastVersion, JsonObject]]] = defaultdict(list)
    for id, fields in collections.documents(POLICIES, _POLICY + _USE):
        try:
            version = _version(fields)
            by_policy[_policy_id(fields, id)].append((version, fields))
            yield Skip(
                "rating that is not 1 to 5 stars", len(_ratings(fields)) - len(version.stars)
            )
        except InvalidInput as error:
            yield Broken(f"{POLICIES}/{id}", error)
    for key, versions in sorted(by_policy.items(), key=lambda pair: str(pair[1][0][0].at)):
        yield from attempt(f"policy {key}", _procedure, library, key, versions, options.dry_run)
    yield from _runs(collections, library, options.dry_run)


def _policy_id(fields: JsonObject, default: str | None = None) -> str:
    return values.identifier(
        as_identifier(fields.get("policy_id"), "policy_id") or default, "policy_id"
    )


def _whole(value: Any, field: str, default: int, low: int = 0, high: int = 2**53) -> int:
    """Firestore's JavaScript clients and its console write whole numbers in several ways."""
    if (isinstance(value, float) and value.is_integer()) or (
        isinstance(value, str) and value.isdecimal() and len(value) < 16
    ):
        value = int(value)
    return default if value is None else values.integer(value, field, low, high)


def _ratings(fields: JsonObject) -> list[Any]:
    given = a_list(fields.get("ratings"), "ratings")
    return [one.get("rating") if isinstance(one, dict) else one for one in given]


def _version(fields: JsonObject) -> PastVersion:
    said = fields.get("feedback")
    feedback = [said] if isinstance(said, str) else a_list(said, "feedback")
    records.checked_request(fields.get("query"))
    return PastVersion(
        version=_whole(fields.get("version"), "version", 1, low=1),
        code=records.checked_code(fields.get("code")),
        author=as_identifier(fields.get("author"), "author"),
        at=_TIMES.read(fields.get("created_at")),
        stars=[int(stars) for stars in _ratings(fields) if stars in range(1, 6)],
        feedback=[str(text) for text in feedback if text],
    )


def _procedure(
    library: Procedures, key: str, documents: list[tuple[PastVersion, JsonObject]], dry_run: bool
) -> Iterator[Entry]:
    documents.sort(key=lambda document: document[0].version)
    versions, latest = [version for version, _ in documents], documents[-1][1]
    uses = (_TIMES.read(fields.get("last_used")) for _, fields in documents)
    try:
        if dry_run:
            here = library.get(key=key)
            numbers = {old.version for old in library.versions(here.id)} if here else set()
            added = len({version.version for version in versions} - numbers)
        else:
            _, added = history.add_procedure(
                library,
                key=key,
                request=latest["query"],
                versions=versions,
                run_count=sum(_whole(f.get("total_runs"), "total_runs", 0) for _, f in documents),
                last_used=max(filter(None, uses), default=None),
                metadata=present({"source": latest.get("source")}),
            )
    except Conflict:
        yield Skip(f"version of {key!r}, which has other code under the same number", len(versions))
    else:
        yield Done(added, len(versions) - added)


def _runs(collections: Collections, library: Procedures, dry_run: bool) -> Iterator[Entry]:
    for id, fields in collections.documents(EXECUTIONS, ("timestamp",)):
        if "timestamp" not in fields:
            yield Broken(f"{EXECUTIONS}/{id}", InvalidInput("it has no timestamp"))
    documents = collections.documents(EXECUTIONS, _EXECUTION + _VIOLATIONS, order="timestamp")
    while some := list(islice(documents, _RUNS_PER_BATCH)):
        runs = []
        for id, fields in some:
            try:
                runs += [_run(id, fields)] if "timestamp" in fields else []
            except InvalidInput as error:
                yield Broken(f"{EXECUTIONS}/{id}", error)
        added = _count_new(library, runs) if dry_run else history.add_runs(library, runs)
        yield Done(added, len(runs) - added)


def _run(id: str, fields: JsonObject) -> PastRun:
    status = checked_status(keyword(fields.get("status")))
    summary = values.optional_string(fields.get("summary"), "summary")
    resources = values.json_value(
        a_list(fields.get("violated_resources"), "resources"), "resources"
    )
    count = _whole(fields.get("violation_count"), "violation_count", 0, high=_MOST_VIOLATIONS)
    # The count may be higher than the number of resources that were written down.
    named = resources + [None] * (count - len(resources))
    violations = [{"violation": "violation", "resource_name": name} for name in named]
    if violations and summary:
        violations[0]["summary"] = summary
    return PastRun(
        key=values.identifier(as_identifier(id, "id"), "id"),
        procedure_key=_policy_id(fields),
        version=_whole(fields.get("version"), "version", 1, low=1),
        status=status,
        at=values.moment(_TIMES.read(fields["timestamp"]), "timestamp"),
        result=violations or (None if status == "failure" else summary),
        error=(summary or "failure") if status == "failure" else None,
        source=values.optional_string(fields.get("source"), "source"),
    )


def _count_new(library: Procedures, runs: list[PastRun]) -> int:
    with library._space.read() as reader:
        heads = reader.by_keys(records.PROCEDURE, sorted({run.procedure_key for run in runs}))
        ids = {key: head.id for key, head in heads.items()}
        return sum(
            reader.by_key(records.RUN, run.key, ids.get(run.procedure_key, run.procedure_key))
            is None
            for run in runs
        )
