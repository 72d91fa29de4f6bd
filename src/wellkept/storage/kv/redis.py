"""Redis and Valkey, alone or as a cluster.

Each value is a string with its own expiry. A sorted set lists a group's names, and a second says
when each expires, so that the list can be kept short. A hash tag keeps a group on one node.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

from wellkept import limits
from wellkept.common.chunking import chunks
from wellkept.common.extras import needs_extra
from wellkept.errors import InvalidInput, Unavailable
from wellkept.storage.kv.base import AFTER_ALL, page_sizes

with needs_extra("redis"):
    import redis
    from redis.backoff import ExponentialWithJitterBackoff
    from redis.exceptions import RedisClusterException
    from redis.retry import Retry

_PUT = """
local names, expiries, key = KEYS[1], KEYS[2], KEYS[3]
local name, value, ttl = ARGV[1], ARGV[2], ARGV[3]
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
if ttl == '0' then
    redis.call('SET', key, value)
else
    redis.call('SET', key, value, 'PX', ttl)
    redis.call('ZADD', expiries, now + ttl, name)
end
redis.call('ZADD', names, 0, name)
for _, gone in ipairs(redis.call('ZRANGEBYSCORE', expiries, 0, now - 1, 'LIMIT', 0, 100)) do
    redis.call('ZREM', names, gone)
    redis.call('ZREM', expiries, gone)
end
"""
# Ends each script: the two sets last as long as the last value that they list.
_FOLLOW_VALUES = """
local last = redis.call('ZRANGE', KEYS[2], -1, -1, 'WITHSCORES')[2]
local all_expire = last and redis.call('ZCARD', KEYS[1]) == redis.call('ZCARD', KEYS[2])
for i = 1, 2 do
    if all_expire then redis.call('PEXPIREAT', KEYS[i], last)
    else redis.call('PERSIST', KEYS[i]) end
end
"""
_DELETE = """
redis.call('ZREM', KEYS[1], unpack(ARGV))
redis.call('ZREM', KEYS[2], unpack(ARGV))
redis.call('DEL', unpack(KEYS, 3))
"""
# A URL shared with other code may ask for answers as text, and ours are bytes.
_DECODING = re.compile(r"(?<=[?&])decode_responses=[^&]*&?")
_MALFORMED = (
    "The Redis URL is malformed. Give redis://USER:PASSWORD@HOST:PORT/DATABASE, with any "
    "punctuation in the password percent-encoded."
)


class Redis:
    service = "Redis"
    largest_value = limits.REDIS_VALUE_BYTES

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self._location = f"{parts.hostname or 'localhost'}:{parts.port or 6379}"
            # An unescaped "/", "?" or "#" in a password would make a host of what precedes it.
            if not re.fullmatch(r"/?\d*", parts.path) or "@" in parts.query + parts.fragment:
                raise ValueError
            self._password = unquote(parts.password or "")
            with self._our_errors():
                self._client = _connect(_DECODING.sub("", url))
        except (ValueError, TypeError):
            raise InvalidInput(_MALFORMED) from None

    def put(self, group: str, name: str, value: bytes, ttl: float) -> None:
        self._run(_PUT, group, [name], name, value, math.ceil(ttl * 1000))

    def get(self, group: str, names: Sequence[str]) -> dict[str, bytes]:
        with self._our_errors():
            found = self._client.mget([_key(group, name) for name in names]) if names else []
        return {name: value for name, value in zip(names, found, strict=True) if value is not None}

    def delete(self, group: str, names: Sequence[str]) -> None:
        for some in chunks(names):
            self._run(_DELETE, group, some, *some)

    def names(self, group: str, prefix: str = "") -> Iterator[str]:
        first, last = f"[{prefix}", f"({prefix}{AFTER_ALL}"
        for size in page_sizes():
            with self._our_errors():
                page = self._client.zrangebylex(_key(group, "names"), first, last, 0, size)
            yield from (name.decode() for name in page)
            if len(page) < size:
                return
            first = f"({page[-1].decode()}"

    def groups(self) -> Iterator[str]:
        with self._our_errors():
            keys = set(self._client.scan_iter(match=_key("*", "names"), count=1000))
        return (re.split("[{}]", key.decode())[1] for key in sorted(keys))

    def close(self) -> None:
        self._client.close()

    def _run(self, script: str, group: str, names: Sequence[str], *arguments: object) -> None:
        keys = [_key(group, name) for name in ("names", "expiries", *names)]
        with self._our_errors():
            self._client.eval(script + _FOLLOW_VALUES, len(keys), *keys, *arguments)

    @contextmanager
    def _our_errors(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, RedisClusterException, OSError) as error:
            said = str(error).replace(self._password, "***") if self._password else str(error)
            if isinstance(error, redis.AuthenticationError):
                what = "refused the login. Check the user and password in the URL."
            elif isinstance(error, redis.ResponseError):
                what = f"refused a command: {said}"
            else:
                what = f"can't be reached: {said}"
            raise Unavailable(f"Redis at {self._location} {what}") from None


def _key(group: str, name: str) -> str:
    return f"wellkept:{{{group}}}:{name}"


def _connect(url: str) -> Any:
    options: dict[str, Any] = {
        "socket_connect_timeout": limits.CONNECT_SECONDS,
        "socket_timeout": limits.HTTP_WAIT_SECONDS,
        # One for each thread in a call. At its default of 100 the client refuses, and doesn't wait.
        "max_connections": 2**31,
        # Every command here is safe to repeat.
        "retry": Retry(ExponentialWithJitterBackoff(base=0.1, cap=1), limits.HTTP_ATTEMPTS - 1),
    }
    client: Any = redis.Redis.from_url(url, **options)
    client.ping()
    try:
        client.execute_command("CLUSTER SLOTS")  # Only a node of a cluster answers this.
    except redis.ResponseError:
        return client
    client.close()
    return redis.RedisCluster.from_url(url, **options)
