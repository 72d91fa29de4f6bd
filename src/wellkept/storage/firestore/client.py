"""Reading and writing through Google's client, with its errors as ours.

Writes are optimistic: a commit names the state of the documents that it was decided on, and is
decided again if they have changed. Firestore's own transactions hold locks between their calls, and
give up after five tries.
"""

import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from wellkept import limits
from wellkept.common import values
from wellkept.common.cancellation import committing
from wellkept.common.extras import needs_extra
from wellkept.errors import InvalidInput, LimitExceeded, Unavailable
from wellkept.storage.firestore import indexes
from wellkept.storage.firestore.documents import (
    Contention,
    Document,
    Embedding,
    Fields,
    Increment,
    Query,
    Write,
)

with needs_extra("firestore"):
    from google.api_core import exceptions, retry
    from google.auth.exceptions import GoogleAuthError
    from google.cloud import firestore
    from google.cloud.firestore_v1.base_vector_query import DistanceMeasure
    from google.cloud.firestore_v1.vector import Vector

Result = TypeVar("Result")

_URL = re.compile(r"firestore://([\w.:-]+)(?:/([\w()-]*))?/?", re.IGNORECASE)
_PAGE = 500
_SIMILARITY = "wellkept_similarity"
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.02, 1.0
# The client's own retries would wait for minutes, and could apply a commit twice.
_ONCE: dict[str, Any] = {
    "retry": retry.Retry(retry.if_exception_type()),
    "timeout": limits.HTTP_WAIT_SECONDS,
}
_PASSING = exceptions.InternalServerError, exceptions.ServiceUnavailable
_CONTENTION = (
    exceptions.Aborted,
    exceptions.AlreadyExists,
    exceptions.FailedPrecondition,
    exceptions.NotFound,
)


