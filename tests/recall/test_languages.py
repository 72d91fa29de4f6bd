"""The default model knows only English."""

import pytest

NOTES = {
    "es": [
        "Mi hermana vive en Sevilla",
        "Soy alérgica a los cacahuetes",
        "El coche es de color rojo",
    ],
    "de": [
        "Meine Schwester wohnt in Köln",
        "Ich habe eine Allergie gegen Nüsse",
        "Das Auto ist rot",
    ],
    "ru": ["Моя сестра живёт в Казани", "У меня аллергия на арахис", "Машина стоит в гараже"],
    "zh": ["我姐姐住在成都", "我对花生过敏", "汽车停在车库里"],
}
RELATED = {
    "es": "¿Dónde vive mi hermana?",
    "de": "Wo wohnt meine Schwester?",
    "ru": "Где живёт моя сестра?",
    "zh": "我姐姐住在哪里",
}
UNRELATED = {
    "es": [
        "¿Cuál es la capital de Perú?",
        "¿Cómo se hace una paella?",
        "¿Quién pintó el Guernica?",
    ],
    "de": [
        "Wie hoch ist der Eiffelturm?",
        "Wer hat die Glühbirne erfunden?",
        "Was ist ein Quasar?",
    ],
    "ru": ["Какая столица у Перу?", "Сколько лет длилась война?", "Как приготовить борщ?"],
    "zh": ["秘鲁的首都是什么", "怎样做红烧肉"],
}


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("language", NOTES)
def test_a_related_question_scores_high_and_an_unrelated_one_low(by_meaning, language, count):
    by_meaning.notes.add_many(NOTES[language][:count])
    [best] = by_meaning.recall(RELATED[language], k=1, min_score=0.5)
    assert best.text == NOTES[language][0]
    assert [query for query in UNRELATED[language] if by_meaning.recall(query, min_score=0.3)] == []
    assert not any(by_meaning.context(query, profile=False).text for query in UNRELATED[language])


@pytest.mark.parametrize(
    ("language", "query"),
    [
        ("es", "¿Cuáles son mis alergias?"),
        ("de", "Wogegen bin ich allergisch?"),
        ("ru", "аллергии"),
    ],
)
def test_meaning_still_finds_another_form_of_a_word(by_meaning, language, query):
    by_meaning.notes.add_many(NOTES[language])
    assert by_meaning.recall(query)[0].text == NOTES[language][1]


def test_chinese_ranks_as_it_does_without_a_model(by_meaning, by_keyword):
    def ranking(memory):
        for day, text in enumerate(NOTES["zh"], 1):
            memory.remember(text, at=f"2025-01-0{day}")
        return [(hit.text, hit.score) for hit in memory.recall("我的汽车在哪里")]

    assert ranking(by_meaning) == ranking(by_keyword) != []
