"""What the key-value services hold, taken out and put back through their own APIs."""

from base64 import b64decode, b64encode

KV = "storage/kv/namespaces/{id}"


def dump_redis(server):
    found = {}
    for key in sorted(server.run("KEYS", "*")):
        if server.run("TYPE", key) == b"string":
            found[key.decode()] = b64encode(server.run("GET", key)).decode()
        else:
            found[key.decode()] = [name.decode() for name in server.run("ZRANGE", key, 0, -1)]
    return found


def load_redis(server, dumped):
    for key, value in dumped.items():
        if isinstance(value, str):
            server.run("SET", key, b64decode(value))
        else:
            for name in value:
                server.run("ZADD", key, 0, name)
    return server.url


def dump_kv(cloudflare):
    keys = [key["name"] for key in cloudflare.api("GET", f"{KV}/keys")]
    return cloudflare.api("POST", f"{KV}/bulk/get", json={"keys": keys})["values"]


def load_kv(cloudflare, dumped):
    pairs = [{"key": key, "value": value} for key, value in dumped.items()]
    cloudflare.api("PUT", f"{KV}/bulk", json=pairs)
    return cloudflare.kv_url


def dump_d1(cloudflare):
    schema = _query(cloudflare, "SELECT sql FROM sqlite_master WHERE name LIKE 'wellkept%'")
    rows = _query(
        cloudflare,
        "SELECT format('INSERT INTO wellkept_checkpoints VALUES (%Q, %Q, %Q, %Q)', "
        "thread, name, expires_at, value) AS sql FROM wellkept_checkpoints",
    )
    return [row["sql"] for row in schema + rows]


def load_d1(cloudflare, dumped):
    for statement in dumped:
        _query(cloudflare, statement)
    return cloudflare.d1_url


def _query(cloudflare, sql):
    return cloudflare.api("POST", "d1/database/{id}/query", json={"sql": sql})[0]["results"]
