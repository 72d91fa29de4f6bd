from datetime import UTC, datetime, timedelta
from itertools import chain, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wellkept
from wellkept import limits
from wellkept.common import values
from wellkept.memory.entities.entities import entity_draft
from wellkept.memory.facts import chaining
from wellkept.memory.facts.records import fact_draft, put_facts

TRANSITIVE = [("?a", "in", "?b"), ("?b", "in", "?c")], [("?a", "in", "?c")]


@pytest.fixture
def memory(keyword_db):
    return keyword_db.memory("ada")


def objects(facts):
    return [fact.object for fact in facts]


def recalled(memory, query):
    return [hit.text for hit in memory.recall(query, kinds=["fact"])]


def move(memory, city, year, **more):
    at = datetime(year, 1, 1, tzinfo=UTC)
    return memory.facts.add("Ada", "lives_in", city, at=at, replaces=True, **more)


def test_a_replaced_fact_is_history_and_the_others_stay(memory):
    oslo = move(memory, "Oslo", 2020)
    memory.facts.add("Ada", "likes", "tea", at="2021-01-01")
    rome = move(memory, "Rome", 2024)

    assert objects(memory.facts.list(subject="Ada")) == ["tea", "Rome"]
    assert objects(memory.facts.list(as_of="2023-12-31")) == ["Oslo", "tea"]
    assert objects(memory.facts.list(predicate="lives_in", as_of=rome.at)) == ["Rome"]
    assert objects(memory.facts.list(history=True)) == ["Oslo", "tea", "Rome"]
    assert memory.facts.get(oslo.id).ended_at == rome.at
    assert recalled(memory, "lives in Oslo") == ["Ada lives in Rome"]


def test_removing_or_moving_a_fact_repairs_the_chain(memory):
    oslo, rome, bern = (move(memory, *m) for m in [("Oslo", 2020), ("Rome", 2022), ("Bern", 2024)])
    memory.forget(rome.id)
    assert memory.facts.get(oslo.id).ended_at == bern.at

    memory.facts.update(bern.id, predicate="visited")
    assert recalled(memory, "Oslo") == ["Ada lives in Oslo"]


def test_repeating_a_keyed_write_does_not_bring_a_fact_back(memory):
    for city in ("Oslo", "Rome", "Oslo"):
        memory.facts.add("Ada", "lives_in", city, replaces=True, key=city)
    assert objects(memory.facts.list()) == ["Rome"]


def test_a_replacement_in_the_future_waits_for_its_time(memory, monkeypatch):
    move(memory, "Oslo", 2020)
    rome = move(memory, "Rome", values.now().year + 2)
    assert recalled(memory, "lives") == ["Ada lives in Oslo"]

    monkeypatch.setattr(values, "now", lambda: rome.at + timedelta(days=1))
    assert recalled(memory, "lives") == ["Ada lives in Rome"]
    assert objects(memory.facts.list()) == ["Rome"]


def test_facts_that_do_not_hold_yet_take_no_place_in_a_recall(memory):
    for i in range(12):
        memory.facts.add("Ada", "lives_in", f"Oslo {i}", at="2999-01-01")
    for i in range(3):
        memory.facts.add("Ada", "visited", f"a museum, a park and hall {i} in Oslo")

    hits = memory.recall("Ada lives in Oslo", k=2)
    assert [hit.text.split()[1] for hit in hits] == ["visited"] * 2


@pytest.mark.parametrize("replaces", [False, True])
def test_adding_a_fact_reads_only_its_neighbours_in_time(memory, rows_read, replaces):
    history = [
        fact_draft("Ada", "was", i, replaces=replaces, at=f"{1900 + i}-01-01") for i in range(99)
    ]
    with memory._space.write() as batch:
        put_facts(batch, history)

    for at in ("1800-06-01", "1950-06-01", None):
        rows_read.clear()
        memory.facts.add("Ada", "was", "there", at=at, replaces=replaces)
        assert len(rows_read) < 10


@given(st.lists(st.tuples(st.integers(2000, 2005), st.booleans(), st.booleans()), max_size=9))
def test_a_fact_ends_at_the_next_that_replaces_it_in_any_order_of_adding(plan):
    with wellkept.connect(":memory:", embedder="none") as db:
        facts = db.memory("ada").facts
        added = [facts.add("s", "p", 1, at=f"{year}-01-01", replaces=r) for year, r, _ in plan]
        for fact, (*_, removed) in zip(added, plan, strict=True):
            assert not removed or facts.delete(fact.id)
        left = sorted(facts.list(history=True), key=lambda fact: (fact.at, fact.id))
        found = {hit.id for hit in db.memory("ada").recall("p")}

    for i, fact in enumerate(left):
        assert fact.ended_at == next((later.at for later in left[i + 1 :] if later.replaces), None)
    assert found == {fact.id for fact in left if fact.ended_at is None}


