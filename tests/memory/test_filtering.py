"""What was derived passes a filter only if all its sources do, and a date means the whole day."""

from datetime import UTC, date, datetime

import pytest

import wellkept
from tests.support.learning import echo

PUBLIC = {"private": {"$ne": True}}
PRIVATE = {"private": True}


@pytest.fixture
def ada(url):
    with wellkept.connect(url, embedder="none", llm=echo) as db:
        yield db.memory("ada")


def say(memory, content, metadata=None, conversation="default", **more):
    message = {"role": "user", "content": content, "metadata": metadata} | more
    return memory.conversation(conversation).add(message)[0]


def derive(memory):
    """Each word that was said becomes an entity and a fact, from which two more follow."""
    for premise, conclusion in [("said", "knows"), ("knows", "recalls")]:
        memory.rules.add(conclusion, [("?a", premise, "?b")], [("?a", conclusion, "?b")])
    memory.learn()
    memory.facts.infer()


def kinds_that_show(memory, word, where):
    """Through every call that takes a filter."""
    context = memory.context(word, conversation="default", where=where)
    shown = {
        "facts": memory.facts.list(where=where),
        "facts by subject": memory.facts.list(subject="Ada", predicate="recalls", where=where),
        "entities": memory.entities.list(where=where),
        "entities by name": memory.entities.list(name=word, where=where),
        "recall": memory.recall(word, kinds=["fact", "entity"], where=where),
        "summaries": memory.recall(word, kinds=["summary"], where=where),
        "context": context.text,
        "turns": context.messages,
    }
    return {name for name, result in shown.items() if word in str(result)}


def test_what_was_derived_follows_its_source_s_metadata_as_that_is_edited(ada):
    told = say(ada, "insulin")
    derive(ada)
    everywhere = kinds_that_show(ada, "insulin", None)
    assert len(everywhere) == 8
    for metadata, expected in [({}, everywhere), (PRIVATE, set()), ({"tag": 1}, everywhere)]:
        ada.conversation().update(told.id, metadata=metadata)
        assert kinds_that_show(ada, "insulin", PUBLIC) == expected


def test_one_private_source_among_several_is_enough(ada):
    say(ada, "insulin")
    derive(ada)
    assert ada.recall("insulin", kinds=["entity"], where=PUBLIC)
    again = say(ada, "insulin", PRIVATE, conversation="other")
    ada.learn()
    assert ada.recall("insulin", kinds=["entity", "fact"], where=PUBLIC) == []
    ada.forget(again.id)
    assert len(ada.recall("insulin", kinds=["entity", "fact"], where=PUBLIC)) == 4


def test_a_private_rule_or_premise_hides_what_follows_from_it(ada):
    premise = ada.facts.add("Ada", "said", "insulin")
    derive(ada)
    ada.rules.update(ada.rules.list()[1].id, metadata=PRIVATE)
    assert [fact.predicate for fact in ada.facts.list(where=PUBLIC)] == ["said", "knows"]
    ada.facts.update(premise.id, metadata=PRIVATE)
    assert ada.facts.list(where=PUBLIC) == []


def test_a_learned_fact_is_found_and_cleared_by_its_message_s_metadata(ada):
    say(ada, "tea", {"tenant": "x"})
    say(ada, "coffee", {"tenant": "y"})
    ada.learn()
    assert [hit.text for hit in ada.recall("said", where={"tenant": "x"})] == ["Ada said tea"]
    assert ada.facts.clear(where={"tenant": {"$ne": "y"}}) == 1
    assert [fact.object for fact in ada.facts.list()] == ["coffee"]


def test_a_derived_item_s_own_metadata_counts_too(ada):
    say(ada, "insulin")
    derive(ada)
    ada.facts.update(ada.facts.list(predicate="said")[0].id, metadata=PRIVATE)
    assert ada.facts.list(where=PUBLIC) == []


def test_annotating_an_inferred_fact_keeps_it_tied_to_its_premises(ada):
    told = say(ada, "insulin", PRIVATE)
    derive(ada)
    [inferred] = ada.facts.list(predicate="recalls")
    ada.facts.update(inferred.id, confidence=0.5, metadata={"checked": True})
    assert kinds_that_show(ada, "insulin", PUBLIC) == set()
    ada.forget(told.id)
    assert ada.facts.list() == []


@pytest.mark.parametrize(
    "edit",
    [{"subject": "Bo"}, {"predicate": "takes"}, {"at": "2020-01-01"}, {"replaces": True}],
    ids=str,
)
def test_a_corrected_inferred_fact_stays_tied_to_its_premises(ada, edit):
    told = say(ada, "insulin", PRIVATE)
    derive(ada)
    fact = ada.facts.update(ada.facts.list(predicate="recalls")[0].id, **edit)
    assert ada.facts.list(subject=fact.subject, predicate=fact.predicate) == [fact]
    assert (fact.rule, kinds_that_show(ada, "insulin", PUBLIC)) == (None, set())
    ada.forget(told.id)
    assert ada.facts.list() == []


