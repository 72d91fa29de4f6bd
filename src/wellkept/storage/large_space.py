"""What a database offers for searching a space that is too large to load."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol


class Place(NamedTuple):
    item_id: str
    number: int


class LargeSpace(Protocol):
    model: str | None
    #: About how many passages it has.
    size: int
    #: The most passages that `nearest` finds quickly.
    widest_search: int

    def nearest(self, vector: bytes, count: int, among: Sequence[str] | None) -> list[Place]:
        """The passages closest in meaning or, among given items, the closest of each."""

    def matching(
        self, weights: Mapping[int, float], count: int, among: Sequence[str] | None
    ) -> tuple[list[Place], dict[int, int]]:
        """The passages that best cover the weighted terms, and how many use each term."""

    def ends(self, count: int) -> list[Place]:
        """The first passages of the oldest and of the newest items."""

    def around(self, item_ids: Collection[str], count: int) -> list[Place]:
        """The first passages of the turns on either side of these messages."""

    def items(
        self, kinds: Collection[str], since: int | None, until: int | None, now: int
    ) -> Iterator[Sequence[str]]:
        """The id and metadata of each live item of these kinds and times, oldest first."""

    def index_rows(self, places: Collection[Place]) -> Sequence[Sequence[Any]]: ...
