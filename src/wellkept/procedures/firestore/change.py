"""Computes the writes for a changed procedure, without any I/O."""

from collections.abc import Iterable

from wellkept.procedures.firestore import policy_fields
from wellkept.procedures.firestore.layout import OURS, Paths
from wellkept.procedures.firestore.ratings import RatingArrays
from wellkept.procedures.firestore.stored import Stored, our_fields, version_fields
from wellkept.procedures.protocol import PastUse
from wellkept.procedures.records import Rating, Record
from wellkept.storage.digests import digest
from wellkept.storage.firestore import documents
from wellkept.storage.firestore.documents import Fields, Write


class VersionChanges:
    """The fields to write to each version's document. Only those that differ are written."""

    def __init__(self, paths: Paths, old: Stored | None, new: Record) -> None:
        self._paths, self._new = paths, new
        self._stored = old.by_number if old else {}
        self._fields: dict[int, Fields] = {version.number: {} for version in new.versions}
        self._ratings: list[Write] = []
        for version in new.versions:
            before = old and old.record.find_version(version.number)
            if not before:
                self._fields[version.number] = version_fields(new, version)
            elif version != before:
                ours = our_fields(version).items()
                self._fields[version.number] = {f"{OURS}.{name}": value for name, value in ours}
        if old and new.request != old.record.request:
            self._fields[new.latest.number]["query"] = new.request

    @property
    def added(self) -> list[int]:
        return [number for number in self._fields if number not in self._stored]

    def inherit(self, embedding: object) -> None:
        """Copy another program's embedding to the new versions, so that its searches find them."""
        for number in self.added:
            self._fields[number]["embedding"] = embedding

    def add_past_use(self, past: PastUse, ratings: Iterable[Rating]) -> None:
        """Add these ratings, and raise the count of runs and the last use to the imported ones."""
        for rating in ratings:
            if rating.version in self._fields:
                arrays = RatingArrays(self._current(rating.version))
                self._ratings.append(arrays.add(self._paths, self._new.id, rating))
                self._fields[rating.version] |= arrays.fields
        new, latest = self._new, self._new.latest.number
        if (uncounted := past.run_count - new.run_count) > 0:
            counted = policy_fields.whole(self._current(latest), "total_runs")
            self._fields[latest]["total_runs"] = counted + uncounted
        if past.last_used and (new.last_used is None or past.last_used > new.last_used):
            self._fields[latest]["last_used"] = past.last_used

    def writes(self) -> list[Write]:
        written = [self._write(number, fields) for number, fields in self._fields.items() if fields]
        return written + self._ratings

    def _current(self, number: int) -> Fields:
        stored = self._stored.get(number)
        return (stored.fields if stored else {}) | self._fields[number]

    def _write(self, number: int, fields: Fields) -> Write:
        if stored := self._stored.get(number):
            return documents.update(stored, fields)
        return documents.create(f"{self._paths.versions}/{digest(self._new.id)}-{number}", fields)
