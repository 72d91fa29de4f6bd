"""Compares the days that a query names with when passages were said, and what they speak of."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np
from dateutil.relativedelta import relativedelta

from wellkept.common import values
from wellkept.recall.analysis.dates import Period
from wellkept.recall.arrays import Floats, Mask
from wellkept.recall.index.index import Index

_DAY = 86_400 * 10**6
_EPOCH_DAY = date(1970, 1, 1).toordinal()
# Things are often told some days after they happen, and seldom before.
_DAYS_AFTER = 7
_DAYS_BEFORE = 2
# The most that what is only close to the period gets, or today would all but tie with yesterday.
_CLOSE = 0.8
_MOST_YEARS_BACK = 10
# A passage that speaks of a whole year says little about one day of it.
_VAGUENESS_DAYS = 14
# The timeliness of a passage from within the period, and not just close to it.
NEAR_ENOUGH = 0.99


def today(index: Index, visible: Mask, now: int) -> date:
    """The date in the time zone of the latest item that was given one."""
    zoned = np.flatnonzero(visible & (index["utc_offset"] != 0))
    offset = int(index["utc_offset"][zoned[index["at"][zoned].argmax()]]) if len(zoned) else 0
    return values.from_microseconds(now, offset).date()


def timeliness(index: Index, periods: Sequence[Period]) -> Floats:
    fit = np.zeros(len(index["at"]), np.float32)
    if not periods:
        return fit
    local = index["at"] + index["utc_offset"].astype(np.int64) * 10**6
    said = (local // _DAY + _EPOCH_DAY).astype(np.float32)
    distance = np.full_like(fit, np.inf)
    dated = np.flatnonzero(index["first_day"])
    starts, ends = index["first_day"][dated], index["last_day"][dated]
    for first, last in _spans(periods):
        outside = np.maximum((said - last) / _DAYS_AFTER, (first - said) / _DAYS_BEFORE)
        np.minimum(distance, outside, out=distance)
        precision = np.minimum((last - first + 1 + _VAGUENESS_DAYS) / (ends - starts + 1), 1)
        fit[dated] = np.maximum(fit[dated], ((starts <= last) & (ends >= first)) * precision)
    nearness = np.where(distance > 0, _CLOSE * np.exp(-distance.clip(0, 20)), 1)
    return np.asarray(np.maximum(fit, nearness))


def _spans(periods: Sequence[Period]) -> Iterator[tuple[int, int]]:
    for period in periods:
        for years in range(_MOST_YEARS_BACK if period.yearly else 1):
            yield _years_before(period.first, years), _years_before(period.last, years)


def _years_before(day: date, years: int) -> int:
    return (day - relativedelta(years=years)).toordinal()
