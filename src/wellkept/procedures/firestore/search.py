"""Finding procedures by meaning, with Firestore's vector search over their heads."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from wellkept import limits
from wellkept.common.chunking import chunks
from wellkept.errors import LimitExceeded
from wellkept.items.vectors import Vector, Vectors
from wellkept.procedures.firestore.layout import Paths
from wellkept.procedures.firestore.stored import HEAD_FIELDS, IDS_PER_QUERY, Catalog, Stored
from wellkept.procedures.records import Record
from wellkept.recall.analysis import terms
from wellkept.storage.firestore.client import Firestore
from wellkept.storage.firestore.documents import Document, Embedding, Fields, Query

Scored = tuple[Record, float]

_VECTOR = "vector"
_GROWTH_FACTOR = 8


def vector_fields(request: str, vector: Vector | None) -> Fields:
    """Build a head's search fields. Without a vector, they mark the head as unembedded."""
    if vector is None or vector.refused:
        return {_VECTOR: None, "model": "", "embedded": None}
    return {_VECTOR: _embedding(_floats(vector)), "model": vector.model, "embedded": request}


def has_vector(stored: Stored, model: str | None) -> bool:
    fields = stored.head.fields if stored.head else {}
    return (fields.get("model"), fields.get("embedded")) == (model, stored.record.request)


class Searcher:
    def __init__(self, firestore: Firestore, paths: Paths, vectors: Vectors) -> None:
        self._firestore, self._paths, self._vectors = firestore, paths, vectors
        self._catalog = Catalog(firestore, paths)

    def best(self, request: str, k: int, accepts: Callable[[Record], bool]) -> list[Scored]:
        vector, model = self._vectors.for_query(request)
        if vector is None or model is None:
            every = (stored.record for stored in self._catalog.everything())
            found = _by_keywords(request, list(filter(accepts, every)))
        else:
            query = _embedding(vector.tolist())
            nearest = (one for one in self._nearest(query, model, k) if accepts(one[0]))
            found = list(islice(nearest, k))
            found += self._score_in_process(
                request, query, list(filter(accepts, self._unembedded(model)))
            )
        return sorted(found, key=lambda one: -one[1])[:k]

    def _nearest(self, query: Embedding, model: str, k: int) -> Iterator[Scored]:
        """Yield all embedded procedures, best first, reading only as many as are consumed."""
        seen: set[str] = set()
        for ranking in self._rankings(query, model, k):
            unseen = [(head, score) for head, score in ranking if head.path not in seen]
            seen.update(head.path for head, _ in unseen)
            for some in chunks(unseen, IDS_PER_QUERY):
                loaded = self._catalog.of_heads([head for head, _ in some])
                for head, score in some:
                    if stored := loaded.get(head.fields["policy_id"]):
                        yield stored.record, _clamp(score)

    def _rankings(
        self, query: Embedding, model: str, k: int
    ) -> Iterator[list[tuple[Document, float]]]:
        """Yield longer and longer rankings of heads. The last one has every head."""
        embedded = Query(self._paths.heads, (("model", "==", model),), HEAD_FIELDS)
        limit, most = 0, limits.FIRESTORE_NEAREST
        while limit < most:
            limit = min(limit * _GROWTH_FACTOR or k, most)
            yield (ranking := self._firestore.nearest(embedded, _VECTOR, query, limit))
            if len(ranking) < limit:
                return
        heads = self._firestore.find(Query(embedded.collection, embedded.where))
        scored = [(one, float(np.dot(one.fields[_VECTOR].values, query.values))) for one in heads]
        yield sorted(scored, key=lambda one: -one[1])

    def _unembedded(self, model: str) -> list[Record]:
        """Read the procedures that were saved without a model, or with another one."""
        query = Query(self._paths.heads, (("model", "!=", model),), HEAD_FIELDS, "model")
        heads = list(self._firestore.find(query))
        return [stored.record for stored in self._catalog.of_heads(heads).values()]

    def _score_in_process(
        self, request: str, query: Embedding, records: list[Record]
    ) -> list[Scored]:
        """Embed and score procedures here, without storing the vectors: a search never writes."""
        made = self._vectors.for_passages((record.request for record in records), storing=False)
        usable = {text: _floats(vector) for text, vector in made.items() if not vector.refused}
        return [
            (record, _clamp(float(np.dot(usable[record.request], query.values))))
            for record in records
            if record.request in usable
        ] + _by_keywords(request, [record for record in records if record.request not in usable])


def _by_keywords(request: str, records: list[Record]) -> list[Scored]:
    """Score by the share of terms that two requests have in common, leaving out those with none."""
    asked = set(terms.of(terms.fold(request)))
    saved = [(record, set(terms.of(terms.fold(record.request)))) for record in records]
    return [(one, len(asked & its) / len(asked | its)) for one, its in saved if asked & its]


def _floats(vector: Vector) -> list[float]:
    floats: list[float] = np.frombuffer(vector.halves, "<f2").tolist()
    return floats


def _embedding(floats: Sequence[float]) -> Embedding:
    if len(floats) > limits.FIRESTORE_DIMENSIONS:
        raise LimitExceeded(
            f"The model's vectors have {len(floats):,} dimensions, and Firestore searches at most "
            f"{limits.FIRESTORE_DIMENSIONS:,}. Use a smaller model."
        )
    return Embedding(tuple(floats))


def _clamp(cosine: float) -> float:
    return min(max(cosine, 0.0), 1.0)
