import json
import shlex
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import wellkept
from wellkept.cli import app


@pytest.fixture
def run(url, keyword_db, monkeypatch):
    monkeypatch.setenv("WELLKEPT_EMBEDDER", "none")
    monkeypatch.delenv("VISUAL", raising=False)

    def run(*words, **options):
        words = [*map(str, words), "--db", url]
        return CliRunner().invoke(app, words, catch_exceptions=False, **options)

    return run


@pytest.fixture
def own(keyword_db):
    return keyword_db.memory("default")


@pytest.fixture
def editor(monkeypatch):
    """Sets EDITOR to a program that replaces some words in its file."""

    def replacing(old, new):
        code = "import sys, pathlib; f = pathlib.Path(sys.argv[3]); "
        code += "f.write_text(f.read_text().replace(*sys.argv[1:3]))"
        monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-c", code, old, new]))

    return replacing


def test_list_pages_through_every_kind_newest_first(run, own, keyword_db):
    ids = [
        own.remember("Likes \x1b[31mtea\nand cake", metadata={"topic": "food"}).id,
        own.conversation("chat").add({"role": "user", "content": "Hello " * 100})[0].id,
        own.facts.add("Ada", "lives_in", "Leeds").id,
    ]
    keyword_db.memory("default", "shop").remember("Deploy with make")
    keyword_db.memory("bob").remember("Likes coffee")

    def listed(*words):
        return [item["id"] for item in json.loads(run("list", "--json", *words).stdout)]

    assert listed() == ids[::-1]
    assert listed("--limit", 2) + listed("--after", ids[1]) == ids[::-1]
    assert listed("--kind", "note") == listed("--where", "topic=food") == ids[:1]
    result = run("list")
    assert len(result.stdout.splitlines()) == 4
    assert "\x1b" not in result.stdout
    assert "--space: shop" in result.stderr
    assert json.loads(run("users", "--json").stdout) == run("users").stdout.split()
    assert run("users").stdout.split() == ["bob", "default"]


def test_show_prints_all_of_an_item_and_says_which_space_has_it(run, keyword_db):
    note = keyword_db.memory("default", "shop").remember("Deploy with make.\n" * 300, key="deploy")
    assert note.text in run("show", note.id, "--space", "shop").stdout
    shown = json.loads(run("show", note.id, "--space", "shop", "--json").stdout)
    assert (shown["kind"], shown["key"], shown["text"]) == ("note", "deploy", note.text)
    with pytest.raises(wellkept.NotFound, match="Add --space shop"):
        run("show", note.id)
    with pytest.raises(wellkept.NotFound, match=r"'bob'\.$"):
        run("edit", note.id, "--user", "bob", "--text", "Mine")


def test_edit_changes_the_words_of_each_kind_and_nothing_else(run, own):
    image = {"type": "image_url", "image_url": {"url": "cat.png"}}
    [message] = own.conversation().add({"role": "user", "content": ["Lives in Leeds", image]})
    note, fact = own.remember("Leeds", key="home", pinned=True), own.facts.add("Ada", "age", 35)
    others = own.documents.add("Leeds"), own.episodes.add("Leeds"), own.entities.add("Leeds")
    for item in note, message, *others:
        run("edit", item.id, "--text", "-", input="York\n")
    run("edit", fact.id, "--text", "36")

    assert (own.recall("Leeds"), len(own.recall("York"))) == ([], 5)
    assert (own.get(note.id).key, own.get(note.id).pinned) == ("home", True)
    assert own.get(message.id).content[1] == image
    assert own.get(fact.id).object == 36
    run("edit", note.id, "--no-pinned")
    assert (own.get(note.id).text, own.get(note.id).pinned) == ("York", False)


@pytest.mark.parametrize("start", ["\x1b[31m", "%PDF-1.7", "~{<:Ky2;S{#,~}"])
def test_the_editor_takes_text_that_resembles_another_format(run, own, editor, start):
    note = own.remember(f"{start} old")
    editor("old", "new")
    run("edit", note.id)
    assert own.get(note.id).text == f"{start} new"


def test_edit_opens_the_editor_and_keeps_its_file_if_the_edit_is_refused(
    run, own, editor, monkeypatch, tmp_path
):
    monkeypatch.setattr("tempfile.tempdir", str(folder := tmp_path / "editing"))
    Path(folder).mkdir()
    note = own.remember("Lives in Leeds")
    editor("Leeds", "York")
    run("edit", note.id)
    assert (own.get(note.id).text, list(folder.iterdir())) == ("Lives in York", [])

    editor("Lives in York", "")
    with pytest.raises(wellkept.InvalidInput, match="must not be empty"):
        run("edit", note.id)
    assert (own.get(note.id).text, len(list(folder.iterdir()))) == ("Lives in York", 1)
