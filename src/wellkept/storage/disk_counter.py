"""Counting more things than would fit in memory."""

import sqlite3

from wellkept.errors import Unavailable

_COUNT = (
    "INSERT INTO seen VALUES (?, 0) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
)


class Sightings:
    """Lives in a nameless database, which SQLite spills to a temporary file once it is large."""

    def __init__(self) -> None:
        self._scratch = sqlite3.connect("")
        self._scratch.execute("CREATE TABLE seen (thing PRIMARY KEY, times) WITHOUT ROWID")

    def count(self, thing: str) -> int:
        """Note a thing, and say how often it was noted before."""
        try:
            return int(self._scratch.execute(_COUNT, (thing,)).fetchone()[0])
        except sqlite3.Error as error:
            raise Unavailable(f"Can't write to the temporary folder: {error}") from error

    def __contains__(self, thing: str) -> bool:
        return bool(
            self._scratch.execute("SELECT 1 FROM seen WHERE thing = ?", (thing,)).fetchone()
        )

    def close(self) -> None:
        self._scratch.close()
