"""The base of both ADK services, which opens or borrows their database."""

from typing import Self

from wellkept.api.database import Database, DatabaseOrUrl, Url, connect, own_or_borrow
from wellkept.common.cancellation import in_thread
from wellkept.errors import InvalidInput

_DATABASE_SCHEMES = ("sqlite", "postgres", "postgresql")


class Service:
    def __init__(
        self,
        db: DatabaseOrUrl | None = None,
        *,
        uri: str | None = None,
        agents_dir: str | None = None,
    ) -> None:
        """`db` is a Database or its URL. The rest is what ADK passes, given a services.yaml."""
        if (db is None) == (uri is None):
            raise InvalidInput(
                'Give either db or uri. db is a Database or its URL, such as "agent.db".'
            )
        if db is None:
            self._db, self._release = own_or_borrow(str(uri), _connect_to_uri)
        else:
            self._db, self._release = own_or_borrow(db, connect)

    async def close(self) -> None:
        """Close the database, if this service opened it."""
        await in_thread(self._release)

    # Not `Closing`, whose `close` is synchronous: ADK's services have one that is awaited.
    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _connect_to_uri(uri: Url) -> Database:
    """`wellkept://PATH` is a file, `wellkept+URL` that URL, and `wellkept://` is WELLKEPT_URL."""
    scheme, separator, rest = str(uri).partition("://")
    if not separator:
        return connect(uri)
    if (scheme := scheme.rpartition("+")[2]) in _DATABASE_SCHEMES:
        return connect(f"{scheme}://{rest}")
    return connect(rest or None)
