"""SQL that finds the promising passages of a Postgres space too large to load."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, partial

from sqlalchemy import ClauseElement, TextClause, column, select, text, true

from wellkept.storage.columns import Halves
from wellkept.storage.large_space import Place
from wellkept.storage.postgres.space_indexes import DIGEST, SpaceIndexes
from wellkept.storage.queries import passages as passage_rows
from wellkept.storage.schema import SCHEMA, TOMBSTONE, items, passages
from wellkept.storage.transaction import Columns, Later, Request, Transaction

# A term with more uses than this says little, and is followed no further.
_MOST_USES = 20_000
_PAGE = 20_000


_text = cache(text)  # So that each is compiled once.
_IN_SPACE = "owner = :of_owner AND space = :of_space"
# As planner.py explains, this leaves the primary key out of the plan.
_NOT_BY_KEY = 'owner = :of_owner COLLATE "POSIX" AND space = :of_space COLLATE "POSIX"'
_DISTANCE = f"{SCHEMA}.distance(vector, :dimensions, :vector)"
_OF_SPACE = f"(SELECT * FROM {passages} WHERE {_IN_SPACE} AND number > {TOMBSTONE} OFFSET 0) p"
_OF_ITEMS = f"""unnest(CAST(:among AS text[])) AS among (id),
  LATERAL (SELECT * FROM {passages} WHERE {_IN_SPACE} AND item_id = among.id OFFSET 0) p"""

_COUNT = text(f"SELECT count(*) FROM {passages} WHERE {_IN_SPACE} AND number > {TOMBSTONE}")
_BY_GRAPH = f"""SELECT item_id, number FROM {passages}
WHERE {_NOT_BY_KEY} AND {DIGEST} = :digest AND md5(model) = md5(:model)
ORDER BY {_DISTANCE} LIMIT :count"""
_BY_SCAN = f"""SELECT item_id, number FROM {_OF_SPACE} WHERE model = :model
ORDER BY {_DISTANCE} LIMIT :count"""
_BEST_OF_ITEMS = f"""SELECT item_id, number FROM (
  SELECT DISTINCT ON (item_id) item_id, number, {_DISTANCE} AS distance
  FROM {_OF_ITEMS} WHERE model = :model ORDER BY item_id, distance
) best ORDER BY distance LIMIT :count"""

_INDEXED_USES = f"SELECT * FROM {SCHEMA}.term_uses(:of_space, :terms, {_MOST_USES})"
_SCANNED_USES = """SELECT place, item_id, number, length(terms)
FROM {rows}, unnest(CAST(:terms AS bytea[])) WITH ORDINALITY AS sought (term, place)
WHERE position(term IN terms) > 0"""
# A rough BM25. Each term's frequency comes first, and then the best passages.
_BY_TERMS = """WITH uses AS MATERIALIZED ({uses}), terms AS MATERIALIZED (
  SELECT place, count(*) AS frequency, (CAST(:weights AS float8[]))[place]
    * ln(CAST(:passages AS float8) / count(*) + 1) AS weight FROM uses GROUP BY place
), weights AS (
  SELECT array_agg(coalesce(weight, 0) ORDER BY place) AS weights
  FROM generate_series(1, cardinality(CAST(:weights AS float8[]))) place
  LEFT JOIN terms USING (place)
), scored AS (
  SELECT item_id, number, sum((SELECT weights FROM weights)[place])
    / (1 + max(length) / 1000.0) AS score
  FROM uses GROUP BY item_id, number
)
SELECT place, frequency, NULL AS item_id, NULL AS number FROM terms UNION ALL
(SELECT NULL, NULL, item_id, number FROM {best} ORDER BY score DESC, item_id DESC LIMIT :count)"""
_ONE_FOR_EACH_ITEM = (
    "(SELECT DISTINCT ON (item_id) * FROM scored ORDER BY item_id, score DESC) best"
)

_ENDS = text(
    " UNION ".join(
        f"""(SELECT item_id, number FROM {passages} WHERE {_IN_SPACE} AND number = 0
        ORDER BY item_id {direction} LIMIT :count)"""
        for direction in ("ASC", "DESC")
    )
)
_DISCLOSURES = text(f"""SELECT item_id, number FROM {passages}
WHERE {_NOT_BY_KEY} AND owner NOT LIKE 'passages_by_disclosure' AND disclosure IS NOT NULL
ORDER BY disclosure DESC, item_id DESC LIMIT :count""")
_NEWEST = text(f"""SELECT id, 0 FROM {items}
WHERE {_NOT_BY_KEY} AND owner NOT LIKE 'items_by_kind' AND kind = :kind
ORDER BY id DESC LIMIT :count""")
_TURNS = f"""SELECT id FROM {items} turn
WHERE {_NOT_BY_KEY} AND owner NOT LIKE 'items_by_position'
  AND kind = said.kind AND parent = said.parent AND position {{beyond}} said.position
  AND EXISTS (
    SELECT FROM {passages} WHERE {_IN_SPACE} AND item_id = turn.id AND number = 0 OFFSET 0)
