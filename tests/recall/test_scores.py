import numpy as np
import pytest

import wellkept
from tests.recall.everyday import CORRECTIONS, PARAPHRASED, PLAIN, UNRELATED
from wellkept.common.settings import DEFAULT_MODEL
from wellkept.providers.embedders import make_embedder


class Crowded:
    """Like many models, it gives unrelated texts a cosine near 0.75."""

    name = "crowded"

    def embed(self, texts):
        vectors = make_embedder(DEFAULT_MODEL).embed(texts)
        return [np.append(vector / np.linalg.norm(vector), 1.7) for vector in vectors]


def fill(memory, shape):
    if shape == "notes":
        for text in PLAIN.values():
            memory.remember(text)
    else:
        memory.conversation().add([{"role": "user", "content": text} for text in PLAIN.values()])


@pytest.mark.parametrize("shape", ["notes", "messages"])
@pytest.mark.parametrize("embedder", [None, "none", Crowded()], ids=["default", "none", "crowded"])
def test_a_plain_answer_scores_high_and_an_unrelated_query_low(embedder, shape):
    with wellkept.connect(":memory:", embedder=embedder) as db:
        memory = db.memory("ada")
        fill(memory, shape)
        best = {query: memory.recall(query, k=1, min_score=0.5) for query in PLAIN}
        assert {query: hit.text for query, hits in best.items() for hit in hits} == PLAIN
        assert [query for query in UNRELATED if memory.recall(query, min_score=0.3)] == []


def test_scores_mean_the_same_in_a_space_of_one_note(either):
    either.remember("Allergic to peanuts")
    assert either.recall("What am I allergic to?")[0].score > 0.5
    assert [query for query in UNRELATED if either.recall(query, min_score=0.3)] == []


def test_a_paraphrase_scores_high(by_meaning):
    fill(by_meaning, "notes")
    best = {query: by_meaning.recall(query, k=1, min_score=0.5) for query in PARAPHRASED}
    assert {query: hit.text for query, hits in best.items() for hit in hits} == PARAPHRASED


def test_a_paraphrase_that_the_model_barely_sees_still_comes_first(by_meaning):
    fill(by_meaning, "notes")
    assert "wifi password" in by_meaning.recall("How do I get on the internet?")[0].text


@pytest.mark.parametrize("shape", ["notes", "messages"])
def test_one_word_shared_in_another_sense_scores_low(by_meaning, shape):
    fill(by_meaning, shape)
    queries = ["black holes", "green energy", "spring framework", "What size is the sun?"]
    assert [query for query in queries if by_meaning.recall(query, min_score=0.3)] == []
    queries = ["cabin address", "Oslo trip", "When does the lease expire?"]
    assert [query for query in queries if not by_meaning.recall(query, min_score=0.5)] == []


def test_a_detail_of_a_long_passage_is_trusted_on_one_word(by_meaning):
    by_meaning.documents.add(
        "Bins go out on Thursday night. The boiler is in the cellar. Parking is free after six. "
        "Please water the tomatoes twice a week. The neighbour, Mrs Okafor, takes parcels."
    )
    assert by_meaning.recall("Who accepts parcels?")[0].score > 0.5


@pytest.mark.parametrize(
    ("note", "plain", "unrelated"),
    [
        ("Der Termin ist am Montag", "Wann ist der Termin?", "Wie hoch ist der Eiffelturm?"),
        ("La reunión es el martes", "¿Cuándo es la reunión?", "¿Cuál es la capital de Perú?"),
        ("Le chat est dans la cave", "Où est le chat ?", "Quelle est la taille de la lune ?"),
    ],
)
def test_the_small_words_of_other_languages_count_for_little(by_keyword, note, plain, unrelated):
    by_keyword.remember(note)
    assert by_keyword.recall(plain)[0].score > 0.5
    assert by_keyword.recall(unrelated, min_score=0.3) == []


def test_an_english_word_is_not_taken_for_a_small_word_of_another_language(by_keyword):
    by_keyword.remember("The war began")
    by_keyword.remember("The king came")
    first, second = by_keyword.recall("Did the king die in the war?")
    assert first.score == second.score


def test_facts_filed_as_messages_lend_each_other_nothing(by_meaning):
    fill(by_meaning, "messages")
    assert len(by_meaning.recall("Where does my sister live?", min_score=0.5)) == 1


def test_a_score_does_not_depend_on_k_or_on_a_filter(by_meaning):
    fill(by_meaning, "notes")
    by_meaning.remember("I sold the car", metadata={"sold": True})
    scores = {hit.text: hit.score for hit in by_meaning.recall("What car do I drive?")}
    [hit] = by_meaning.recall("What car do I drive?", k=1, where={"sold": True})
    assert hit.score == scores["I sold the car"]


@pytest.mark.parametrize(("query", "earlier", "later"), CORRECTIONS)
def test_a_correction_comes_before_what_it_corrects(by_meaning, query, earlier, later):
    by_meaning.conversation("b").add({"role": "user", "content": later, "at": "2024-06-01"})
    by_meaning.conversation("a").add({"role": "user", "content": earlier, "at": "2024-01-01"})
    by_meaning.remember("Actually, the new kettle leaks now")
    assert [hit.text for hit in by_meaning.recall(query, k=2)] == [later, earlier]
    assert by_meaning.recall(query, k=1)[0].text == later


def test_a_correction_comes_first_by_keyword_too(by_keyword):
    by_keyword.remember("The meeting is on Tuesday")
    by_keyword.remember("The meeting with the auditors from Leeds was moved to Thursday")
    assert "Thursday" in by_keyword.recall("When is the meeting?")[0].text


@pytest.mark.parametrize(
    ("query", "wanted", "later"),
    [
        ("room 101", "The projector is in room 101", "The projector is in room 102"),
        ("Where did I live before?", "I live in Paris", "I moved to Berlin last week"),
        ("Where do I live?", "I live in Paris", "Do I live in Berlin now?"),
        ("Where do I live?", "I live in Paris", "I moved the sofa"),
        ("Where does Ingrid live?", "Ingrid lives in Oslo", "Tom moved to Bergen"),
        ("What is my dog called?", "My dog is called Biscuit", "I changed the dog's food"),
        (
            "What is my wife's birthday?",
            "My wife's birthday is 3 May",
            "My son's birthday is 9 June",
        ),
    ],
)
def test_what_is_merely_later_does_not_come_first(either, query, wanted, later):
    either.remember(wanted)
    either.remember(later)
    assert either.recall(query)[0].text == wanted
