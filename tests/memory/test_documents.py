import random
import re

import pytest

import wellkept
from wellkept.memory.passages import Passages, searched_text

CODES = "| Code | Meaning |\n|---|---|\n| E01 | Lid open |\n| E04 | {} |\n"
CARE = "Wipe the case with a damp cloth, and never use a solvent on it. " * 10


def article(filler=""):
    return (
        f"# Errors\n\n## Model One\n\n{filler}\n\n### Codes\n\n{CODES.format('Tank empty')}\n"
        f"## Model Pro\n\n{filler}\n\n### Codes\n\n{CODES.format('Grinder jam')}"
    )


@pytest.fixture(scope="module", params=[None, "none"], ids=["model", "keywords"])
def store(request):
    with wellkept.connect(":memory:", embedder=request.param) as db:
        yield db


@pytest.fixture
def handbook(store, request):
    return store.shared(request.node.name)


@pytest.mark.parametrize("filler", ["", CARE], ids=["short", "long"])
@pytest.mark.parametrize(("model", "meaning"), [("Pro", "Grinder jam"), ("One", "Tank empty")])
def test_the_right_section_is_quoted_under_its_headings(handbook, filler, model, meaning):
    handbook.documents.add(article(filler), title="Errors", key="kb-7")
    query = f"What is E04 on my {model}?"

    assert handbook.recall(query)[0].headings == [f"Model {model}", "Codes"]
    for tokens in (110, 200, 2000):
        text = handbook.context(query, tokens=tokens).text
        assert "document Errors (kb-7):\n" in text
        assert re.search(rf"## Model {model} > Codes\n[^#]*\| E04 \| {meaning} \|", text)


def test_a_document_gives_every_passage_that_helps_and_no_other(handbook):
    parts = "Refunds take five days.", CARE, "Refunds go to the card that paid."
    handbook.documents.add("".join(f"## Part {n}\n{part}\n\n" for n, part in enumerate(parts)))

    context = handbook.context("How do refunds work?")
    assert f"## Part 0\n  {parts[0]}\n  ## Part 2\n  {parts[2]}\n" in context.text
    assert len(context.hits) == 1


def test_a_row_of_a_long_table_comes_with_its_header_and_page(handbook):
    rows = "".join(f"| E{n:03} | Fault number {n} |\n" for n in range(200))
    handbook.documents.add(f"Welcome\f## Codes\n| Code | Meaning |\n|---|---|\n{rows}\f")

    assert handbook.recall("E150")[0].page == 2
    text = handbook.context("E150", tokens=600).text
    assert "## Codes, page 2\n  | Code | Meaning |\n  |---|---|\n  | E" in text
    assert "| E150 |" in text


@pytest.mark.parametrize(
    "text",
    [
        "# Tea\n## Other\nx\n## **Green** ##\n```sh\n# a comment\n```\nsencha",
        "---\n# a comment\nkey: value\n---\nTea\n===\n\nGreen\n-----\nsencha",
        "===\nTea\n===\n\nGreen\n~~~~~\n\nsencha\n\n---\n",
        "= Tea\r\n\r\n== Green\r\n\r\nsencha\r\n",
    ],
)
def test_headings_however_they_are_written(handbook, text):
    handbook.documents.add(text)
    assert handbook.recall("sencha")[0].headings == ["Tea", "Green"]


def test_passages_cover_any_text_once():
    chance = random.Random(1)
    parts = [
        "# A",
        "## B",
        "===",
        "```",
        "\f",
        "| a |",
        "|-|",
        "---",
        "word " * 90,
        "\n",
        "\n",
        "\n",
    ]
    for _ in range(300):
        text = "".join(chance.choices(parts, k=chance.randrange(40))) + "end"
        body = {"title": chance.choice([None, "Title"]), "description": None, "text": text}
        whole = searched_text(body)
        covered = "".join(whole[start:end] for start, end, _ in Passages(body))
        assert "".join(covered.split()) == "".join(whole.split())


def test_one_prompt_says_where_each_line_is_from_and_has_only_the_users_profile(store):
    ada, team = store.memory("ada"), store.shared("team")
    ada.remember("I am allergic to peanuts", at="2026-01-01")
    team.conversation().add({"role": "user", "content": "I am a vegan, and I live in Oslo."})
    team.remember("Be brief", pinned=True, at="2026-01-02")
    team.documents.add(
        "A refund takes a week.", title="Money", metadata={"url": "https://a.test/r"}
    )
    store.memory("ada", "work").remember("My refund is late", at="2026-01-03")
    store.memory("bob").remember("My refund came", at="2026-01-04")
    also = [team, store.memory("ada", "work"), store.memory("bob")]

    *lines, document = ada.context("Where is my refund?", also=also).text.splitlines()[2:-1]
    assert lines == [
        "[2026-01-02, shared team] pinned note: Be brief",
        "[2026-01-01] note: I am allergic to peanuts",
        "[2026-01-03, space work] note: My refund is late",
        "[2026-01-04, space default of bob] note: My refund came",
    ]
    assert document.endswith("team] document Money (https://a.test/r): A refund takes a week.")
    assert ada.context("Where is my refund?", also=also, tokens=70).tokens <= 70
