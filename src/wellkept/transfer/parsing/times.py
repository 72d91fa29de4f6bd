"""Times as people and spreadsheets write them. Nothing is guessed."""

import re
import reprlib
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import Literal, TypeAlias, get_args

from dateutil import parser, tz

from wellkept.common import values
from wellkept.errors import InvalidInput

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
#: The three numbers of a date, as they were written.
_Parts: TypeAlias = tuple[str, str, str]

_NUMBER = re.compile(r"\d{1,19}([.,]\d+)?", re.ASCII)
_SHORT_DATE = re.compile(r"(?<![\d:./-])(\d\d?) ?([./-]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?![\d:])")
_EAST_ASIAN_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
# A clock written 09.30, which Python reads as a fraction of a second past nine.
_DOTTED_CLOCK = re.compile(r"^([^:]*\d(?:,? |T))(\d\d?\.\d\d(?:\.\d\d)?)(?![\d.])")
# As in a file's name: 20260503_093000, or 2026-05-03_09-30-00.
_STAMP = re.compile(r"(\d{4}-?\d\d-?\d\d)[_ T-](\d\d)-?(\d\d)-?(\d\d)", re.ASCII)
_DOTTED_NOON = re.compile(r"(?<![a-z])([ap])\. ?m\b\.?", re.IGNORECASE)
# dateutil reads GMT+2 as POSIX does, two hours west. People mean east.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|\([A-Za-z ]+\)$")
# A spreadsheet writes a date with this clock, even where the time has a column of its own.
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? AM)$")
_DAY_NUMBER = re.compile(r"([2-7]\d{4})([.,]0+)?", re.ASCII)
_PART_OF_DAY = re.compile(r"0([.,]\d+)?", re.ASCII)
_AREAS = "Africa|America|Antarctica|Asia|Atlantic|Australia|Canada|Etc|Europe|Indian|Pacific|US"
_PLACE = rf"(?:{_AREAS})(?:/[A-Za-z][\w+-]*){{1,2}}"
_PLACE_AFTER_TIME = re.compile(rf"(.+?) ?\[?({_PLACE})\]?")
_ZONE_IN_HEADING = re.compile(
    rf"\(((?:UTC|GMT) ?[+-][\d:]+|[A-Z]{{1,2}}T|[A-Z]{{2}}[SD]T|{_PLACE})\)"
)
_CLOCK_WITHOUT_ZONE = re.compile(r"[ T]\d\d?[:.][\d:.,]+\s?([ap]\.? ?m\.?)?$", re.IGNORECASE)
_ABSENT = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "\\n"))
# Only abbreviations that mean one thing: CST, IST and BST each name several zones.
_ZONE_HOURS = {
    "UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9, "KST": 9,
}  # fmt: skip
_UNLIKE_DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 2, tzinfo=UTC))
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_WRAPPERS = ("$date", "_seconds", "seconds")
_LONGEST = 100
_SCATTER = 5
_FLAG = "--date-order dmy or --date-order mdy (in Python, date_order=)"


class DateOrderUnknown(InvalidInput):
    """The order of a column's dates is unclear. This stops the import, not just one record."""


class Times:
    """Reads one column of times. `column` yields them all, to settle the order of a date."""

    def __init__(
        self, order: DateOrder | None, column: Callable[[], Iterable[object]] = tuple
    ) -> None:
        self._given = order
        self._column = column

    def read(self, value: object) -> datetime | None:
        if isinstance(value, dict):  # As MongoDB and Firestore export a time.
            value = next((value[key] for key in _WRAPPERS if key in value), value)
        if isinstance(value, str):
            value = " ".join(value.split()).lstrip("'")
        if value is None or (isinstance(value, str) and value.lower() in _ABSENT):
            return None
        try:
            if isinstance(value, int | float) and not isinstance(value, bool):
                return self._from_text(f"{value:.6f}".removesuffix(".000000"))
            given = self._from_text(value) if isinstance(value, str) else value
            return values.local_moment(given, "at")
        except InvalidInput:
            raise
        except (ValueError, ArithmeticError, OSError):
            raise InvalidInput(
                f"{reprlib.repr(value)} is not a time with a year, a month and a day, "
                "such as 2026-05-03T14:30:00Z"
            ) from None

    def _from_text(self, text: str) -> datetime:
        if _NUMBER.fullmatch(text):
            return _from_number(text)
        if len(text) > _LONGEST:
            raise ValueError(text)
        if stamp := _STAMP.fullmatch(text):
            return datetime.fromisoformat(
                f"{stamp[1].replace('-', '')}T{''.join(stamp.groups()[1:])}"
            )
        if placed := _PLACE_AFTER_TIME.fullmatch(text):
            at, zone = self._from_text(placed[1]), _zone_of_place(placed[2])
            return at.replace(tzinfo=zone) if _CLOCK_WITHOUT_ZONE.search(placed[1]) else at
        text = _DOTTED_CLOCK.sub(lambda found: found[1] + found[2].replace(".", ":"), text)
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        text = _DOTTED_NOON.sub(r"\1m", text)
        text = _EAST_ASIAN_DATE.sub(r"\1-\2-\3 ", _ZONE_BEFORE_OFFSET.sub("", text))
        text = _SHORT_DATE.sub(self._in_iso_order, text, count=1).upper()
        # What the text leaves out comes from the default, so two defaults expose a partial date.
        one, other = (parser.parse(text, default=at, tzinfos=_zone) for at in _UNLIKE_DEFAULTS)
        if one != other:
            raise ValueError(text)
        return one

    def _in_iso_order(self, date: re.Match[str]) -> str:
        first, _, second, last = date.groups()
        order = self._given
        if order is None and len(first) == len(last) == 2 and self._has_year_first(date):
            order = "ymd"
        order = order or self._settled
        if order is None and int(first) != int(second) and max(int(first), int(second)) <= 12:
            raise DateOrderUnknown(
                f"the date {date[0]} is ambiguous: it could have its day or its month first, "
                f"and no other date settles it. Say which with {_FLAG}"
            )
        return _day((first, second, last), order or "dmy").date().isoformat()

    def _has_year_first(self, date: re.Match[str]) -> bool:
        if self._year_first is not None:
            return self._year_first
        parts = date[1], date[3], date[4]
        if (alone := _year_comes_first({parts})) is None:
            raise DateOrderUnknown(
                f"the date {date[0]} is ambiguous: it could have its year first or last, and no "
                "other date settles it. Say which with --date-order ymd, dmy or mdy (in Python, "
                "date_order=)"
            )
        return alone

    @cached_property
    def _dates(self) -> dict[_Parts, str]:
        """The column's distinct dates of three numbers, each as it was written."""
        found = (
            _SHORT_DATE.search(one[:_LONGEST]) for one in self._column() if isinstance(one, str)
        )
        return {(date[1], date[3], date[4]): date[0] for date in found if date}

    @cached_property
    def _year_first(self) -> bool | None:
        return _year_comes_first(self._dates.keys())

    @cached_property
    def _settled(self) -> DateOrder | None:
        evidence: dict[DateOrder, str] = {}
        for parts, written in self._dates.items():
            first, second = int(parts[0]), int(parts[1])
            if min(first, second) <= 12 < max(first, second) <= 31:
                evidence.setdefault("dmy" if first > 12 else "mdy", written)
        if len(evidence) > 1:
            raise DateOrderUnknown(
                f"the date {evidence['dmy']} has its day first, but {evidence['mdy']} its month. "
                f"Correct the file, or say which is meant with {_FLAG}"
            )
        return next(iter(evidence), None)


