"""All the libraries in one Firestore database, and what concerns them together."""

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
from wellkept.procedures.firestore.layout import DEFAULT_LIBRARY, LIBRARIES, OURS, Layout
from wellkept.procedures.firestore.search import has_vector, vector_fields
from wellkept.procedures.firestore.stored import Catalog, head_write
from wellkept.procedures.review import WatchReview
from wellkept.storage.firestore import documents
from wellkept.storage.firestore.client import Firestore
from wellkept.storage.firestore.documents import Document, Query, Write

_EMBEDDED_PER_STEP = 100
_ERASED_PER_COMMIT = 100


class FirestoreLibraries:
    def __init__(self, firestore: Firestore, store: Store, watch_review: WatchReview) -> None:
        self._firestore, self._store, self._watch_review = firestore, store, watch_review
        self.url = firestore.url

    def open(self, name: str) -> FirestoreBackend:
        place = Layout(values.identifier(name, "library"))
        return FirestoreBackend(self._firestore, place, self._store, self._watch_review)

    def names(self) -> list[str]:
        has_any = self._firestore.has_any
        return sorted(p.library for p in self._places() if has_any(p.versions) or has_any(p.runs))

    def close(self) -> None:
        self._firestore.close()

    def remove_person(self, user: str) -> None:
        """Remove a person's name, feedback and results. It is safe to repeat if interrupted."""
        for place in self._places():
            for field in ("author", f"{OURS}.approved_by"):
                self._clear(place.versions, field, user, partial(_without, field))
            self._clear(place.runs, audit.BY, user, audit.anonymising)
            for rating in ratings.find(self._firestore, place, by=user):
                self._firestore.retrying(partial(self._anonymise_rating, place, rating.path))

    def reindex(self, progress: Callable[[int, int], None] | None = None) -> int:
        """Embed the requests that lack a vector from the store's model, and count them."""
        vectors, done = self._store.vectors, 0
        lacking = [
            (place, stored.record)
            for place in self._places()
            for stored in Catalog(self._firestore, place).everything()
            if not has_vector(stored, vectors.label)
        ]
        for some in chunks(lacking, _EMBEDDED_PER_STEP):
            made = vectors.for_passages(record.request for _, record in some)
            if any(record.request not in made for _, record in some):
                raise Unavailable(
                    f"The model failed after {done:,} of {len(lacking):,} procedures. "
                    "They are kept; run reindex again to resume."
                )
            for place, record in some:
                self._firestore.retrying(partial(self._put_vector, place, record.id, made))
            done += len(some)
            if progress:
                progress(done, len(lacking))
        return done

    def _places(self) -> list[Layout]:
        others = map(layout.library_named_by, self._firestore.parents_in(LIBRARIES))
        return [Layout(name) for name in (DEFAULT_LIBRARY, *others)]

    def _clear(
        self, collection: str, field: str, user: str, clearing: Callable[[Document], Write]
    ) -> None:
        query = Query(collection, ((field, "==", user),), (OURS,))

        def clear_some() -> bool:
            found = self._firestore.find(query, expected=_ERASED_PER_COMMIT)
            writes = [clearing(document) for document in islice(found, _ERASED_PER_COMMIT)]
            self._firestore.commit(writes)
            return len(writes) == _ERASED_PER_COMMIT

        while self._firestore.retrying(clear_some):
            pass

    def _anonymise_rating(self, place: Layout, path: str) -> None:
        if (rating := self._firestore.get([path]).get(path)) is None:
            return
        writes = [documents.update(rating, {"by": None, "feedback": None, "shared": False})]
        stored = Catalog(self._firestore, place).by_id(rating.fields["policy_id"])
        if stored and (version := stored.by_number.get(rating.fields["version"])):
            arrays = ratings.Arrays(version.fields)
            arrays.remove_feedback(rating)
            writes.append(documents.update(version, arrays.fields))
        self._firestore.commit(writes)

    def _put_vector(self, place: Layout, id: str, made: dict[str, Vector]) -> None:
        stored = Catalog(self._firestore, place).by_id(id)
        if stored and (request := stored.record.request) in made:  # Else it has changed since.
            fields = vector_fields(request, made[request])
            self._firestore.commit([head_write(place, stored.head, stored.record, fields)])


def _without(field: str, document: Document) -> Write:
    return documents.update(document, {field: None}, if_unchanged=False)
