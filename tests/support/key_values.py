"""Real Valkey or Redis servers, and Miniflare behind Cloudflare's REST routes. All on loopback."""

import secrets
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import pytest
import redis
from langgraph.checkpoint.base import empty_checkpoint

from tests.support.servers import free_port, is_listening, program, wait_until

EMULATORS = Path(__file__).parents[1] / "emulators"
SLOTS = 16384


def put_checkpoint(saver, id, thread="t", **values):
    checkpoint = empty_checkpoint() | {"id": id, "channel_values": values}
    return saver.put({"configurable": {"thread_id": thread}}, checkpoint, {}, {})


class RedisServer:
    def __init__(self, *options):
        self._command = [program("valkey-server", "redis-server"), "--bind", "127.0.0.1", *options]
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="wellkept-redis-")
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    def start(self):
        command = [*self._command, "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, cwd=self._folder.name, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port), "Redis to listen")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def run(self, *command):
        with redis.Redis("127.0.0.1", self.port) as client:
            return client.execute_command(*command)


@contextmanager
def redis_cluster(size=3):
    """The nodes of a cluster, each with a share of the slots."""
    with ExitStack() as stack:
        nodes, buses = [], []
        for place in range(size):
            buses.append(free_port())
            options = "--cluster-enabled", "yes", "--cluster-port", str(buses[-1])
            nodes.append(node := stack.enter_context(RedisServer(*options)))
            share = range(place * SLOTS // size, (place + 1) * SLOTS // size)
            node.run("CLUSTER ADDSLOTS", *share)
            for other, bus in zip(nodes[:-1], buses, strict=False):
                node.run("CLUSTER MEET", "127.0.0.1", other.port, bus)
        wait_until(
            lambda: all(node.run("CLUSTER INFO")["cluster_state"] == "ok" for node in nodes),
            "the cluster to form",
        )
        yield nodes


class Cloudflare:
    """See emulators/cloudflare/worker.mjs for what it serves and what `control` can change."""

    token = "cf-test-7d41b09ac3e5"

    def __enter__(self):
        if not (EMULATORS / "node_modules" / "miniflare").exists():
            pytest.skip("Miniflare is not installed: run `npm ci` in tests/emulators")
        self._process = subprocess.Popen(
            [program("node"), EMULATORS / "cloudflare" / "serve.mjs"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        origin = self._process.stdout.readline().strip()
        assert origin.startswith("http://127.0.0.1:"), "Miniflare did not start"
        self._client = httpx2.Client(base_url=origin, timeout=120, trust_env=False)
        self.environment = {
            "CLOUDFLARE_BASE_URL": f"{origin}/client/v4",
            "CLOUDFLARE_API_TOKEN": self.token,
        }
        self.reset()
        return self

    def __exit__(self, *_):
        self._client.close()
        self._process.communicate(timeout=60)

    def reset(self):
        """Start again with a new, empty namespace and database."""
        self.id = secrets.token_hex(16)
        self.kv_url = f"cloudflare-kv://account/{self.id}"
        self.d1_url = f"cloudflare-d1://account/{self.id}"
        self.control(reset=True, id=self.id, token=self.token)

    def control(self, **settings):
        """Change settings, and return the requests that were served since the last call."""
        return self._client.post("/control", json=settings).raise_for_status().json()

    def api(self, method, path, **options):
        """Ask the API directly, and return its result."""
        answer = self._client.request(
            method,
            f"/client/v4/accounts/account/{path.format(id=self.id)}",
            headers={"authorization": f"Bearer {self.token}"},
            **options,
        )
        return answer.raise_for_status().json()["result"]
