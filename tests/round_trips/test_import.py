import pytest

import wellkept
from tests.support.histories import json_lines
from tests.support.learning import echo


def log(size, word):
    turns = (
        {"id": n, "role": "user", "content": word, "conversation": f"c{n}", "at": 1_700_000_000}
        for n in range(size)
    )
    return json_lines(*turns)


@pytest.fixture
def files(tmp_path, size):
    people = [{"type": "entity", "name": f"p{n}", "entityType": "person"} for n in range(size)]
    links = [
        {"type": "relation", "from": "p0", "to": p["name"], "relationType": "knows"} for p in people
    ]
    texts = {
        "log": log(size, "tea"),
        "edits": log(size, "rain"),
        "graph": json_lines(*people, *links),
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    with wellkept.connect(":memory:", embedder="none", llm=echo) as db:
        memory = db.memory("ada")
        for number in range(size):
            memory.conversation(f"c{number}").add({"role": "user", "content": f"word{number}"})
            for year in "2020", "2021":
                memory.facts.add(f"p{number}", "is", year, at=f"{year}-01-01", replaces=True)
        memory.learn()
        db.import_file(tmp_path / "graph", user="ada")
        db.export(tmp_path / "export")
    return tmp_path


def test_a_batch_is_imported_within_its_budget(far, far_db, files):
    def importing(name, **options):
        return lambda: far_db.import_file(files / name, **options)

    # A batch of more than a few texts takes one more trip, to see which need embedding.
    operations = {
        "log, dry run": (2, importing("log", dry_run=True)),
        "log": (3, importing("log")),
        "log again": (3, importing("log")),
        "edited log": (4, importing("edits")),  # One is for the replies that repeat the old words.
        "graph": (4, importing("graph")),
        "export, dry run": (1, importing("export", dry_run=True)),
        "export": (7, importing("export")),
        "export again": (7, importing("export")),
    }

    for name, (budget, call) in operations.items():
        assert 0 < far.count(call) <= budget, name
