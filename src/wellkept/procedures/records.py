"""A procedure as it is stored: one searchable head, its versions, and a tally of its use.

The tally is an item of its own, so that counting a run or a rating disturbs no index.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter

from wellkept import limits
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import NotFound
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.items.reader import Reader
from wellkept.storage.rows import Row, Selection


@dataclass(frozen=True, kw_only=True)
class Procedure(Item):
    """One version. Its code, entry, author, rating and `created_at` are that version's own."""

    version: int
    request: str
    code: str
    entry: str
    author: str | None
    #: The mean of the stars given, or None.
    rating: float | None
    run_count: int
    last_used: datetime | None
    #: Why the sandbox can't run it. Only imported code can have such a problem.
    problem: str | None = None


def remove_parts(batch: Batch, ids: Iterable[str]) -> None:
    for id in ids:
        for kind in PARTS:
            batch.remove_all(batch.scan(Selection(kind=kind.name, parent=id)))


def _on_removed(batch: Batch, heads: list[Row]) -> None:
    remove_parts(batch, [head.id for head in heads])


def _person(draft: Draft) -> str | None:
    person: str | None = draft.body["by"]
    return person


# A search can only filter on a head's metadata, which is therefore {"given": ..., "authors": ...}.
PROCEDURE = Kind("procedure", Item, text=itemgetter("request"), on_removed=_on_removed)
VERSION = Kind("procedure_version", Item, indexed_name=_person, internal=True)
RATING = Kind("procedure_rating", Item, indexed_name=_person, internal=True)
RUN = Kind("procedure_run", Item, indexed_name=_person)
TALLY = Kind("procedure_tally", Item, internal=True)
PARTS = (VERSION, RATING, TALLY)


def checked_request(request: object) -> str:
    return values.text(request, "request", limits.REQUEST_CHARACTERS)


def checked_code(code: object) -> str:
    """Less the byte order mark, which `Path.read_text` leaves in."""
    return values.text(code, "code", limits.CODE_CHARACTERS).removeprefix("\ufeff")


def head_draft(request: str, key: str | None, metadata: JsonObject | None) -> Draft:
    """A procedure that has no version yet."""
    return Draft(
        PROCEDURE,
        {"request": checked_request(request), "latest": 0},
        key=key,
        metadata={"given": values.metadata(metadata), "authors": []},
    )


def change_head(batch: Batch, head: Row, *, labels: JsonObject, **body: object) -> Row:
    """Store the head with changes to its body, and to its "given" metadata or its "authors"."""
    metadata = head.metadata | labels
    changed = Draft(PROCEDURE, head.body | body, head.key, metadata, at=head.at, id=head.id)
    return batch.put(changed)


def put_head(batch: Batch, draft: Draft) -> Row:
    """Add a head or, if its key is taken, give that one the draft's request and metadata."""
    if draft.key is None or (head := batch.by_key(PROCEDURE, draft.key)) is None:
        return batch.put(draft)
    given = (draft.metadata or {})["given"]
    return change_head(batch, head, labels={"given": given}, request=draft.body["request"])


def add_version(
    batch: Batch,
    head: Row,
    *,
    code: str,
    entry: str,
    author: str | None,
    number: int | None = None,
    at: values.When | None = None,
    problem: str | None = None,
) -> Row:
    """Store a version, by default the next, and return the head as it now is."""
    number = number or head.body["latest"] + 1
    body = {"version": number, "code": code, "entry": entry, "by": author, "problem": problem}
    batch.put(Draft(VERSION, body, parent=head.id, id=version_id(head.id, number), at=at))
    authors = sorted({*head.metadata["authors"], *filter(None, [author])})
    latest = max(number, head.body["latest"])
    return change_head(batch, head, labels={"authors": authors}, latest=latest)


def version_id(id: str, number: int) -> str:
    return f"{id}.{number}"


def find_head(reader: Reader, id: str) -> Row | None:
    return reader.get(values.identifier(id, "id"), PROCEDURE)


def require_head(reader: Reader, id: str) -> Row:
    if (head := find_head(reader, id)) is None:
        raise NotFound(f"There is no procedure with the id {id!r} in this library")
    return head


def find_version(reader: Reader, head: Row, number: int | None) -> Row | None:
    """The version with this number, or the latest."""
    number = values.optional_integer(number, "version", 1)
    return reader.get(version_id(head.id, number or head.body["latest"]))


def require_version(reader: Reader, head: Row, number: int | None) -> Row:
    if (version := find_version(reader, head, number)) is None:
        latest = head.body["latest"]
        raise NotFound(
            f"The procedure {head.id!r} has no version {number}. Its latest is {latest}."
        )
    return version


class Tally:
    """How often a procedure ran, when it last did, and the stars of each version."""

    def __init__(self, id: str, row: Row | None) -> None:
        body = row.body if row else {}
        self._id = id
        self.runs: int = body.get("runs", 0)
        #: The part of `runs` that another system counted, which a repeated import replaces.
        self.imported_runs: int = body.get("imported_runs", 0)
        self.last_used = values.optional_moment(body.get("last_used"), "last_used")
        self._stars: dict[str, list[float]] = body.get("stars", {})

    @classmethod
    def read(cls, reader: Reader, ids: Sequence[str]) -> "list[Tally]":
        rows = reader.get_many([f"{id}.tally" for id in ids])
        return [cls(id, rows.get(f"{id}.tally")) for id in ids]

    def use(self, at: datetime) -> None:
        self.last_used = max(at, self.last_used or at)

    def count_stars(self, rating: JsonObject, times: int) -> None:
        """Count a rating in, with `times` 1, or out again with -1."""
        if rating["stars"] is not None:
            total, count = self._stars.get(version := str(rating["version"]), (0, 0))
            self._stars[version] = [total + times * rating["stars"], count + times]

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
        return Draft(TALLY, body, parent=self._id, id=f"{self._id}.tally")


def load_latest(reader: Reader, heads: Sequence[Row]) -> list[Procedure]:
    ids = [version_id(head.id, head.body["latest"]) for head in heads]
    versions, tallies = reader.get_many(ids), Tally.read(reader, [head.id for head in heads])
    return [
        _procedure(head, versions[id], tally)
        for head, id, tally in zip(heads, ids, tallies, strict=True)
    ]


def load_versions(reader: Reader, head: Row, versions: Sequence[Row]) -> list[Procedure]:
    [tally] = Tally.read(reader, [head.id])
    return [_procedure(head, version, tally) for version in versions]


def _procedure(head: Row, version: Row, tally: Tally) -> Procedure:
    return Procedure(
        id=head.id,
        key=head.key,
        metadata=head.metadata["given"],
        created_at=version.at,
        updated_at=head.updated_at,
        version=version.body["version"],
        request=head.body["request"],
        code=version.body["code"],
        entry=version.body["entry"],
        author=version.body["by"],
        rating=tally.rating(version.body["version"]),
        run_count=tally.runs,
        last_used=tally.last_used,
        problem=version.body["problem"],
    )
