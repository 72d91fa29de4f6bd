"""Finds a local model's files in a folder or the Hugging Face cache, or downloads them."""

import hashlib
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wellkept import limits
from wellkept.common.settings import DEFAULT_MODEL
from wellkept.errors import Unavailable

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
MODULES = "modules.json"
WINDOW = "sentence_bert_config.json"
_SETTINGS = (POOLING, MODULES, WINDOW)

# Pinned, since a store's vectors can only be compared with those of the same weights.
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
# The SHA-256 of its quantized and its full ONNX file, by which a copy in a folder is known.
_DEFAULT_GRAPHS = (
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
)

# The smallest and fastest first.
_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_NEEDED = f"{TOKENIZER} and model.onnx or model_quantized.onnx, which may be under onnx/"

# For each model that could not be downloaded: when to try again, and why it failed.
_failures: dict[str, tuple[float, str]] = {}


@dataclass(frozen=True, kw_only=True)
class ModelFiles:
    folder: Path
    graph: Path
    remedy: str  # What to do if they prove to be damaged.
    #: The default model has no pooling file, but is known to be mean-pooled.
    is_default: bool


def locate(name: str) -> ModelFiles:
    """Find the files of a model, given its absolute path or its name on the hub."""
    if Path(name).is_absolute():
        return _in_folder(Path(name))
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    cached = _in_cache(name)
    if cached and (cached.is_default or _has_all_settings(cached.folder)):
        return cached
    try:
        return _from_hub(name)
    except Unavailable:
        if cached is None:
            raise
        return cached  # It may do without the rest. Loading refuses it if its pooling is unknown.


def _graph(exists: Callable[[str], bool]) -> str | None:
    """Choose the ONNX file. Returns None if there is none, or no tokenizer."""
    return next(filter(exists, _GRAPHS), None) if exists(TOKENIZER) else None


def _graph_in(folder: Path) -> Path | None:
    graph = _graph(lambda file: (folder / file).is_file())
    return folder / graph if graph else None


def _in_folder(folder: Path) -> ModelFiles:
    if (graph := _graph_in(folder)) is None:
        raise Unavailable(
            f"There is no embedding model in {folder}. It must be a folder with {_NEEDED}."
        )
    with graph.open("rb") as file:
        is_default = hashlib.file_digest(file, "sha256").hexdigest() in _DEFAULT_GRAPHS
    remedy = "Copy or export the model into that folder again."
    return ModelFiles(folder=folder, graph=graph, remedy=remedy, is_default=is_default)


def _in_cache(name: str) -> ModelFiles | None:
    folder = _repository(name) / "snapshots" / _revision(name)
    if (graph := _graph_in(folder)) is None:
        return None
    remedy = f"Delete {_repository(name)}, and it will be downloaded again."
    return ModelFiles(folder=folder, graph=graph, remedy=remedy, is_default=name == DEFAULT_MODEL)


def _repository(name: str) -> Path:
    # Reading the cache's documented layout spares each start the import of the hub's client.
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE).expanduser() / f"models--{name.replace('/', '--')}"


def _revision(name: str) -> str:
    """Return the pinned commit, or else the cached one, or else "main"."""
    if name == DEFAULT_MODEL:
        return DEFAULT_REVISION
    try:
        return (_repository(name) / "refs" / "main").read_text().strip()
    except OSError:
        return "main"


def _has_all_settings(snapshot: Path) -> bool:
    """Check that each settings file is cached or known not to exist. A cache may be partial."""
    return all(
        (snapshot / f).is_file() or _no_exist_marker(snapshot, f).is_file() for f in _SETTINGS
    )


def _no_exist_marker(snapshot: Path, file: str) -> Path:
    """Return the path at which the cache records that the hub has no such file."""
    return snapshot.parent.parent / ".no_exist" / snapshot.name / file


def _from_hub(name: str) -> ModelFiles:
    # Without the pause, each write and recall on a cut-off machine would wait for the hub.
    retry_at, message = _failures.get(name, (0.0, ""))
    if time.monotonic() < retry_at:
        raise Unavailable(message)
    try:
        return _download(name)
    except Exception as error:  # The hub's client raises from several unrelated families.
        message = f"The embedding model {name!r} could not be downloaded: {_explain(error)}"
        _failures[name] = (time.monotonic() + limits.HUB_PAUSE_SECONDS, message)
        raise Unavailable(message) from error


def _download(name: str) -> ModelFiles:
    from huggingface_hub import hf_hub_download, model_info

    logging.getLogger("huggingface_hub.utils._http").addFilter(_is_not_login_hint)
    revision = _revision(name)
    # Ask for the listing first: unlike a download, it takes our time-out and does not retry.
    listing = model_info(name, revision=revision, timeout=limits.HUB_WAIT_SECONDS)
    listed = {file.rfilename for file in listing.siblings or ()}
    graph = _graph(listed.__contains__)
    if graph is None:
        raise Unavailable(f"it has no ONNX export. It needs {_NEEDED}, as {DEFAULT_MODEL} has.")
    # The tokenizer comes last, so that an interrupted download never looks complete.
    for file in (*_SETTINGS, graph, f"{graph}_data", TOKENIZER):
        if file in listed:
            bar = _progress_bar(name, shown=".onnx" in file)
            hf_hub_download(name, file, revision=revision, tqdm_class=bar)
    if (files := _in_cache(name)) is None:
        raise Unavailable("its files did not reach the cache. Check that HF_HOME is writable.")
    for mark in (_no_exist_marker(files.folder, file) for file in _SETTINGS if file not in listed):
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
    return files


def _is_not_login_hint(record: logging.LogRecord) -> bool:
    return "unauthenticated requests" not in record.getMessage()


def _progress_bar(name: str, *, shown: bool) -> Any:
    """Make a progress bar that names the model. It also shows in logs, to explain the wait."""
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # Otherwise tqdm starts a thread that never ends.

        def __init__(self, **options: Any) -> None:
            ours = {"desc": f"Downloading {name}", "disable": not shown, "mininterval": 0.5}
            super().__init__(**options | ours)  # type: ignore[no-untyped-call]

    return Bar


def _explain(error: Exception) -> str:
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    otherwise = 'or set the embedder to a folder that holds the model, or to "none".'
    if isinstance(error, Unavailable):
        return str(error)
    if isinstance(error, OfflineModeIsEnabled):
        return f"HF_HUB_OFFLINE is set. Unset it for one run, {otherwise}"
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        advice = "Check the name (a private model needs HF_TOKEN)" if status < 429 else "Try later"
        return f"the hub answered {status}. {advice}, {otherwise}"
    if isinstance(error, OSError) and error.filename:
        return f"{error}. Point HF_HOME at a folder that can be written to, {otherwise}"
    return f"the hub can't be reached ({type(error).__name__}). Check the network, {otherwise}"
