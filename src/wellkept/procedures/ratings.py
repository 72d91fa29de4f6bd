"""Stars and feedback. Each person has one say on each version."""

from dataclasses import dataclass
from datetime import datetime

from wellkept.common import values


@dataclass(frozen=True, kw_only=True)
class Rating:
    version: int
    #: From 1 to 5. Imported feedback may have none.
    stars: int | None
    feedback: str | None
    by: str | None
    at: datetime


def checked_stars(stars: object) -> int:
    return values.integer(stars, "stars", 1, 5)
