"""Runs, in `policy_executions`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from wellkept import limits
from wellkept.common import values
from wellkept.errors import InvalidInput, NotFound
from wellkept.procedures.firestore import layout, policy_fields
from wellkept.procedures.firestore.layout import OURS, Layout
from wellkept.procedures.runs import AuditEntry, Run, RunQuery, checked_status, new_run
from wellkept.procedures.sandbox import Outcome
from wellkept.storage.digests import digest
from wellkept.storage.firestore import documents
from wellkept.storage.firestore.client import Firestore
from wellkept.storage.firestore.documents import (
    Condition,
    Document,
    Fields,
    Increment,
    Query,
    Write,
)

BY = f"{OURS}.by"
# The shared fields only sum a run up. Our own have all of it.
_RESOURCES_SHOWN, _CHARACTERS_SHOWN = 100, 1000
_RUNS_PER_COMMIT = 200


class Audit:
    def __init__(self, firestore: Firestore, place: Layout) -> None:
        self._firestore, self._place = firestore, place

    def add(self, entry: AuditEntry) -> Run:
        run = replace(entry.run, id=layout.new_id(entry.run.at))
        recording = self._creating(replace(entry, run=run))
        of_procedure = "policy_id", "in", layout.spellings(run.procedure_id)
        versions = Query(self._place.versions, (of_procedure,), ("version", "total_runs"))

        def attempt() -> None:
            found = sorted(self._firestore.find(versions), key=lambda one: one.created_at)
            # There is none if the procedure was deleted while it ran.
            ran = [one for one in found if _is_version(one, run.version)][:1]
            self._firestore.commit([recording, *(_counting(one, run) for one in ran)])

        self._firestore.retrying(attempt)
        return run

    def add_past(self, entries: Sequence[AuditEntry], *, dry_run: bool) -> int:
        writes = {write.path: write for write in map(self._creating, self._from_elsewhere(entries))}
        return sum(
            self._firestore.retrying(partial(self._add_missing, some, dry_run))
            for some in _commits(list(writes.values()))
        )

    def read(self, query: RunQuery) -> Iterator[AuditEntry]:
        # One equality at most, since each combination with the order needs an index of its own.
        where: list[Condition] = []
        if query.by is not None:
            where.append((BY, "==", query.by))
        elif query.procedure_id is not None:
            spellings = layout.spellings(query.procedure_id)
            where.append(("policy_id", "in", spellings))
        if query.since:
            where.append(("timestamp", ">=", query.since))
        if query.until:
            where.append(("timestamp", "<=", query.until))
        ordered = Query(self._place.runs, tuple(where), None, "timestamp", query.newest_first)
        after = None if query.after is None else self._require(query.after)
        for document in self._firestore.find(ordered, after=after, expected=query.expected):
            try:
                entry = _entry(document)
            except InvalidInput as error:
                layout.warn_of_broken(document, error)
                continue
            if query.procedure_id in (None, entry.run.procedure_id):
                yield entry

    def _require(self, id: str) -> Document:
        path = f"{self._place.runs}/{id}"
        if not layout.is_document_id(id) or not (found := self._firestore.get([path])):
            raise NotFound(f"There is no run with the id {id!r} in this library")
        return found[path]

    def _from_elsewhere(self, entries: Sequence[AuditEntry]) -> Iterator[AuditEntry]:
        """Leave out the runs that came from this very collection, with their ids for keys."""
        keys = {entry.key for entry in entries if entry.key and layout.is_document_id(entry.key)}
        found = self._firestore.get([f"{self._place.runs}/{key}" for key in keys]).values()
        here = {(one.id, layout.text_of(one.fields.get("policy_id"))) for one in found}
        return (entry for entry in entries if (entry.key, entry.run.procedure_id) not in here)

    def _creating(self, entry: AuditEntry) -> Write:
        run = entry.run
        if entry.key is not None or not layout.is_document_id(run.id):
            run = replace(run, id=digest(repr((run.procedure_id, entry.key or run.id))))
        return documents.create(f"{self._place.runs}/{run.id}", _fields(entry))

    def _add_missing(self, writes: list[Write], dry_run: bool) -> int:
        present = self._firestore.get([write.path for write in writes])
        missing = [write for write in writes if write.path not in present]
        if not dry_run:
            self._firestore.commit(missing)
        return len(missing)


def anonymising(document: Document) -> Write:
    """Remove who ran something, on what, and what it returned. Its status and count stay."""
    details = values.load_json(layout.ours(document)["details"])
    details |= dict.fromkeys(("source", "result", "error"))
    cleared: Fields = {"source": None, "summary": None, "violated_resources": [], BY: None}
    return documents.update(document, cleared | {f"{OURS}.details": values.dump_json(details)})


def _commits(writes: list[Write]) -> Iterator[list[Write]]:
    """Group writes so that each group fits in a request."""
    group: list[Write] = []
    room = limits.FIRESTORE_COMMIT_BYTES
    for write in writes:
        if (size := documents.size_of(write.fields)) > room or len(group) == _RUNS_PER_COMMIT:
            yield group
            group, room = [], limits.FIRESTORE_COMMIT_BYTES
        group.append(write)
        room -= size
    yield group


def _is_version(document: Document, number: int) -> bool:
    try:
        return policy_fields.whole(document.fields, "version", low=1) == number
    except InvalidInput:
        return False


def _counting(version: Document, run: Run) -> Write:
    if isinstance(version.fields.get("total_runs"), str):  # An increment would start again at 1.
        count = policy_fields.whole(version.fields, "total_runs") + 1
        return documents.update(version, {"total_runs": count, "last_used": run.at})
    fields = {"total_runs": Increment(1), "last_used": run.at}
    return documents.update(version, fields, if_unchanged=False)


def _shown(value: object) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else values.dump_json(value)
    return values.printable(text[:_CHARACTERS_SHOWN])


def _fields(entry: AuditEntry) -> Fields:
    run = entry.run
    resources = (_shown(one.get("resource_name")) for one in run.violations[:_RESOURCES_SHOWN])
    # As JSON, since Firestore holds no array within an array, and no integer past 64 bits.
    details = {name: getattr(run, name) for name in ("result", "error", "source", "seconds")}
    return {
        "policy_id": run.procedure_id,
        "version": run.version,
        "timestamp": run.at,
        "status": run.status,
        "violation_count": len(run.violations),
        "source": _shown(run.source),
        "summary": _shown(run.error or run.result),
        "violated_resources": [resource for resource in resources if resource is not None],
        OURS: {"by": run.by, "details": values.dump_json(details | {"metadata": entry.metadata})},
    }


def _entry(document: Document) -> AuditEntry:
    fields, ours = document.fields, layout.ours(document)
    status = checked_status(str(fields.get("status")).strip().lower())
    if "details" in ours:
        details = values.load_json(ours["details"])
        source, metadata = details.pop("source"), details.pop("metadata")
        outcome = Outcome(**details)
    else:
        source, metadata = values.optional_string(fields.get("source"), "source"), {}
        outcome = policy_fields.outcome(fields, status)
    run = new_run(
        layout.policy_id(fields),
        policy_fields.whole(fields, "version", low=1),
        outcome,
        by=ours.get("by"),
        source=source,
        at=layout.created(document, "timestamp"),
        status=status,
    )
    return AuditEntry(replace(run, id=document.id), metadata)
