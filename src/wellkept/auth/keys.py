"""API keys. Only a hash is stored, so a copy of the database lets nobody in."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from wellkept import limits
from wellkept.common import values
from wellkept.errors import InvalidInput
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.items.store import Space, Store
from wellkept.storage.owners import Owner
from wellkept.storage.queries import spaces
from wellkept.storage.rows import Row

PREFIX = "wk_"

# A key is its public id, then its secret.
_KEY = re.compile(rf"({PREFIX}[0-9a-f]{{12}})(_[0-9a-f]{{64}})?")
_SPACE = "keys"


@dataclass(frozen=True, kw_only=True)
class ApiKey(Item):
    #: None for an administrator's key.
    user: str | None
    name: str | None
    #: The shared spaces that it may read, and those that it may change too.
    read: list[str]
    write: list[str]

    @classmethod
    def _from_row(cls, row: Row, **computed: Any) -> Self:
        """Load a key. Those stored in format 1 have no `read` or `write` field."""
        body = row.body
        return super()._from_row(row, read=body.get("read", []), write=body.get("write", []))


API_KEY = Kind("api_key", ApiKey, internal=True)


class Keys:
    """A store's API keys. Each is stored under its own owner, and is erased with its user."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def create(
        self,
        user: str | None,
        *,
        name: str | None = None,
        read: Iterable[str] = (),
        write: Iterable[str] = (),
    ) -> tuple[str, ApiKey]:
        """Create a key for a user, or for an administrator if None. Returns it and its record."""
        id = PREFIX + secrets.token_hex(6)
        key = f"{id}_{secrets.token_hex(32)}"
        body = {
            "user": values.optional_identifier(user, "user"),
            "name": values.optional_identifier(name, "name"),
            "read": shared_names(read, "read"),
            "write": shared_names(write, "write"),
            "hash": _hash(key),
        }
        if user is None and (body["read"] or body["write"]):
            raise InvalidInput("An administrator's key reaches every shared space. Grant it none.")
        with self._space(id).write() as batch:
            row = batch.put(Draft(API_KEY, body, id=id))
            if user is not None:
                spaces.assign_user(batch.tx, _SPACE, user)
        return key, API_KEY.load(row)

    def verify(self, key: str) -> ApiKey | None:
        """Return a valid key's record, or None. Nothing is cached, so revoking works at once."""
        if (id := _id_of(key)) is None:
            return None
        with self._space(id).read() as reader:
            row = reader.get(id, API_KEY)
        if row and hmac.compare_digest(row.body["hash"], _hash(key)):
            return API_KEY.load(row)
        return None

    def all(self) -> list[ApiKey]:
        """Return every key, oldest first."""
        with self._store.storage.administer() as tx:
            ids = spaces.owner_names(tx, Owner.SYSTEM)
        readers = self._store.readers((Owner.SYSTEM.named(id), _SPACE) for id in ids)
        for reader, id in zip(readers, ids, strict=True):
            reader.want_ids([id])
        rows = [reader.get(id, API_KEY) for reader, id in zip(readers, ids, strict=True)]
        return sorted((API_KEY.load(row) for row in rows if row), key=lambda key: key.created_at)

    def revoke(self, key_or_id: str) -> bool:
        """Remove a key, and say whether there was one."""
        if (id := _id_of(key_or_id.strip())) is None:
            raise InvalidInput(f"That is neither a key nor a key's id. Both start with {PREFIX}.")
        with self._store.storage.write(owner := Owner.SYSTEM.named(id)) as tx:
            return bool(spaces.erase_owners(tx, [owner])())

    def _space(self, id: str) -> Space:
        return Space(self._store, Owner.SYSTEM.named(id), _SPACE)


def shared_names(names: object, field: str) -> list[str]:
    """Check a list of the names of shared spaces, and drop repeats."""
    given = values.sequence(names, field, limits.OTHER_SPACES)
    return list(dict.fromkeys(values.identifier(name, f"each of {field}") for name in given))


def _id_of(key: str) -> str | None:
    return found[1] if (found := _KEY.fullmatch(key)) else None


def _hash(key: str) -> str:
    # 256 random bits can't be guessed, so a slow password hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
