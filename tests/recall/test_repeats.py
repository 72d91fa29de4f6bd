"""What was asked and answered many times must not bury what was said."""

import pytest

import wellkept
from tests.support.histories import MAY_3

ASKED = [
    ("Where do I work?", "You work at Acme."),
    ("Remind me, where do I work?", "You told me that you work at Acme."),
    ("Which company do I work for?", "You work for Acme."),
]
CORRECTION = "I left Acme, I work at Globex now"


def said(text, role="user", **more):
    return {"role": role, "content": text, **more}


def texts(hits):
    return [hit.text for hit in hits]


@pytest.mark.parametrize("store", ["db", "keyword_db"])
@pytest.mark.parametrize("one_chat", [True, False])
def test_a_correction_comes_before_old_questions_and_echoes(request, url, store, one_chat):
    memory = request.getfixturevalue(store).memory("ada")
    exchanges = [
        [said("I work at Acme"), said("Got it, you work at Acme.", "assistant")],
        *([said(question), said(answer, "assistant")] for question, answer in ASKED * 5),
        [said(CORRECTION)],
    ]
    for number, exchange in enumerate(exchanges):
        memory.conversation("chat" if one_chat else str(number)).add(exchange)

    found = texts(memory.recall("Where do I work?"))
    assert found[:2] == [CORRECTION, "I work at Acme"]
    assert len(found) == len(set(found))
    assert CORRECTION in memory.context("Where do I work?", tokens=150).text


def test_repeats_give_way_to_the_latest_that_passes_the_filters(keyword_db):
    memory = keyword_db.memory("ada")
    memory.conversation("a").add(said("My bike has a flat tyre and a bent wheel"))
    *_, public, private = memory.conversation("b").add(
        [said("My bike is red", metadata={"private": n == 99}) for n in range(100)]
    )
    assert len(hits := memory.recall("bike")) == 2
    assert private.id in {hit.id for hit in hits}
    assert public.id in {hit.id for hit in memory.recall("bike", where={"private": False})}


def test_the_same_words_are_no_repeat_from_another_speaker_or_in_a_note(by_keyword):
    by_keyword.conversation().add([said("I like tea", name=name) for name in ("Ann", "Bo")])
    by_keyword.remember("I like tea")
    by_keyword.remember("I like tea", at=MAY_3)
    assert len(by_keyword.recall("tea")) == 4


def test_what_is_said_again_counts_as_the_latest_word(by_meaning):
    for year, text in enumerate(["I live in Paris", "I live in Rome", "I live in Paris"], 2020):
        by_meaning.conversation(str(year)).add(said(text, at=f"{year}-01-01"))
    assert texts(by_meaning.recall("Where do I live?")) == ["I live in Paris", "I live in Rome"]


def test_an_answer_that_tells_something_new_is_no_echo(either):
    answer = "Your order ships on 5 May."
    either.conversation().add([said("I placed an order"), said(answer, "assistant")])
    best = either.recall("When does my order ship?")[0]
    assert best.text == answer
    assert "echo" not in best.signals


def test_echoes_of_equal_statements_score_as_in_a_new_process(url, keyword_db):
    memory = keyword_db.memory("ada")
    told = []
    for number in range(30):
        exchange = [said(f"tea sort{number}"), said(f"tea noted{number}", "assistant")]
        told.append(memory.conversation(f"chat {number}").add(exchange)[0])
    memory.recall("tea")
    for message in told[:4]:  # This moves them to the end of the cached index.
        memory.conversation(message.conversation).update(message.id, metadata={"seen": True})

    def scores(memory):
        return {hit.id: round(hit.score, 6) for hit in memory.recall("tea", k=60)}

    with wellkept.connect(url, embedder="none") as another:
        assert scores(memory) == scores(another.memory("ada"))


def test_the_same_question_asked_before_ranks_below_an_implied_answer(memory):
    memory.conversation("asked").add(said("What car do I drive?"))
    memory.conversation("told").add(said("I sold the Fiat and bought a Volvo"))

    assert "Volvo" in memory.recall("What car do I drive?")[0].text
