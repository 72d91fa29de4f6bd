"""The real default model, from the cache, from folders, and from a hub on loopback."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.fake_apis import HANG, FakeApi, Reply, error
from wellkept.common.settings import DEFAULT_MODEL
from wellkept.errors import Unavailable
from wellkept.providers import local, model_files
from wellkept.providers.embedders import embed, make_embedder

GRAPH = "onnx/model_quantized.onnx"
POOLING = "1_Pooling/config.json"
MODEL = make_embedder(DEFAULT_MODEL)


@pytest.fixture(scope="module")
def contents():
    folder = model_files.locate(DEFAULT_MODEL).folder
    return {name: (folder / name).read_bytes() for name in (GRAPH, "tokenizer.json")}


@pytest.fixture
def in_folder(tmp_path, contents, monkeypatch):
    """Makes a folder of the default model's files with some changed, and returns its embedder."""
    monkeypatch.setattr(local, "_models", dict(local._models))  # Frees what the test loads.

    def make(changes):
        for name, content in (contents | changes).items():
            if content is not None:
                file = tmp_path / name
                file.parent.mkdir(exist_ok=True)
                file.write_bytes(
                    content if type(content) is bytes else json.dumps(content).encode()
                )
        return make_embedder(tmp_path)

    return make


def test_texts_of_like_meaning_are_close():
    question, near, far = embed(
        MODEL, ["Which foods must I avoid?", "I am allergic to peanuts", "The train leaves at nine"]
    )
    assert question.shape == (384,)
    assert question @ near > question @ far + 0.2


def test_a_vector_does_not_depend_on_its_batch_and_no_thread_remains():
    texts = [f"note {n} " + "with more words " * n for n in range(12)]
    threads = set(threading.enumerate())
    together = embed(MODEL, texts)
    assert set(threading.enumerate()) <= threads
    np.testing.assert_array_equal(together, [embed(MODEL, [text])[0] for text in texts])


def test_any_text_has_a_vector():
    vectors = embed(MODEL, ["a b", "a\0b", "\ud800", "", "\n", "[SEP]", "花生过敏 🥜"])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
    np.testing.assert_array_equal(vectors[0], vectors[1])


def test_the_window_is_256_tokens_however_long_the_text():
    inside, other, full, huge = embed(
        MODEL, ["word " * 253 + "cat", "word " * 253 + "tax", "word " * 254, "word " * 3_000_000]
    )
    assert not np.array_equal(inside, other)
    np.testing.assert_array_equal(full, huge)


def test_a_folder_gives_the_same_vectors_and_loads_once(in_folder, monkeypatch):
    expected = embed(MODEL, ["hello"])
    name, loads, session = in_folder({}).name, [], local._session
    monkeypatch.setattr(local, "_session", lambda graph: loads.append(graph) or session(graph))
    with ThreadPoolExecutor(8) as pool:
        for vectors in pool.map(lambda _: embed(make_embedder(name), ["hello"]), range(16)):
            np.testing.assert_array_equal(vectors, expected)
    assert len(loads) == 1


@pytest.mark.parametrize(
    ("stated", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda t: t[0]),
        ({"pooling_mode": ["cls"]}, lambda t: t[0]),
        ({"pooling_mode": "max"}, lambda t: t.max(axis=0)),
        ({"pooling_mode_lasttoken": True}, lambda t: t[-1]),
    ],
)
def test_a_models_own_pooling_and_window_are_used(in_folder, stated, pool):
    embedder = in_folder(
        {"1_Pooling/config.json": stated, "sentence_bert_config.json": {"max_seq_length": 3}}
    )
    ids = np.array([[101, 7592, 102]])  # [CLS] hello [SEP]
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    session = local._session(model_files.locate(DEFAULT_MODEL).graph)
    expected = pool(session.run(None, inputs)[0][0])
    (vector,) = embed(embedder, ["hello, and more than fits"])
    np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({GRAPH: None}, "must be a folder with tokenizer.json and model.onnx"),
        ({"tokenizer.json": None}, "must be a folder with tokenizer.json and model.onnx"),
        ({GRAPH: b"version https://git-lfs.github.com/spec/v1"}, "damaged.*folder again"),
        ({GRAPH: b""}, "damaged.*folder again"),
        ({"tokenizer.json": b'{"version": '}, "damaged.*folder again"),
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, "dense layer"),
        ({POOLING: {"pooling_mode": "attention"}}, "one pooling mode"),
        ({POOLING: {"pooling_mode_cls_token": 1, "pooling_mode_max_tokens": 1}}, "one pooling"),
    ],
)
def test_a_faulty_folder_is_explained_and_works_once_mended(in_folder, changes, message, capfd):
    with pytest.raises(Unavailable, match=message):
        embed(in_folder(changes), ["hello"])
    assert embed(in_folder({"modules.json": [], POOLING: {}}), ["hello"]).shape == (1, 384)
    assert capfd.readouterr() == ("", "")


def test_another_model_in_a_folder_is_refused_without_its_pooling_file(in_folder, contents):
    other = contents[GRAPH] + b"\x32\x01x"  # Sets the ONNX file's doc_string.
    with pytest.raises(Unavailable, match=f"needs a {POOLING}"):
        embed(in_folder({GRAPH: other}), ["hello"])


