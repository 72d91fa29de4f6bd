import json

import pytest

from tests.support.histories import MAY_3, SAMPLES, counts, json_lines, memory_of
from wellkept import InvalidInput


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        lambda memories: {"results": memories},
        lambda memories: {"count": 2, "next": None, "previous": None, "results": memories},
    ],
)
def test_mem0_memories_go_to_their_users(store, save, wrap):
    memories = [
        memory_of("1", "Tea", metadata={"n": 1}, agent_id="a"),
        memory_of("2", "Jazz", "bob"),
    ]
    store.import_file(save("dump.json", json.dumps(wrap(memories))))
    [note] = store.memory("ada").notes.list()
    assert (note.key, note.text, note.at) == ("1", "Tea", MAY_3)
    assert note.metadata == {"agent_id": "a", "n": 1}
    assert store.users() == ["ada", "bob"]


def test_mem0_users_are_never_merged(store, save):
    path = save("dump.json", json.dumps([memory_of("1", "Tea"), memory_of("2", "Jazz", "bob")]))
    with pytest.raises(InvalidInput, match="several users"):
        store.import_file(path, user="cy")
    assert store.users() == []


def test_a_mem0_dump_of_one_page_is_suspect(store, save):
    page = json.dumps([memory_of(n, f"Fact {n}") for n in range(20)])
    assert "exactly 20" in store.import_file(save("dump.json", page)).remarks[0]


def test_the_mcp_graph_with_early_and_dangling_relations(keyword_db, save):
    early = {"type": "relation", "from": "Acme", "to": "Zoë", "relationType": "employs"}
    path = save(
        "memory.json", json_lines(early, early | {"to": "Nobody"}) + SAMPLES["memory.jsonl"]
    )
    assert counts(keyword_db.import_file(path)) == (4, 0, 1)
    memory = keyword_db.memory("default")
    [hit] = memory.recall("cafe")
    assert hit.name == "Zoë"
    assert {link.type for link in memory.entities.links(hit.id)} == {"employs", "works_at"}
    assert counts(keyword_db.import_file(path)) == (0, 4, 1)


def test_a_folder_gives_its_documents_and_says_what_it_left(store, save, tmp_path):
    save("wiki/a/README.md", "---\ntitle: 'Set-up'\n---\nRun make.")
    save("wiki/b/README.md", "[[Home]]\n\n| role | content |\n|---|---|\n| user | hi |")
    save("wiki/todo.txt", "Call the vet")
    save("wiki/.git/notes.txt", "hidden")
    save("wiki/logo.png", b"\x89PNG\r\n")
    save("wiki/empty.md", "\n")
    (tmp_path / "wiki/shortcut").symlink_to("a")
    (tmp_path / "wiki/gone.md").symlink_to("nowhere")
    report = store.import_file(tmp_path / "wiki")
    assert report.reasons == {
        "empty file": 1,
        "file in no known format": 1,
        "link to a folder, broken link or special file": 2,
    }
    titles = [document.title for document in store.memory("default").documents.list()]
    assert sorted(titles) == ["README", "Set-up", "todo"]


def test_a_document_is_replaced_by_its_edit_but_not_by_its_namesake(store, save):
    store.import_file(save("a/notes.md", "# One\nfirst"))
    store.import_file(save("b/notes.md", "# Two\nsecond"))
    assert store.import_file(save("a/notes.md", "# One\nedited")).updated == 1
    assert store.import_file(save("b/notes.md", "# Two\nsecond")).already_there == 1
    texts = [document.text for document in store.memory("default").documents.list()]
    assert texts == ["# One\nedited", "# Two\nsecond"]


def test_documents_follow_their_folder_and_do_not_give_its_path_away(keyword_db, save, tmp_path):
    save("wiki/a/notes.md", "first")
    keyword_db.import_file(tmp_path / "wiki")
    (tmp_path / "wiki").rename(tmp_path / "moved")
    assert keyword_db.import_file(tmp_path / "moved").added == 0
    assert keyword_db.import_file(save("moved/a/notes.md", "edited")).updated == 1
    [document] = keyword_db.memory("default").documents.list()
    assert (document.key, document.text) == ("a/notes.md", "edited")
    assert tmp_path.name not in repr(document)


def test_an_mcp_entity_that_comes_twice_keeps_all_its_observations(store, save):
    twice = ({"type": "entity", "name": "Ada", "observations": list(o)} for o in ("ab", "bc"))
    assert counts(store.import_file(save("memory.jsonl", json_lines(*twice)))) == (1, 1, 0)
    assert store.memory("default").entities.list()[0].properties == {"observations": list("abc")}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes.txt", "The form has these fields\nname, message\nThat is all, thanks\n"),
        ("notes.md", "role,content\nThese are the columns, in order\n"),
        ("notes.md", '{"role": "user", "content": "Hi"} is a message.'),
        ("notes.txt", '{"role": "user", "content": "Hi"}\n\nThat is a message.\n'),
        ("notes.txt", '{"role": "user", "content": "Hi"}\n# A message\n'),
        ("notes.txt", '{"title": unquoted}\nThat is a mistake.\n'),
    ],
)
def test_prose_that_shows_columns_or_json_is_a_document(store, save, name, text):
    store.import_file(save(name, text))
    assert [document.text for document in store.memory("default").documents.list()] == [text]


@pytest.mark.parametrize(
    "text", ["--- \ntitle: 'C#' \n--- \nText", "C# \n=== \nText", "\n## C# ## \nText", "# C#"]
)
def test_a_title_however_it_is_typed(store, save, text):
    store.import_file(save("notes.md", text))
    assert store.memory("default").documents.list()[0].title == "C#"
