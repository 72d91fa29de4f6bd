"""Changing a store's policy, and removing the items that have expired under it."""

from collections import Counter
from collections.abc import Mapping
from math import inf

from wellkept.common import values
from wellkept.items.collection import KEEP
from wellkept.items.kinds import counts_for_users
from wellkept.items.store import Store
from wellkept.items.sweep import sweep_store
from wellkept.policy import stored
from wellkept.policy.stored import Policy
from wellkept.storage.queries import retention
from wellkept.threads.threads import Threads


def set_policy(store: Store, threads: Threads, keep_days: object, **given: object) -> Policy:
    flags = {name: values.flag(value, name) for name, value in given.items() if value is not KEEP}
    limits = None if keep_days is KEEP else stored.checked_limits(keep_days)
    if limits is not None:
        before = stored.fetch(store.storage).keep_days
        if any(limits.get(kind, inf) > days for kind, days in before.items()):
            sweep(store, threads)  # Otherwise a longer limit would revive expired items.
    return stored.change(store.storage, flags, limits)


def sweep(store: Store, threads: Threads) -> dict[str, int]:
    removed = sweep_store(store.storage) + Counter(thread=sum(iter(threads.sweep, 0)))
    return counts_for_users(removed)


def count_expiring(store: Store, keep_days: Mapping[str, float]) -> dict[str, int]:
    """Count, by kind, what these limits would remove at once."""
    cutoffs = stored.cutoffs(stored.checked_limits(keep_days), values.now())
    with store.storage.administer() as tx:
        return {kind: count for kind, count in retention.count(tx, cutoffs).items() if count}
