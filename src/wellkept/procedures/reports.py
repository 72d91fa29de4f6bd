"""Aggregates runs into a report."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from wellkept.common import values
from wellkept.procedures.runs import Run

_COMMONEST = 20


@dataclass(frozen=True, kw_only=True)
class Totals:
    runs: int
    success: int
    violations_found: int
    failure: int
    #: The share of runs that were a success, or None if there were no runs.
    pass_rate: float | None


@dataclass(frozen=True, kw_only=True)
class Day(Totals):
    #: In UTC.
    day: date


@dataclass(frozen=True, kw_only=True)
class Count:
    name: str
    violations: int


@dataclass(frozen=True, kw_only=True)
class Report(Totals):
    #: The days on which anything ran, earliest first.
    days: list[Day]
    #: The commonest violations, and the resources that had the most.
    violations: list[Count]
    resources: list[Count]


def report_on(runs: Iterable[Run]) -> Report:
    days: defaultdict[date, Counter[str]] = defaultdict(Counter)
    violations: Counter[str] = Counter()
    resources: Counter[str] = Counter()
    for run in runs:
        days[run.at.date()][run.status] += 1
        for found in run.violations:
            violations[_label(found["violation"])] += 1
            if (resource := found.get("resource_name")) is not None:
                resources[_label(resource)] += 1
    return Report(
        **_totals(sum(days.values(), Counter())),
        days=[Day(day=day, **_totals(days[day])) for day in sorted(days)],
        violations=_commonest(violations),
        resources=_commonest(resources),
    )


def _totals(statuses: Counter[str]) -> dict[str, Any]:
    runs = statuses.total()
    return {
        "runs": runs,
        **{status: statuses[status] for status in ("success", "violations_found", "failure")},
        "pass_rate": statuses["success"] / runs if runs else None,
    }


def _label(value: object) -> str:
    return value if isinstance(value, str) else values.dump_json(value)


def _commonest(counts: Counter[str]) -> list[Count]:
    ranked = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    return [Count(name=name, violations=count) for name, count in ranked[:_COMMONEST]]
