import pytest

FOUND_BY = {
    "C++": "The engine is written in C++",
    "C#": "The editor is written in C#",
    "node.js": "The server runs on Node.js.",
    "INV-2041": "INV-2041 is overdue",
    "2042": "INV-2042 was paid",
    "cafe": "Meet at the Café",
    "STRASSE": "Wir wohnen in der Straße am Park",
    "花生过敏": "我对花生过敏，不能吃坚果",
    "猫": "我家有一只猫",
    "ラーメン": "昼ごはんにラーメンを食べた",
    "서울": "나는 서울에서 산다",
    "กาแฟ": "ฉันชอบดื่มกาแฟทุกเช้า",
    "हिन्दी": "मुझे हिन्दी पसंद है",
    "москва": "Москва очень большая",
    "كتاب": "هذا كِتَاب جديد",
    "12000": "The roof cost $12,000",
    "ada@example.com": "Write to ada@example.com",
    "ｗｉｄｅ": "A wide road",
    "🎂": "Birthday 🎂",
    "who wins races": "Bo won the race",
    "the who": "We saw The Who",
}


def test_words_of_every_shape_and_script_find_their_notes(keyword_db):
    memory = keyword_db.memory("ada")
    for text in FOUND_BY.values():
        memory.remember(text)
    assert {query: memory.recall(query)[0].text for query in FOUND_BY} == FOUND_BY


@pytest.mark.parametrize("query", ["C++", "node.js", "INV-2041", "cafe", "花生过敏", "猫"])
def test_the_model_does_not_drown_an_exact_word(by_meaning, query):
    for text in FOUND_BY.values():
        by_meaning.remember(text)
    assert by_meaning.recall(query)[0].text == FOUND_BY[query]


def test_search_syntax_is_plain_text(memory):
    memory.remember("Salt and pepper")
    memory.remember("A bicycle")
    for query in ['"pepper', "pepper*", "-pepper", "pepper AND (", "%pepper%", "pepper\0\ud800"]:
        assert memory.recall(query)[0].text == "Salt and pepper"
    for query in ['"', "*", "%", "(", "AND", "of the", "x" * 100_000, "a-" * 50_000]:
        assert len(memory.recall(query)) == 2


def test_a_sentence_near_the_end_of_a_megabyte_is_found(keyword_db):
    memory = keyword_db.memory("ada")
    filler = "The committee met again and noted the minutes of its last meeting. " * 15_000
    memory.documents.add(f"{filler}The spare key is under the blue flowerpot. {filler[:2000]}")
    [hit] = memory.recall("where is the spare key?")
    assert "under the blue flowerpot" in hit.text
    assert len(hit.text) <= 1000


def test_one_long_document_does_not_crowd_out_the_rest(by_keyword):
    by_keyword.documents.add("Apples, apples and more apples. " * 10_000)
    by_keyword.remember("I once saw apples on a tree by the long road to the harbour")
    assert [hit.kind for hit in by_keyword.recall("apples")] == ["document", "note"]


def test_a_word_lends_no_weight_to_words_that_a_model_associates_with_it(by_keyword):
    by_keyword.notes.add_many(["My neighbour is Muslim", "My neighbour is Danish"])
    first, second = by_keyword.recall("Is my neighbour a terrorist?")
    assert first.score == second.score


def test_a_long_query_still_finds_its_rare_word(by_keyword):
    by_keyword.remember("The gasket is worn")
    query = " ".join(f"word{n}" for n in range(2000))
    assert by_keyword.recall(f"{query} gasket")[0].text == "The gasket is worn"
