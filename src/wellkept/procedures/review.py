"""Code review: if the policy requires it, only its author may run an unapproved version."""

from dataclasses import dataclass

from wellkept.errors import NotFound
from wellkept.procedures.records import Labels, Record, Version


@dataclass(frozen=True)
class Access:
    """Decides which versions a person may use. An anonymous version belongs to nobody."""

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
