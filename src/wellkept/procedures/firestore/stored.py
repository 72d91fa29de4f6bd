"""Converts between a procedure's record and its Firestore documents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from wellkept.common import values
from wellkept.common.chunking import chunks
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.procedures import records
from wellkept.procedures.firestore import layout, policy_fields
from wellkept.procedures.firestore.layout import OURS, Paths
from wellkept.procedures.records import Record, Version
from wellkept.procedures.source import DEFAULT_ENTRY, Source
from wellkept.storage.digests import digest
from wellkept.storage.firestore import documents
from wellkept.storage.firestore.client import Firestore
from wellkept.storage.firestore.documents import Document, Fields, Query, Write

VERSION_FIELDS = (*policy_fields.POLICY_FIELDS, OURS)
#: All but the vector. `embedded` is the request that `model` made the vector from.
HEAD_FIELDS = "policy_id", "key", "metadata", "updated_at", "model", "embedded"
# An `in` filter takes 30 values, and an id may have two spellings.
IDS_PER_QUERY = 15


@dataclass(frozen=True)
class Stored:
    record: Record
    #: Another program's procedure has none until we change or embed it.
    head: Document | None
    by_number: dict[int, Document]
    #: Every version's document, including any with a duplicate number.
    documents: list[Document]

    @property
    def latest(self) -> Document:
        return self.by_number[self.record.latest.number]


class Catalog:
    """Reads one library's procedures.

    A head is read before its versions. Each of our writes changes the head, so if a commit finds
    the head unchanged, no version was added after the read.
    """

    def __init__(self, firestore: Firestore, paths: Paths) -> None:
        self._firestore, self._paths = firestore, paths

    def by_id(self, id: str) -> Stored | None:
        query = Query(self._paths.heads, (("policy_id", "==", id),), HEAD_FIELDS)
        return self._with_versions(id, next(self._firestore.find(query, expected=1), None))

    def by_key(self, key: str) -> tuple[Stored | None, Document | None]:
        """Return the procedure with a key, and its head, which may have outlived its versions."""
        path = self._paths.head("", key)
        if head := self._firestore.get([path]).get(path):
            return self._with_versions(head.fields["policy_id"], head), head
        found = self.by_id(key)  # The key of another program's procedure is its id.
        return (found, found.head) if found and found.record.key == key else (None, None)

    def of_heads(self, heads: Sequence[Document]) -> dict[str, Stored]:
        ids = [head.fields["policy_id"] for head in heads]
        return _assemble(heads, self._versions(ids))

    def heads(self) -> list[Document]:
        return list(self._firestore.find(Query(self._paths.heads, select=HEAD_FIELDS)))

    def everything(self) -> list[Stored]:
        versions = list(self._firestore.find(Query(self._paths.versions, select=VERSION_FIELDS)))
        # Here the heads come second, or a procedure that was saved meanwhile would lack its own.
        return list(_assemble(self.heads(), versions).values())

    def version(self, id: str, number: int) -> Document | None:
        """Find one version's document, without reading the head."""
        stored = self._with_versions(id, None)
        return stored.by_number.get(number) if stored else None

    def _with_versions(self, id: str, head: Document | None) -> Stored | None:
        return _assemble([head] if head else [], self._versions([id])).get(id)

    def _versions(self, ids: Sequence[str]) -> Iterator[Document]:
        for some in chunks(ids, IDS_PER_QUERY):
            among = "policy_id", "in", [one for id in some for one in layout.spellings(id)]
            yield from self._firestore.find(Query(self._paths.versions, (among,), VERSION_FIELDS))


def _assemble(heads: Iterable[Document], versions: Iterable[Document]) -> dict[str, Stored]:
    grouped: defaultdict[str, list[tuple[Document, Version]]] = defaultdict(list)
    for document in versions:
        try:
            version = _version(document)
            grouped[layout.policy_id(document.fields)].append((document, version))
        except InvalidInput as error:
            layout.warn_of_broken(document, error)
    head_of = {head.fields["policy_id"]: head for head in heads}
    return {id: _stored(id, head_of.get(id), pairs) for id, pairs in grouped.items()}


def _stored(id: str, head: Document | None, pairs: list[tuple[Document, Version]]) -> Stored:
    # If another program used a number twice, the first keeps it: a version never changes.
    firsts: dict[int, tuple[Document, Version]] = {}
    for pair in sorted(pairs, key=lambda pair: (pair[1].number, pair[0].created_at)):
        firsts.setdefault(pair[1].number, pair)
    every = [document for document, _ in pairs]
    latest, version = firsts[max(firsts)]
    about = head.fields if head else {"key": id}
    uses = (layout.time_of(document.fields.get("last_used")) for document in every)
    record = Record(
        id=id,
        key=about["key"],
        request=latest.fields["query"],
        metadata=_metadata(about, latest.fields),
        updated_at=max(layout.time_of(about.get("updated_at")) or version.at, version.at),
        versions=tuple(version for _, version in firsts.values()),
        run_count=sum(policy_fields.whole(document.fields, "total_runs") for document in every),
        last_used=max(filter(None, uses), default=None),
    )
    return Stored(record, head, {number: pair[0] for number, pair in firsts.items()}, every)


def _metadata(head: Fields, latest: Fields) -> JsonObject:
    if head.get("metadata"):
        given: JsonObject = values.load_json(head["metadata"])
        return given
    source = latest.get("source")
    return {"source": source} if source and isinstance(source, str) else {}


def _version(document: Document) -> Version:
    fields = document.fields
    records.checked_request(fields.get("query"))
    policy_fields.whole(fields, "total_runs")
    code = records.checked_code(fields.get("code"))
    # If another program edits or copies the document, what we knew of its code no longer holds.
    known = ours if (ours := layout.ours(document)).get("code_digest") == digest(code) else {}
    entry, problem = (known["entry"], known["problem"]) if known else _entry_and_problem(code)
    stars = policy_fields.stars(fields)
    return Version(
        number=policy_fields.whole(fields, "version", low=1),
        code=code,
        entry=entry,
        author=values.optional_identifier(layout.text_of(fields.get("author")), "author"),
        at=layout.created(document, "created_at"),
        problem=problem,
        approved=known.get("approved", False),
        approved_by=known.get("approved_by"),
        rating=fmean(stars) if stars else None,
    )


def _entry_and_problem(code: str) -> tuple[str, str | None]:
    try:
        return Source(code).entry(None), None
    except InvalidInput as error:
        return DEFAULT_ENTRY, str(error)


def our_fields(version: Version) -> Fields:
    return {
        "code_digest": digest(version.code),
        "entry": version.entry,
        "problem": version.problem and values.printable(version.problem),
        "approved": version.approved,
        "approved_by": version.approved_by,
    }


def version_fields(record: Record, version: Version) -> Fields:
    """Build the document of a new version."""
    source = record.metadata.get("source")
    return {
        "policy_id": record.id,
        "version": version.number,
        "query": record.request,
        "code": version.code,
        "source": values.printable(source) if isinstance(source, str) else None,
        "author": version.author,
        "created_at": version.at,
        "last_used": None,
        "ratings": [],
        "feedback": [],
        "total_runs": 0,
        OURS: our_fields(version),
    }


def head_write(paths: Paths, head: Document | None, record: Record, fields: Fields) -> Write:
    """Build the write that updates or creates a head. It fails if another writer came first."""
    identity = {"policy_id": record.id, "key": record.key}
    if head:
        return documents.update(head, identity | fields)
    unembedded = {"model": "", "embedded": None}
    return documents.create(paths.head(record.id, record.key), identity | unembedded | fields)
