"""How a procedure is stored as items: a searchable head, versions, ratings, runs and a tally.

The tally is a separate item, so that counting a run or a rating doesn't invalidate the search
index. Exports use these items too, even for a library in Firestore.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from operator import attrgetter, itemgetter
from typing import Any

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.procedures.records import Labels, Rating, Record, Version
from wellkept.procedures.runs import AuditEntry, Run, violations_in
from wellkept.storage.queries import items
from wellkept.storage.rows import Row

_RUN_FIELDS = "version", "status", "result", "error", "by", "source", "seconds"
_RATING_FIELDS = "version", "stars", "feedback", "by"


def remove_parts(batch: Batch, ids: Iterable[str]) -> None:
    """Remove the stored versions, ratings and tallies of these procedures."""
    if parents := list(ids):
        replies = [items.by_parents(batch.tx, batch.space, kind.name, parents) for kind in PARTS]
        batch.remove(row for reply in replies for row in reply())


def _on_removed(batch: Batch, heads: list[Row]) -> None:
    remove_parts(batch, [head.id for head in heads])


def _person(draft: Draft) -> str | None:
    person: str | None = draft.body["by"]
    return person


# A search can only filter on a head's metadata, so that holds all of the procedure's `Labels`.
PROCEDURE = Kind("procedure", Item, text=itemgetter("request"), on_removed=_on_removed)
VERSION = Kind("procedure_version", Item, indexed_name=_person, internal=True)
RATING = Kind("procedure_rating", Item, indexed_name=_person, internal=True)
RUN = Kind("procedure_run", Item, indexed_name=_person)
TALLY = Kind("procedure_tally", Item, internal=True)
PARTS = (VERSION, RATING, TALLY)


def version_id(id: str, number: int) -> str:
    return f"{id}.{number}"


def tally_id(id: str) -> str:
    return f"{id}.tally"


class Tally:
    """A procedure's counters: its runs, its last use, and the stars of each version."""

    def __init__(self, id: str, row: Row | None) -> None:
        body = row.body if row else {}
        self._id = id
        self.runs: int = body.get("runs", 0)
        #: The part of `runs` that another system counted, which a repeated import replaces.
        self.imported_runs: int = body.get("imported_runs", 0)
        self.last_used = values.optional_moment(body.get("last_used"), "last_used")
        self._stars: dict[str, list[float]] = dict(body.get("stars", {}))

    def use(self, at: datetime | None) -> None:
        self.last_used = max(filter(None, (at, self.last_used)), default=None)

    def count_stars(self, rating: Rating, times: int) -> None:
        """Add a rating's stars (`times=1`) or take them out again (`times=-1`)."""
        if rating.stars is not None:
            total, count = self._stars.get(version := str(rating.version), (0, 0))
            self._stars[version] = [total + times * rating.stars, count + times]

    def rating(self, version: int) -> float | None:
        total, count = self._stars.get(str(version), (0, 0))
        return total / count if count else None

    def draft(self) -> Draft:
        body = {
            "runs": self.runs,
            "imported_runs": self.imported_runs,
            "last_used": values.json_ready(self.last_used),
            "stars": self._stars,
        }
        return Draft(TALLY, body, parent=self._id, id=tally_id(self._id))


def head_draft(record: Record, at: datetime | None = None) -> Draft:
    labels = record.labels
    metadata: JsonObject = {"given": labels.metadata, "authors": sorted(labels.authors)}
    if labels.has_approved_version:  # A count, so that each approval updates the head.
        metadata["approved"] = sum(version.approved for version in record.versions)
    body = {"request": record.request, "latest": record.latest.number}
    return Draft(PROCEDURE, body, record.key, metadata, at=at, id=record.id or None)


def version_draft(id: str, version: Version) -> Draft:
    body = {
        "version": version.number,
        "code": version.code,
        "entry": version.entry,
        "by": version.author,
        "problem": version.problem,
    }
    if version.approved:
        body |= {"approved": True, "approved_by": version.approved_by}
    return Draft(VERSION, body, parent=id, id=version_id(id, version.number), at=version.at)


def rating_draft(parent: str, rating: Rating, key: str | None, id: str | None) -> Draft:
    body = {name: getattr(rating, name) for name in _RATING_FIELDS}
    return Draft(RATING, body, key=key, parent=parent, at=rating.at, id=id)


def run_draft(entry: AuditEntry) -> Draft:
    run = entry.run
    body = {name: getattr(run, name) for name in _RUN_FIELDS}
    return Draft(
        RUN, body, entry.key, entry.metadata, at=run.at, parent=run.procedure_id, id=run.id or None
    )


def load_labels(metadata: Mapping[str, Any]) -> Labels:
    return Labels(
        metadata=metadata["given"],
        authors=frozenset(metadata["authors"]),
        has_approved_version=bool(metadata.get("approved")),
    )


def load_records(heads: Iterable[Row], parts: Iterable[Row]) -> list[Record]:
    """Join heads with their versions and tallies. A head without any version is left out."""
    by_head: defaultdict[str, dict[str, Row]] = defaultdict(dict)
    for part in parts:
        by_head[part.parent][part.id] = part
    loaded = (_load_record(head, by_head[head.id]) for head in heads)
    return [record for record in loaded if record.versions]


def _load_record(head: Row, parts: dict[str, Row]) -> Record:
    tally = Tally(head.id, parts.get(tally_id(head.id)))
    versions = (_load_version(row, tally) for row in parts.values() if row.kind == VERSION.name)
    return Record(
        id=head.id,
        key=head.key,
        request=head.body["request"],
        metadata=head.metadata["given"],
        updated_at=head.updated_at,
        versions=tuple(sorted(versions, key=attrgetter("number"))),
        run_count=tally.runs,
        last_used=tally.last_used,
    )


def _load_version(row: Row, tally: Tally) -> Version:
    body = row.body
    return Version(
        number=body["version"],
        code=body["code"],
        entry=body["entry"],
        author=body["by"],
        at=row.at,
        problem=body["problem"],
        approved=body.get("approved", False),
        approved_by=body.get("approved_by"),
        rating=tally.rating(body["version"]),
    )


def load_rating(row: Row) -> Rating:
    return Rating(at=row.at, **row.body)


def load_run(row: Row) -> AuditEntry:
    violations = violations_in(row.body["result"])
    run = Run(id=row.id, procedure_id=row.parent, at=row.at, violations=violations, **row.body)
    return AuditEntry(run, row.metadata, row.key)
