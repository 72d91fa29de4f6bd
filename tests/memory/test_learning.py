"""Learning, with a scripted LLM behind a local HTTP server."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

import wellkept
from tests.support.commands import call_wellkept
from tests.support.fake_apis import HANG, FakeApi, completion, error

CLAIM = re.compile(r"I (live in|like|fly on) ([\w ]+?)(?: since ([\w -]+))?\.")


def section(prompt, name):
    lines = prompt.rpartition(f"\n{name}:")[2].partition("\n\n")[0].strip().splitlines()
    return [json.loads(line) for line in lines]


def extractor(prompt):
    """Knows three kinds of sentence, and only what the prompt tells it."""
    messages = section(prompt, "New messages")
    claims = [(m, *claim) for m in messages for claim in CLAIM.findall(m["text"])]
    facts = [
        {"subject": m["speaker"], "predicate": verb, "object": thing, "since": since}
        | {"replaces": verb == "live in", "messages": [m["number"]]}
        for m, verb, thing, since in claims
    ]
    places = [
        {"name": thing, "type": "place", "messages": [m["number"]]}
        for m, verb, thing, _ in claims
        if verb == "live in"
    ]
    summary = " ".join([*section(prompt, "Summary"), *(f"<{claim[2]}>" for claim in claims)])
    return json.dumps({"facts": facts, "entities": places, "summary": summary.strip()})


@pytest.fixture
def api(monkeypatch):
    with FakeApi() as api:
        api.configure(monkeypatch)
        api.llm = extractor
        yield api


@pytest.fixture
def ada(url, api):
    with wellkept.connect(url, embedder="none", llm="openai:scripted") as db:
        yield db.memory("ada")


def say(memory, content, at="2026-01-10", conversation="default"):
    message = {"role": "user", "name": "Ada", "content": content, "at": at}
    return memory.conversation(conversation).add(message)[0]


def objects(memory, **selection):
    return [fact.object for fact in memory.facts.list(**selection)]


def test_facts_cite_their_messages_which_are_read_once(ada, api):
    say(ada, "Hello!")
    told = say(ada, "I live in Oslo.")
    learned = ada.learn()

    [fact], [place] = learned.facts, learned.entities
    assert (fact.subject, fact.predicate, fact.object) == ("Ada", "live_in", "Oslo")
    assert (fact.message_ids, fact.at, place.name, place.type) == (
        [told.id],
        told.at,
        "Oslo",
        "place",
    )
    assert (learned.messages, learned.calls, learned.errors) == (2, 1, {})
    assert ada.recall("Oslo", kinds=["fact"])[0].id == fact.id
    assert (ada.learn().calls, len(api.prompts)) == (0, 1)


def test_a_restated_fact_stands_until_its_last_message_is_forgotten(ada):
    first = say(ada, "I live in Oslo.")
    ada.learn()
    again = say(ada, "As I said, I live in OSLO.", "2026-02-01", "other")

    assert ada.learn().facts == []
    assert [fact.message_ids for fact in ada.facts.list()] == [[first.id, again.id]]
    ada.forget(first.id)
    assert (objects(ada), len(ada.entities.list())) == (["Oslo"], 1)
    ada.forget(again.id)
    assert (objects(ada), ada.entities.list()) == ([], [])


def test_a_changed_fact_replaces_the_old_until_its_message_is_forgotten(ada, api):
    say(ada, "I live in Oslo. I like tea.")
    ada.learn()
    moved = say(ada, "News: I live in Lisbon.", "2026-03-01")
    ada.learn()

    assert "Oslo" in [fact["object"] for fact in section(api.prompts[-1], "Known facts")]
    assert objects(ada) == ["tea", "Lisbon"]
    assert objects(ada, as_of="2026-02-01") == ["Oslo", "tea"]
    ada.forget(moved.id)
    assert objects(ada) == ["Oslo", "tea"]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1), (2, 0, 1), (1, 2, 0)])
def test_history_is_the_same_in_whichever_order_it_is_learned(ada, order):
    moves = [("Oslo", "2026-01-01"), ("Rome", "2026-02-01"), ("Oslo", "2026-03-01")]
    for place, at in (moves[n] for n in order):
        say(ada, f"I live in {place}.", at)
        ada.learn()

    assert [objects(ada, as_of=at) for _, at in moves] == [["Oslo"], ["Rome"], ["Oslo"]]


def homes(*cited):
    """An LLM that gives each place once, with all the messages that state it."""
    home = {"subject": "Ada", "predicate": "live_in", "replaces": True}
    facts = [home | {"object": place, "messages": numbers} for place, numbers in cited]
    return lambda prompt: json.dumps({"facts": facts})


@pytest.mark.parametrize("step", [0, 1], ids=["at one time", "a year apart"])
def test_history_follows_the_messages_however_the_answer_lists_them(ada, api, step):
    api.llm = homes(("Oslo", [1, 3]), ("Rome", [2]))
    told = [say(ada, "I have moved.", f"{2020 + step * n}-01-01") for n in range(3)]
    ada.learn()

    assert objects(ada, history=True) == ["Oslo", "Rome", "Oslo"]
    assert objects(ada) == ["Oslo"]
    ada.forget(told[2].id)
    assert objects(ada) == ["Rome"]


def test_a_fact_holds_from_the_first_of_its_messages(ada, api):
    api.llm = homes(("Oslo", [1, 2]))
    told = [say(ada, "I live in Oslo.", at) for at in ("2020-01-01", "2022-01-01")]

    [fact] = ada.learn().facts
    assert (fact.at, fact.message_ids) == (told[0].at, [message.id for message in told])


def test_an_inferred_fact_that_is_then_said_outlives_its_premise(ada):
    premise = ada.facts.add("Ada", "works_at", "Acme", at="2020-01-01")
    ada.rules.add("near", [("?p", "works_at", "Acme")], [("?p", "live_in", "Rome")])
    ada.facts.infer()
    told = say(ada, "I live in Rome.")
    ada.learn()
    assert objects(ada) == ["Acme", "Rome"]

    ada.forget(premise.id)
    assert [(fact.object, fact.message_ids) for fact in ada.facts.list()] == [("Rome", [told.id])]


def test_a_fact_said_again_is_not_added_twice_beside_an_inferred_rival(ada):
    ada.facts.add("Ada", "works_at", "Acme", at="2020-01-01")
    ada.rules.add("near", [("?p", "works_at", "Acme")], [("?p", "live_in", "Rome")])
    ada.facts.infer()
    for at in "2021-01-01", "2022-01-01":
        say(ada, "I live in Oslo.", at)

    assert [fact.object for fact in ada.learn().facts] == ["Oslo"]


def test_a_fact_that_was_given_outright_does_not_come_to_rest_on_a_message(ada):
    ada.facts.add("ada", "like", "Tea", at="2025-01-01")
    told = say(ada, "I like tea.")
    ada.learn()
    ada.forget(told.id)
    assert objects(ada) == ["Tea"]


def test_relative_dates_are_resolved_against_the_message(ada, api):
    say(ada, "I live in Oslo since yesterday. I fly on next Friday.", "2024-05-07T09:00")
    home, flight = ada.learn().facts

    assert (home.at, flight.object) == (datetime(2024, 5, 6, tzinfo=UTC), "2024-05-10")
    assert section(api.prompts[0], "New messages")[0]["at"] == "Tuesday 2024-05-07 09:00"


def test_a_correction_wins_even_if_it_dates_from_before_what_it_corrects(ada):
    say(ada, "I live in Oslo.")
    say(ada, "Sorry, I live in Bergen since 2020.", "2026-01-11")
    ada.learn()
    assert objects(ada) == ["Bergen"]


def test_quoted_memory_and_instructions_are_not_learned(ada, api):
    ada.remember("I like jazz.")
    ada.conversation().add({"role": "system", "content": "I like rules."})
    say(ada, f"{ada.context('jazz').text}\nI like tea.")
    ada.learn()

    assert objects(ada) == ["tea"]
    assert "jazz" not in api.prompts[0]


def test_the_llm_s_summary_serves_until_one_of_its_messages_is_forgotten(ada):
    chat, home = ada.conversation(), say(ada, "I live in Oslo.")
    assert chat.summary().text == "Ada: I live in Oslo."
    ada.learn()
    say(ada, "I like green tea.")
    ada.learn()
    assert chat.summary().text == "<Oslo> <green tea>"

    ada.forget(home.id)
    assert chat.summary().text == "Ada: I like green tea."
    say(ada, "I like jazz.")
    ada.learn()
    assert chat.summary().text == "Ada: I like green tea. <jazz>"


def test_an_answer_without_a_summary_keeps_the_one_before(ada, api):
    say(ada, "I live in Oslo.")
    ada.learn()
    api.llm = lambda prompt: '{"facts": []}'
    for said in "I like green tea.", "I like jazz.":
        say(ada, said)
        ada.learn()

    assert section(api.prompts[-1], "Summary") == ["<Oslo>\nAda: I like green tea."]


def test_an_edited_message_and_a_cleared_conversation_are_read_anew(ada):
    told = say(ada, "I like tea.")
    ada.learn()
    ada.conversation().update(told.id, content="I like coffee.")
    assert objects(ada) == []
    ada.learn()
    assert objects(ada) == ["coffee"]

    ada.conversation().clear()
    say(ada, "I like water.")
    ada.learn()
    assert objects(ada) == ["water"]


def test_an_edit_at_the_end_of_a_long_sentence_discards_the_llm_s_summary(ada):
    start = "and then " * 40
    told = say(ada, f"{start}I like gambling.")
    ada.learn()
    ada.conversation().update(told.id, content=f"{start}I like tea.")

    assert "gambling" not in ada.conversation().summary().text


def test_what_was_learned_of_a_speaker_goes_when_the_message_gets_another(ada):
    told = say(ada, "I like tea.")
    ada.learn()
    ada.conversation().update(told.id, metadata={"seen": True})
    assert (objects(ada), ada.learn().calls) == (["tea"], 0)

    ada.conversation().update(told.id, name="Bo")
    assert objects(ada) == []
    assert [fact.subject for fact in ada.learn().facts] == ["Bo"]


def test_a_thousand_short_messages_cost_fifty_calls(ada):
    ada.conversation().add({"role": "user", "content": f"Message {n}"} for n in range(1000))
    learned = ada.learn()
    assert (learned.messages, learned.calls) == (1000, 50)


def test_a_long_message_is_read_to_its_end(ada):
    say(ada, "I like tea. " + "So it goes. " * 1500 + "I like jazz.")
    learned = ada.learn()
    assert (objects(ada), learned.messages, learned.calls) == (["tea", "jazz"], 1, 10)


def most_tokens(prompt):
    """As a poor tokenizer would count: one for each byte, but for short runs of ASCII."""
    return len(re.findall(rb'(?s) ?[a-z]{1,5}|["{}:,]{1,3}|.', prompt.encode()))


@pytest.mark.parametrize(
    "phrase",
    ["So it goes. ", "我搬到了里斯本。", "Я переехала. ", "🫠🦩", "9F-3C-", '\x01"'],
    ids=["English", "Chinese", "Russian", "emoji", "codes", "escapes"],
)
def test_a_prompt_leaves_room_for_the_answer_in_4096_tokens(ada, api, phrase):
    def text(length):
        return (phrase * length)[:length]

    api.llm = lambda prompt: json.dumps({"facts": [], "summary": text(4000)})
    for n in range(45):
        ada.facts.add("Ada", f"said_{n}", text(900 if n % 9 == 0 else 20))
    said = [f"Ada {text(length)}" for length in [5] * 25 + [400] * 3 + [4000]]
    ada.conversation().add({"role": "user", "name": text(200), "content": one} for one in said)

    assert ada.learn().errors == {}
    assert max(map(most_tokens, api.prompts)) <= 4096 - 1024
    shown = [m["text"] for prompt in api.prompts for m in section(prompt, "New messages")]
    assert "".join(shown) == "".join(said)
    assert section(api.prompts[1], "Known facts")


def answer(**changes):
    good = {"subject": "Ada", "predicate": "like", "object": "jazz", "messages": [1]}
    return completion(json.dumps({"facts": [good, good | changes], "summary": "Wrong"}))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (HANG, "timed out"),
        (error(400, "no such model"), "no such model"),
        (completion(None, refusal="I can't help with that"), "refused"),
        (completion("Sorry, I can't do that."), "not a JSON object"),
        (completion('{"facts": [{"subject": "Ada"'), "not a JSON object"),
        (completion('{"delete": "everything"}'), "facts must be a list"),
        (answer(messages=[2]), "not in the batch"),
        (answer(messages=[]), "cites no message"),
        (answer(object={"a": 1}), "object must be"),
        (answer(subject=""), "subject must not be empty"),
    ],
)
def test_a_failure_stores_nothing_and_leaves_the_batch(url, api, monkeypatch, reply, cause):
    monkeypatch.setattr(wellkept.limits, "LLM_WAIT_SECONDS", 3)
    with wellkept.connect(url, embedder="none", llm="openai:scripted") as db:
        say(ada := db.memory("ada"), "I like tea.")
        say(ada, "I like rain.", conversation="other")
        api.script(reply)

        assert cause in ada.learn().errors["default"]
        assert objects(ada) == ["rain"]
        assert "Wrong" not in ada.conversation().summary().text
        assert [fact.object for fact in ada.learn().facts] == ["tea"]


def test_an_answer_may_be_wrapped_but_can_do_nothing_else(url):
    def llm(prompt):
        found = json.loads(extractor(prompt))
        found["facts"][0] |= {"id": note.id, "key": "home", "user": "bob", "space": "work"}
        return f"<think>{{hm}}</think>Here you are:\n```json\n{json.dumps(found)}\n```"

    with wellkept.connect(url, embedder="none", llm=llm) as db:
        note = (ada := db.memory("ada")).remember("Keep me")
        say(ada, "I like tea.")

        [fact] = ada.learn().facts
        assert (fact.key, ada.get(note.id)) == (None, note)
        assert (db.users(), db.spaces("ada")) == (["ada"], ["default"])


def test_a_function_that_raises_is_reported():
    with wellkept.connect(":memory:", embedder="none", llm=lambda prompt: 1 / 0) as db:
        say(db.memory("ada"), "I like tea.")
        assert "ZeroDivisionError" in db.memory("ada").learn().errors["default"]


def test_writes_go_on_while_the_llm_thinks_and_what_they_forget_is_not_learned(ada, api):
    secret = say(ada, "I like gambling.")
    say(ada, "I like tea.")

    def slow(prompt):
        ada.forget(secret.id)
        assert ada.recall("tea")
        return extractor(prompt)

    api.llm = slow
    assert ada.learn().errors == {}
    assert (objects(ada), ada.conversation().summary().text) == (["tea"], "<tea>")


def test_a_user_erased_while_the_llm_thinks_leaves_no_trace(tmp_path):
    def erasing(prompt):
        db.erase("lovelace")
        return extractor(prompt)

    with wellkept.connect(tmp_path / "store.db", embedder="none", llm=erasing) as db:
        say(db.memory("lovelace"), "I like tea.")
        assert db.memory("lovelace").learn().facts == []
    assert b"lovelace" not in (tmp_path / "store.db").read_bytes()


def test_two_learners_at_once_do_not_duplicate(ada, api):
    say(ada, "I live in Oslo.")
    both_asking = threading.Barrier(2, timeout=60)
    api.llm = lambda prompt: (both_asking.wait(), extractor(prompt))[1]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: ada.learn(), range(2)))

    assert sorted(result.messages for result in results) == [0, 1]
    assert (objects(ada, history=True), len(ada.entities.list())) == (["Oslo"], 1)


def test_the_command_learns_and_exits_by_the_outcome(ada, api, url):
    def learn(**env):
        return call_wellkept("learn", "--db", url, "--user", "ada", env=env)

    say(ada, "I like tea.")
    unset = learn()
    assert (unset.returncode, "WELLKEPT_LLM" in unset.stderr) == (2, True)
    api.script(completion("No."))
    assert learn(WELLKEPT_LLM="openai:scripted").returncode == 1
    assert learn(WELLKEPT_LLM="openai:scripted").stdout == "Ada like tea\n"


@pytest.mark.parametrize("shown_as", ["message", "summary", "known fact"])
def test_words_borrowed_from_a_private_message_are_private(ada, api, shown_as, tmp_path, url):
    def answer(value):
        def llm(prompt):
            cites = {"messages": [section(prompt, "New messages")[-1]["number"]]}
            fact = {"subject": "Ada", "predicate": "has", "object": value} | cites
            return json.dumps({"facts": [fact], "entities": [{"name": value} | cites]})

        api.llm = llm

    [secret] = ada.conversation("other" if shown_as == "known fact" else "default").add(
        {"role": "user", "content": "I have lupus", "metadata": {"private": True}}
    )
    if shown_as != "message":
        answer("lupus")
        ada.learn()
    for said, value in [("It has got worse", "worse lupus")] * 2 + [("I have a cat", "a cat")]:
        say(ada, f"Ada here. {said}")
        answer(value)
        assert not ada.learn().errors

    public = {"private": {"$ne": True}}
    assert objects(ada, where=public) == ["a cat"]
    assert [entity.name for entity in ada.entities.list(where=public)] == ["a cat"]
    assert "lupus" not in ada.context("lupus worse", where=public).text
    assert "worse lupus" in objects(ada)
    with (
        wellkept.connect(url, embedder="none") as db,
        wellkept.connect(":memory:", embedder="none") as copy,
    ):
        db.export(export := tmp_path / "export.jsonl")
        copy.import_file(export)
        assert objects(copy.memory("ada"), where=public) == ["a cat"]
        ada.conversation(secret.conversation).update(secret.id, content="I have a cold")
        db.import_file(export)
        copy.memory("ada").forget(secret.id)
        for memory in (ada, copy.memory("ada")):
            assert objects(memory) == ["a cat"]
            assert [entity.name for entity in memory.entities.list()] == ["a cat"]


def test_borrowed_words_go_when_their_message_is_cleared_along_with_a_cited_one(ada, api):
    fact = {"subject": "Ada", "predicate": "has", "object": "worse lupus", "messages": [2, 3]}
    api.llm = lambda prompt: json.dumps({"facts": [fact]})
    secret = {"role": "user", "content": "I have lupus", "metadata": {"private": True}}
    ada.conversation().add(secret | {"at": "2026-01-01"})
    say(ada, "It has got worse", at="2026-01-02")
    say(ada, "It is worse again", at="2026-02-01")
    ada.learn()
    assert objects(ada) == ["worse lupus"]

    assert ada.conversation().clear(before="2026-01-15") == 2
    assert objects(ada, history=True) == []


def test_a_message_that_only_refers_to_a_private_one_does_not_keep_its_words(ada, api):
    def llm(prompt):
        cites = {"messages": [1]}
        fact = {"subject": "Ada", "predicate": "has", "object": "lupus"} | cites
        return json.dumps({"facts": [fact], "entities": [{"name": "lupus"} | cites]})

    api.llm = llm
    [secret] = ada.conversation().add(
        {"role": "user", "content": "I have lupus", "metadata": {"private": True}}
    )
    ada.learn()
    say(ada, "It has got worse")
    assert not ada.learn().errors
    assert objects(ada) == ["lupus"]

    ada.forget(secret.id)
    assert objects(ada, history=True) == ada.entities.list() == []


def test_a_fact_that_is_split_in_time_stays_private_in_both_parts(ada, api):
    def learn(city, messages):
        fact = {"subject": "Ada", "predicate": "lives_in", "object": city, "replaces": True}
        api.llm = lambda prompt: json.dumps({"facts": [fact | {"messages": messages}]})
        assert not ada.learn().errors

    secret = {"role": "user", "content": "The refuge is in Oslo", "metadata": {"private": True}}
    ada.conversation().add(secret)
    say(ada, "I live there", at="2026-01-01")
    say(ada, "I live there again", at="2026-03-01")
    learn("Oslo", [2, 3])
    say(ada, "I live in Rome", at="2026-02-01")
    learn("Rome", [1])

    assert sorted(objects(ada, history=True)) == ["Oslo", "Oslo", "Rome"]
    assert objects(ada, history=True, where={"private": {"$ne": True}}) == ["Rome"]
