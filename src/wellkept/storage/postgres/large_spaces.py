"""Which spaces of a Postgres store are too large to load, and seeing that they get indexes."""

import time
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from wellkept import limits
from wellkept.errors import Unavailable, warn
from wellkept.storage.base import Storage
from wellkept.storage.postgres import candidates, space_indexes
from wellkept.storage.postgres.candidates import IndexedSpace
from wellkept.storage.postgres.space_indexes import SpaceIndexes
from wellkept.storage.transaction import Transaction

if TYPE_CHECKING:
    from wellkept.storage.postgres.index_builder import IndexBuilder

_SECONDS_BETWEEN_COUNTS = 60
_LOADED_WITHOUT_INDEX = 8


class _Size(NamedTuple):
    passages: int
    epoch: int
    counted_at: float


class LargeSpaces:
    def __init__(self, builder: "IndexBuilder") -> None:
        self._builder = builder
        self._sizes: dict[tuple[str, str], _Size] = {}

    def find(
        self, tx: Transaction, space: str, epoch: int, model: str | None, known: int | None
    ) -> IndexedSpace | None:
        """None, if the space should be loaded. `known` is its size, if the caller knows that."""
        key, threshold = (str(tx.owner), space), space_indexes.threshold(model)
        size = self._sizes.pop(key, None)
        if known is not None and known < threshold:
            return None
        now = time.monotonic()
        if size is None or size.epoch != epoch or now - size.counted_at > _SECONDS_BETWEEN_COUNTS:
            size = _Size(candidates.count(tx, space), epoch, now)
        if size.passages < threshold:
            return None
        self._sizes[key] = size
        indexes = SpaceIndexes(*key, model)
        large = IndexedSpace(tx, indexes, size.passages)
        if large.is_indexed:
            return large
        self._builder.request(indexes)
        # With no index to come, loading once beats scanning every time.
        fits = size.passages < threshold * _LOADED_WITHOUT_INDEX
        return None if self._builder.has_failed and fits else large

    def index_all(self, storage: Storage, model: str | None) -> None:
        """Give each large space its indexes, and take them from those that are no longer large."""
        lacking, unneeded = audit(storage, model)
        self._builder.drop(unneeded)
        for indexes in lacking:
            self._builder.build(indexes)

    def drop_erased(self, storage: Storage, digests: Collection[str]) -> None:
        """Drop the indexes of erased spaces, since their digest would confirm a guess at a user."""
        try:
            with storage.administer() as tx:
                existing = space_indexes.existing(tx)
            names = [name for name in existing if space_indexes.digest_in(name) in digests]
            self._builder.drop(names, seconds=limits.LOCK_WAIT_SECONDS)
        except Unavailable as error:
            warn(
                "The data is erased, but the indexes of a large space remain, named by a hash of "
                f"the user. `wellkept reindex` drops them. The cause: {error}"
            )

    def close(self) -> None:
        self._builder.close()


def audit(storage: Storage, model: str | None) -> tuple[list[SpaceIndexes], list[str]]:
    """The large spaces that lack an index, and the indexes that belong to no large space."""
    with storage.administer() as tx:
        existing = space_indexes.existing(tx)
        large = space_indexes.of_large_spaces(tx, model)
    digests = {indexes.digest for indexes in large}
    return (
        [indexes for indexes in large if not all(map(existing.get, indexes.names))],
        [name for name in existing if space_indexes.digest_in(name) not in digests],
    )
