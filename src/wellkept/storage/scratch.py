"""Counters and dictionaries that may grow larger than memory."""

import pickle
import sqlite3
from collections.abc import Hashable, Iterable, Iterator, MutableMapping
from math import inf
from typing import Any, TypeVar

from wellkept.errors import Unavailable
from wellkept.storage.digests import digest

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_TABLES = """
    CREATE TABLE seen (thing PRIMARY KEY, times) WITHOUT ROWID;
    CREATE TABLE things (shelf, key, pair, UNIQUE (shelf, key));
    CREATE TABLE tags (shelf, tag, rank, key, PRIMARY KEY (shelf, tag, rank, key)) WITHOUT ROWID;
"""
_COUNT = (
    "INSERT INTO seen VALUES (?, 0) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
)
_TAGGED = "SELECT pair FROM tags CROSS JOIN things USING (shelf, key) WHERE shelf = ? AND tag = ?"


class Scratch:
    """A nameless database, which SQLite spills to a temporary file once it is large."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect("")
        self._connection.executescript(_TABLES)

    def count(self, thing: str) -> int:
        """Note a thing, and return how often it was noted before."""
        return int(self.run(_COUNT, thing)[0][0])

    def __contains__(self, thing: str) -> bool:
        return bool(self.run("SELECT 1 FROM seen WHERE thing = ?", thing))

    def run(self, sql: str, *parameters: object) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise Unavailable(f"Can't write to the temporary folder: {error}") from error

    def close(self) -> None:
        self._connection.close()


class Shelf(MutableMapping[Key, Value]):
    """A dictionary in a scratch database. Shelves of the same name hold the same things."""

    def __init__(self, scratch: Scratch, *name: str) -> None:
        self._run, self._name = scratch.run, digest(repr(name))[:16]

    def __getitem__(self, key: Key) -> Value:
        for _, value in self._pairs(
            "SELECT pair FROM things WHERE shelf = ? AND key = ?", repr(key)
        ):
            return value
        raise KeyError(key)

    def __setitem__(self, key: Key, value: Value) -> None:
        pair = pickle.dumps((key, value))
        self._run("REPLACE INTO things VALUES (?, ?, ?)", self._name, repr(key), pair)

    def __delitem__(self, key: Key) -> None:
        self._run("DELETE FROM things WHERE shelf = ? AND key = ?", self._name, repr(key))

    def __iter__(self) -> Iterator[Key]:
        return (key for key, _ in self._pairs("SELECT pair FROM things WHERE shelf = ?"))

    def __len__(self) -> int:
        return len(self._run("SELECT 1 FROM things WHERE shelf = ?", self._name))

    def tag(self, key: Key, tags: Iterable[Hashable], rank: int = 0) -> None:
        for tag in tags:
            self._run(
                "REPLACE INTO tags VALUES (?, ?, ?, ?)", self._name, repr(tag), rank, repr(key)
            )

    def tagged(self, tag: Hashable, above: float = -inf) -> list[Value]:
        """Returns the values whose keys have ever had this tag, with a rank `above` this."""
        return list(dict(self._pairs(f"{_TAGGED} AND rank > ?", repr(tag), above)).values())

    def _pairs(self, sql: str, *parameters: object) -> list[tuple[Key, Value]]:
        found = self._run(sql, self._name, *parameters)
        return [pickle.loads(pair) for (pair,) in found]
