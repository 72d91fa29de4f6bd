"""Stars and feedback. Each person has one say on each version."""

from dataclasses import dataclass
from datetime import datetime

from wellkept.common import values
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.procedures.records import RATING, Tally
from wellkept.storage.rows import Row, Selection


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


def put_rating(batch: Batch, id: str, rating: Rating, key: str | None = None) -> Row:
    """Store a rating in place of the one with its key or, without a key, its person's last."""
    body = {
        "version": rating.version,
        "stars": rating.stars,
        "feedback": values.optional_string(rating.feedback, "feedback"),
        "by": values.optional_identifier(rating.by, "by"),
    }
    [tally] = Tally.read(batch, [id])
    old = batch.by_key(RATING, key, id) if key else _earlier(batch, id, rating)
    if old:
        tally.count_stars(old.body, -1)
    tally.count_stars(body, 1)
    draft = Draft(RATING, body, key=key, parent=id, at=rating.at, id=old.id if old else None)
    return batch.put_many([draft, tally.draft()])[0]


def _earlier(batch: Batch, id: str, rating: Rating) -> Row | None:
    if rating.by is None:
        return None
    # By the person alone: given the procedure too, SQLite would go through all its ratings.
    theirs = batch.scan(Selection(kind=RATING.name, name=rating.by))
    wanted = id, rating.version
    return next((row for row in theirs if (row.parent, row.body["version"]) == wanted), None)


def load_rating(row: Row) -> Rating:
    return Rating(at=row.at, **row.body)
