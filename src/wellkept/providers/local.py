"""Sentence-transformers models, run in this process by ONNX Runtime."""

import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wellkept.common import forks, values
from wellkept.errors import Unavailable
from wellkept.providers import model_files

_Array: TypeAlias = NDArray[np.float32]

_DEFAULT_WINDOW = 256  # Tokens. The default model's, whose ONNX export does not state it.
_CHARACTERS_PER_TOKEN = 32  # More than real text has, so cutting there loses none of the window.
_MAX_THREADS = 8

# How each pooling mode reduces the vectors of a text's tokens to one.
_POOLINGS: dict[str, Callable[[_Array], _Array]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "cls": lambda tokens: tokens[0].copy(),
    "max": lambda tokens: tokens.max(axis=0),
    "lasttoken": lambda tokens: tokens[-1].copy(),
    "weightedmean": lambda tokens: np.arange(1, len(tokens) + 1, dtype=np.float32) @ tokens,
}


@dataclass(frozen=True)
class LocalEmbedder:
    """A model named as on the hub, or by its absolute path. It loads when first used."""

    name: str

    def embed(self, texts: Sequence[str]) -> list[_Array]:
        model = _loaded(self.name)
        threads = min(len(texts), _cores(), _MAX_THREADS)
        if threads < 2:
            return [model.vector(text) for text in texts]
        with ThreadPoolExecutor(threads, "wellkept-embed") as pool:
            return list(pool.map(model.vector, texts))


class _Model:
    def __init__(self, files: model_files.ModelFiles) -> None:
        from tokenizers import Tokenizer, Truncation

        stated = _configuration(files.folder / model_files.WINDOW).get("max_seq_length")
        self._window = int(stated or _DEFAULT_WINDOW)
        tokenizer = Tokenizer.from_file(files.folder / model_files.TOKENIZER)
        tokenizer.padding = None
        tokenizer.truncation = Truncation(self._window)
        self._tokenizer = tokenizer.compile()

        self._session = _session(files.graph)
        self._inputs = {
            node.name: np.int32 if node.type == "tensor(int32)" else np.int64
            for node in self._session.get_inputs()
        }
        outputs = [node.name for node in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self._pool = _pooling(files) if self._output != "sentence_embedding" else None

    def vector(self, text: str) -> _Array:
        # One text at a time: a quantized model's vectors would vary with their batch and padding.
        head = values.printable(text[: self._window * _CHARACTERS_PER_TOKEN])
        encoding = self._tokenizer.encode(head, encode_special_tokens=True)
        known = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
            "position_ids": range(len(encoding)),
        }
        inputs = {name: np.array([known[name]], dtype) for name, dtype in self._inputs.items()}
        output: _Array = self._session.run([self._output], inputs)[0][0]
        return self._pool(output) if self._pool and output.ndim == 2 else output


def _session(graph: Path) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime  # type: ignore[import-untyped]

    options = onnxruntime.SessionOptions()
    # Run on the caller's thread. ONNX Runtime's own threads spin, and don't survive a fork.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Failures reach us as exceptions.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _configuration(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.is_file() else {}


def _pooling(files: model_files.ModelFiles) -> Callable[[_Array], _Array]:
    """Choose the model's pooling. A guess would give wrong vectors, so none is made."""
    folder = files.folder
    if any(step["type"].endswith("Dense") for step in _configuration(folder / model_files.MODULES)):
        raise Unavailable(
            f"The embedding model in {folder} ends in a dense layer that its ONNX file lacks. "
            "Use an export that has the output sentence_embedding."
        )
    stated = _configuration(folder / model_files.POOLING)
    if not stated and files.is_default:
        return _POOLINGS["mean"]
    flagged = [
        key.removeprefix("pooling_mode_").partition("_")[0]
        for key, on in stated.items()
        if on and key.startswith("pooling_mode_")
    ]
    match stated.get("pooling_mode") or flagged:
        case str(mode) | [str(mode)] if mode in _POOLINGS:
            return _POOLINGS[mode]
    raise Unavailable(
        f"The embedding model in {folder} needs a {model_files.POOLING} that names one pooling "
        f"mode of {', '.join(_POOLINGS)}. Copy that file there from the original model."
    )


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_models: dict[str, _Model] = {}
_loading: dict[str, forks.Lock] = {}


def _loaded(name: str) -> _Model:
    """Load a model, once for each process."""
    with _loading.setdefault(name, forks.Lock()):
        if name not in _models:
            _models[name] = _load(model_files.locate(name))
        return _models[name]


def _load(files: model_files.ModelFiles) -> _Model:
    try:
        return _Model(files)
    except (Unavailable, ImportError):
        raise
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise Unavailable(
            f"The embedding model in {files.folder} is damaged or can't be run. {files.remedy} "
            f"({str(error).strip()})"
        ) from error