@given(
    st.lists(
        st.lists(
            st.tuples(
                st.sampled_from("abcde"),
                st.sampled_from("pq"),
                st.integers(2000, 2004),
                st.booleans(),
            ),
            max_size=4,
        ),
        max_size=5,
    )
)
def test_histories_stay_right_when_facts_are_rewritten_in_batches(batches):
    with wellkept.connect(":memory:", embedder="none") as db:
        memory = db.memory("ada")
        for facts in batches:
            drafts = [
                fact_draft("s", predicate, 1, replaces=replaces, key=key, at=f"{year}-01-01")
                for key, predicate, year, replaces in facts
            ]
            with memory._space.write() as batch:
                put_facts(batch, drafts)
        left = sorted(memory.facts.list(history=True), key=lambda fact: (fact.at, fact.id))

    for i, fact in enumerate(left):
        ends = (f.at for f in left[i + 1 :] if f.replaces and f.predicate == fact.predicate)
        assert fact.ended_at == next(ends, None)


def test_what_was_learned_goes_with_the_last_of_its_messages(memory):
    move(memory, "Oslo", 2020)
    chat = memory.conversation()
    first, second = (m.id for m in chat.add([{"role": "user", "content": "Rome!"}] * 2))
    draft = fact_draft("Ada", "lives_in", "Rome", replaces=True, message_ids=[first, second])
    with memory._space.write([draft]) as batch:
        put_facts(batch, [draft])
        batch.derive(batch.put(entity_draft("Rome")).id, [first, second])

    memory.forget(first)
    assert [(fact.object, fact.message_ids) for fact in memory.facts.list()] == [("Rome", [second])]
    assert len(memory.entities.list()) == 1

    chat.update(second, content="Never mind")
    assert objects(memory.facts.list(history=True)) == objects(memory.facts.list()) == ["Oslo"]
    assert memory.entities.list() == []


def test_an_inferred_fact_names_its_rule_and_premises(memory):
    when = [("?p", "works_at", "?c"), ("?c", "based_in", "?city")]
    rule = memory.rules.add("commute", when, [("?p", "works_in", "?city")])
    memory.rules.add("idle", when, [("?p", "avoids", "?city")], active=False)
    works = memory.facts.add("Ada", "works_at", "Acme", confidence=0.8)
    based = memory.facts.add("Acme", "based_in", "Oslo")

    (fact,) = memory.facts.infer()

    assert (fact.subject, fact.predicate, fact.object) == ("Ada", "works_in", "Oslo")
    assert (fact.rule, fact.rule_id, fact.premises) == ("commute", rule.id, [works.id, based.id])
    assert fact.confidence == 0.8
    assert (memory.facts.infer(), memory.facts.list(predicate="works_in")) == ([], [fact])


