import random
from dataclasses import astuple, replace
from datetime import UTC, datetime

import numpy as np
import pytest

from wellkept.recall.analysis.analyse import analyse
from wellkept.recall.index import vector_column as vectors
from wellkept.recall.index.index import Index, IndexRow
from wellkept.recall.ranking.lineage import Lineage
from wellkept.recall.ranking.query import Query
from wellkept.recall.ranking.ranker import rank
from wellkept.recall.ranking.statistics import Statistics

AT = datetime(2024, 5, 15, tzinfo=UTC)
WORDS = ["tea", "coffee", "Ada", "dog", "puppy", "river", "actually", "now", "ran", "yesterday?"]
KINDS = frozenset({"note", "message"})


def vector_for(seed):
    vector = np.random.default_rng(seed).random(8) - 0.2
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def random_item(number, chance, kind=None):
    """Few words, vectors and times, so that there are many ties."""
    text = " ".join(chance.choices(WORDS, k=chance.choice([1, 2, 3, 3, 300])))
    kind = kind or chance.choice(["note", "message", "message"])
    voice = (
        chance.choice([("user", "Ada"), ("assistant", None)]) if kind == "message" else [None] * 2
    )
    place = (str(number % 3), number // 3) if kind == "message" else ("", None)
    vector = chance.choice([None, *(vector_for(n).astype("<f2").tobytes() for n in range(6))])
    rest = kind, *place, chance.randrange(3), None, f'{{"n":{number}}}'
    return [
        IndexRow(f"{number:04}", n, *astuple(piece)[:4], vector, *voice, *rest)
        for n, piece in enumerate(analyse(text, AT))
    ]


def loaded(items):
    index = Index("model")
    index.add([row for rows in items for row in rows])
    return index


def query(text="tea for the dog", vector=None, **changes):
    return replace(Query(text, vector, 10, KINDS, None, None, None, 10**15, 0.0), **changes)


QUERIES = [
    query(),
    query("Where is Ada's puppy?", vector_for(1)),
    query("river in May 2024", vector_for(2), k=200),
    query(vector=vector_for(3), by_similarity=True),
]


@pytest.fixture
def items():
    chance = random.Random(0)
    return [random_item(number, chance) for number in range(300)]


@pytest.mark.parametrize("seed", range(3))
def test_an_index_that_was_kept_current_ranks_exactly_as_a_fresh_one(seed, monkeypatch):
    monkeypatch.setattr(vectors, "_BLOCK_ROWS", 16)
    chance, index, present = random.Random(seed), Index("model"), {}
    for step in range(400):
        number = chance.randrange(150)
        index.remove([f"{number:04}"])
        present.pop(number, None)
        if chance.random() < 0.8:
            present[number] = rows = random_item(number, chance)
            index.add(rows[:1])
            index.add(rows[1:])
        if step % 40 == 0 or step == 399:
            fresh = loaded(present[number] for number in sorted(present))
            assert len(index) == len(fresh)
            for asked in QUERIES:
                assert rank(index, asked) == rank(fresh, asked)


def test_hidden_kinds_and_expired_items_change_no_score(items):
    chance = random.Random(1)
    hidden = [random_item(1000 + n, chance, "event") for n in range(50)]
    expired = [
        [row._replace(expires_at=5) for row in random_item(2000 + n, chance, "note")]
        for n in range(50)
    ]
    for asked in QUERIES:
        assert rank(loaded(items + hidden + expired), asked) == rank(loaded(items), asked)


@pytest.mark.parametrize("asked", QUERIES)
def test_hits_are_distinct_in_order_and_explained(items, asked):
    hits = rank(loaded(items), asked)
    assert len({hit.item_id for hit in hits}) == len(hits) == asked.k
    scores = [hit.score for hit in hits]
    assert scores == sorted(scores, reverse=True)
    assert 0 <= scores[-1] <= scores[0] <= 1
    assert [sum(hit.shares.values()) for hit in hits] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("asked", QUERIES[1:])
def test_a_filter_that_one_item_passes_finds_it(items, asked):
    hits = rank(loaded(items), replace(asked, accepts=lambda id, text: text == '{"n":123}'))
    assert [hit.item_id for hit in hits] == ["0123"]


def test_metadata_is_tested_only_for_the_best_and_once_each(items):
    tested = []
    rank(
        loaded(items),
        query(vector=vector_for(1), accepts=Lineage().test(lambda m: not tested.append(m["n"]))),
    )
    assert len(tested) == len(set(tested)) < len(items) / 3


def test_similarity_is_the_exact_cosine():
    chance, asked = random.Random(0), vector_for(999)
    stored = [vector_for(n).astype("<f2") for n in range(200)]
    items = [[random_item(n, chance)[0]._replace(vector=stored[n].tobytes())] for n in range(200)]
    hits = rank(loaded(items), query(vector=asked, by_similarity=True))
    best = sorted((float(vector @ asked) for vector in stored), reverse=True)[:10]
    assert [hit.score for hit in hits] == [hit.similarity for hit in hits]
    assert [hit.score for hit in hits] == pytest.approx(best, abs=1e-6)


def test_a_part_given_the_statistics_of_the_whole_scores_as_the_whole():
    chance = random.Random(0)
    notes = [random_item(number, chance, "note")[:1] for number in range(200)]
    asked = query("tea river", k=1)
    tea, river = np.frombuffer(analyse(asked.text, AT)[0].terms, "<u4").tolist()
    used = [np.frombuffer(rows[0].terms, "<u4") for rows in notes]
    coffee = int.from_bytes(analyse("coffee", AT)[0].terms, "little")
    whole = Statistics(200, {term: sum(term in u for u in used) for term in (tea, river, coffee)})
    [best] = rank(loaded(notes), asked)
    assert rank(loaded([notes[int(best.item_id)]]), asked, whole) == [best]


def test_removing_everything_gives_the_memory_back(items):
    index = loaded(items)
    index.remove(rows[0].item_id for rows in items)
    assert (len(index), index.nbytes, rank(index, query())) == (0, 0, [])
