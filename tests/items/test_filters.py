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


@pytest.mark.parametrize("joint", ["$and", "$or"])
def test_joined_conditions_are_refused_rather_than_matching_nothing(keyword_db, joint):
    with pytest.raises(wellkept.InvalidInput, match="has no"):
        keyword_db.memory("ada").notes.list(where={joint: [{"a": 1}, {"b": 2}]})
