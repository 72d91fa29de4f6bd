"""The store's policy. It is fetched with flights that are sent anyway, so changes apply at once."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from weakref import WeakKeyDictionary

from wellkept.common import values
from wellkept.errors import InvalidInput
from wellkept.policy.redaction import Json, redact_json
from wellkept.storage.base import Storage
from wellkept.storage.queries import policy as settings
from wellkept.storage.transaction import Later, Transaction

#: What `keep_days` may name.
LIMITED_KINDS = (
    *("note", "message", "document", "episode", "entity", "graph_node", "fact", "rule", "working"),
    *("session", "session_event", "session_state", "store_entry", "procedure_run", "thread"),
)
_SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Policy:
    """What an operator has decided for the whole store."""

    #: Whether an edit keeps the earlier revision.
    history: bool = False
    #: By kind, the days until an item expires, from its `at` or from a thread's last write.
    keep_days: dict[str, float] = field(default_factory=dict)
    #: Whether secrets are replaced before they are stored, embedded or sent to a model.
    redact: bool = False
    #: Whether others may run a procedure only once it is approved.
    review: bool = False


_last_seen: WeakKeyDictionary[Storage, Policy] = WeakKeyDictionary()


def watch(tx: Transaction) -> Later[Policy]:
    """Ask for the policy. It arrives with the transaction's next flight."""
    asked = settings.read(tx)

    @cache
    def policy() -> Policy:
        flags, keep_days = asked()
        _last_seen[tx.storage] = found = Policy(**flags, keep_days=keep_days)
        return found

    return policy


def fetch(storage: Storage) -> Policy:
    """Read the policy, in a round trip of its own."""
    with storage.administer() as tx:
        return watch(tx)()


def last_seen(storage: Storage) -> Policy:
    """Return the policy that was last fetched. It may be stale, so use it only as a hint."""
    return _last_seen.get(storage) or Policy()


def change(
    storage: Storage, flags: Mapping[str, bool], keep_days: Mapping[str, float] | None
) -> Policy:
    """Store these checked settings, and leave the others as they are."""
    with storage.administer(writing=True) as tx:
        settings.write(tx, flags, keep_days)
        changed = watch(tx)
        tx.commit()
    return changed()


def checked_limits(keep_days: object) -> dict[str, float]:
    if not isinstance(keep_days, Mapping):
        raise values.wrong_type("keep_days", "a dict of days by kind", keep_days)
    for kind, days in keep_days.items():
        if kind not in LIMITED_KINDS:
            known = ", ".join(LIMITED_KINDS)
            raise InvalidInput(f"keep_days can't limit {reprlib.repr(kind)}. It takes {known}.")
        if not values.lifetime(days, f"keep_days for {kind}", _SECONDS_A_DAY):
            raise InvalidInput(f"keep_days for {kind} must be above 0. For no limit, leave it out.")
    return {kind: values.number(days, "keep_days") for kind, days in keep_days.items()}


def cutoffs(keep_days: Mapping[str, float], now: datetime) -> dict[str, datetime]:
    """Return, by kind, the time up to which items have expired."""
    return {kind: now - timedelta(days) for kind, days in keep_days.items()}


def must_redact(storage: Storage) -> bool:
    """Whether to redact a secret that is about to leave the process.

    The policy may have been set a moment ago, so a "no" is confirmed with the database.
    """
    return last_seen(storage).redact or fetch(storage).redact


def screened(storage: Storage, value: Json) -> Json:
    """Return text or JSON as it may be sent to a model. Only a secret can cost a round trip."""
    clean = redact_json(value)
    return clean if clean != value and must_redact(storage) else value


def as_stored(storage: Storage, value: Json) -> Json:
    """Like `screened`, for text stored outside a batch. A stale policy must not redact it."""
    clean = redact_json(value)
    return clean if clean != value and fetch(storage).redact else value
