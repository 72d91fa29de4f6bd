"""Review: where the store requires it, an unapproved version runs only for its author."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from wellkept.errors import NotFound
from wellkept.policy.stored import watch
from wellkept.procedures.records import Labels, Record, Version
from wellkept.storage.transaction import Later, Transaction

#: Asks, with a transaction's next flight, whether the store requires review.
WatchReview: TypeAlias = Callable[[Transaction], Later[bool]]


def watch_review_policy(tx: Transaction) -> Later[bool]:
    """Ask whether the store requires review."""
    policy = watch(tx)
    return lambda: policy().review


@dataclass(frozen=True)
class Access:
    """Which versions one person may use. Nobody is the author of an anonymous version."""

    under_review: bool
    person: str | None

    def allows(self, version: Version) -> bool:
        is_own = self.person is not None and version.author == self.person
        return not self.under_review or version.approved or is_own

    def allows_any(self, labels: Labels) -> bool:
        return not self.under_review or labels.has_approved_version or self.person in labels.authors

    def current(self, record: Record) -> Version | None:
        """Return the newest version that the person may use."""
        return next(filter(self.allows, reversed(record.versions)), None)

    def to_run(self, record: Record, number: int | None) -> Version:
        """Return the version to run: the one with this number, or the current one."""
        version = record.version(number) if number else self.current(record) or record.latest
        if not self.allows(version):
            raise NotFound(
                f"Version {version.number} of the procedure {record.id!r} is not approved. "
                "Until an administrator approves it, only its author can run it."
            )
        return version
