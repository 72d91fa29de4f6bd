"""The audit log of runs, in the collection `policy_executions`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from wellkept import limits
from wellkept.common import values
from wellkept.common.chunking import chunks, chunks_by_weight
from wellkept.errors import InvalidInput, NotFound
from wellkept.procedures.firestore import layout, policy_fields
from wellkept.procedures.firestore.layout import OURS, Paths
from wellkept.procedures.firestore.stored import Catalog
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
# The fields that other programs read hold a preview. Our own map has the full result.
_RESOURCES_SHOWN, _CHARACTERS_SHOWN = 100, 1000
_RUNS_PER_COMMIT = 200


class Audit:
    def __init__(self, firestore: Firestore, paths: Paths) -> None:
        self._firestore, self._paths = firestore, paths

    def add(self, entry: AuditEntry) -> Run:
        run = replace(entry.run, id=layout.new_id(entry.run.at))
        recording = self._create_write(replace(entry, run=run))

        def attempt() -> None:
            # There is none if the procedure was deleted while it ran.
            ran = Catalog(self._firestore, self._paths).version(run.procedure_id, run.version)
            self._firestore.commit([recording, _count_write(ran, run)] if ran else [recording])

        self._firestore.retrying(attempt)
        return run

    def add_past(self, entries: Sequence[AuditEntry], *, dry_run: bool) -> int:
        foreign = self._without_own_exports(entries)
        writes = {write.path: write for write in map(self._create_write, foreign)}
        return sum(
            self._firestore.retrying(partial(self._add_missing, some, dry_run))
            for some in _commits(writes.values())
        )

    def read(self, query: RunQuery) -> Iterator[AuditEntry]:
        for document in self._candidates(query):
            try:
                entry = _entry(document)
            except InvalidInput as error:
                layout.warn_of_broken(document, error)
                continue
            if _is_selected(entry.run, query):
                yield entry

    def _candidates(self, query: RunQuery) -> Iterator[Document]:
        # One equality at most, since each combination with the order needs an index of its own.
        where: list[Condition] = []
        if query.by is not None:
            where.append((BY, "==", query.by))
        elif query.procedure_id is not None:
            spellings = layout.spellings(query.procedure_id)
            where.append(("policy_id", "in", spellings))
        after = None if query.after is None else self._require(query.after)
        for period in _periods(query):
            ordered = Query(
                self._paths.runs, (*where, *period), None, "timestamp", query.newest_first
            )
            yield from self._firestore.find(ordered, after=after, expected=query.expected)

    def _require(self, id: str) -> Document:
        path = f"{self._paths.runs}/{id}"
        if not layout.is_document_id(id) or not (found := self._firestore.get([path])):
            raise NotFound(f"There is no run with the id {id!r} in this library")
        return found[path]

    def _without_own_exports(self, entries: Sequence[AuditEntry]) -> Iterator[AuditEntry]:
        """Leave out runs that were exported from this collection, whose keys are its ids."""
        keys = {entry.key for entry in entries if entry.key and layout.is_document_id(entry.key)}
        found = self._firestore.get([f"{self._paths.runs}/{key}" for key in keys]).values()
        here = {(one.id, layout.text_of(one.fields.get("policy_id"))) for one in found}
        return (entry for entry in entries if (entry.key, entry.run.procedure_id) not in here)

    def _create_write(self, entry: AuditEntry) -> Write:
        run = entry.run
        if entry.key is not None or not layout.is_document_id(run.id):
            run = replace(run, id=digest(repr((run.procedure_id, entry.key or run.id))))
        return documents.create(f"{self._paths.runs}/{run.id}", _fields(entry))

    def _add_missing(self, writes: Sequence[Write], dry_run: bool) -> int:
        present = self._firestore.get([write.path for write in writes])
        missing = [write for write in writes if write.path not in present]
        if not dry_run:
            self._firestore.commit(missing)
        return len(missing)


def anonymise(document: Document) -> Write:
    """Build the write that clears a run's user, source and result. Its status and count stay."""
    details = values.load_json(layout.ours(document)["details"])
    details |= dict.fromkeys(("source", "result", "error"))
    cleared: Fields = {"source": None, "summary": None, "violated_resources": [], BY: None}
    return documents.update(document, cleared | {f"{OURS}.details": values.dump_json(details)})


def _commits(writes: Iterable[Write]) -> Iterator[Sequence[Write]]:
    """Group writes so that each group fits in one request."""
    for group in chunks_by_weight(
        writes, lambda write: documents.size_of(write.fields), limits.FIRESTORE_COMMIT_BYTES
    ):
        yield from chunks(group, _RUNS_PER_COMMIT)


def _periods(query: RunQuery) -> list[list[Condition]]:
    """Return the time conditions for each query to make, in the order of their results.

    Another program may write its times as ISO text. Firestore sorts text after timestamps, and a
    range matches only one type, so each type needs a query. The text range has a margin for any UTC
    offset.
    """
    stamps: list[Condition] = []
    texts: list[Condition] = []
    for operator, bound, margin in ((">=", query.since, -2), ("<=", query.until, 2)):
        if bound:
            day = min(max(bound.toordinal() + margin, 1), date.max.toordinal())
            stamps.append(("timestamp", operator, bound))
            texts.append(("timestamp", operator, date.fromordinal(day).isoformat()))
    if not stamps:
        return [[]]
    return [texts, stamps] if query.newest_first else [stamps, texts]


def _is_selected(run: Run, query: RunQuery) -> bool:
    is_in_period = (query.since or run.at) <= run.at <= (query.until or run.at)
    return is_in_period and query.procedure_id in (None, run.procedure_id)


def _count_write(version: Document, run: Run) -> Write:
    if isinstance(version.fields.get("total_runs"), str):  # An increment would start again at 1.
        count = policy_fields.whole(version.fields, "total_runs") + 1
        return documents.update(version, {"total_runs": count, "last_used": run.at})
    fields = {"total_runs": Increment(1), "last_used": run.at}
    return documents.update(version, fields, if_unchanged=False)


def _preview(value: object) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else values.dump_json(value)
    return values.printable(text[:_CHARACTERS_SHOWN])


def _fields(entry: AuditEntry) -> Fields:
    run = entry.run
    resources = (_preview(one.get("resource_name")) for one in run.violations[:_RESOURCES_SHOWN])
    # As JSON, since Firestore holds no array within an array, and no integer past 64 bits.
    details = {name: getattr(run, name) for name in ("result", "error", "source", "seconds")}
    return {
        "policy_id": run.procedure_id,
        "version": run.version,
        "timestamp": run.at,
        "status": run.status,
        "violation_count": len(run.violations),
        "source": _preview(run.source),
        "summary": _preview(run.error or run.result),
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