def is_a_time(text: str) -> bool:
    """Whether the text is a time with a date, in any order of day, month and year."""
    for order in get_args(DateOrder):
        with suppress(InvalidInput):
            at = Times(order).read(text)
            # Any count or measure would pass for a spreadsheet's day in some century.
            return at is not None and 2000 <= at.year <= values.now().year + 1
    return False


def with_clock(day: str, clock: str) -> str | None:
    """A date and a time from two columns as one. None if the date has a time already."""
    day = _MIDNIGHT.sub("", day)
    if number := _DAY_NUMBER.fullmatch(day):
        if _PART_OF_DAY.fullmatch(clock):
            return number[1] + clock[1:]
        day = _from_number(number[1]).date().isoformat()
    is_whole = ":" in day or (_NUMBER.fullmatch(day) and not (day.isdigit() and len(day) == 8))
    return None if is_whole else f"{day} {clock}"


def with_zone(time: str, heading: str) -> str:
    """A time that has no zone takes the one in its column's heading, as in "Sent (PST)"."""
    zone = _ZONE_IN_HEADING.search(heading)
    return f"{time} {zone[1]}" if zone and _CLOCK_WITHOUT_ZONE.search(time[:_LONGEST]) else time


def _day(parts: _Parts, order: DateOrder) -> datetime:
    named = dict(zip(order, parts, strict=True))
    year = int(named["y"]) if len(named["y"]) == 4 else _full_year(int(named["y"]))
    return datetime(year, int(named["m"]), int(named["d"]), tzinfo=UTC)


def _year_comes_first(dates: Collection[_Parts]) -> bool | None:
    """Whether dates such as 26/05/03 start with the year, or None if they don't tell.

    The right reading has the most dates that exist and have passed. Failing that, it is the one
    that puts them within weeks of each other, while the wrong one scatters them over years.
    """
    first = _past_days(dates, "ymd")
    last = max((_past_days(dates, order) for order in ("dmy", "mdy")), key=len)
    if len(first) != len(last):
        return len(first) > len(last)
    if first == last:
        return False if dates else None
    one, other = first[-1] - first[0], last[-1] - last[0]
    return one < other if min(one, other) * _SCATTER < max(one, other) else None


def _past_days(dates: Iterable[_Parts], order: DateOrder) -> list[datetime]:
    days = []
    for parts in dates:
        if order != "ymd" or len(parts[0]) == len(parts[2]) == 2:
            with suppress(ValueError):
                days.append(_day(parts, order))
    tomorrow = values.now() + timedelta(days=1)
    return sorted(day for day in days if day <= tomorrow)


def _full_year(year: int) -> int:
    return year + (1900 if year >= 69 else 2000)


def _zone(name: str | None, offset: int | None) -> tz.tzoffset:
    if offset is None and name is not None and name not in _ZONE_HOURS:
        raise InvalidInput(f"the time zone {name} is ambiguous. Write an offset, such as +02:00")
    return tz.tzoffset(name, _ZONE_HOURS[name or "UTC"] * 3600 if offset is None else offset)


def _zone_of_place(name: str) -> tzinfo:
    if (zone := tz.gettz(name)) is None:
        raise InvalidInput(f"the time zone {name} is unknown. Write an offset, such as +02:00")
    return zone


def _from_number(text: str) -> datetime:
    """Read a compact date, a spreadsheet's day or a Unix time, told apart by their size."""
    number = float(text.replace(",", "."))
    if text.isdigit() and len(text) in (8, 12, 14) and text.startswith(("19", "20")):
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    if 20_000 <= number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if number < 1e8:
        raise ValueError(text)
    while number >= 1e11:  # Milliseconds, microseconds or nanoseconds.
        number /= 1000
    return datetime.fromtimestamp(number, UTC)
