"""Finding the probes' tables for a store's model: shipped, kept on disk, or fitted now."""

import hashlib
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile

from wellkept.common import forks, settings
from wellkept.errors import Unavailable
from wellkept.items.vectors import Vectors
from wellkept.providers.embedders import embed
from wellkept.recall.probes import examples, fitting, meaning
from wellkept.recall.probes.meaning import Meaning

_fitting = forks.Lock()
# Those that could not be kept on disk.
_unsaved: dict[Path, Meaning] = {}


def meaning_for(vectors: Vectors, model: str | None) -> Meaning | None:
    """Returns None if there is no model, or if it is down when its tables have to be fitted."""
    if model is None or (embedder := vectors.embedder) is None:
        return None
    if embedder.name == settings.DEFAULT_MODEL:
        return _load(meaning.FITTED)
    path = _path_for(model)
    with _fitting:
        with suppress(OSError, ValueError, EOFError, BadZipFile):
            return _unsaved.get(path) or _load(path)
        labelled = examples.read()
        try:
            embedded = embed(embedder, [example.text for example in labelled])
        except Unavailable:
            return None
        if model != f"{embedder.name}:{embedded.shape[1]}":
            return None
        return _kept(fitting.fit_meaning(labelled, embedded), path)


@lru_cache(maxsize=8)
def _load(path: Path) -> Meaning:
    return Meaning.load(path)


def _path_for(model: str) -> Path:
    name = hashlib.sha256(f"{examples.digest()} {model}".encode()).hexdigest()[:32]
    return settings.default_store_path().with_name("probes") / f"{name}.npz"


def _kept(fitted: Meaning, path: Path) -> Meaning:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            fitted.save(file)
        Path(file.name).replace(path)
        return _load(path)
    except OSError:
        return _unsaved.setdefault(path, fitted)