CHANGES = {
    "premise forgotten": lambda m, fact, rule: m.forget(fact),
    "premise reworded": lambda m, fact, rule: m.facts.update(fact, object="z"),
    "premise doubted": lambda m, fact, rule: m.facts.update(fact, confidence=0.1),
    "premise refiled": lambda m, fact, rule: m.facts.update(fact, domain="maps"),
    "premise replaced": lambda m, fact, rule: m.facts.add("b", "in", "z", replaces=True),
    "rule forgotten": lambda m, fact, rule: m.forget(rule),
    "rule switched off": lambda m, fact, rule: m.rules.update(rule, active=False),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_inferred_fact_falls_with_what_it_rests_on(memory, change):
    rule = memory.rules.add("within", *TRANSITIVE)
    _, middle, _ = (memory.facts.add(a, "in", b) for a, b in ["ab", "bc", "cd"])
    assert len(memory.facts.infer()) == 3

    CHANGES[change](memory, middle.id, rule.id)

    assert not any(fact.rule for fact in memory.facts.list(history=True))


def test_a_long_chain_of_inferences_falls_at_once():
    with wellkept.connect(":memory:", embedder="none") as db:
        facts = db.memory("ada").facts
        when = [("?a", "is", "lit"), ("?a", "next", "?b")]
        db.memory("ada").rules.add("spread", when, [("?b", "is", "lit")])
        for i in range(300):
            facts.add(f"n{i}", "next", f"n{i + 1}")
        spark = facts.add("n0", "is", "lit")

        assert len(facts.infer()) == 300
        facts.delete(spark.id)
        assert facts.list(predicate="is") == []


def test_a_round_of_inference_tries_only_the_rules_that_its_facts_bear_on(memory, monkeypatch):
    tried, matches = [], chaining._Matcher.matches
    monkeypatch.setattr(chaining._Matcher, "matches", lambda *a: tried.append(a) or matches(*a))
    for level in range(30):
        memory.rules.add("up", [("?x", "level", level)], [("?x", "level", level + 1)])
    memory.facts.add("Ada", "level", 0)

    assert objects(memory.facts.infer()) == list(range(1, 31))
    assert len(tried) == 30


def test_rules_match_numbers_as_list_does(memory):
    for name, value in ("a", 1), ("b", 1.0), ("c", True), ("d", "1"), ("e", 1.5):
        memory.facts.add(name, "has", value)
    memory.rules.add("one", [("?x", "has", 1)], [("?x", "is", "single")])

    assert [fact.subject for fact in memory.facts.list(object=1)] == ["a", "b"]
    assert [fact.subject for fact in memory.facts.infer()] == ["a", "b"]


@given(st.sets(st.tuples(st.sampled_from("abcde"), st.sampled_from("abcde")), max_size=8))
def test_inference_reaches_the_fixed_point_on_any_graph(pairs):
    closure = set(pairs)
    while more := {(a, d) for a, b in closure for c, d in closure if b == c} - closure:
        closure |= more
    with wellkept.connect(":memory:", embedder="none") as db:
        memory = db.memory("ada")
        memory.rules.add("within", *TRANSITIVE)
        for a, b in sorted(pairs):
            memory.facts.add(a, "in", b)
        memory.facts.infer()
        assert sorted((f.subject, f.object) for f in memory.facts.list()) == sorted(closure)


NAMES = st.sampled_from("abc")
PATTERNS = st.tuples(*[st.sampled_from(["a", "b", "?x", "?y", "?z"])] * 3)


@given(
    st.sets(st.tuples(NAMES, NAMES, NAMES)), st.lists(PATTERNS, min_size=1, max_size=3), st.data()
)
def test_any_rule_concludes_what_trying_every_binding_would(stated, when, data):
    then = data.draw(st.tuples(*[st.sampled_from(sorted({"c", *chain(*when)}))] * 3))
    bindings = [dict(zip(("?x", "?y", "?z"), xyz, strict=True)) for xyz in product("abc", repeat=3)]
    ways = [[tuple(map(bound.get, p, p)) for p in (then, *when)] for bound in bindings]
    expected = set(stated)
    for _ in range(27):
        expected |= {concluded for concluded, *needed in ways if expected.issuperset(needed)}

    with wellkept.connect(":memory:", embedder="none") as db:
        ada = db.memory("ada")
        for triple in sorted(stated):
            ada.facts.add(*triple)
        ada.rules.add("any", when, [then])
        inferred = ada.facts.infer()
        triples = {
            fact.id: (fact.subject, fact.predicate, fact.object) for fact in ada.facts.list()
        }
    assert sorted(triples.values()) == sorted(expected)
    for fact in inferred:
        grounds = [triples[fact.id], *map(triples.get, fact.premises)]
        assert grounds in ([way[0], *dict.fromkeys(way[1:])] for way in ways)


@pytest.mark.parametrize("limit", ["INFERRED_FACTS", "INFERENCE_STEPS"])
def test_inference_past_a_limit_stores_nothing(memory, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 10)
    memory.rules.add("all", [("?a", "is", "?x"), ("?b", "is", "?y")], [("?a", "meets", "?b")])
    for name in "abcd":
        memory.facts.add(name, "is", "here")

    with pytest.raises(wellkept.LimitExceeded, match="limit of 10"):
        memory.facts.infer()
    assert len(memory.facts.list()) == 4


@pytest.mark.parametrize(
    ("when", "then", "named"),
    [
        ([], TRANSITIVE[1], "when"),
        (("?a", "in", "?b"), TRANSITIVE[1], r"when\[0\]"),
        (TRANSITIVE[0], [("?a", "in")], r"then\[0\]"),
        (TRANSITIVE[0], [("?a", "in", "?z")], r"\?z"),
    ],
)
def test_a_malformed_rule_is_refused(when, then, named):
    db = wellkept.connect(":memory:", embedder="none")
    with db, pytest.raises(wellkept.InvalidInput, match=named):
        db.memory("ada").rules.add("bad", when, then)
