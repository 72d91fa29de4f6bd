"""The types of a procedure: what callers get, what backends store, and checks of their fields."""

from dataclasses import dataclass, replace
from datetime import datetime
from operator import attrgetter
from typing import Self

from wellkept import limits
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import NotFound
from wellkept.items.drafts import dump_within
from wellkept.items.kinds import Item


@dataclass(frozen=True, kw_only=True)
class Procedure(Item):
    """One version of a procedure.

    The code, entry, author, rating and `created_at` are this version's. All versions share the
    rest.
    """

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
    #: Whether an administrator has approved this version.
    approved: bool = False


@dataclass(frozen=True, kw_only=True)
class Rating:
    """One person's stars and feedback for one version."""

    version: int
    #: From 1 to 5. Imported feedback may have none.
    stars: int | None
    feedback: str | None
    by: str | None
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Version:
    number: int
    code: str
    entry: str
    author: str | None
    at: datetime
    problem: str | None = None
    approved: bool = False
    approved_by: str | None = None
    rating: float | None = None


@dataclass(frozen=True, kw_only=True)
class Labels:
    """The fields that a list or a search can filter on without loading any code."""

    metadata: JsonObject
    authors: frozenset[str]
    has_approved_version: bool


@dataclass(frozen=True, kw_only=True)
class Record:
    """A procedure with all its versions, oldest first."""

    #: Empty until it is stored.
    id: str = ""
    key: str | None
    request: str
    metadata: JsonObject
    updated_at: datetime
    versions: tuple[Version, ...] = ()
    run_count: int = 0
    last_used: datetime | None = None

    @property
    def latest(self) -> Version:
        return self.versions[-1]

    @property
    def labels(self) -> Labels:
        return Labels(
            metadata=self.metadata,
            authors=frozenset(version.author for version in self.versions if version.author),
            has_approved_version=any(version.approved for version in self.versions),
        )

    def find_version(self, number: int) -> Version | None:
        return next((version for version in self.versions if version.number == number), None)

    def version(self, number: int | None) -> Version:
        """Return the version with this number, or the latest."""
        if number is None:
            return self.latest
        if (version := self.find_version(number)) is None:
            raise NotFound(
                f"The procedure {self.id!r} has no version {number}. "
                f"Its latest is {self.latest.number}."
            )
        return version

    def with_version(self, version: Version) -> Self:
        """Add a version, or replace the one that has its number."""
        others = (other for other in self.versions if other.number != version.number)
        return replace(self, versions=tuple(sorted([*others, version], key=attrgetter("number"))))

    def procedure(self, version: Version) -> Procedure:
        return Procedure(
            id=self.id,
            key=self.key,
            metadata=self.metadata,
            created_at=version.at,
            updated_at=self.updated_at,
            version=version.number,
            request=self.request,
            code=version.code,
            entry=version.entry,
            author=version.author,
            rating=version.rating,
            run_count=self.run_count,
            last_used=self.last_used,
            problem=version.problem,
            approved=version.approved,
        )


def require(record: Record | None, id: str) -> Record:
    if record is None:
        raise NotFound(f"There is no procedure with the id {id!r} in this library")
    return record


def new_or_updated(
    old: Record | None, key: str | None, request: str, metadata: JsonObject
) -> Record:
    """Set a procedure's request and metadata, or start a new one with no versions."""
    if old is None:
        return Record(key=key, request=request, metadata=metadata, updated_at=values.now())
    return replace(old, request=request, metadata=metadata)


def checked_request(request: object) -> str:
    return values.text(request, "request", limits.REQUEST_CHARACTERS)


def checked_stars(stars: object) -> int:
    return values.integer(stars, "stars", 1, 5)


def checked_metadata(metadata: object) -> JsonObject:
    checked = values.metadata(metadata)
    dump_within(checked, "metadata", limits.METADATA_BYTES)
    return checked


def checked_code(code: object) -> str:
    """Check code, and drop the byte order mark that `Path.read_text` leaves in."""
    return values.text(code, "code", limits.CODE_CHARACTERS).removeprefix("\ufeff")
