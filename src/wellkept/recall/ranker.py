"""Scores the passages of an index against a query."""

from functools import cache

import numpy as np

from wellkept.recall import terms
from wellkept.recall.index import Index, Row
from wellkept.recall.postings import Postings
from wellkept.recall.query import Query, Ranked


def rank(index: Index, query: Query) -> list[Ranked]:
    """The best k items that pass the query's filters, best first."""
    rows = [
        row
        for item_id in sorted(index.items, reverse=True)
        for row in index.items[item_id]
        if row.kind in query.kinds and (row.expires_at is None or row.expires_at > query.now)
    ]
    if not rows:
        return []
    accepts = cache(query.accepts or (lambda metadata: True))
    scored = [_score(query, *pair) for pair in zip(rows, _keywords(rows, query), strict=True)]
    hits: dict[str, Ranked] = {}
    for row, hit in sorted(zip(rows, scored, strict=True), key=lambda pair: -pair[1].score):
        if len(hits) == query.k or hit.score < query.min_score:
            break
        if (
            (hit.score > 0 or query.vector is not None)
            and (query.since is None or row.at >= query.since)
            and (query.until is None or row.at <= query.until)
            and accepts(row.metadata)
        ):
            hits.setdefault(row.item_id, hit)
    return list(hits.values())


def _keywords(rows: list[Row], query: Query) -> list[float]:
    asked = {term for word in terms.words(terms.fold(query.text)) for term in terms.hashes(word)}
    lengths = np.array([len(row.terms) // 4 for row in rows])
    postings = Postings()
    postings.add(
        np.frombuffer(b"".join(row.terms for row in rows), "<u4"),
        np.repeat(np.arange(len(rows)), lengths),
    )
    damping = 1.2 * (0.5 + 0.5 * lengths / max(lengths.mean(), 1))
    scores, possible = np.zeros(len(rows)), 1e-9
    wanted = np.array(sorted(asked - terms.STOP_TERMS or asked), np.uint32)
    for found, counts in postings.find(wanted):
        rarity = np.log((len(rows) + 1) / (max(len(found), 1) - 0.5))
        scores[found] += rarity * counts * 2.2 / (counts + damping[found])
        possible += rarity
    return [min(float(score), 1.0) for score in scores / possible]


def _score(query: Query, row: Row, keywords: float) -> Ranked:
    similarity, shares = None, {"keywords": keywords}
    if query.vector is not None and row.vector is not None:
        similarity = float(np.frombuffer(row.vector, "<f2") @ query.vector)
        meaning = min(max(similarity, 0.0), 1.0)
        shares = {"meaning": meaning}
        if not query.by_similarity:
            shares["keywords"] = keywords * (1 - meaning) * 0.7
    return Ranked(row.item_id, row.start, row.end, sum(shares.values()), similarity, shares)
