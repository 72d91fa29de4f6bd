from datetime import date

import pytest

from wellkept.recall.analysis.dates import periods

WEDNESDAY = date(2024, 5, 15)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 3 may 2023", "2023-05-03", "2023-05-03"),
        ("the 8th of december, 2023", "2023-12-08", "2023-12-08"),
        ("on dec. 1,2023", "2023-12-01", "2023-12-01"),
        ("2023-05-03t10:00", "2023-05-03", "2023-05-03"),
        ("在2023年5月3日见", "2023-05-03", "2023-05-03"),
        ("in may 2023", "2023-05-01", "2023-05-31"),
        ("2024-02", "2024-02-01", "2024-02-29"),
        ("on 29 february", "2024-02-29", "2024-02-29"),
        ("in march", "2024-03-01", "2024-03-31"),
        ("in december", "2023-12-01", "2023-12-31"),
        ("last may", "2023-05-01", "2023-05-31"),
        ("in summer 2021", "2021-06-01", "2021-08-31"),
        ("last winter", "2023-12-01", "2024-02-29"),
        ("in 2019", "2019-01-01", "2019-12-31"),
        ("yesterday", "2024-05-14", "2024-05-14"),
        ("the day before yesterday", "2024-05-13", "2024-05-13"),
        ("three days ago", "2024-05-12", "2024-05-12"),
        ("two weeks ago", "2024-04-28", "2024-05-04"),
        ("last week", "2024-05-06", "2024-05-12"),
        ("last weekend", "2024-05-11", "2024-05-12"),
        ("next month", "2024-06-01", "2024-06-30"),
        ("last year", "2023-01-01", "2023-12-31"),
        ("in the past 10 days", "2024-05-05", "2024-05-15"),
        ("last friday", "2024-05-10", "2024-05-10"),
        ("last wednesday", "2024-05-08", "2024-05-08"),
        ("next friday", "2024-05-17", "2024-05-17"),
    ],
)
def test_a_period_is_read(text, first, last):
    [period] = periods(text, WEDNESDAY)
    assert (period.first.isoformat(), period.last.isoformat()) == (first, last)


@pytest.mark.parametrize(
    "text",
    ["this may work", "they march on", "step 2 may be slow", "room 2019", "inv-2041", "31 june",
     "el mar es azul", "version 1.2.3", "a bed spring"],
)  # fmt: skip
def test_what_only_looks_like_a_date_is_none(text):
    assert periods(text, WEDNESDAY) == []
