import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from wellkept.common.settings import DEFAULT_MODEL
from wellkept.errors import InvalidInput, Unavailable
from wellkept.providers.embedders import embed, make_embedder


def returning(answer, name="toy"):
    return SimpleNamespace(name=name, embed=lambda texts: answer)


@pytest.mark.parametrize("spec", ["none", "None", " none\n"])
def test_none_means_no_embedder(spec):
    assert make_embedder(spec) is None


@pytest.mark.parametrize(
    "spec", [DEFAULT_MODEL, "acme/other-v1.5", "openai:nomic-embed-text:v1.5", "google:gemini"]
)
def test_a_model_is_named_as_it_was_given(spec):
    assert make_embedder(spec).name == spec


@pytest.mark.parametrize(
    "spec", ["models/mini", "./models/mini/", Path("models/mini"), "~/models/mini"]
)
def test_a_folders_name_finds_it_from_any_directory(spec, tmp_path, monkeypatch):
    (tmp_path / "models/mini").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    embedder = make_embedder(spec)
    monkeypatch.chdir(tmp_path / "models")
    assert embedder.name == str(tmp_path / "models/mini")
    assert make_embedder(embedder.name) == embedder


def test_a_folder_cannot_take_the_default_models_name(tmp_path, monkeypatch):
    (tmp_path / DEFAULT_MODEL).mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert make_embedder(DEFAULT_MODEL).name == DEFAULT_MODEL


@pytest.mark.parametrize(
    "spec",
    [
        *("", " ", "openai:", "google: ", "cohere:embed", "minilm", "./nowhere", "a\0b", "x" * 999),
        *(None, 3, b"none", len, SimpleNamespace(name="toy"), SimpleNamespace(embed=len)),
        *(returning([], name=name) for name in ("", 7, "none")),
    ],
    ids=lambda spec: ascii(spec)[:24],
)
def test_anything_else_is_refused(spec):
    with pytest.raises(InvalidInput, match=r"embedder|name of a model"):
        make_embedder(spec)


def test_an_async_embedder_is_refused():
    async def later(texts): ...

    with pytest.raises(InvalidInput, match="must not be async"):
        make_embedder(SimpleNamespace(name="toy", embed=later))


def test_choosing_an_embedder_loads_no_runtime():
    code = f"""
import sys
from wellkept.providers.embedders import make_embedder
make_embedder({DEFAULT_MODEL!r})
print(sorted({{"onnxruntime", "tokenizers", "huggingface_hub", "httpx2"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    arrays(
        np.float64,
        array_shapes(min_dims=2, max_dims=2),
        elements=st.floats(allow_nan=False, allow_infinity=False),
    )
)
def test_rows_have_length_one_unless_they_are_zero(vectors):
    before = vectors.copy()
    rows = embed(returning(vectors), ["text"] * len(vectors))
    assert rows.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), vectors.any(axis=1), atol=1e-6)
    np.testing.assert_array_equal(vectors, before)


@pytest.mark.parametrize("form", [list, tuple, iter, np.array, np.float16])
def test_vectors_may_come_in_any_usual_form(form):
    rows = embed(returning(form([[3, -4], [0, 0]])), ["a", "b"])
    np.testing.assert_allclose(rows, [[0.6, -0.8], [0, 0]], atol=1e-6)


def test_no_texts_need_no_call():
    assert len(embed(returning(None), [])) == 0


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ([[1, 2]], "1 vectors for 2 texts"),
        ([[1, 2], [1]], "different lengths"),
        ([1, 2], "not a vector for each text"),
        (None, "not a vector for each text"),
        ([["1"], ["2"]], "not a vector for each text"),
        ([[1], [None]], "not a vector for each text"),
        ([[], []], "0 dimensions"),
        (np.ones((2, 4001)), "4,001 dimensions"),
        ([[1], [float("nan")]], "NaN or infinity"),
        ([[1], [float("inf")]], "NaN or infinity"),
    ],
)
def test_a_bad_answer_is_named(answer, fault):
    with pytest.raises(Unavailable, match=f"'toy' returned .*{fault}"):
        embed(returning(answer), ["a", "b"])


def test_a_custom_embedders_exception_becomes_ours():
    broken = SimpleNamespace(name="toy", embed=lambda texts: 1 / 0)
    with pytest.raises(Unavailable, match="'toy' failed: ZeroDivisionError") as raised:
        embed(broken, ["a"])
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
