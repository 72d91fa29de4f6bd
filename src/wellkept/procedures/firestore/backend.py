"""One library in Firestore. A write commits only if what it read is unchanged, or it retries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from statistics import fmean

from wellkept.common import values
from wellkept.errors import NotFound
from wellkept.items.store import Store
from wellkept.items.vectors import Vector
from wellkept.policy.stored import as_stored, watch
from wellkept.procedures.firestore import layout, policy_fields, ratings
from wellkept.procedures.firestore.audit import Audit
from wellkept.procedures.firestore.change import VersionChanges
from wellkept.procedures.firestore.layout import OURS, Paths
from wellkept.procedures.firestore.search import Searcher, vector_fields
from wellkept.procedures.firestore.stored import Catalog, Stored, head_write
from wellkept.procedures.protocol import Decision, PastUse, RatingDecision, SearchFilter
from wellkept.procedures.records import Rating, Record
from wellkept.procedures.runs import AuditEntry, Run, RunQuery
from wellkept.storage.firestore import documents
from wellkept.storage.firestore.client import Firestore
from wellkept.storage.firestore.documents import Document, Increment, Write


class FirestoreBackend:
    def __init__(self, firestore: Firestore, paths: Paths, store: Store) -> None:
        self._firestore, self._paths = firestore, paths
        self._store = store
        self._catalog, self._audit = Catalog(firestore, paths), Audit(firestore, paths)

    def get(self, *, id: str | None = None, key: str | None = None) -> tuple[Record | None, bool]:
        stored, _ = self._find(id, key)
        return stored.record if stored else None, self._under_review()

    def scan(
        self, *, after: str | None = None, newest_first: bool = False, expected: int | None = None
    ) -> Iterator[Record]:
        # Another program's procedures have no head to page by, so the whole library is read.
        records = [stored.record for stored in self._catalog.everything()]
        sort_keys = {record.id: (record.versions[0].at, record.id) for record in records}
        records.sort(key=lambda record: sort_keys[record.id], reverse=newest_first)
        if after is None:
            return iter(records)
        start = sort_keys.get(after) or _sort_key_of_deleted(after)
        if newest_first:
            return (record for record in records if sort_keys[record.id] < start)
        return (record for record in records if sort_keys[record.id] > start)

    def search(
        self, request: str, k: int, accepts: SearchFilter
    ) -> tuple[list[tuple[Record, float]], bool]:
        under_review = self._under_review()
        searcher = Searcher(self._firestore, self._paths, self._store.vectors)
        found = searcher.best(request, k, lambda record: accepts(record.labels, under_review))
        return found, under_review

    def change(
        self,
        decide: Decision,
        *,
        id: str | None = None,
        key: str | None = None,
        request: str | None = None,
        past: PastUse | None = None,
    ) -> Record:
        embed = cache(self._embed)

        def attempt() -> Record:
            old, head = self._find(id, key)
            new = self._with_code_as_stored(decide(old.record if old else None), old)
            new = replace(new, id=new.id or layout.new_id(new.versions[0].at))
            versions = self._version_writes(old, new, past)
            if old and new == old.record and not versions:
                return new
            changed_at = values.now() if old else new.updated_at
            new = replace(new, updated_at=max(changed_at, new.latest.at))
            fields = {"updated_at": new.updated_at, "metadata": values.dump_json(new.metadata)}
            if old is None or new.request != old.record.request:
                fields |= vector_fields(new.request, embed(new.request))
            self._firestore.commit([head_write(self._paths, head, new, fields), *versions])
            return new

        return self._firestore.retrying(attempt)

    def delete(self, id: str) -> bool:
        return self._firestore.retrying(partial(self._delete_if, id, lambda record: True))

    def delete_where(self, should_delete: Callable[[Record], bool]) -> int:
        selected = [record.id for record in self.scan() if should_delete(record)]
        return sum(
            self._firestore.retrying(partial(self._delete_if, id, should_delete)) for id in selected
        )

    def rate(self, id: str, by: str | None, decide: RatingDecision) -> tuple[Record, Rating]:
        under_review = self._under_review()

        def attempt() -> tuple[Record, Rating]:
            stored = self._catalog.by_id(id)
            rating = decide(stored.record if stored else None, under_review)
            assert stored, "A rating is decided only for a procedure that exists"
            return self._put_rating(stored, rating), rating

        return self._firestore.retrying(attempt)

    def ratings(self, id: str) -> list[Rating]:
        stored = self._catalog.by_id(id)
        return self._ratings_of(stored) if stored else []

    def add_run(self, entry: AuditEntry) -> Run:
        return self._audit.add(entry)

    def add_past_runs(self, entries: Sequence[AuditEntry], *, dry_run: bool = False) -> int:
        return self._audit.add_past(entries, dry_run=dry_run)

    def runs(self, query: RunQuery) -> Iterator[AuditEntry]:
        return self._audit.read(query)

    def _under_review(self) -> bool:
        """Read whether review is required, and pick up any change of the store's model."""
        with self._store.storage.administer() as tx:
            policy, follow_model = watch(tx), self._store.vectors.watch(tx)
            follow_model()
            return policy().review

    def _embed(self, request: str) -> Vector | None:
        """Embed a request with the model that the store records now."""
        with self._store.storage.administer() as tx:
            self._store.vectors.watch(tx)()
        return self._store.vectors.for_passages([request]).get(request)

    def _with_code_as_stored(self, new: Record, old: Stored | None) -> Record:
        """Redact new code before its digest is taken, or its entry would be lost."""
        for version in new.versions:
            if old is None or version.number not in old.by_number:
                code = as_stored(self._store.storage, version.code)
                new = new.with_version(replace(version, code=code))
        return new

    def _find(self, id: str | None, key: str | None) -> tuple[Stored | None, Document | None]:
        if id is not None and (stored := self._catalog.by_id(id)):
            return stored, stored.head
        return (None, None) if key is None else self._catalog.by_key(key)

    def _version_writes(self, old: Stored | None, new: Record, past: PastUse | None) -> list[Write]:
        changes = VersionChanges(self._paths, old, new)
        if old and changes.added and new.request == old.record.request:
            whole = self._firestore.get([old.latest.path]).get(old.latest.path)
            if whole and "embedding" in whole.fields:
                changes.inherit(whole.fields["embedding"])
        if past:
            known = self._ratings_of(old) if old else []
            changes.add_past_use(past, ratings.missing(past.ratings.values(), known))
        return changes.writes()

    def _ratings_of(self, stored: Stored) -> list[Rating]:
        ours = ratings.find(self._firestore, self._paths, policy_id=stored.record.id)
        return list(ratings.all_of(stored, ours))

    def _put_rating(self, stored: Stored, rating: Rating) -> Record:
        record, document = stored.record, stored.by_number[rating.version]
        arrays = ratings.RatingArrays(document.fields)
        find = partial(ratings.find, self._firestore, self._paths, policy_id=record.id)
        earlier = find(version=rating.version, by=rating.by) if rating.by else []
        for one in earlier:
            arrays.remove_stars(one)
            arrays.remove_feedback(one)
        create = arrays.add(self._paths, record.id, rating)
        # The counter changes the document even if the arrays don't, so concurrent raters conflict.
        shared = documents.update(document, arrays.fields | {f"{OURS}.times_rated": Increment(1)})
        self._firestore.commit([shared, create, *map(documents.delete, earlier)])
        mean = fmean(policy_fields.stars(arrays.fields))
        return record.with_version(replace(record.version(rating.version), rating=mean))

    def _delete_if(self, id: str, should_delete: Callable[[Record], bool]) -> bool:
        if (stored := self._catalog.by_id(id)) is None or not should_delete(stored.record):
            return False
        if stored.head is None:  # Without one, the commit would not notice a new version of ours.
            self._firestore.commit([head_write(self._paths, None, stored.record, {})])
            return self._delete_if(id, should_delete)
        given = ratings.find(self._firestore, self._paths, policy_id=id)
        self._firestore.commit(
            list(map(documents.delete, [stored.head, *stored.documents, *given]))
        )
        return True


def _sort_key_of_deleted(id: str) -> tuple[datetime, str]:
    if (at := layout.time_in(id)) is None:
        raise NotFound(f"There is no procedure with the id {id!r} to list from")
    return at, id