class Firestore:
    """One database. It signs in with the first call, or uses FIRESTORE_EMULATOR_HOST."""

    def __init__(self, url: str) -> None:
        if (parts := _URL.fullmatch(url)) is None:
            raise InvalidInput("A Firestore URL is firestore://PROJECT/DATABASE")
        self._project, self._database = parts[1], parts[2] or "(default)"
        self.url = f"firestore://{self._project}/{self._database}"
        #: Sees the fields of a commit's writes, and may take secrets out of them.
        self.screen: Callable[[list[Fields]], list[Fields]] = lambda fields: fields
        self._client: Any = None
        self._is_closed = False

    def close(self) -> None:
        self._client, self._is_closed = None, True  # Its channel closes when it is collected.

    def get(self, paths: Sequence[str]) -> dict[str, Document]:
        """Read the documents that exist, by path."""
        if not paths:
            return {}
        snapshots = self._read(lambda c: list(c.get_all([*map(c.document, paths)], **_ONCE)))
        return {one.reference.path: _document(one) for one in snapshots if one.exists}

    def find(
        self, query: Query, *, after: Document | None = None, expected: int | None = None
    ) -> Iterator[Document]:
        """Read a query's documents in pages, of which the first has as many as are `expected`."""
        size, index = min(expected or _PAGE, _PAGE), self._index_for(query)
        while True:
            page = self._read(partial(_page, query, after, size), index)
            yield from page
            if len(page) < size:
                return
            after, size = page[-1], min(size * 4, _PAGE)

    def has_any(self, collection: str) -> bool:
        return any(self.find(Query(collection, select=()), expected=1))

    def parents_in(self, collection: str) -> list[str]:
        """List a collection's ids, including those that only lead to subcollections."""
        return self._read(
            lambda c: [one.id for one in c.collection(collection).list_documents(**_ONCE)]
        )

    def nearest(
        self, query: Query, field: str, vector: Embedding, limit: int
    ) -> list[tuple[Document, float]]:
        """Find the documents nearest to a unit vector, with their cosines, best first."""

        def search(client: Any) -> list[Any]:
            nearest = _built(client, query, also_select=(_SIMILARITY,)).find_nearest(
                field,
                Vector(vector.values),
                limit,
                DistanceMeasure.DOT_PRODUCT,
                distance_result_field=_SIMILARITY,
            )
            return list(nearest.stream(**_ONCE))

        found = self._read(search, self._index_for(query, (field, len(vector.values))))
        return [(_document(one), one.get(_SIMILARITY)) for one in found]

    def commit(self, writes: Sequence[Write]) -> None:
        """Apply all the writes or none. Raises `Contention` if a document is not as expected."""
        if not writes:
            return
        screened = zip(writes, self.screen([write.fields for write in writes]), strict=True)
        writes = [replace(write, fields=fields) for write, fields in screened]
        with self._explaining("Can't write to"):
            client = self._connected()
            batch = client.batch()
            for write in writes:
                _add(client, batch, write)
            try:
                with committing():
                    batch.commit(**_ONCE)
            except _CONTENTION as error:
                raise Contention(_cause(error)) from error
            except exceptions.InvalidArgument as error:
                kind = LimitExceeded if re.search("size|large|big", str(error)) else InvalidInput
                raise kind(f"Firestore refused this, and stored nothing: {_cause(error)}") from None
            except exceptions.ServerError as error:
                raise Unavailable(
                    f"{self.url} did not confirm a write, so it is unknown whether it was "
                    f"stored: {_cause(error)}"
                ) from error

    def retrying(self, attempt: Callable[[], Result]) -> Result:
        """Call a function that reads, decides and commits, until no other writer gets between."""
        deadline, pause = time.monotonic() + limits.LOCK_WAIT_SECONDS, _FIRST_PAUSE_SECONDS
        while True:
            try:
                return attempt()
            except Contention as error:
                if time.monotonic() > deadline:
                    raise Unavailable(
                        f"{self.url} refused this write for {limits.LOCK_WAIT_SECONDS} seconds, "
                        f"and nothing was changed: {error}"
                    ) from error
            time.sleep(random.uniform(0, pause))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _connected(self) -> Any:
        if self._is_closed:
            raise Unavailable("This database has been closed.")
        if self._client is None:
            self._client = firestore.Client(project=self._project, database=self._database)
        return self._client

    def _index_for(self, query: Query, vector: tuple[str, int] | None = None) -> str:
        return indexes.command_for(self._project, self._database, query, vector)

    def _read(self, read: Callable[[Any], Result], index: str | None = None) -> Result:
        with self._explaining("Can't read", index):
            for attempt in range(1, limits.HTTP_ATTEMPTS):
                try:
                    return read(self._connected())
                except _PASSING:
                    time.sleep(0.1 * attempt)
            return read(self._connected())

    @contextmanager
    def _explaining(self, failure: str, index: str | None = None) -> Iterator[None]:
        try:
            yield
        except GoogleAuthError as error:
            raise Unavailable(
                "Google's credentials are missing or were refused. Run `gcloud auth "
                "application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
            ) from error
        except exceptions.GoogleAPIError as error:
            if index and isinstance(error, exceptions.FailedPrecondition) and "index" in str(error):
                raise Unavailable(
                    f"{self.url} lacks an index, or is still building it. To create it, run:\n"
                    f"{index}"
                ) from error
            raise Unavailable(f"{failure} {self.url}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    return values.printable(str(error).partition("\n")[0][:500])


def _built(client: Any, query: Query, also_select: tuple[str, ...] = ()) -> Any:
    built = client.collection(query.collection)
    for condition in query.where:
        built = built.where(filter=firestore.FieldFilter(*condition))
    if query.select is not None:
        built = built.select([*query.select, *also_select] or ["__name__"])
    return built


def _page(query: Query, after: Document | None, size: int, client: Any) -> list[Document]:
    order = [query.order_by] if query.order_by else []
    built = _built(client, query, also_select=tuple(set(order) - set(query.select or ())))
    for name in (*order, "__name__"):
        built = built.order_by(name, direction="DESCENDING" if query.descending else "ASCENDING")
    if after:
        mark = [after.fields.get(name) for name in order]
        built = built.start_after([*mark, client.document(after.path)])
    return [_document(snapshot) for snapshot in built.limit(size).stream(**_ONCE)]


def _document(snapshot: Any) -> Document:
    fields = {
        name: Embedding(tuple(value)) if isinstance(value, Vector) else value
        for name, value in snapshot.to_dict().items()
    }
    return Document(snapshot.reference.path, fields, snapshot.create_time, snapshot.update_time)


def _add(client: Any, batch: Any, write: Write) -> None:
    reference = client.document(write.path)
    fields = {name: _encoded(value) for name, value in write.fields.items()}
    since = write.unchanged_since
    option = client.write_option(last_update_time=since) if since else None
    if write.action == "create":
        batch.create(reference, fields)
    elif write.action == "update":
        batch.update(reference, fields, option)
    else:
        batch.delete(reference, option)


def _encoded(value: object) -> object:
    if isinstance(value, Increment):
        return firestore.Increment(value.by)
    return Vector(value.values) if isinstance(value, Embedding) else value
