"""Firestore's `policies` and `policy_executions`, as procedures and their runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import Conflict, InvalidInput
from wellkept.procedures import history, records
from wellkept.procedures.firestore import policy_fields
from wellkept.procedures.firestore.policy_fields import EXECUTIONS, POLICIES, whole
from wellkept.procedures.history import PastRun, PastVersion
from wellkept.procedures.library import Procedures
from wellkept.procedures.runs import checked_status
from wellkept.storage.firestore.documents import Query
from wellkept.transfer.entries import Broken, Done, Entry, Skip, attempt
from wellkept.transfer.options import Options
from wellkept.transfer.parsing.fields import as_identifier, keyword, present
from wellkept.transfer.parsing.times import Times

if TYPE_CHECKING:
    from wellkept.storage.firestore.client import Firestore

_RUNS_PER_BATCH = 500
_TIMES = Times(None)


def read(firestore: Firestore, library: Procedures, options: Options) -> Iterator[Entry]:
    if not (firestore.has_any(POLICIES) or firestore.has_any(EXECUTIONS)):
        raise InvalidInput(f"it has no documents in {POLICIES} or {EXECUTIONS}")
    by_policy: dict[str, list[tuple[PastVersion, JsonObject]]] = defaultdict(list)
    for id, fields in _documents(firestore, Query(POLICIES, select=policy_fields.POLICY_FIELDS)):
        try:
            version = _version(fields)
            by_policy[_policy_id(fields, id)].append((version, fields))
            given = policy_fields.members(fields, "ratings")
            yield Skip("rating that is not 1 to 5 stars", len(given) - len(version.stars))
        except InvalidInput as error:
            yield Broken(f"{POLICIES}/{id}", error)
    for key, versions in sorted(by_policy.items(), key=lambda pair: str(pair[1][0][0].at)):
        yield from attempt(f"policy {key}", _procedure, library, key, versions, options.dry_run)
    yield from _runs(firestore, library, options.dry_run)


def _documents(firestore: Firestore, query: Query) -> Iterator[tuple[str, JsonObject]]:
    return ((document.id, document.fields) for document in firestore.find(query))


def _policy_id(fields: JsonObject, default: str | None = None) -> str:
    return values.identifier(
        as_identifier(fields.get("policy_id"), "policy_id") or default, "policy_id"
    )


def _version(fields: JsonObject) -> PastVersion:
    records.checked_request(fields.get("query"))
    whole(fields, "total_runs")
    return PastVersion(
        version=whole(fields, "version", low=1),
        code=records.checked_code(fields.get("code")),
        author=as_identifier(fields.get("author"), "author"),
        at=_TIMES.read(fields.get("created_at")),
        stars=policy_fields.stars(fields),
        feedback=policy_fields.feedback(fields),
    )


def _procedure(
    library: Procedures, key: str, documents: list[tuple[PastVersion, JsonObject]], dry_run: bool
) -> Iterator[Entry]:
    documents.sort(key=lambda document: document[0].version)
    versions, latest = [version for version, _ in documents], documents[-1][1]
    uses = (_TIMES.read(fields.get("last_used")) for _, fields in documents)
    try:
        if dry_run:
            added = history.count_new_versions(library, key, versions)
        else:
            added = history.add_procedure(
                library,
                key=key,
                request=latest["query"],
                versions=versions,
                run_count=sum(whole(fields, "total_runs") for _, fields in documents),
                last_used=max(filter(None, uses), default=None),
                metadata=present({"source": latest.get("source")}),
            )
    except Conflict:
        yield Skip(f"version of {key!r}, which has other code under the same number", len(versions))
    else:
        yield Done(added, len(versions) - added)


def _runs(firestore: Firestore, library: Procedures, dry_run: bool) -> Iterator[Entry]:
    for id, fields in _documents(firestore, Query(EXECUTIONS, select=("timestamp",))):
        if "timestamp" not in fields:
            yield Broken(f"{EXECUTIONS}/{id}", InvalidInput("it has no timestamp"))
    in_order = Query(EXECUTIONS, select=policy_fields.EXECUTION_FIELDS, order_by="timestamp")
    documents = _documents(firestore, in_order)
    while some := list(islice(documents, _RUNS_PER_BATCH)):
        runs = []
        for id, fields in some:
            try:
                runs.append(_run(id, fields))
            except InvalidInput as error:
                yield Broken(f"{EXECUTIONS}/{id}", error)
        added = history.add_runs(library, runs, dry_run=dry_run)
        yield Done(added, len(runs) - added)


def _run(id: str, fields: JsonObject) -> PastRun:
    status = checked_status(keyword(fields.get("status")))
    outcome = policy_fields.outcome(fields, status)
    return PastRun(
        key=values.identifier(as_identifier(id, "id"), "id"),
        procedure_key=_policy_id(fields),
        version=whole(fields, "version", low=1),
        status=status,
        at=values.moment(_TIMES.read(fields["timestamp"]), "timestamp"),
        result=outcome.result,
        error=outcome.error,
        source=values.optional_string(fields.get("source"), "source"),
    )
