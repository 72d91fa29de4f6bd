"""From a URL to a back end for threads."""

import os
from collections.abc import Sequence

from wellkept.storage.format_2 import Step
from wellkept.storage.kv.base import KeyValues
from wellkept.storage.urls import is_in_memory, open_storage
from wellkept.threads.in_memory import MemoryThreads
from wellkept.threads.kv import KeyValueThreads
from wellkept.threads.protocol import ThreadStorage
from wellkept.threads.sql import SqlThreads


def open_threads(url: str | os.PathLike[str], content_steps: Sequence[Step]) -> ThreadStorage:
    service = _service_at(url.strip()) if isinstance(url, str) and "://" in url else None
    if service is not None:
        return KeyValueThreads(service)
    return MemoryThreads() if is_in_memory(url) else SqlThreads(open_storage(url, content_steps))


def _service_at(url: str) -> KeyValues | None:
    scheme, _, rest = url.partition("://")
    match scheme := scheme.lower():
        case "redis" | "rediss" | "valkey" | "valkeys":
            from wellkept.storage.kv.redis import Redis

            return Redis(f"{scheme.replace('valkey', 'redis')}://{rest}")
        case "cloudflare-kv":
            from wellkept.storage.kv.cloudflare_kv import CloudflareKv

            return CloudflareKv(url)
        case "cloudflare-d1":
            from wellkept.storage.kv.cloudflare_d1 import CloudflareD1

            return CloudflareD1(url)
    return None
