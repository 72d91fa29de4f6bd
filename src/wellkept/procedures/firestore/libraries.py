"""Operations on all the libraries in a Firestore database: listing, erasing and reindexing."""

from collections.abc import Callable
from functools import partial
from itertools import islice

from wellkept.common import values
from wellkept.common.chunking import chunks
from wellkept.errors import Unavailable
from wellkept.items.store import Store
from wellkept.items.vectors import Vector
from wellkept.procedures.firestore import audit, layout, ratings
from wellkept.procedures.firestore.backend import FirestoreBackend
from wellkept.procedures.firestore.layout import DEFAULT_LIBRARY, LIBRARIES, OURS, Paths
from wellkept.procedures.firestore.search import has_vector, vector_fields
from wellkept.procedures.firestore.stored import Catalog, head_write
from wellkept.storage.firestore import documents
from wellkept.storage.firestore.client import Firestore
from wellkept.storage.firestore.documents import Document, Query, Write

_EMBEDDED_PER_STEP = 100
_ERASED_PER_COMMIT = 100


class FirestoreLibraries:
    def __init__(self, firestore: Firestore, store: Store) -> None:
        self._firestore, self._store = firestore, store
        self.url = firestore.url

    def open(self, name: str) -> FirestoreBackend:
        paths = Paths(values.identifier(name, "library"))
        return FirestoreBackend(self._firestore, paths, self._store)

    def names(self) -> list[str]:
        has_any = self._firestore.has_any
        return sorted(
            p.library for p in self._all_paths() if has_any(p.versions) or has_any(p.runs)
        )

    def close(self) -> None:
        self._firestore.close()

    def remove_person(self, user: str) -> None:
        """Remove a person's name, feedback and results. It is safe to repeat if interrupted."""
        for paths in self._all_paths():
            for field in ("author", f"{OURS}.approved_by"):
                self._clear(paths.versions, field, user, partial(_without, field))
            self._clear(paths.runs, audit.BY, user, audit.anonymise)
            for rating in ratings.find(self._firestore, paths, by=user):
                self._firestore.retrying(partial(self._anonymise_rating, paths, rating.path))

    def reindex(self, progress: Callable[[int, int], None] | None = None) -> int:
        """Embed the requests that lack a vector from the store's model, and count them."""
        vectors, done = self._store.vectors, 0
        unembedded = [
            (paths, stored.record)
            for paths in self._all_paths()
            for stored in Catalog(self._firestore, paths).everything()
            if not has_vector(stored, vectors.label)
        ]
        for some in chunks(unembedded, _EMBEDDED_PER_STEP):
            made = vectors.for_passages(record.request for _, record in some)
            if any(record.request not in made for _, record in some):
                raise Unavailable(
                    f"The model failed after {done:,} of {len(unembedded):,} procedures. "
                    "They are kept; run reindex again to resume."
                )
            for paths, record in some:
                self._firestore.retrying(partial(self._put_vector, paths, record.id, made))
            done += len(some)
            if progress:
                progress(done, len(unembedded))
        return done

    def _all_paths(self) -> list[Paths]:
        others = map(layout.library_named_by, self._firestore.parents_in(LIBRARIES))
        return [Paths(name) for name in (DEFAULT_LIBRARY, *others)]

    def _clear(
        self, collection: str, field: str, user: str, clear: Callable[[Document], Write]
    ) -> None:
        query = Query(collection, ((field, "==", user),), (OURS,))

        def clear_some() -> bool:
            found = self._firestore.find(query, expected=_ERASED_PER_COMMIT)
            writes = [clear(document) for document in islice(found, _ERASED_PER_COMMIT)]
            self._firestore.commit(writes)
            return len(writes) == _ERASED_PER_COMMIT

        while self._firestore.retrying(clear_some):
            pass

    def _anonymise_rating(self, paths: Paths, path: str) -> None:
        if (rating := self._firestore.get([path]).get(path)) is None:
            return
        writes = [documents.update(rating, {"by": None, "feedback": None, "shared": False})]
        stored = Catalog(self._firestore, paths).by_id(rating.fields["policy_id"])
        if stored and (version := stored.by_number.get(rating.fields["version"])):
            arrays = ratings.RatingArrays(version.fields)
            arrays.remove_feedback(rating)
            writes.append(documents.update(version, arrays.fields))
        self._firestore.commit(writes)

    def _put_vector(self, paths: Paths, id: str, made: dict[str, Vector]) -> None:
        stored = Catalog(self._firestore, paths).by_id(id)
        if stored and (request := stored.record.request) in made:  # Else it has changed since.
            fields = vector_fields(request, made[request])
            self._firestore.commit([head_write(paths, stored.head, stored.record, fields)])


def _without(field: str, document: Document) -> Write:
    return documents.update(document, {field: None}, if_unchanged=False)
