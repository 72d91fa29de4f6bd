"""Which spaces of a Postgres store are too large to load, and seeing that they get indexes."""

import time
from collections.abc import Collection
from typing import NamedTuple

from wellkept import limits
from wellkept.errors import Unavailable, warn
from wellkept.storage.base import Storage
from wellkept.storage.postgres import candidates, space_indexes
from wellkept.storage.postgres.candidates import IndexedSpace
from wellkept.storage.postgres.index_builder import IndexBuilder
from wellkept.storage.postgres.space_indexes import SpaceIndexes
from wellkept.storage.transaction import Transaction

_SECONDS_BETWEEN_COUNTS = 60
_LOADED_WITHOUT_INDEX = 8


class _Survey(NamedTuple):
    passages: int
    #: The names of the finished indexes.
    finished: set[str]
    history: object
    taken_at: float


class LargeSpaces:
    def __init__(self, builder: IndexBuilder) -> None:
        self._builder = builder
        self._surveys: dict[SpaceIndexes, _Survey] = {}

    def find(
        self, tx: Transaction, space: str, history: object, model: str | None, size: int | None
    ) -> IndexedSpace | None:
        """Returns a way to search a space, or None if it should be loaded. Asks for its indexes."""
        indexes, threshold = (
            SpaceIndexes(str(tx.owner), space, model),
            space_indexes.threshold(model),
        )
        survey = self._surveys.pop(indexes, None)
        if size is not None and size < threshold:
            return None
        survey = _updated(survey, tx, indexes, history)
        if survey.passages < threshold:
            return None
        self._surveys[indexes] = survey
        if not survey.finished.issuperset(indexes.names):
            self._builder.request(indexes)
            # With no index to come, loading once beats scanning every time.
            if self._builder.has_failed and survey.passages < threshold * _LOADED_WITHOUT_INDEX:
                return None
        return IndexedSpace(tx, indexes, survey.finished, survey.passages)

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
                existing = tx.ask(space_indexes.EXISTING).column
            names = [name for name in existing if space_indexes.digest_in(name) in digests]
            self._builder.drop(names, seconds=limits.LOCK_WAIT_SECONDS)
        except Unavailable as error:
            warn(
                "The data is erased, but the indexes of a large space remain, named by a hash of "
                f"the user. `wellkept reindex` drops them. The cause: {error}"
            )

    def close(self) -> None:
        self._builder.close()


def _updated(
    last: _Survey | None, tx: Transaction, indexes: SpaceIndexes, history: object
) -> _Survey:
    """Survey a space in one round trip, or in none if it was recently found to be indexed."""
    now = time.monotonic()
    if last is None or last.history != history or now - last.taken_at > _SECONDS_BETWEEN_COUNTS:
        count = candidates.count(tx, indexes.space)
        finished = space_indexes.finished(tx)
        return _Survey(count.value, finished, history, now)
    if last.finished.issuperset(indexes.names):
        return last
    return last._replace(finished=space_indexes.finished(tx))


def audit(storage: Storage, model: str | None) -> tuple[list[SpaceIndexes], list[str]]:
    """Returns the large spaces that lack an index, and the indexes that no large space needs."""
    with storage.administer() as tx:
        found = tx.ask(space_indexes.EXISTING)
        large = space_indexes.of_large_spaces(tx, model)
        existing: dict[str, bool] = dict(found.rows)
    digests = {indexes.digest for indexes in large}
    return (
        [indexes for indexes in large if not all(map(existing.get, indexes.names))],
        [name for name in existing if space_indexes.digest_in(name) not in digests],
    )
