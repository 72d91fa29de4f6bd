"""The store's embedding model: which one it is, and carrying on when it fails."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wellkept.common.settings import DEFAULT_MODEL
from wellkept.errors import Conflict, Unavailable, warn
from wellkept.policy.stored import screened
from wellkept.providers.embedders import Embedder, embed, make_embedder
from wellkept.providers.refusals import Outcome, embed_each, probe
from wellkept.storage.base import Storage
from wellkept.storage.columns import Halves
from wellkept.storage.queries import properties
from wellkept.storage.queries.passages import REFUSED
from wellkept.storage.transaction import Later, Transaction

EmbedderSpec: TypeAlias = str | os.PathLike[str] | Embedder
#: Like `Vectors.for_query`.
EmbedQuery: TypeAlias = Callable[[str], tuple[NDArray[np.float32] | None, str | None]]

_TEXTS_PER_CALL = 1024
# After a slow failure, embedding pauses for a multiple of the time that it took.
_SLOW_FAILURE_SECONDS = 1.0
_PAUSE_PER_FAILED_SECOND = 10
# Stores keep this text's vector to recognise their model, so the text must never change.
_SAMPLE = "The quick brown fox paid invoice 4,096 in March."
# One model's vectors vary a little with its server and its quantization.
_SAME_COSINE = 0.9


class Vector(NamedTuple):
    halves: Halves
    model: str

    @property
    def refused(self) -> bool:
        return self.model == REFUSED


@dataclass(frozen=True)
class Model:
    name: str
    dimensions: int
    #: Whether it is a user's own object, which can't be loaded by name.
    custom: bool
    #: How many other models of this name and size the store had before.
    edition: int = 0

    @property
    def label(self) -> str:
        """The label stored with each vector. Only vectors with the same label are compared."""
        edition = f"#{self.edition}" if self.edition else ""
        return f"{self.name}{edition}:{self.dimensions}"


@dataclass(frozen=True)
class _MissingEmbedder:
    """A placeholder for the store's custom embedder, when it wasn't passed to `connect`."""

    name: str

    def embed(self, texts: Sequence[str], /) -> NoReturn:
        raise Unavailable(
            f"This store uses the custom embedder {self.name!r}. Pass it to connect() as embedder"
        )


class Vectors:
    def __init__(self, storage: Storage, spec: EmbedderSpec | None) -> None:
        """Use the embedder `spec` or, if that is None, whichever model the store records."""
        self._storage = storage
        self._follows = spec is None
        self._custom = _is_custom(spec)
        self._warned = False
        self._paused_until = 0.0
        #: Models that the embedder was checked against, each with whether that was for storing.
        self._confirmed: set[tuple[Model, bool]] = set()
        self.embedder = make_embedder(DEFAULT_MODEL if spec is None else spec)
        self.model: Model | None = None
        #: By namespace, the items that a search embedded in memory, for a later write to store.
        self.unstored: dict[str, set[str]] = {}
        with storage.administer() as tx:
            self.watch(tx)()
        if self.embedder and self.model and self.embedder.name != self.model.name:
            raise _mismatch(repr(self.model.name), repr(self.embedder.name))

    @property
    def label(self) -> str | None:
        """The label of the store's model, or None if it has none yet."""
        return self.model.label if self.model else None

    def watch(self, tx: Transaction) -> Later[bool]:
        """Ask which model the store records. The reply says whether another process changed it."""
        recorded, known = properties.get(tx, "model"), self.model

        def has_changed() -> bool:
            self._follow(recorded())
            return self.model != known

        return has_changed

    def for_passages(self, texts: Iterable[str], *, storing: bool = True) -> dict[str, Vector]:
        """Embed the texts. A refused one gets a blank vector; an outage leaves the rest out."""
        distinct, found = list(dict.fromkeys(texts)), {}
        for start in range(0, len(distinct), _TEXTS_PER_CALL):
            some = distinct[start : start + _TEXTS_PER_CALL]
            if (embedded := self._try_to_embed(some, storing)) is None:
                break
            outcomes, model = embedded
            for text, outcome in zip(some, outcomes, strict=True):
                found[text] = (
                    Vector(Halves(2 * model.dimensions), REFUSED)
                    if isinstance(outcome, Unavailable)
                    else Vector(Halves(outcome.astype("<f2").tobytes()), model.label)
                )
        return found

    def for_query(self, text: str) -> tuple[NDArray[np.float32] | None, str | None]:
        """Embed a query. Return its vector or None, and the label of the vectors to compare."""
        embedded = self._try_to_embed([text], storing=False)
        if embedded is None:
            return None, self.label if self.embedder else None
        [outcome], model = embedded
        return None if isinstance(outcome, Unavailable) else outcome, model.label

    def fault(self) -> str | None:
        """Run the model, and return why it is unusable. Return None if it works or is unused."""
        in_use = self.model or not self._follows
        if self.embedder is None or isinstance(self.embedder, _MissingEmbedder) or not in_use:
            return None
        try:
            used = self._identify(self.embedder, _probed(self.embedder, self._custom), False)
        except Unavailable as error:
            return str(error)
        if self.model and used.label != self.model.label:
            return str(_mismatch(_describe(self.model), _describe(used)))
        return None

    def adopt(self, spec: EmbedderSpec | None) -> str | None:
        """Make an embedder (by default the current one) the store's, and return its label."""
        embedder = self.embedder if spec is None else make_embedder(spec)
        if embedder is None:
            return None
        custom = self._custom if spec is None else _is_custom(spec)
        self._confirmed.clear()
        model = self._identify(embedder, _probed(embedder, custom), True)
        with self._storage.administer(writing=True) as tx:
            properties.put(tx, "model", asdict(model))
        self.embedder, self.model, self._custom, self._paused_until = embedder, model, custom, 0.0
        return model.label

    def _try_to_embed(self, texts: list[str], storing: bool) -> tuple[list[Outcome], Model] | None:
        if self.embedder is None or time.monotonic() < self._paused_until:
            return None
        texts = screened(self._storage, texts)
        embedder, started = self.embedder, time.monotonic()
        try:
            outcomes, dimensions = embed_each(embedder, texts)
            used = self._identify(embedder, Model(embedder.name, dimensions, self._custom), storing)
        except Unavailable as error:
            if (lost := time.monotonic() - started) > _SLOW_FAILURE_SECONDS:
                self._paused_until = time.monotonic() + lost * _PAUSE_PER_FAILED_SECOND
            self._warn(error)
            return None
        recorded = self.model or (self._record(used) if storing else used)
        if used.label != recorded.label:
            self._warn(_mismatch(_describe(recorded), _describe(used)))
            return None
        self._warned = False
        if refusals := [outcome for outcome in outcomes if isinstance(outcome, Unavailable)]:
            warn(
                f"{str(refusals[0]).rstrip('.')}. It refused {len(refusals):,} of {len(texts):,} "
                "texts, which are matched by keyword alone."
            )
        return outcomes, used

    def _identify(self, embedder: Embedder, model: Model, storing: bool) -> Model:
        """Find a model's edition, since a folder or server may swap models under one name."""
        if model.custom or model.name == DEFAULT_MODEL:  # Their names stand for one model.
            return model
        known = self.model
        if known and (known, storing) in self._confirmed and replace(known, edition=0) == model:
            return known
        while not _is_same_model(self._storage, embedder, model.label, storing=storing):
            model = replace(model, edition=model.edition + 1)
        self._confirmed |= {(model, storing), (model, False)}
        return model

    def _record(self, model: Model) -> Model:
        # Done with the first vector rather than on connecting, so a mistyped name isn't kept.
        with self._storage.administer(writing=True) as tx:
            properties.put_if_absent(tx, "model", asdict(model))
            self.model = Model(**properties.get(tx, "model")())
        return self.model

    def _follow(self, recorded: dict[str, Any] | None) -> None:
        model = Model(**recorded) if recorded else None  # A restore can bring back None.
        if model == self.model:
            return
        self.model = model
        name, custom = (model.name, model.custom) if model else (DEFAULT_MODEL, False)
        if self._follows and self.embedder and (custom or name != self.embedder.name):
            self.embedder = _MissingEmbedder(name) if custom else make_embedder(name)
            self._custom = custom

    def _warn(self, error: Exception) -> None:
        if not self._warned:
            self._warned = True
            warn(
                f"{str(error).rstrip('.')}. Meanwhile, memories are stored, and recalled by "
                "keyword alone; they get their vectors later."
            )


