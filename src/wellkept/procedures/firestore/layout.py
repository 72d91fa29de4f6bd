"""Where a library's documents are, and what they are called.

`policies` has a document for each version, and `policy_executions` one for each run. Other programs
may write both, so our own fields there are in one map, `wellkept`. The other collections are ours.
"""

import itertools
import re
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from wellkept.common import values
from wellkept.errors import InvalidInput, warn
from wellkept.procedures.firestore.policy_fields import EXECUTIONS, POLICIES
from wellkept.storage.digests import digest
from wellkept.storage.firestore.documents import Document, Fields

DEFAULT_LIBRARY = "default"
#: Each other library has the same collections under a document here, so one index serves them all.
LIBRARIES = "wellkept_libraries"
OURS = "wellkept"

_serials = itertools.count()


@dataclass(frozen=True)
class Paths:
    library: str

    @property
    def versions(self) -> str:
        return self._collection(POLICIES)

    @property
    def runs(self) -> str:
        return self._collection(EXECUTIONS)

    @property
    def heads(self) -> str:
        """A document for each procedure, with its key, its metadata and its request's vector."""
        return self._collection("wellkept_procedures")

    @property
    def ratings(self) -> str:
        return self._collection("wellkept_ratings")

    def head(self, id: str, key: str | None) -> str:
        """Return a head's path. It is named by the key if there is one, so keys are unique."""
        return f"{self.heads}/{digest(f'id {id}' if key is None else f'key {key}')}"

    def _collection(self, name: str) -> str:
        if self.library == DEFAULT_LIBRARY:
            return name
        return f"{LIBRARIES}/{self.library.encode().hex()}/{name}"


def library_named_by(document_id: str) -> str:
    return bytes.fromhex(document_id).decode()


def new_id(at: datetime) -> str:
    """Make an id that sorts by its time, and then in the order in which this process made it."""
    serial = next(_serials) % 16**4
    return f"{values.to_microseconds(at):013x}{serial:04x}{secrets.randbits(28):07x}"


def time_in(id: str) -> datetime | None:
    """Return the time in an id that `new_id` or a store made."""
    return values.from_microseconds(int(id[:13], 16)) if re.fullmatch("[0-9a-f]{24}", id) else None


def is_document_id(id: str) -> bool:
    return "/" not in id and not re.fullmatch(r"\.\.?|__.*__", id, re.DOTALL)


def policy_id(fields: Fields) -> str:
    return values.identifier(text_of(fields.get("policy_id")), "policy_id")


def spellings(id: str) -> list[str | int]:
    """List the values of `policy_id` that match an id. Another program may store a number."""
    return [id, int(id)] if re.fullmatch("0|[1-9][0-9]{0,17}", id) else [id]


def text_of(value: Any) -> Any:
    """Read a name that may be stored as a number. Empty text becomes None."""
    return str(value) if type(value) is int else value or None


def time_of(value: object) -> datetime | None:
    """Read a timestamp or ISO text as a plain datetime. Anything else is None."""
    try:
        return values.from_microseconds(values.to_microseconds(values.moment(value, "a time")))
    except InvalidInput:
        return None


def created(document: Document, field: str) -> datetime:
    """Read a document's time from a field, or else from when it was first stored."""
    return time_of(document.fields.get(field)) or values.moment(document.created_at, field)


def ours(document: Document) -> Fields:
    found = document.fields.get(OURS)
    return found if isinstance(found, dict) else {}


def warn_of_broken(document: Document, error: InvalidInput) -> None:
    warn(f"Firestore's document {document.path!r} was left out: {error}")