def test_an_inferred_fact_that_is_wholly_restated_stands_alone(ada):
    say(ada, "insulin", PRIVATE)
    derive(ada)
    inferred = ada.facts.list(predicate="recalls")[0]
    stated = ada.facts.update(inferred.id, subject="Bo", predicate="likes", object="tea")
    assert (stated.premises, ada.facts.list(where=PUBLIC)) == ([], [stated])


def test_a_correction_can_not_end_its_own_premise(ada):
    say(ada, "insulin")
    derive(ada)
    before = ada.facts.list()
    with pytest.raises(wellkept.InvalidInput, match="own premises"):
        ada.facts.update(before[-1].id, predicate="said", replaces=True)
    assert ada.facts.list() == before


@pytest.mark.parametrize("order", [1, -1], ids=["stated kept", "learned kept"])
def test_a_merged_entity_hides_and_forgets_only_what_it_learned(ada, order):
    told = say(ada, "insulin", PRIVATE)
    ada.learn()
    [learned] = ada.entities.list()
    stated = ada.entities.add("Medicine", aliases=["Pills"])
    merged = ada.entities.merge(*[stated.id, learned.id][::order])
    ada.entities.update(merged.id, properties={"dose": 2})
    assert [entity.id for entity in ada.entities.list(name="insulin")] == [merged.id]
    assert kinds_that_show(ada, "insulin", PUBLIC) == set()

    ada.forget(told.id)
    [left] = ada.entities.list(name="pills", where=PUBLIC)
    assert (left.name, left.aliases, left.type) == ("Medicine", ["Pills"], None)
    assert (left.properties, kinds_that_show(ada, "insulin", None)) == ({"dose": 2}, set())


def test_a_stated_entity_that_gains_nothing_from_a_merge_stays_public(ada):
    say(ada, "tea", PRIVATE)
    ada.learn()
    [learned] = ada.entities.list()
    merged = ada.entities.merge(ada.entities.add("Tea", type="drink").id, learned.id)
    assert ada.entities.list(where=PUBLIC) == [merged]


def test_hidden_facts_take_no_places_from_the_others(ada):
    say(ada, "tea")
    say(ada, " ".join(f"secret{n}" for n in range(15)), PRIVATE)
    ada.learn()
    assert [hit.text for hit in ada.recall("said", k=1, where=PUBLIC)] == ["Ada said tea"]
    assert [f.object for f in ada.facts.list(where=PUBLIC, limit=1, newest_first=True)] == ["tea"]


def test_a_prompt_has_a_summary_only_if_all_its_messages_pass(ada):
    first = say(ada, "We land in Lisbon on 3 May.")
    for _ in range(40):
        say(ada, "ok")
    assert "Lisbon" in ada.context("zebra", conversation="default", tokens=150, where=PUBLIC).text
    ada.conversation().update(first.id, metadata=PRIVATE)
    assert ada.context("zebra", conversation="default", tokens=150, where=PUBLIC).text == ""


@pytest.mark.parametrize("private", [1, 2])
def test_a_tool_call_and_its_result_are_filtered_together(ada, private):
    turns = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "42", "tool_call_id": "1"},
        {"role": "user", "content": "Bye"},
    ]
    turns[private]["metadata"] = PRIVATE
    ada.conversation().add(turns)
    assert ada.context("zebra", conversation="default", where=PUBLIC).messages == turns[::3]


def test_a_summary_is_in_a_period_if_all_its_messages_are(ada):
    say(ada, "We land in Lisbon.", at="2024-05-01T09:00")
    say(ada, "We leave for Porto.", at="2024-05-03T09:00")
    assert ada.recall("Lisbon", kinds=["summary"], since="2024-05-01", until="2024-05-03")
    assert not ada.recall("Lisbon", kinds=["summary"], since="2024-05-02")
    assert not ada.recall("Lisbon", kinds=["summary"], until="2024-05-02")


@pytest.mark.parametrize("day", ["2024-05-01", " 20240501 ", date(2024, 5, 1)])
def test_a_date_alone_means_the_whole_day(ada, day):
    inside = ["2024-05-01T00:00", "2024-05-01T23:59:59.999999"]
    for at in ["2024-04-30T23:59:59.999999", *inside, "2024-05-02T00:00"]:
        ada.episodes.add("ran", outcome=at, at=at)
        ada.facts.add("Ada", "ran", at, at=at, replaces=True)
    assert [one.outcome for one in ada.episodes.list(since=day, until=day)] == inside
    assert len(ada.recall("ran", since=day, until=day)) == 2
    assert [fact.object for fact in ada.facts.list(as_of=day)] == inside[1:]
    for midnight in ["2024-05-01T00:00", datetime(2024, 5, 1, tzinfo=UTC)]:
        assert len(ada.episodes.list(since=day, until=midnight)) == 1
