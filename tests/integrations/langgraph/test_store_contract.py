"""Random operations give the same answers on WellkeptStore as on InMemoryStore."""

import random
from collections import Counter

import pytest
from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from wellkept.integrations.langgraph import WellkeptStore

LABELS = ["foo", "foobar", "a/b", "a%2Fb", "é\ud800", "x" * 600, "x" * 600 + "y"]
KEYS = ["k", "K", "", "#", "a\0b", "k" * 900]
SCALARS = [None, True, 1, 1.0, 10, "10", "a", "a\0", "\ud800", 2**70]
ALL = 1000


def path(chance, least=1, labels=LABELS):
    # Mostly the first few labels, so that paths meet.
    weights = [4, 2, *[1] * (len(labels) - 2)]
    return tuple(chance.choices(labels, weights, k=chance.randint(least, 2 + least)))


def anything(chance, depth=0):
    match chance.randrange(5) if depth < 2 else 0:
        case 3:
            return [anything(chance, depth + 1) for _ in range(chance.randrange(3))]
        case 4:
            return {key: anything(chance, depth + 1) for key in chance.sample("pq", depth + 1)}
    return chance.choice(SCALARS)


def value(chance):
    extra = {key: anything(chance) for key in chance.sample(["v", "it's", "a.b"], 2)}
    return {"n": chance.choice([2, 9, 9.5, 10, "11"]), "in": {"n": chance.randrange(4)}, **extra}


def some_filter(chance):
    ordering = {chance.choice(["$gt", "$gte", "$lt", "$lte"]): chance.choice([2, 9, "10"])}
    key = chance.choice(["v", "it's", "a.b", "absent"])
    return chance.choice(
        [
            None,
            {"n": ordering},
            {"in": {"n": ordering}, "n": {"$ne": 9, "$lt": 11}},
            {key: anything(chance)},
            {key: {chance.choice(["$eq", "$ne"]): anything(chance)}},
        ]
    )


def some_op(chance, written):
    place = chance.choice(written) if written and chance.random() < 0.6 else None
    namespace, key = place or (path(chance), chance.choice(KEYS))
    match chance.randrange(8):
        case 0 | 1 | 2:
            written.append((namespace, key))
            return PutOp(namespace, key, value(chance), index=chance.choice([None, False, ["v"]]))
        case 3:
            return PutOp(namespace, key, None)
        case 4:
            return GetOp(namespace, key)
        case 5 | 6:
            return SearchOp(namespace[: chance.randrange(4)], some_filter(chance), limit=ALL)
    conditions = tuple(
        MatchCondition(end, path(chance, 0, ["*", *LABELS]))
        for end in chance.sample(["prefix", "suffix"], chance.randrange(3))
    )
    depth, limit = chance.choice([None, 1, 2]), chance.choice([2, ALL])
    return ListNamespacesOp(conditions, depth, limit, offset=chance.randrange(2))


def plain(op, result):
    """Without times. Namespaces may come in another order, but not the items of one."""
    if isinstance(op, GetOp):
        return result and (result.namespace, result.key, repr(result.value))
    if isinstance(op, SearchOp):
        by_namespace = sorted(result, key=lambda item: item.namespace)
        return [(item.namespace, item.key, repr(item.value), item.score) for item in by_namespace]
    return result


def expected_of(reference, ops):
    """InMemoryStore's answers, less the empty namespaces that it lists."""
    tidy = InMemoryStore()
    held = reference.search((), limit=ALL)
    tidy.batch([PutOp(item.namespace, item.key, item.value) for item in held])
    return [
        tidy.batch([op])[0] if isinstance(op, ListNamespacesOp) else result
        for op, result in zip(ops, reference.batch(ops), strict=True)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_random_batches(keyword_db, seed):
    chance, written, answered = random.Random(seed), [], Counter()
    ours, reference = WellkeptStore(keyword_db), InMemoryStore()
    for _ in range(70):
        ops = [some_op(chance, written) for _ in range(chance.choice([1, 1, 6]))]
        results = zip(ops, ours.batch(iter(ops)), expected_of(reference, ops), strict=True)
        for op, result, expected in results:
            assert plain(op, result) == plain(op, expected), op
            answered[type(op)] += bool(result)
    assert all(answered[kind] >= 3 for kind in (GetOp, SearchOp, ListNamespacesOp))


def scatter(texts):
    """Far apart for different texts, with cosines of either sign."""
    return [[chance.gauss() for _ in range(4)] for chance in map(random.Random, texts)]


@pytest.mark.parametrize("fields", [None, ["title", "parts[*].text"], ["{title,in.n}", "absent"]])
def test_random_searches_with_a_users_model(keyword_db, fields):
    chance, index = random.Random(str(fields)), {"dims": 4, "embed": scatter, "fields": fields}
    ours, reference = WellkeptStore(keyword_db, index=index), InMemoryStore(index=index)
    for number in range(30):
        parts = [{"text": f"part {number} {n}"} for n in range(chance.randrange(3))]
        item = {"title": f"title {number}", "parts": parts, "n": number % 12, "in": {"n": number}}
        namespace = ("docs", "ab"[number // 15])
        indexed = chance.choice([None, None, False, ["parts[-1].text"]])
        for store in ours, reference:
            store.put(namespace, str(number), item, index=indexed)
    for number in range(25):
        prefix = chance.choice([(), ("docs",), ("docs", "a")])
        asked = {"query": f"query {number}", "filter": some_filter(chance)}
        asked["limit"] = chance.choice([1, 3, 40])
        found, expected = ours.search(prefix, **asked), reference.search(prefix, **asked)
        scores = {
            item.key: item.score for item in reference.search(prefix, **asked | {"limit": 99})
        }
        # Our vectors have fewer bits, so items that all but tie may swap places.
        assert [i.score for i in found] == pytest.approx([i.score for i in expected], abs=0.02)
        assert [i.score for i in found] == pytest.approx([scores[i.key] for i in found], abs=0.02)
        assert [i.key for i in found if i.score is None] == [
            i.key for i in expected if i.score is None
        ]
