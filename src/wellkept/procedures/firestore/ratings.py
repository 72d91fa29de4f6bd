"""Ratings in Firestore.

A version's document has arrays of stars and feedback, which other programs read and write too. We
record who gave each of our ratings, and when, in a separate collection.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from wellkept.common import values
from wellkept.procedures.firestore import layout, policy_fields
from wellkept.procedures.firestore.layout import Paths
from wellkept.procedures.firestore.stored import Stored
from wellkept.procedures.records import Rating
from wellkept.storage.firestore import documents
from wellkept.storage.firestore.client import Firestore
from wellkept.storage.firestore.documents import Document, Fields, Query, Write

# Past this, feedback is kept only in our collection, so that it can't fill the version's document.
_SHARED_FEEDBACK_BYTES = 64 * 1024


class RatingArrays:
    """An editable copy of a version's `ratings` and `feedback`, which keeps others' entries."""

    def __init__(self, fields: Fields) -> None:
        self._stars = policy_fields.members(fields, "ratings")
        self._feedback = policy_fields.members(fields, "feedback")

    @property
    def fields(self) -> Fields:
        return {"ratings": self._stars, "feedback": self._feedback}

    def add(self, paths: Paths, id: str, rating: Rating) -> Write:
        """Add a rating, and return the write of its own document."""
        if rating.stars:
            self._stars.append(rating.stars)
        text = values.printable(rating.feedback or "")
        is_shared = bool(text) and (
            text == rating.feedback
            and documents.size_of([*self._feedback, text]) <= _SHARED_FEEDBACK_BYTES
        )
        if is_shared:
            self._feedback.append(text)
        fields = values.json_ready(rating) | {"at": rating.at, "policy_id": id, "shared": is_shared}
        return documents.create(f"{paths.ratings}/{layout.new_id(values.now())}", fields)

    def remove_stars(self, rating: Document) -> None:
        with suppress(ValueError):  # Another program may have cleared the array.
            self._stars.remove(rating.fields["stars"])

    def remove_feedback(self, rating: Document) -> None:
        if rating.fields["shared"]:
            with suppress(ValueError):
                self._feedback.remove(rating.fields["feedback"])


def find(firestore: Firestore, paths: Paths, **equal: object) -> list[Document]:
    where = tuple((name, "==", value) for name, value in equal.items())
    return list(firestore.find(Query(paths.ratings, where)))


def all_of(stored: Stored, ours: Iterable[Document]) -> Iterator[Rating]:
    """Yield the anonymous ratings that only the arrays have, and then ours."""
    given = [document.fields for document in ours]
    for version in stored.record.versions:
        shared = stored.by_number[version.number].fields
        own = [fields for fields in given if fields["version"] == version.number]
        stars = Counter(policy_fields.stars(shared)) - Counter(one["stars"] for one in own)
        feedback = Counter(policy_fields.feedback(shared))
        feedback -= Counter(one["feedback"] for one in own if one["shared"])
        anonymous: list[tuple[int | None, str | None]] = [
            (count, None) for count in stars.elements()
        ]
        anonymous += ((None, text) for text in feedback.elements())
        for count, text in anonymous:
            yield Rating(version=version.number, stars=count, feedback=text, by=None, at=version.at)
    for fields in given:
        plain = {name: fields[name] for name in ("version", "stars", "feedback", "by")}
        yield Rating(**plain, at=layout.time_of(fields["at"]) or stored.record.updated_at)


def missing(imported: Iterable[Rating], known: Iterable[Rating]) -> Iterator[Rating]:
    """Yield the imported ratings that a procedure lacks."""
    remaining = Counter(map(_identity, known))
    for rating in imported:
        remaining[identity := _identity(rating)] -= 1
        if remaining[identity] < 0:
            yield rating


def _identity(rating: Rating) -> tuple[object, ...]:
    return rating.version, rating.by or (rating.stars, rating.feedback)
