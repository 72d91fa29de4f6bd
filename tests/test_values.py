import json
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import wellkept

any_text = st.text(st.characters(exclude_categories=[]) | st.sampled_from('\0\ud800\udc00\\"'))
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e308, 1e308) | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=8,
)


def test_what_goes_in_comes_out(keyword_db):
    ada = keyword_db.memory("ada")

    @given(any_text.filter(str.strip), st.dictionaries(any_text, any_json, max_size=3))
    @example("\0 \ud83d 日本 \\ud800", {"z": 1.0, "a": 1, "big": 10**40, "e": 1e20, "\0": -0.0})
    def check(text, metadata):
        stored = ada.get(ada.remember(text, key="k", metadata=metadata).id)
        # Dumps tell 1 from 1.0 and show the order of keys, which == would not.
        assert json.dumps([stored.text, stored.metadata]) == json.dumps([text, metadata])

    check()


def test_a_named_tuple_is_a_list_whatever_its_fields_are_called(keyword_db):
    order = namedtuple("Order", ["id", "items"])(7, ["tea"])
    assert keyword_db.memory("ada").working.set("order", order).value == [7, ["tea"]]


def test_odd_characters_do_not_stop_recall(memory):
    text = "peanuts \0 and \ud83d"
    memory.conversation().add({"role": "user", "content": text, "name": "A\0\ud83d"})

    assert [(hit.text, hit.name) for hit in memory.recall(text)] == [(text, "A\0\ud83d")]


def test_times_come_back_in_utc(keyword_db):
    noon = datetime(2026, 5, 3, 12, tzinfo=UTC)
    for at, expected in [
        ("2026-05-03T14:00:00+02:00", noon),
        ("2026-05-03 12:00", noon),
        (noon.astimezone(timezone(timedelta(hours=-8))), noon),
        (noon.replace(tzinfo=None), noon),
        (date(1903, 5, 3), datetime(1903, 5, 3, tzinfo=UTC)),
        (datetime.max.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)),
        (date.min, datetime.min.replace(tzinfo=UTC)),
    ]:
        ada = keyword_db.memory("ada")
        stored = ada.get(ada.remember("x, yesterday or next week", key="k", at=at).id)
        assert (stored.at, stored.at.tzinfo) == (expected, UTC)


def test_the_longest_identifiers_fit_together(keyword_db):
    user, space, name, key = (
        "".join(chr(0x4E00 + (n * 7919 + seed) % 20000) for n in range(170)) for seed in range(4)
    )
    chat = keyword_db.memory(user, space).conversation(name)
    chat.add({"role": "user", "content": "hi", "key": key})
    assert chat.get(key=key).content == "hi"


def circular():
    loop = {}
    loop["loop"] = loop
    return loop


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.remember(""), "text must not be empty"),
        (lambda m: m.remember(" \n"), "text must not be empty"),
        (lambda m: m.remember(b"x"), "text must be text, not bytes"),
        (lambda m: m.remember("x", key=7), "key must be text, not int"),
        (lambda m: m.remember("x", key="a\0"), "key must not contain NUL"),
        (lambda m: m.remember("x", key="é" * 257), "key is longer than the limit of 512 bytes"),
        (lambda m: m.remember("x", at=1700000000), "at must be a datetime"),
        (lambda m: m.remember("x", metadata=[1]), "metadata must be a dict"),
        (lambda m: m.remember("x", metadata={"a": [{1}]}), r"metadata\['a'\]\[0\] is of type set"),
        (lambda m: m.remember("x", metadata={"a": float("nan")}), r"metadata\['a'\] is nan"),
        (lambda m: m.remember("x", metadata={1: 1}), "a key of metadata must be text"),
        (lambda m: m.remember("x", metadata=circular()), "nested deeper"),
        (lambda m: m.remember("x", metadata={"a": "x" * 70_000}), "metadata is larger"),
        (lambda m: m.remember("x" * 17_000_000), "longer than the limit"),
        (lambda m: m.recall(""), "query must not be empty"),
        (lambda m: m.recall("x", k=0), "k must be at least 1"),
        (lambda m: m.recall("x", k="3"), "k must be a whole number"),
        (lambda m: m.recall("x", kinds=["notes"]), "'notes', which is none of"),
        (lambda m: m.notes.get(), "either an id or a key"),
        (lambda m: m.forget(None), "id must be text"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(call, cause):
    with wellkept.connect(":memory:", embedder="none") as db:
        with pytest.raises(wellkept.InvalidInput, match=cause):
            call(db.memory("ada"))
        assert db.users() == []
