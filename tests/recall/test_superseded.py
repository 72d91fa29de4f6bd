"""Once `learn` has replaced a fact, the current one comes first."""

import json

import pytest

import wellkept

OLD, NEW = "I live in Leeds and I have a cat", "We got the keys to the flat in Bristol"
CURRENT = "user home Bristol"


def moving():
    cities = iter(["Leeds", "Bristol"])

    def llm(prompt):
        fact = {"subject": "user", "predicate": "home", "object": next(cities), "replaces": True}
        return json.dumps({"facts": [fact | {"messages": [1]}], "entities": [], "summary": "Hi."})

    return llm


def learned(db, old):
    memory = db.memory("ada")
    for at, text in {"2024-01-01": old, "2025-01-01": NEW}.items():
        message = {"role": "user", "content": text, "at": at, "metadata": {"day": at}}
        memory.conversation(at).add(message)
        memory.learn()
    return memory


@pytest.fixture(params=[None, "none"], ids=["default", "none"])
def ada(request, url):
    with wellkept.connect(url, embedder=request.param, llm=moving()) as db:
        yield learned(db, OLD)


def test_the_current_fact_comes_before_the_old_words(ada):
    hits = ada.recall("Where do I live?")
    assert hits[0].text == ada.recall("Where do I live?", k=1)[0].text == CURRENT
    assert "superseded" in next(hit for hit in hits if hit.text == OLD).signals
    assert all(sum(hit.signals.values()) == pytest.approx(hit.score) for hit in hits)


def test_the_old_words_still_answer_other_questions(ada):
    for query in ("Do I have a cat?", "Where did I live before?", "When did I live in Leeds?"):
        assert ada.recall(query)[0].text == OLD


def test_a_prompt_marks_the_old_words(ada):
    for prompt in (ada.context("Where do I live?"), ada.profile()):
        assert CURRENT in prompt.text
        assert f"{OLD} [no longer true: user home Leeds]" in prompt.text


def test_a_prompt_leaves_out_words_that_told_only_the_old_fact(url):
    with wellkept.connect(url, llm=moving()) as db:
        ada = learned(db, "I live in Leeds")
        prompt = ada.context("Where do I live?")
        assert prompt.hits[0].text == CURRENT
        assert "Leeds" not in prompt.text
        assert "I live in Leeds [no longer true" in ada.context("Where did I live before?").text


def test_the_current_fact_obeys_the_filters(ada):
    for filters in (
        {"where": {"day": "2024-01-01"}},
        {"until": "2024-06-01"},
        {"kinds": "message"},
    ):
        assert CURRENT not in [hit.text for hit in ada.recall("Where do I live?", **filters)]
