"""Finds the days that a text speaks of: "on 3 May", "2023-05", "last week", "two days ago".

Words are read in English; ISO dates and those of Chinese, Japanese and Korean in any text.
"""

import re
from calendar import isleap
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta


class Period(NamedTuple):
    """A run of days, both ends included."""

    first: date
    last: date
    yearly: bool = False
    """No year was named, so it is the nearest such period, but another year's may be meant."""


_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:3]: n for n, name in enumerate(_MONTHS.split(), 1)}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {"a": 1, "a couple of": 2, "a couple": 2, "a few": 3, "few": 3, "several": 4} | {
    word: n for n, word in enumerate(_NUMBERS.split(), 1)
}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_STEPS = {"last": -1, "past": -1, "this past": -1, "previous": -1, "this": 0, "next": 1}
_NEAR_DAYS = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "tomorrow": 1,
}

_FULL_MONTH = _MONTHS.replace(" ", "|")
_MONTH = rf"(?P<month>{_FULL_MONTH}|sept|{'|'.join(_MONTH_NUMBERS)})\b\.?"
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)[0-9][0-9])"
_COUNT = rf"(?P<count>[0-9]{{1,3}}|{'|'.join(_COUNTS)})"
_STEP = rf"(?P<step>{'|'.join(_STEPS)})"
_UNIT = rf"(?P<unit>{'|'.join(_UNIT_DAYS)})"
_WEEKDAY = rf"(?P<weekday>{'|'.join(_WEEKDAYS)})"
_SEASON = rf"(?P<season>{'|'.join(_SEASON_STARTS)})"

_Fields = dict[str, str]


def _months(year: int, month: int, count: int) -> Period:
    first = date(year, month, 1)
    return Period(first, first + relativedelta(months=count, days=-1))


def _days(first: date, count: int = 1) -> Period:
    return Period(first, first + timedelta(count - 1))


def _calendar(fields: _Fields, today: date) -> Period:
    """A day, month or season by its name."""
    if "season" in fields:
        month, length = _SEASON_STARTS[fields["season"]], 3
    else:
        month, length = _MONTH_NUMBERS.get(fields["month"][:3]) or int(fields["month"]), 1

    def in_year(year: int) -> Period:
        if "day" in fields:
            return _days(date(year, month, int(fields["day"])))
        return _months(year, month, length)

    if "year" in fields:
        return in_year(int(fields["year"]))
    years = range(today.year - 2, today.year + 2)
    leap_day = (month, fields.get("day")) == (2, "29")
    options = [in_year(year) for year in years if isleap(year) or not leap_day]
    step = _STEPS.get(fields.get("step", "this"))
    if step == -1:
        return [period for period in options if period.last < today][-1]
    if step == 1:
        return next(period for period in options if period.first > today)
    nearest = min(options, key=lambda period: max(period.first - today, today - period.last))
    return nearest._replace(yearly="step" not in fields)


def _year(fields: _Fields, today: date) -> Period:
    return _months(int(fields["year"]), 1, 12)


def _near_day(fields: _Fields, today: date) -> Period:
    return _days(today + timedelta(_NEAR_DAYS[fields["near"]]))


def _span(fields: _Fields) -> timedelta:
    count = fields.get("count", "one")
    return timedelta((_COUNTS.get(count) or int(count)) * _UNIT_DAYS[fields["unit"]])


def _ago(fields: _Fields, today: date) -> Period:
    vague = "few" in fields["count"] or fields["count"] == "several"
    slack = _UNIT_DAYS[fields["unit"]] * (3 if vague else 1) // 2
    return _days(today - _span(fields) - timedelta(slack), 2 * slack + 1)


def _until_today(fields: _Fields, today: date) -> Period:
    return Period(today - _span(fields), today)


def _stepped(fields: _Fields, today: date) -> Period:
    """The last, this or next week, weekend, month or year of the calendar."""
    step = _STEPS[fields["step"]]
    monday = today + timedelta(7 * step - today.weekday())
    match fields["unit"]:
        case "week":
            return _days(monday, 7)
        case "weekend":
            return _days(monday + timedelta(5), 2)
        case "month":
            within = today + relativedelta(months=step)
            return _months(within.year, within.month, 1)
    return _months(today.year + step, 1, 12)


def _weekday(fields: _Fields, today: date) -> Period:
    ahead = (_WEEKDAYS.index(fields["weekday"]) - today.weekday()) % 7
    step = _STEPS[fields.get("step", "last")]
    return _days(today + timedelta(ahead - 7 if step < 0 else ahead or 7 * step))


# Where two forms start at one place, the first one here is taken.
_FORMS: list[tuple[str, Callable[[_Fields, date], Period]]] = [
    (rf"{_YEAR}[-/](?P<month>[01]?[0-9])[-/](?P<day>[0-3]?[0-9])(?![0-9])", _calendar),
    (rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])\b", _calendar),
    (
        rf"(?:{_YEAR}[年년] ?)?(?P<month>1?[0-9])[月월](?: ?(?P<day>[1-3]?[0-9])[日号일])?",
        _calendar,
    ),
    (rf"{_DAY}\.? (?:of )?(?!may (?:be|have|not)\b){_MONTH}(?:,? ?{_YEAR}\b)?", _calendar),
    (rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR}\b)?", _calendar),
    (rf"(?:(?:in|of|during) )?{_MONTH},? (?:of )?{_YEAR}\b", _calendar),
    (rf"{_SEASON},? (?:of )?{_YEAR}\b", _calendar),
    (rf"{_STEP} (?:(?P<month>{_FULL_MONTH})|{_SEASON})\b(?! [0-9])(?<!this may)", _calendar),
    (rf"(?:in|of|during|early|late|mid)[ -](?P<month>{_FULL_MONTH})\b(?! [0-9])", _calendar),
    (rf"(?:in|during|over) (?:the )?{_SEASON}\b(?!,? (?:of )?[0-9])", _calendar),
    (rf"(?:in|of|during) {_YEAR}\b(?![-/])", _year),
    (rf"{_YEAR}[年년]", _year),
    (rf"(?P<near>{'|'.join(_NEAR_DAYS)})\b", _near_day),
    (rf"{_COUNT} {_UNIT}s? (?:ago|back)\b", _ago),
    (rf"(?:last|past) {_COUNT} {_UNIT}s\b", _until_today),
    (rf"(?:the last|the past|past) {_UNIT}\b(?! of)", _until_today),
    (rf"{_STEP} (?P<unit>weekend|week|month|year)\b(?! of)", _stepped),
    (rf"(?:{_STEP}|on) {_WEEKDAY}\b", _weekday),
]
_READERS = [(re.compile(form), read) for form, read in _FORMS]
_ANY_FORM = re.compile(
    "(?<![a-z0-9])(?:{})".format("|".join(re.sub(r"\?P<\w+>", "?:", form) for form, _ in _FORMS))
)


def periods(folded: str, today: date) -> list[Period]:
    """The periods named in folded text that was written on `today`."""
    found = []
    for phrase in _ANY_FORM.finditer(folded):
        match, read = next(
            (match, read)
            for form, read in _READERS
            if (match := form.match(folded, phrase.start()))
        )
        try:
            found.append(read({k: v for k, v in match.groupdict().items() if v}, today))
        except (ValueError, OverflowError):
            continue  # No such day, as with 31 June.
    return found


def without_periods(folded: str) -> str:
    """The text less the phrases that name periods."""
    return _ANY_FORM.sub(" ", folded)
