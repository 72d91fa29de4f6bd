"""The base of both ADK services, which opens or borrows their database."""

from collections.abc import Iterable
from typing import Self

from wellkept.api.database import Database, DatabaseOrUrl, Url, connect
from wellkept.api.memory import Memory
from wellkept.errors import InvalidInput
from wellkept.integrations.memories import Memories

_DATABASE_SCHEMES = ("sqlite", "postgres", "postgresql")


class Service:
    def __init__(
        self,
        db: DatabaseOrUrl | None = None,
        *,
        uri: str | None = None,
        agents_dir: str | None = None,
    ) -> None:
        """`db` is a Database or its URL. ADK passes the other two from a services.yaml."""
        self._memories = open_memories(db, uri)

    async def close(self) -> None:
        """Close the database, if this service opened it."""
        await self._memories.aclose()

    # `Closing` can't provide these, since ADK needs `close` to be async.
    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def open_memories(
    db: DatabaseOrUrl | None, uri: str | None, also: Iterable[str | Memory] = ()
) -> Memories:
    if (db is None) == (uri is None):
        raise InvalidInput(
            'Give either db or uri. db is a Database or its URL, such as "agent.db".'
        )
    return Memories(str(uri), also, open=_connect_to_uri) if db is None else Memories(db, also)


def _connect_to_uri(uri: Url) -> Database:
    """`wellkept://PATH` is a file, `wellkept+URL` that URL, and `wellkept://` is WELLKEPT_URL."""
    scheme, separator, rest = str(uri).partition("://")
    if not separator:
        return connect(uri)
    if (scheme := scheme.rpartition("+")[2]) in _DATABASE_SCHEMES:
        return connect(f"{scheme}://{rest}")
    return connect(rest or None)
