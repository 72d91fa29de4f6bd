"""Renders a report as CSV or HTML. Its names come from untrusted code, so they are escaped."""

import csv
import html
import io
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from wellkept.common import values
from wellkept.procedures.reports import Report, Totals

#: Matches the start of either kind of file, so that an earlier report may be overwritten.
FILE_START = (
    rb'\xef\xbb\xbf"section","name","runs",|<!doctype html>.*<title>Procedure report</title>'
)
_TOTALS = ("runs", "success", "violations_found", "failure", "pass_rate")
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f]")
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Procedure report</title>
<style>
:root {{ color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }}
body {{ max-width: 52rem; margin: 2rem auto; padding: 0 1rem; }}
table {{ width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }}
th, td {{ padding: .3rem .6rem; border-bottom: 1px solid #8884; text-align: right; }}
tr > :first-child {{ padding-left: 0; text-align: left; overflow-wrap: anywhere; }}
</style>
<h1>Procedure report</h1>
<p>{summary}</p>
{tables}
</html>
"""


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


def summary(report: Report) -> str:
    if not report.runs:
        return "There are no runs."
    return (
        f"Pass rate {report.pass_rate:.0%}: {report.success:,} of {report.runs:,} passed, "
        f"{report.violations_found:,} found violations, {report.failure:,} failed."
    )


def tables(report: Report) -> list[Table]:
    """Return the report's non-empty tables, formatted for people."""
    days = [[d.day, *_totals(d)[:-1], f"{d.pass_rate:.0%}"] for d in report.days]
    violations = [[count.name, count.violations] for count in report.violations]
    resources = [[count.name, count.violations] for count in report.resources]
    outcomes = ["Runs", "Passed", "Found violations", "Failed", "Pass rate"]
    found = [
        Table("Runs by day", ["Day (UTC)", *outcomes], days),
        Table("Commonest violations", ["Violation", "Times"], violations),
        Table("Resources with the most", ["Resource", "Violations"], resources),
    ]
    return [table for table in found if table.rows]


def to_html(report: Report) -> bytes:
    def row(tag: str, cells: Sequence[object]) -> str:
        escaped = (html.escape(values.printable(str(cell))) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in escaped)}</tr>"

    lines = []
    for title, headings, rows in tables(report):
        lines += [f"<h2>{title}</h2>", "<table>", row("th", headings)]
        lines += [*(row("td", cells) for cells in rows), "</table>"]
    return _PAGE.format(summary=summary(report), tables="\n".join(lines)).encode()


def to_csv(report: Report) -> bytes:
    """Render one table, with a `section` column. Excel needs the byte order mark."""
    file, blanks = io.StringIO(), [None] * len(_TOTALS)
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["section", "name", *_TOTALS, "violations"])
    writer.writerow(["total", None, *_totals(report), None])
    writer.writerows(["day", day.day, *_totals(day), None] for day in report.days)
    for section, counts in (("violation", report.violations), ("resource", report.resources)):
        writer.writerows([section, _escape_formula(c.name), *blanks, c.violations] for c in counts)
    return file.getvalue().encode("utf-8-sig")


def _totals(totals: Totals) -> list[object]:
    return [getattr(totals, name) for name in _TOTALS]


def _escape_formula(text: str) -> str:
    """Escape text so that no spreadsheet takes it for a formula."""
    text = _CONTROL.sub(" ", values.printable(text))
    start = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return f"'{text}" if start in ("=", "+", "-", "@") else text