ORDER BY position {{direction}} LIMIT :count"""
_AROUND = text(f"""SELECT DISTINCT near.id AS item_id, 0 AS number FROM {items} said, LATERAL (
  ({_TURNS.format(beyond="<", direction="DESC")})
  UNION ALL ({_TURNS.format(beyond=">", direction="ASC")})
) near WHERE {_IN_SPACE} AND said.id = ANY (:ids) AND said.position IS NOT NULL""")
_ITEMS = text(f"""SELECT id, metadata FROM {items} WHERE {_IN_SPACE} AND id > :after
  AND kind = ANY (:kinds) AND at BETWEEN :since AND :until AND coalesce(expires_at > :now, true)
ORDER BY id LIMIT {_PAGE}""")

_GIVEN = text(
    "SELECT * FROM unnest(CAST(:ids AS text[]), CAST(:numbers AS integer[])) AS _ (item_id, number)"
)


def _rows_at(places: TextClause) -> ClauseElement:
    wanted = places.columns(*map(column, Place._fields)).subquery("wanted")
    matches = (passages.c[name] == wanted.c[name] for name in Place._fields)
    row = passage_rows.INDEXED.where(*matches).offset(0).lateral()
    return select(row).select_from(wanted.join(row, true()))


_ROWS_AT, _ROWS_AROUND = _rows_at(_GIVEN), _rows_at(_AROUND)


def count(tx: Transaction, space: str) -> Request:
    return tx.ask(_COUNT, of_space=space)


class IndexedSpace:
    """The `LargeSpace` of Postgres. It scans wherever an index is not among those `finished`."""

    widest_search = 1000  # The most that pgvector allows for hnsw.ef_search.

    def __init__(
        self, tx: Transaction, indexes: SpaceIndexes, finished: Collection[str], size: int
    ) -> None:
        self._tx, self._indexes, self._finished = tx, indexes, finished
        self._ask = partial(tx.ask, of_space=indexes.space, model=indexes.model)
        self.model = indexes.model
        self.size = size

    def nearest(self, vector: bytes, count: int, among: Sequence[str] | None) -> Later[list[Place]]:
        if among is not None:
            statement = _BEST_OF_ITEMS
        elif count <= self.widest_search and self._indexes.vectors_name in self._finished:
            self._tx.ask(f"SET LOCAL hnsw.ef_search = {count:d}")
            self._tx.ask("SET LOCAL hnsw.iterative_scan = relaxed_order")
            statement = _BY_GRAPH
        else:
            statement = _BY_SCAN
        return self._ask(
            _text(statement),
            vector=Halves(vector),
            dimensions=len(vector) // 2,
            digest=self._indexes.digest,
            count=count,
            among=among and list(among),
        ).each(Place._make)

    def matching(
        self, weights: Mapping[int, float], count: int, among: Sequence[str] | None
    ) -> Later[tuple[list[Place], dict[int, int]]]:
        if among is not None:
            uses, best = _SCANNED_USES.format(rows=_OF_ITEMS), _ONE_FOR_EACH_ITEM
        elif self._indexes.terms_name in self._finished:
            # GIN needs this, and a function's own settings would not reach Citus's workers.
            self._tx.ask("SET LOCAL enable_bitmapscan = on")
            uses, best = _INDEXED_USES, "scored"
        else:
            uses, best = _SCANNED_USES.format(rows=_OF_SPACE), "scored"
        terms = list(weights)
        found = self._ask(
            _text(_BY_TERMS.format(uses=uses, best=best)),
            terms=[term.to_bytes(4, "little") for term in terms],
            weights=[float(weights[term]) for term in terms],
            passages=self.size,
            count=count,
            among=among and list(among),
        )
        self._tx.ask("SET LOCAL enable_bitmapscan = off")
        return lambda: (
            [Place(*place) for term, _, *place in found.rows if not term],
            {terms[term - 1]: frequency for term, frequency, *_ in found.rows if term},
        )

    def ends(self, count: int) -> Later[list[Place]]:
        return self._ask(_ENDS, count=count).each(Place._make)

    def disclosures(self, count: int) -> Later[list[Place]]:
        return self._ask(_DISCLOSURES, count=count).each(Place._make)

    def newest(self, kind: str, count: int) -> Later[list[Place]]:
        return self._ask(_NEWEST, kind=kind, count=count).each(Place._make)

    def items(
        self, kinds: Collection[str], since: int | None, until: int | None, now: int
    ) -> Iterator[Sequence[str]]:
        since, until = -(2**62) if since is None else since, 2**62 if until is None else until
        ask = partial(self._ask, _ITEMS, kinds=list(kinds), since=since, until=until, now=now)
        return ask(after="").paged(_PAGE, lambda last: ask(after=last[0]))

    def rows_at(self, places: Collection[Place]) -> Later[list[Columns]]:
        ids, numbers = [place.item_id for place in places], [place.number for place in places]
        return self._ask(_ROWS_AT, ids=ids, numbers=numbers).each(tuple)

    def rows_around(self, item_ids: Collection[str], count: int) -> Later[list[Columns]]:
        return self._ask(_ROWS_AROUND, ids=list(item_ids), count=count).each(tuple)
