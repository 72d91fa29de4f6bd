"""Each signal alone: it decides between passages that are otherwise alike."""

from datetime import UTC, datetime, timedelta

import pytest

import wellkept
from tests.support.embedders import Topics

LONG_REPLY = "Here are some thoughts on your garden and its roses. " + "Water them well. " * 40


def say(memory, conversation, *turns, at="2024-05-15"):
    """Each turn is "Name: words", with "assistant" or "user" for one that has no name."""
    messages = []
    for speaker, content in (turn.split(": ", 1) for turn in turns):
        voice = {"role": speaker} if speaker.islower() else {"role": "user", "name": speaker}
        messages.append({**voice, "content": content, "at": at})
    memory.conversation(conversation).add(messages)


def texts(hits):
    return [hit.text for hit in hits]


def signals_of(memory, query, text):
    return next(hit.signals for hit in memory.recall(query, k=50) if hit.text.startswith(text))


def test_an_answer_is_found_by_the_question_before_it(by_meaning):
    say(by_meaning, "a", "Bo: Which instrument do you play?", "Ada: The one my aunt left me")
    say(by_meaning, "b", "Bo: Nice weather", "Ada: The one my uncle left me")
    hits = texts(by_meaning.recall("Which instrument does Ada play?"))
    assert hits.index("The one my aunt left me") < hits.index("The one my uncle left me")
    assert signals_of(by_meaning, "instrument", "The one my aunt")["reply"] > 0


def test_keywords_add_up_across_neighbouring_turns(by_keyword):
    say(by_keyword, "a", "Bo: Tell me about Lisbon", "Ada: The hotel was lovely")
    say(by_keyword, "b", "Bo: Tell me about Leeds", "Ada: The hotel was dreary")
    hits = texts(by_keyword.recall("Lisbon hotel"))
    assert hits.index("The hotel was lovely") < hits.index("The hotel was dreary")


def test_turns_are_neighbours_across_tool_calls_but_not_across_days(by_keyword):
    say(by_keyword, "a", "user: Find Lisbon")
    by_keyword.conversation("a").add([{"role": "tool", "content": "{}", "at": "2024-05-15"}] * 3)
    say(by_keyword, "a", "assistant: The hotel is booked")
    say(by_keyword, "a", "user: The hotel is noisy", at="2024-05-20")
    assert "nearby keywords" in signals_of(by_keyword, "Lisbon hotel", "The hotel is booked")
    assert "nearby keywords" not in signals_of(by_keyword, "Lisbon hotel", "The hotel is noisy")


def test_a_forgotten_message_lends_nothing(by_keyword):
    say(by_keyword, "a", "Bo: Tell me about Lisbon", "Ada: The hotel was lovely")
    by_keyword.forget(by_keyword.recall("Lisbon")[0].id)
    assert "nearby keywords" not in signals_of(by_keyword, "Lisbon hotel", "The hotel")


@pytest.mark.parametrize("name", ["Ada", "Will", "Zoë Quinn"])
def test_the_speaker_whom_a_query_names_comes_first(either, name):
    say(either, "a", f"{name}: My car is red", "Bo: My car is blue")
    assert either.recall(f"What colour is {name.split()[0]}'s car?")[0].name == name
    assert either.recall("What will the colour of bo's car be?")[0].name == "Bo"


def test_an_agent_is_not_named_by_one_word_of_its_title(by_keyword):
    by_keyword.conversation().add(
        [
            {"role": "user", "name": "Ada", "content": "I travel by train"},
            {"role": "assistant", "name": "Travel Agent", "content": "Noted"},
        ]
    )
    assert "other speaker" not in signals_of(by_keyword, "how do I travel?", "I travel")


def test_a_named_speaker_is_embedded_in_the_first_person(url):
    topics = Topics()
    with wellkept.connect(url, embedder=topics) as db:
        say(db.memory("ada"), "a", "Ada: I drive a Volvo", "Bo: Nice")
        for query, embedded in [
            ("What did Ada tell Bo about Ada's car?", "What did I tell you about my car?"),
            ("What did I tell Bo?", "What did I tell Bo?"),
            ("Was fährt Ada?", "Was fährt Ada?"),
            ("What does Adam drive?", "What does Adam drive?"),
        ]:
            db.memory("ada").recall(query)
            assert topics.embedded[-1] == embedded


@pytest.mark.parametrize(
    "when", ["in May 2023", "on 10 May 2023", "in May", "2023-05-10", "in 2023"]
)
def test_a_date_in_the_query_picks_what_was_said_then(either, when):
    either.remember("Dinner at the harbour", at="2022-11-10")
    either.remember("Dinner at the castle", at="2023-05-10")
    either.remember("Dinner at the station", at="2024-02-10")
    assert either.recall(f"Where was dinner {when}?")[0].text == "Dinner at the castle"


