"""SQL that finds the promising passages of a Postgres space too large to load."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Integer, Text, bindparam, cast, func, select, text, true
from sqlalchemy.dialects.postgresql import ARRAY

from wellkept.storage.columns import Halves
from wellkept.storage.large_space import Place
from wellkept.storage.postgres import space_indexes
from wellkept.storage.postgres.space_indexes import DIGEST, SpaceIndexes
from wellkept.storage.queries import passages as passage_rows
from wellkept.storage.schema import SCHEMA, TOMBSTONE, items, passages
from wellkept.storage.transaction import Transaction

#: The most that one search of an HNSW index keeps in view.
WIDEST_SEARCH = 1000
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
_WIDEN = text(
    "SELECT set_config('hnsw.ef_search', :count, true), "
    "set_config('hnsw.iterative_scan', 'relaxed_order', true)"
)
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
_TURNS = f"""SELECT id FROM {items} turn
WHERE {_NOT_BY_KEY} AND owner NOT LIKE 'items_by_position'
  AND kind = said.kind AND parent = said.parent AND position {{beyond}} said.position
  AND EXISTS (
    SELECT FROM {passages} WHERE {_IN_SPACE} AND item_id = turn.id AND number = 0 OFFSET 0)
ORDER BY position {{direction}} LIMIT :count"""
_AROUND = text(f"""SELECT DISTINCT near.id FROM {items} said, LATERAL (
  ({_TURNS.format(beyond="<", direction="DESC")})
  UNION ALL ({_TURNS.format(beyond=">", direction="ASC")})
) near WHERE {_IN_SPACE} AND said.id = ANY (:ids) AND said.position IS NOT NULL""")
_ITEMS = text(f"""SELECT id, metadata FROM {items} WHERE {_IN_SPACE} AND id > :after
  AND kind = ANY (:kinds) AND at BETWEEN :since AND :until AND coalesce(expires_at > :now, true)
ORDER BY id LIMIT {_PAGE}""")

_wanted = (
    func.unnest(cast(bindparam("ids"), ARRAY(Text)), cast(bindparam("numbers"), ARRAY(Integer)))
    .table_valued("item_id", "number")
    .render_derived("wanted")
)
_row = (
    passage_rows.INDEXED.where(*(passages.c[name] == _wanted.c[name] for name in Place._fields))
    .offset(0)
    .lateral()
)
_ROWS = select(_row).select_from(_wanted.join(_row, true()))


def count(tx: Transaction, space: str) -> int:
    return int(tx.ask(_COUNT, of_space=space).value)


class IndexedSpace:
    """The `LargeSpace` of Postgres. Until an index is finished, a scan stands in."""

    widest_search = WIDEST_SEARCH

    def __init__(self, tx: Transaction, indexes: SpaceIndexes, size: int) -> None:
        self._tx, self._indexes = tx, indexes
        self._finished = space_indexes.finished(tx)
        self.model = indexes.model
        #: About how many passages it has.
        self.size = size

    @property
    def is_indexed(self) -> bool:
        return self._finished.issuperset(self._indexes.names)

    def nearest(self, vector: bytes, count: int, among: Sequence[str] | None) -> list[Place]:
        statement = _BY_SCAN if among is None else _BEST_OF_ITEMS
        if (
            among is None
            and count <= WIDEST_SEARCH
            and self._indexes.vectors_name in self._finished
        ):
            self._tx.ask(_WIDEN, count=str(count))
            statement = _BY_GRAPH
        found = self._run(
            _text(statement),
            vector=Halves(vector),
            dimensions=len(vector) // 2,
            model=self.model,
            digest=self._indexes.digest,
            count=count,
            among=among and list(among),
        )
        return list(map(Place._make, found))

    def matching(
        self, weights: Mapping[int, float], count: int, among: Sequence[str] | None
    ) -> tuple[list[Place], dict[int, int]]:
        if among is not None:
            uses, best = _SCANNED_USES.format(rows=_OF_ITEMS), _ONE_FOR_EACH_ITEM
        elif self._indexes.terms_name in self._finished:
            uses, best = _INDEXED_USES, "scored"
        else:
            uses, best = _SCANNED_USES.format(rows=_OF_SPACE), "scored"
        terms = list(weights)
        found = self._run(
            _text(_BY_TERMS.format(uses=uses, best=best)),
            terms=[term.to_bytes(4, "little") for term in terms],
            weights=[float(weights[term]) for term in terms],
            passages=self.size,
            count=count,
            among=among and list(among),
        )
        frequencies = {terms[place - 1]: frequency for place, frequency, *_ in found if place}
        return [Place(*row[2:]) for row in found if not row[0]], frequencies

    def ends(self, count: int) -> list[Place]:
        return list(map(Place._make, self._run(_ENDS, count=count)))

    def around(self, item_ids: Collection[str], count: int) -> list[Place]:
        return [Place(id, 0) for (id,) in self._run(_AROUND, ids=list(item_ids), count=count)]

    def items(
        self, kinds: Collection[str], since: int | None, until: int | None, now: int
    ) -> Iterator[Sequence[str]]:
        bounds = {
            "since": -(2**62) if since is None else since,
            "until": 2**62 if until is None else until,
        }
        after = ""
        while True:
            page = self._run(_ITEMS, kinds=list(kinds), now=now, after=after, **bounds)
            yield from page
            if len(page) < _PAGE:
                return
            after = page[-1][0]

    def index_rows(self, places: Collection[Place]) -> Sequence[Sequence[Any]]:
        ids, numbers = [place.item_id for place in places], [place.number for place in places]
        return self._run(_ROWS, ids=ids, numbers=numbers, model=self.model)

    def _run(self, statement: Any, **parameters: Any) -> Sequence[Any]:
        return self._tx.ask(statement, of_space=self._indexes.space, **parameters).rows