class UnrecordedVectors(Vectors):
    """A model used for some spaces only, which is never recorded as the store's."""

    def _record(self, model: Model) -> Model:
        self.model = model
        return model

    def watch(self, tx: Transaction) -> Later[bool]:
        return lambda: False


def _is_same_model(storage: Storage, embedder: Embedder, label: str, *, storing: bool) -> bool:
    """Check by a sample text whether the embedder made the vectors that have this label.

    The first embedder to store vectors under a label records its vector for the sample.
    """
    name, [vector] = f"sample of {label}", embed(embedder, [_SAMPLE])
    with storage.administer() as tx:
        recorded = properties.get(tx, name)()
    if recorded is None and storing and vector.any():
        with storage.administer(writing=True) as tx:
            properties.put_if_absent(tx, name, vector.tolist())
    if recorded is None:
        return True
    return len(recorded) == len(vector) and bool(np.dot(recorded, vector) >= _SAME_COSINE)


def _probed(embedder: Embedder, custom: bool) -> Model:
    """Run a model once, to learn its dimensions and check that it works."""
    return Model(embedder.name, probe(embedder), custom)


def _is_custom(spec: EmbedderSpec | None) -> bool:
    return not isinstance(spec, str | os.PathLike | None)


def _describe(model: Model) -> str:
    edition = f", model {model.edition + 1} of that name" if model.edition else ""
    return f"{model.name!r} ({model.dimensions} dimensions{edition})"


def _mismatch(recorded: str, given: str) -> Conflict:
    return Conflict(
        f"This store's vectors come from the model {recorded}, not {given}. Use that one, or "
        "change the store's model with `wellkept reindex --embedder NAME` or, in Python, "
        "connect(url).reindex(embedder)."
    )
