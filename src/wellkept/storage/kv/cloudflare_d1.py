"""Cloudflare D1: one table, and one statement a request. Its REST API binds only text."""

import json
import math
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from typing import Any

from wellkept import limits
from wellkept.common.chunking import chunks
from wellkept.providers.http import Refused
from wellkept.storage.kv.base import AFTER_ALL, page_sizes
from wellkept.storage.kv.cloudflare import Api

_TABLE = "wellkept_checkpoints"
_CREATE = f"""
CREATE TABLE IF NOT EXISTS {_TABLE} (
    thread TEXT NOT NULL, name TEXT NOT NULL, expires_at INTEGER, value TEXT NOT NULL,
    PRIMARY KEY (thread, name)
);
CREATE INDEX IF NOT EXISTS {_TABLE}_by_expiry ON {_TABLE} (expires_at) WHERE expires_at IS NOT NULL
"""
_PUT = f"INSERT OR IGNORE INTO {_TABLE} VALUES (?, ?, unixepoch() + nullif(?, '0'), ?)"
# The names go as one JSON array, since a statement takes only 100 parameters.
_NAMED = f"FROM {_TABLE} WHERE thread = ? AND name IN (SELECT value FROM json_each(?))"
_NAMES = f"SELECT name FROM {_TABLE} WHERE thread = ? AND name > ? AND name < ? ORDER BY name"
_GROUPS = f"SELECT DISTINCT thread FROM {_TABLE} WHERE thread > ? ORDER BY thread"
_SWEEP = f"""
DELETE FROM {_TABLE}
WHERE rowid IN (SELECT rowid FROM {_TABLE} WHERE expires_at < unixepoch() LIMIT 1000)
"""


class CloudflareD1:
    service = "Cloudflare D1"
    largest_value = limits.D1_VALUE_BYTES

    def __init__(self, url: str) -> None:
        self._api = Api(url, self.service, "database", "d1/database")
        self._next_sweep = 0.0

    def put(self, group: str, name: str, value: bytes, ttl: float) -> None:
        if ttl and time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + limits.THREAD_SWEEP_SECONDS
            self._rows(_SWEEP)
        self._rows(_PUT, group, name, str(math.ceil(ttl)), b64encode(value).decode())

    def get(self, group: str, names: Sequence[str]) -> dict[str, bytes]:
        return {
            row["name"]: b64decode(row["value"])
            for some in chunks(names, 100)
            for row in self._rows(f"SELECT name, value {_NAMED}", group, json.dumps(some))
        }

    def delete(self, group: str, names: Sequence[str]) -> None:
        for some in chunks(names, 1000):
            self._rows(f"DELETE {_NAMED}", group, json.dumps(some))

    def names(self, group: str, prefix: str = "") -> Iterator[str]:
        after = prefix
        for size in page_sizes():
            page = self._rows(f"{_NAMES} LIMIT {size}", group, after, prefix + AFTER_ALL)
            yield from (row["name"] for row in page)
            if len(page) < size:
                return
            after = page[-1]["name"]

    def groups(self) -> Iterator[str]:
        after = ""
        while page := self._rows(f"{_GROUPS} LIMIT 1000", after):
            yield from (row["thread"] for row in page)
            after = page[-1]["thread"]

    def close(self) -> None:
        self._api.close()

    def _rows(self, sql: str, *parameters: str) -> list[dict[str, Any]]:
        try:
            return self._query(sql, *parameters)
        except Refused as error:
            if "no such table" not in str(error):
                raise
        # Made on first need, so that a cold start pays no request for it.
        self._query(_CREATE)
        return self._query(sql, *parameters)

    def _query(self, sql: str, *parameters: str) -> list[dict[str, Any]]:
        answer = self._api.call("POST", "query", json={"sql": sql, "params": parameters})
        return list(answer["result"][0].get("results") or ())
