import pytest

import wellkept
from tests.support.histories import fill


@pytest.fixture
def store():
    """Readers don't know which database is in use, so theirs is the quickest."""
    with wellkept.connect(":memory:", embedder="none") as database:
        yield database


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="session")
def exports(tmp_path_factory):
    """The exports of a store with two users: all of it, and Ada's."""
    folder = tmp_path_factory.mktemp("exports")
    with wellkept.connect(":memory:", embedder="none") as db:
        fill(db, "ada", "Lisbon")
        fill(db, "bob", "Nairobi")
        db.export(folder / "all.jsonl")
        db.export(folder / "ada.jsonl", user="ada")
    return {name: folder / f"{name}.jsonl" for name in ("all", "ada")}
