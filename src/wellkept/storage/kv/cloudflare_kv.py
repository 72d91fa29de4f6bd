"""Cloudflare Workers KV. Values are base64, since its bulk read returns only text."""

import math
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from wellkept import limits
from wellkept.common.chunking import chunks
from wellkept.providers.http import Refused
from wellkept.storage.kv.base import page_sizes
from wellkept.storage.kv.cloudflare import Api
from wellkept.storage.kv.own_writes import OwnWrites

_ROOT = "wellkept/"
_SHORTEST_TTL, _LONGEST_TTL = 60, 2**31 - 1
_KEYS_READ, _KEYS_DELETED = 100, 10_000
_SECONDS_BETWEEN_WRITES = 1


class CloudflareKv:
    service = "Cloudflare KV"
    largest_value = limits.KV_VALUE_BYTES

    def __init__(self, url: str) -> None:
        self._api = Api(url, self.service, "namespace", "storage/kv/namespaces")

    def put(self, group: str, name: str, value: bytes, ttl: float) -> None:
        key = _key(group, name)
        pair: dict[str, Any] = {"key": key, "value": b64encode(value).decode()}
        if ttl:
            pair["expiration_ttl"] = min(max(math.ceil(ttl), _SHORTEST_TTL), _LONGEST_TTL)
        self._change("PUT", "bulk", {key: pair})
        self._own.note(key, value)

    def get(self, group: str, names: Sequence[str]) -> dict[str, bytes]:
        found = {}
        for some in chunks(names, _KEYS_READ):
            texts = self._read([_key(group, name) for name in some])
            for name in some:
                key = _key(group, name)
                if value := self._own.value(key, b64decode(texts.get(key) or "")):
                    found[name] = value
        return found

    def delete(self, group: str, names: Sequence[str]) -> None:
        for some in chunks([_key(group, name) for name in names], _KEYS_DELETED):
            self._change("POST", "bulk/delete", {key: key for key in some})
            for key in some:
                self._own.note(key, None)

    def names(self, group: str, prefix: str = "") -> Iterator[str]:
        return (key.split("/", 2)[2] for key in self._keys(_key(group, prefix)))

    def groups(self) -> Iterator[str]:
        return (group for group, _ in groupby(key.split("/")[1] for key in self._keys(_ROOT)))

    def close(self) -> None:
        self._api.close()

    @property
    def _own(self) -> OwnWrites:
        return OwnWrites.to(self._api.location)

    def _keys(self, prefix: str) -> Iterator[str]:
        return self._own.keys(prefix, self._listed(prefix))

    def _listed(self, prefix: str) -> Iterator[str]:
        query: dict[str, str | int] = {"prefix": prefix}
        for size in page_sizes():
            page = self._api.call("GET", "keys", params=query | {"limit": size})
            yield from (key["name"] for key in page["result"])
            # Only the lack of a cursor ends a listing: an empty page may not be the last.
            if not (cursor := (page.get("result_info") or {}).get("cursor")):
                return
            query["cursor"] = cursor

    def _read(self, keys: list[str]) -> dict[str, str | None]:
        try:
            return dict(self._api.call("POST", "bulk/get", json={"keys": keys})["result"]["values"])
        except Refused as error:
            if error.status != 413 or len(keys) == 1:
                raise
        # Together they are more than one answer may hold.
        return self._read(keys[::2]) | self._read(keys[1::2])

    def _change(self, method: str, path: str, changes: dict[str, Any]) -> None:
        """A bulk request succeeds even if some keys fail, as one does twice within a second."""
        for attempt in range(limits.HTTP_ATTEMPTS):
            time.sleep(attempt * _SECONDS_BETWEEN_WRITES)
            result = self._api.call(method, path, json=list(changes.values()))["result"]
            failed = set((result or {}).get("unsuccessful_keys") or ())
            if not failed:
                return
            changes = {key: change for key, change in changes.items() if key in failed} or changes
        raise self._api.failure(f"kept refusing to change {len(changes)} of its keys. Try again.")


def _key(group: str, name: str) -> str:
    return f"{_ROOT}{group}/{name}"