def test_a_day_in_the_query_outweighs_a_slightly_better_match_from_the_next_day(either):
    either.remember("Had sushi for lunch with the whole team, by the old harbour", at="2023-05-10")
    either.remember("Had soup for lunch", at="2023-05-11")
    assert "sushi" in either.recall("What did I have for lunch on 10 May 2023?")[0].text


def test_a_date_in_a_message_is_read_from_when_it_was_said(either):
    either.remember("Last year I climbed a volcano", at="2023-09-01")
    either.remember("Last week I climbed a tower", at="2023-09-02")
    assert "volcano" in either.recall("What did I climb in 2022?")[0].text


def test_a_query_may_be_only_a_time(either):
    now = datetime.now(UTC)
    for days, text in [(40, "Painted the fence"), (7, "Fixed the boiler"), (0, "Baked bread")]:
        either.remember(text, at=now - timedelta(days))
    assert texts(either.recall("What happened last week?", min_score=0.5)) == ["Fixed the boiler"]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("When did I go hiking?", "went hiking last spring"),
        ("How many times did I go hiking?", "went hiking 4 times"),
        ("Where did I go hiking?", "went hiking near Bergen"),
    ],
)
def test_the_sort_of_answer_that_is_asked_for_comes_first(by_keyword, query, wanted):
    for ending in ["last spring", "4 times", "near Bergen", "with joy"]:
        by_keyword.remember(f"went hiking {ending}")
    assert by_keyword.recall(query)[0].text == wanted


def test_advice_brings_back_a_standing_wish(by_keyword):
    by_keyword.remember("Always book quiet hotels")
    by_keyword.remember("Saw several grand hotels")
    assert by_keyword.recall("Can you suggest hotels?")[0].text == "Always book quiet hotels"


def test_the_user_comes_before_a_long_reply_unless_that_is_asked_for(either):
    say(either, "a", "user: My roses have mildew", f"assistant: {LONG_REPLY}")
    assert either.recall("What about the roses in my garden?")[0].role == "user"
    assert either.recall("What did you say about the roses in my garden?")[0].role == "assistant"


def test_an_answer_that_only_the_assistant_gave_scores_high(either):
    reply = f"{LONG_REPLY * 3}\n\nYour booking reference is QX7TP2."
    say(either, "a", "user: Sort out my trip", f"assistant: {reply}")
    [hit] = either.recall("What is my booking reference?", min_score=0.5)
    assert "QX7TP2" in hit.text


@pytest.mark.parametrize(
    ("signal", "turns", "sign"),
    [
        ("opening", ["Ada: roses", "Bo: fine"], 1),
        ("specifics", ["Ada: roses from Kew"], 1),
        ("assent", [f"assistant: {LONG_REPLY}", "user: Yes, roses"], -1),
        ("pasted", ["user: roses" + " and so on" * 30, f"assistant: {LONG_REPLY}"], -1),
        (
            "deep in reply",
            ["user: roses", f"assistant: {'Water them well. ' * 80}\n\nPrune the roses."],
            -1,
        ),
    ],
)
def test_a_small_signal_pulls_its_way(by_keyword, signal, turns, sign):
    say(by_keyword, "a", *turns)
    [share] = [hit.signals[signal] for hit in by_keyword.recall("roses") if signal in hit.signals]
    assert share * sign > 0


def test_a_message_gains_from_a_conversation_on_the_subject(by_keyword):
    say(by_keyword, "a", "user: Roses need compost", *["user: Hm"] * 5, "user: Buy compost")
    say(by_keyword, "b", "user: Hello", "user: Get compost")
    assert texts(by_keyword.recall("roses compost"))[1:] == ["Buy compost", "Get compost"]


def test_what_was_written_down_does_not_lose_to_chatter(either):
    for n in range(5):
        say(either, f"{n}", "Bo: Is the wifi slow?", "Ada: The wifi is slow", "Bo: Bad wifi, yes")
    either.remember("The wifi password is hunter-green")
    either.documents.add("The boiler is reset with the red button.", title="House manual")
    either.facts.add("Ada", "works at", "Globex")
    assert either.recall("What is the wifi password?")[0].kind == "note"
    assert either.recall("How do I reset the boiler?")[0].kind == "document"
    assert either.recall("Where does Ada work?")[0].kind == "fact"


def test_other_languages_rank_by_the_same_signals(either):
    say(either, "a", "Jörg: Wohin fährst du im Urlaub?", "Anna: Im Urlaub fahre ich nach Sylt")
    say(either, "b", "Anna: Was war das für ein Lärm?", "Jörg: Das war der Hund")
    either.remember("Mi hermana vive en Sevilla")
    assert "Sylt" in either.recall("Wohin fährt Anna im Urlaub?")[0].text
    assert "Sevilla" in either.recall("¿Dónde vive mi hermana?")[0].text
