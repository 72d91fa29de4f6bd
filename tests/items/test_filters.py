import pytest

import wellkept

TRICKY_KEY = "a'); DROP TABLE items; --\"$.b"
METADATA = {
    "nine": {"n": 9, "tier": "gold"},
    "ten": {"n": 10.0, "tier": "silver", "on": True},
    "text": {"n": "10", "on": 1, "tier": None},
    "odd": {TRICKY_KEY: "\0", "a": {"b": 1}},
}
CASES = [
    ({"tier": "gold"}, ["nine"]),
    ({"n": 10}, ["ten"]),
    ({"n": {"$gt": 9}}, ["ten"]),
    ({"n": {"$gte": 9, "$lt": 10}}, ["nine"]),
    ({"n": {"$lte": "2"}}, ["text"]),
    ({"on": True}, ["ten"]),
    ({"tier": None}, ["text", "odd"]),
    ({"tier": {"$ne": "gold"}}, ["ten", "text", "odd"]),
    ({"tier": {"$in": ["gold", "silver"]}, "n": {"$eq": 9}}, ["nine"]),
    ({TRICKY_KEY: "\0"}, ["odd"]),
    ({"a": {"b": 1}}, ["odd"]),
    ({"a.b": 1}, []),
]


def test_lists_and_recall_agree_on_what_matches(keyword_db):
    ada = keyword_db.memory("ada")
    ada.notes.add_many({"text": "note", "key": k, "metadata": m} for k, m in METADATA.items())

    for where, expected in CASES:
        assert [note.key for note in ada.notes.list(where=where)] == expected, where
        assert {hit.key for hit in ada.recall("note", where=where)} == set(expected), where


def test_filters_apply_before_the_cut(memory):
    memory.notes.add_many(f"Lisbon trip plan {n}" for n in range(30))
    weak = memory.remember("Buy milk", at="2020-05-03", metadata={"list": "shopping"})
    [said] = memory.conversation().add({"role": "user", "content": "Nice weather"})

    def found(**filters):
        return [hit.id for hit in memory.recall("Lisbon trip plan", k=1, **filters)]

    assert found(where={"list": "shopping"}) == [weak.id]
    assert found(since="2020-05-03", until="2020-05-03") == [weak.id]
    assert found(kinds=["message"]) == [said.id]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"n": {"$like": 1}}, r"unknown operator '\$like'"),
        ({"n": {"$in": 1}}, "must be a list"),
        ({"n": {"$gt": None}}, "a number or text"),
        ("n = 1", "where must be a dict"),
    ],
)
def test_a_bad_filter_is_an_error_even_with_nothing_stored(where, cause):
    with wellkept.connect(":memory:") as db, pytest.raises(wellkept.InvalidInput, match=cause):
        db.memory("ada").recall("anything", where=where)


def test_true_is_not_one_at_any_depth(keyword_db):
    notes = keyword_db.memory("ada").notes
    flag, count = (notes.add("x", metadata={"a": [{"b": value}]}) for value in (True, 1))

    assert notes.list(where={"a": [{"b": True}]}) == [flag]
    assert notes.list(where={"a": [{"b": 1.0}]}) == [count]


EITHER = [{"a": 1}, {"b": 2}]
FOREIGN = [
    *(({joint: EITHER}, "$in") for joint in ("$and", "$or", "OR", "and", "NOT", "_or", "must")),
    ({"$not": {"a": 1}}, "$in"),
    ({"$contains": "a"}, "$in"),
    ({"p": {"gte": 1}}, '"$gte"'),
    ({"p": {">": 1, "<": 5}}, '"$gt"'),
    ({"p": {"_neq": 1}}, '"$ne"'),
    ({"p": {"in": [1]}}, '"$in"'),
    ({"p": {"icontains": "a"}}, "$eq $ne"),
    ({"p__lte": 1}, """{'p': {"$lte\""""),
    ({"p >=": 1}, """{'p': {"$gte\""""),
    ({"a": {"p": {"$gt": 1}}}, "within the value"),
    ({"range": {"p": {"gte": 1}}}, '"$gte"'),
    ({"field": "p", "operator": "==", "value": 1}, '{"key": value}'),
    ({"type": "eq", "key": "p", "value": 1}, '{"key": value}'),
    ({"type": "and", "filters": EITHER}, '{"key": value}'),
]


def test_another_systems_filter_is_refused_with_our_spelling(keyword_db):
    ada = keyword_db.memory("ada")
    for where, spelling in FOREIGN:
        for call in (ada.notes.list, ada.notes.clear, keyword_db.procedures().list):
            with pytest.raises(wellkept.InvalidInput) as refusal:
                call(where=where)
            assert spelling in str(refusal.value), where


def test_metadata_that_looks_like_a_filter_can_still_be_matched(keyword_db):
    notes = keyword_db.memory("ada").notes
    for metadata, _ in FOREIGN:
        note = notes.add("x", metadata=metadata)
        assert notes.list(where={k: {"$eq": v} for k, v in metadata.items()}) == [note]
    plain = {"shift": {"in": 9, "out": 17}, "$schema": "a", "range": 5, "logged in": True}
    note = notes.add("x", metadata=plain)
    assert notes.list(where=plain) == notes.list(where={"range": {"$gt": 1}}) == [note]
