"""An import's report."""

from collections import Counter
from dataclasses import dataclass, field

from wellkept import limits
from wellkept.errors import InvalidInput

# The outcomes that a batch counts. Any other outcome is a reason for skipping.
ADDED, UPDATED, UNCHANGED = "added", "replaced", "unchanged"
BROKEN = "broken record"

_FILES_NAMED = 10


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    """Counts of items, links and checkpoints. In a dry run, of what would have happened."""

    added: int
    #: Found under the same key or id with other content, which the source's replaced.
    updated: int
    already_there: int
    #: The documents whose files a sync found gone.
    removed: int
    skipped: int
    #: Why things were skipped, with a count for each reason.
    reasons: dict[str, int]
    #: The first of the broken records, each with its file, its line and what is wrong.
    problems: list[str]
    #: What was assumed or noticed, such as a file's encoding.
    remarks: list[str]
    #: Each file's format and, for a log, the columns that were used and those that weren't.
    understood: list[str]


@dataclass
class Ledger:
    """Collects the counts and messages for a report."""

    outcomes: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    errors: list[InvalidInput] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    understood: list[str] = field(default_factory=list)
    unknown_files: list[str] = field(default_factory=list)
    removed: int = 0

    def count(self, outcome: str, times: int = 1) -> None:
        counts = self.outcomes if outcome in (ADDED, UPDATED, UNCHANGED) else self.reasons
        if times:
            counts[outcome] += times

    def broken(self, where: str, error: InvalidInput) -> None:
        self.reasons[BROKEN] += 1
        if len(self.errors) < limits.IMPORT_PROBLEMS:
            self.errors.append(located(where, error))

    def report(self) -> ImportReport:
        return ImportReport(
            added=self.outcomes[ADDED],
            updated=self.outcomes[UPDATED],
            already_there=self.outcomes[UNCHANGED],
            removed=self.removed,
            skipped=self.reasons.total(),
            reasons=dict(self.reasons.most_common()),
            problems=[str(error) for error in self.errors],
            remarks=self.remarks + self._unknown_files(),
            understood=self.understood,
        )

    def _unknown_files(self) -> list[str]:
        shown, others = self.unknown_files[:_FILES_NAMED], self.unknown_files[_FILES_NAMED:]
        more = f" and {len(others):,} more" if others else ""
        return [f"These files are in no known format: {', '.join(shown)}{more}"] if shown else []


def located(where: str, error: InvalidInput) -> InvalidInput:
    """Returns the error with its location in front: "chat.csv, line 3: ..."."""
    joint = ", " if str(error).startswith("line ") else ": "
    return type(error)(f"{where}{joint}{error}")


def combined(reports: list[ImportReport]) -> ImportReport:
    return ImportReport(
        added=sum(report.added for report in reports),
        updated=sum(report.updated for report in reports),
        already_there=sum(report.already_there for report in reports),
        removed=sum(report.removed for report in reports),
        skipped=sum(report.skipped for report in reports),
        reasons=dict(sum((Counter(report.reasons) for report in reports), Counter())),
        problems=[problem for report in reports for problem in report.problems],
        remarks=[remark for report in reports for remark in report.remarks],
        understood=[line for report in reports for line in report.understood],
    )
