import json

import pytest

import wellkept
from tests.support.commands import call_wellkept
from wellkept import InvalidInput, LimitExceeded


@pytest.fixture
def handbook(db):
    shared = db.shared("handbook")
    shared.documents.add("No dish of ours has peanuts.", title="Allergens", metadata={"tier": 1})
    return shared


def places(hits):
    return sorted((hit.space, hit.shared) for hit in hits)


def test_a_shared_space_is_searched_only_when_it_is_named(db, handbook):
    ada = db.memory("ada")
    ada.remember("Allergic to peanuts")
    db.memory("ada", "work").remember("No peanuts at the desk")

    assert places(ada.recall("peanuts")) == [("default", False)]
    hits = ada.recall("peanuts", also=[handbook, db.memory("ada", "work"), handbook, ada])
    assert places(hits) == [("default", False), ("handbook", True), ("work", False)]
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert len(ada.recall("peanuts", k=1, also=[handbook])) == 1
    assert places(ada.recall("peanuts", where={"tier": 1}, also=[handbook])) == [("handbook", True)]
    assert places(db.memory("new").recall("peanuts", also=[handbook])) == [("handbook", True)]


def test_conversations_of_one_name_keep_their_own_summaries(db):
    ada, team = db.memory("ada"), db.shared("team")
    for memory in (ada, team):
        memory.conversation().add({"role": "user", "content": f"Peanuts in {memory.space}"})

    hits = ada.recall("peanuts", kinds=["summary"], also=[team])
    assert places(hits) == [("default", False), ("team", True)]
    assert all(f"Peanuts in {hit.space}" in hit.text for hit in hits)


def test_a_shared_space_is_no_users(db, handbook, tmp_path):
    db.memory("handbook", "handbook").remember("A namesake")

    assert (handbook.user, handbook.space) == (None, "handbook")
    assert (db.users(), db.shared_spaces()) == (["handbook"], ["handbook"])
    assert db.export(tmp_path / "user.jsonl", user="handbook") == {"note": 1}
    assert db.export(tmp_path / "shared.jsonl", shared="handbook") == {"document": 1}
    assert db.export(tmp_path / "all.jsonl") == {"document": 1, "note": 1}
    assert db.erase("handbook") == {"note": 1}
    assert (db.users(), db.shared_spaces()) == ([], ["handbook"])


def test_an_import_keeps_shared_and_personal_data_apart(db, handbook, tmp_path):
    db.memory("ada").remember("Allergic to peanuts")
    db.export(whole := tmp_path / "all.jsonl")
    db.export(part := tmp_path / "shared.jsonl", shared="handbook")

    with wellkept.connect(":memory:", embedder="none") as other:
        with pytest.raises(InvalidInput, match="Leave out --shared"):
            other.import_file(whole, shared="handbook")
        with pytest.raises(InvalidInput, match="no user's"):
            other.import_file(part, shared="handbook", user="ada")
        other.import_file(whole, user="bob", space="old")
        other.import_file(part, shared="copy")
        assert (other.users(), other.shared_spaces()) == (["bob"], ["copy", "handbook"])
        assert other.shared("handbook").documents.list() == handbook.documents.list()


def test_also_takes_memories_of_the_same_database(db, handbook):
    ada = db.memory("ada")
    with wellkept.connect(":memory:", embedder="none") as other:
        for wrong in ("handbook", ["handbook"], handbook, None, [other.shared("handbook")]):
            with pytest.raises(InvalidInput, match="also"):
                ada.recall("peanuts", also=wrong)
    with pytest.raises(LimitExceeded):
        ada.recall("peanuts", also=iter(lambda: handbook, None))


def test_all_readers_share_one_index(keyword_db):
    handbook = keyword_db.shared("handbook")
    handbook.remember("No peanuts")
    indexes = []
    for number in range(20):
        assert keyword_db.memory(f"user {number}").recall("peanuts", also=[handbook])
        indexes.append(keyword_db._store.indexes.entry("shared:handbook", "default").index)
    assert len(indexes[0]) == 1
    assert all(index is indexes[0] for index in indexes)


def test_the_command(tmp_path):
    def run(*arguments):
        return call_wellkept(
            *arguments, "--db", tmp_path / "a.db", env={"WELLKEPT_EMBEDDER": "none"}
        )

    run("remember", "No peanuts", "--shared", "handbook")
    found = run("recall", "peanuts", "--also", "handbook", "--also", "handbok", "--json")
    assert [(hit["space"], hit["shared"]) for hit in json.loads(found.stdout)] == [
        ("handbook", True)
    ]
    assert "'handbok' is empty" in found.stderr
    assert run("remember", "Private", "--shared", "handbook", "--user", "ada").returncode == 2
    key = json.loads(run("keys", "create", "--user", "a", "--read", "b", "--json").stdout)
    assert (key["read"], key["write"]) == (["b"], [])


class Crowded:
    """Like many models, it puts unrelated texts near 0.8."""

    name = "crowded"

    def embed(self, texts):
        return [
            [2, *(float(word in text) for word in ("refund", "parcel", "tea"))] for text in texts
        ]


@pytest.mark.parametrize("embedder", ["none", Crowded()], ids=["keywords", "model"])
def test_a_text_scores_alike_in_a_small_space_and_a_large_one(embedder):
    with wellkept.connect(":memory:", embedder=embedder) as db:
        small, large = db.memory("ada"), db.shared("handbook")
        large.notes.add_many([{"text": f"Acme sends parcel {n}"} for n in range(200)])
        large.notes.add_many([{"text": f"Some tea, sort {n}"} for n in range(100)])
        for memory in (small, large):
            memory.remember("A refund takes a week")
        small.remember("I use Acme")

        first, second, *_ = small.recall("Acme refund", also=[large])
        assert first.text == second.text == "A refund takes a week"
        assert first.score == pytest.approx(second.score, abs=0.02)
