"""What both services share: how they come by their database."""

import os
from typing import Self

from wellkept.api.database import Database, as_database, connect
from wellkept.errors import InvalidInput

_DATABASE_SCHEMES = ("sqlite", "postgres", "postgresql")


class Service:
    def __init__(
        self,
        db: Database | str | os.PathLike[str] | None = None,
        *,
        uri: str | None = None,
        agents_dir: str | None = None,
    ) -> None:
        """`db` is a Database or its URL. The rest is what ADK passes, given a services.yaml."""
        if (db is None) == (uri is None):
            raise InvalidInput(
                'Give either db or uri. db is a Database or its URL, such as "agent.db".'
            )
        self._db = connect(_database_url(str(uri))) if db is None else as_database(db)
        self._owns_db = self._db is not db

    async def close(self) -> None:
        """Close the database, if this service opened it."""
        if self._owns_db:
            await self._db.aclose()

    # Not `Closing`, whose `close` is synchronous: ADK's services have one that is awaited.
    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _database_url(uri: str) -> str | None:
    """`wellkept://PATH` is a file, `wellkept+URL` that URL, and `wellkept://` is WELLKEPT_URL."""
    scheme, separator, rest = uri.partition("://")
    if not separator:
        return uri
    if (scheme := scheme.rpartition("+")[2]) in _DATABASE_SCHEMES:
        return f"{scheme}://{rest}"
    return rest or None
