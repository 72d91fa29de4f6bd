"""A loopback stand-in for OpenAI's and Google's APIs, with their formats and their limits.

with FakeApi() as api:
    api.configure(monkeypatch)                  # or pass `api.environment` to a subprocess
    api.llm = lambda prompt: "an answer"        # what chat completions say from now on
    api.script(error(429), completion("once"))  # replies to the next requests, on any route
    ...
    api.requests, api.prompts                   # what it was sent
"""

import json
import re
import threading
import time
import zlib
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-4f9a1c77e2b3"
DIMENSIONS = 64


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: dict  # With names in lower case.
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass(frozen=True)
class Reply:
    body: object = b""  # Bytes are sent as they are, and anything else as JSON.
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG = Reply(status=0)  # Says nothing until the server stops.
HANG_UP = Reply(status=-1)  # Closes the connection without a word.


def error(status, message="Something went wrong", retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Reply({"error": {"message": message, "code": status}}, status, headers)


def completion(content, *, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return Reply({"id": "chatcmpl-1", "object": "chat.completion", "choices": [choice]})


def word_counts(text):
    """A vector in which texts that share words are close."""
    vector = [0.0] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vector


class FakeApi:
    """Serves until its `with` block ends. Override `answer` to stand in for another service."""

    def __init__(self):
        self.key = KEY  # None lets anyone in, as local servers do.
        self.vector = word_counts
        self.llm = lambda prompt: "OK"  # May return text or a Reply.
        self.most_inputs = 2048
        self.requests = []
        self.connections = set()  # Those that are open now.
        self.stopped = threading.Event()
        self._script = deque()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    @property
    def environment(self):
        """The variables that send "openai:" and "google:" models here."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": self.key or "",
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": self.key or "",
            "GOOGLE_API_KEY": "",
        }

    def configure(self, monkeypatch):
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def script(self, *replies):
        self._script.extend(replies)

    @property
    def prompts(self):
        return [_prompt(r) for r in self.requests if r.path.endswith("/chat/completions")]

    def falls_idle(self):
        """Whether every connection is closed, now or within a few seconds."""
        deadline = time.monotonic() + 10
        while self.connections and time.monotonic() < deadline:
            time.sleep(0.005)
        return not self.connections

    def reply_to(self, request):
        self.requests.append(request)
        try:
            return self._script.popleft()
        except IndexError:
            return self.answer(request)

    def answer(self, request):
        if model := re.fullmatch(r"/v1/(models/.+):batchEmbedContents", request.path):
            if self.key and request.headers.get("x-goog-api-key") != self.key:
                return error(400, "API key not valid. Please pass a valid API key.")
            return self._google_embeddings(model[1], request.json["requests"])
        if self.key and (given := request.headers.get("authorization", "")) != f"Bearer {self.key}":
            return error(401, f"Incorrect API key provided: {given[7:15]}***{given[-4:]}")
        if request.path == "/v1/embeddings":
            return self._openai_embeddings(request.json["input"])
        if request.path == "/v1/chat/completions":
            said = self.llm(_prompt(request))
            return said if isinstance(said, Reply) else completion(said)
        return error(404, f"No route for {request.path}")

    def _openai_embeddings(self, texts):
        tokens = [len(text.encode()) for text in texts]  # The worst case: one for each byte.
        if not 1 <= len(texts) <= self.most_inputs:
            return error(400, f"input must have 1 to {self.most_inputs} members")
        if min(tokens) == 0 or max(tokens) > 8192 or sum(tokens) > 300_000:
            return error(400, "input is empty or has too many tokens")
        rows = [{"index": i, "embedding": self.vector(text)} for i, text in enumerate(texts)]
        return Reply({"object": "list", "data": rows})

    def _google_embeddings(self, model, requests):
        texts = [request["content"]["parts"][0]["text"] for request in requests]
        if len(requests) > 100:
            return error(400, "at most 100 requests can be in one batch")
        if not all(texts) or any(request["model"] != model for request in requests):
            return error(400, "a request is empty or names another model")
        return Reply({"embeddings": [{"values": self.vector(text)} for text in texts]})


def _prompt(request):
    return "\n".join(message["content"] for message in request.json["messages"])


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.api.connections.add(self)
        try:
            super().handle()
        except ConnectionError:
            pass  # The client gave up, as some tests mean it to.
        finally:
            self.server.api.connections.remove(self)

    def respond(self):
        api = self.server.api
        if api.stopped.is_set():  # A connection that was kept alive stops with the server.
            self.close_connection = True
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        reply = api.reply_to(Request(self.command, self.path, headers, body))
        if reply is HANG:
            api.stopped.wait()
        if reply is HANG or reply is HANG_UP:
            self.close_connection = True
            return
        raw = isinstance(reply.body, bytes)
        content = reply.body if raw else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "application/octet-stream" if raw else "application/json")
        self.send_header("Content-Length", str(len(content)))
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = respond  # noqa: N815

    def log_message(self, *_):
        pass
