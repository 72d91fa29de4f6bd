"""Where a local model's files are: a folder of the user's, the Hugging Face cache, or the hub."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wellkept import limits
from wellkept.errors import Unavailable
from wellkept.settings import DEFAULT_MODEL

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
MODULES = "modules.json"
WINDOW = "sentence_bert_config.json"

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


def locate(name: str) -> ModelFiles:
    """The files of the model at an absolute path, or of the one so named on the hub."""
    if Path(name).is_absolute():
        return _in_folder(Path(name))
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return _in_cache(name) or _from_hub(name)


def _graph(exists: Callable[[str], bool]) -> str | None:
    """The ONNX file to use, if there is one and a tokenizer for it."""
    return next(filter(exists, _GRAPHS), None) if exists(TOKENIZER) else None


def _files(folder: Path, remedy: str) -> ModelFiles | None:
    graph = _graph(lambda file: (folder / file).is_file())
    return ModelFiles(folder=folder, graph=folder / graph, remedy=remedy) if graph else None


def _in_folder(folder: Path) -> ModelFiles:
    if files := _files(folder, "Copy or export the model into that folder again."):
        return files
    raise Unavailable(
        f"There is no embedding model in {folder}. It must be a folder with {_NEEDED}."
    )


def _in_cache(name: str) -> ModelFiles | None:
    # Reading the cache's documented layout spares each start the import of the hub's client.
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE).expanduser() / f"models--{name.replace('/', '--')}"
    try:
        commit = (repository / "refs" / "main").read_text().strip()
    except OSError:
        return None
    remedy = f"Delete {repository}, and it will be downloaded again."
    return _files(repository / "snapshots" / commit, remedy)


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

    logging.getLogger("huggingface_hub.utils._http").addFilter(_is_not_a_plea_to_log_in)
    # Ask for the listing first: unlike a download, it takes our time-out and does not retry.
    listing = model_info(name, timeout=limits.HUB_WAIT_SECONDS)
    listed = {file.rfilename for file in listing.siblings or ()}
    graph = _graph(listed.__contains__)
    if graph is None:
        raise Unavailable(f"it has no ONNX export. It needs {_NEEDED}, as {DEFAULT_MODEL} has.")
    # The tokenizer comes last, so that an interrupted download never looks complete.
    for file in (POOLING, MODULES, WINDOW, graph, f"{graph}_data", TOKENIZER):
        if file in listed:
            hf_hub_download(name, file, tqdm_class=_progress_bar(name, shown=".onnx" in file))
    if files := _in_cache(name):
        return files
    raise Unavailable("its files did not reach the cache. Check that HF_HOME can be written to.")


def _is_not_a_plea_to_log_in(record: logging.LogRecord) -> bool:
    return "unauthenticated requests" not in record.getMessage()


def _progress_bar(name: str, *, shown: bool) -> Any:
    """A bar on stderr that names the model. It shows in logs too, where it explains the wait."""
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
