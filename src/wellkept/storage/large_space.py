"""What a database offers for searching a space that is too large to load."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from wellkept.storage.transaction import Columns, Later


class Place(NamedTuple):
    item_id: str
    number: int


class LargeSpace(Protocol):
    """Queries on one space. Each is queued when it is called, so several share a round trip."""

    model: str | None
    #: About how many passages it has.
    size: int
    #: The most passages that `nearest` finds quickly.
    widest_search: int

    def nearest(self, vector: bytes, count: int, among: Sequence[str] | None) -> Later[list[Place]]:
        """Find the passages closest in meaning. With `among`, each of those items gives one."""

    def matching(
        self, weights: Mapping[int, float], count: int, among: Sequence[str] | None
    ) -> Later[tuple[list[Place], dict[int, int]]]:
        """Find the passages that best match weighted terms, and each term's frequency."""

    def ends(self, count: int) -> Later[list[Place]]:
        """Find the first passages of the oldest and the newest items."""

    def disclosures(self, count: int) -> Later[list[Place]]:
        """Find the passages in which a person most surely tells a fact, the newest first."""

    def newest(self, kind: str, count: int) -> Later[list[Place]]:
        """Find the first passages of the newest items of a kind."""

    def items(
        self, kinds: Collection[str], since: int | None, until: int | None, now: int
    ) -> Iterator[Sequence[str]]:
        """List the id and metadata of each live item of these kinds and times, oldest first."""

    def rows_at(self, places: Collection[Place]) -> Later[list[Columns]]:
        """Read passages, as rows for an index."""

    def rows_around(self, item_ids: Collection[str], count: int) -> Later[list[Columns]]:
        """Read the first passages of `count` turns on either side of each of these messages."""