def run(code, **environment):
    prelude = f"""
import os
from wellkept import limits
from wellkept.errors import Unavailable
from wellkept.providers import local
from wellkept.providers.embedders import embed, make_embedder

def attempt(name={DEFAULT_MODEL!r}):
    try:
        print(embed(make_embedder(name), ["a", "b"]).shape, flush=True)
    except Unavailable as error:
        print(error)
"""
    return subprocess.run(
        [sys.executable, "-c", prelude + code],
        env=environment or None,
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )


@pytest.mark.usefixtures("contents")
def test_a_child_forked_during_a_load_can_embed():
    code = f"""
attempt()
local._loading[{DEFAULT_MODEL!r}].__enter__()
if os.fork() == 0:
    import signal; signal.alarm(60)
    attempt()
    os._exit(0)
os.wait()
"""
    assert run(code).stdout == "(2, 384)\n" * 2


class FakeHub(FakeApi):
    def __init__(self, files, home):
        super().__init__()
        self.files = dict(files)
        self.home = home

    def answer(self, request):
        commit = model_files.DEFAULT_REVISION
        if request.path.startswith("/api/models/"):
            siblings = [{"rfilename": name} for name in self.files]
            plea = {"X-HF-Warning": "unauthenticated; You are sending unauthenticated requests"}
            return Reply({"id": DEFAULT_MODEL, "sha": commit, "siblings": siblings}, headers=plea)
        content = self.files.get(request.path.split("/", 5)[-1])
        if content is None:
            return error(404)
        etag = hashlib.sha256(content).hexdigest()
        return Reply(content, headers={"X-Repo-Commit": commit, "ETag": f'"{etag}"'})

    def run(self, code="attempt()", **more):
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "ORT_", "TQDM_"))}
        return run(code, **kept, HF_ENDPOINT=self.url, HF_HOME=str(self.home), **more)


@pytest.fixture
def hub(contents, tmp_path):
    with FakeHub(contents, tmp_path / "cache") as server:
        yield server


def test_the_model_is_downloaded_once_with_a_progress_bar(hub):
    first = hub.run("attempt(); import threading; print(threading.active_count())")
    assert first.stdout == "(2, 384)\n1\n"
    assert DEFAULT_MODEL in first.stderr
    assert "100%" in first.stderr
    assert "unauthenticated" not in first.stderr

    downloads = [request.path for request in hub.requests if "/resolve/" in request.path]
    assert {path.split("/")[4] for path in downloads} == {model_files.DEFAULT_REVISION}

    hub.requests.clear()
    second = hub.run("attempt(); print(*(v for k, v in os.environ.items() if 'TELEMETRY' in k))")
    assert (second.stderr, hub.requests) == ("", [])
    assert second.stdout.startswith("(2, 384)\n")
    assert second.stdout.endswith("1 1\n")

    next(hub.home.rglob("model_quantized.onnx")).write_bytes(b"cut short")
    assert f"Delete {hub.home}/hub/models--Xenova--all-MiniLM-L6-v2, and" in hub.run().stdout


def test_a_model_cached_without_its_pooling_file_gets_it_or_is_refused(hub):
    attempt, refusal = "attempt('acme/cls')", f"needs a {POOLING}"
    assert refusal in hub.run(attempt).stdout  # The hub has none either.

    shutil.rmtree(next(hub.home.rglob(".no_exist")))  # As if another program had cached it.
    hub.files[POOLING] = b'{"pooling_mode_cls_token": true}'
    assert refusal in hub.run(attempt, HF_HUB_OFFLINE="1").stdout
    assert hub.run(attempt).stdout == "(2, 384)\n"

    hub.requests.clear()
    assert (hub.run(attempt).stdout, hub.requests) == ("(2, 384)\n", [])


def test_offline_mode_is_named_as_the_cause(hub):
    result = hub.run(HF_HUB_OFFLINE="1")
    assert "could not be downloaded: HF_HUB_OFFLINE is set" in result.stdout
    assert (result.stderr, hub.requests) == ("", [])


def test_a_hanging_hub_is_waited_for_once(hub):
    hub.script(*[HANG] * 9)
    code = "limits.HUB_WAIT_SECONDS = 0.3; attempt(); attempt()"
    result = hub.run(code, HF_HUB_ETAG_TIMEOUT="1500000000")
    assert result.stdout.count("the hub can't be reached") == 2
    assert sum("/api/models/" in request.path for request in hub.requests) == 1
    assert result.stderr == ""


def test_the_download_is_tried_again_after_a_pause(hub):
    hub.script(error(404))
    result = hub.run("limits.HUB_PAUSE_SECONDS = 0; attempt(); attempt()")
    refused, retried = result.stdout.splitlines()
    assert "the hub answered 404. Check the name" in refused
    assert retried == "(2, 384)"


def test_a_model_without_an_onnx_export_is_explained(hub):
    hub.files["model.safetensors"] = hub.files.pop(GRAPH)
    assert "it has no ONNX export" in hub.run().stdout
