"""A Postgres space past the limit is searched in the database, and ranks as if it were loaded."""

import random
import threading
import zlib
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np
import psycopg
import pytest

import wellkept
from tests.support.hosted_postgres import as_role, hosted_database, isolate, temporary_role
from tests.support.postgres import run_sql
from tests.support.servers import wait_until
from tests.support.work_done import rows_read
from wellkept import limits
from wellkept.search import candidates
from wellkept.storage.postgres import index_builder, space_indexes

WORDS = [f"{a}{b}{c}x" for a in "bdfgk" for b in "aiou" for c in "lmnprstvz"]
START = datetime(2024, 1, 1, tzinfo=UTC)


class Words:
    """A text's vector is the sum of a random one for each word."""

    def __init__(self, dimensions=16):
        self.name, self._dimensions = f"words-{dimensions}", dimensions

    def embed(self, texts):
        return [sum(map(self._vector, text.lower().split())) for text in texts]

    def _vector(self, word):
        return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(self._dimensions)


def text(dice, words=5):
    return " ".join(dice.sample(WORDS, words))


def fill(memory, count):
    dice = random.Random(0)
    memory.conversation().add(
        [
            {
                "role": "user",
                "name": ["Ada", "Bob"][n % 2],
                "content": text(dice),
                "at": START + timedelta(hours=2 * n),
                "metadata": {"rare": n % 200 == 0, "third": n % 3},
            }
            for n in range(count)
        ]
    )


@contextmanager
def large_from(passages):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(space_indexes, "threshold", lambda model: passages)
        patch.setattr(index_builder, "_SECONDS_BETWEEN_TRIES", 0)
        yield


def indexes(url):
    """The last word of each index's purpose, and whether it is finished."""
    return sorted(
        (name.split("_")[2], valid) for name, valid in run_sql(url, space_indexes.EXISTING)
    )


BOTH = [("terms", True), ("vectors", True)]


@pytest.fixture(scope="module")
def store(postgres_server):
    """Isolated, with a large space that is indexed, and a small one."""
    with hosted_database(postgres_server) as url:
        isolate(url)
        with wellkept.connect(url, embedder=Words()) as db, large_from(1000):
            fill(db.memory("ada"), 1200)
            fill(db.memory("bob"), 20)
            db.memory("ada").remember("A lone note")
            db.memory("ada").documents.add("Filler goes on. " * 800 + "The zeppelin lands at noon.")
            db.reindex()
        yield url


@pytest.mark.parametrize("embedder", [Words(), "none"], ids=["model", "keywords"])
@pytest.mark.parametrize(
    ("wording", "options"),
    [
        ("{}", {}),
        ("What did Bob say of {}?", {}),
        ("{} on 3 February 2024", {}),
        ("{}", {"where": {"third": 1}}),
        ("{}", {"where": {"rare": True}}),
        ("{}", {"since": "2024-02-01", "until": "2024-02-02"}),
        ("{}", {"k": 1100}),
        ("{} note", {"kinds": ["note"]}),
        ("zeppelin", {"k": 1}),
    ],
)
def test_it_finds_what_the_loaded_index_finds(store, embedder, wording, options, monkeypatch):
    monkeypatch.setattr(candidates, "_CANDIDATES", 80)
    queries = [wording.format(text(random.Random(seed), 3)) for seed in range(4)]

    def hits():
        with wellkept.connect(store, embedder=embedder) as db:
            found = (db.memory("ada").recall(query, **options) for query in queries)
            return {(n, hit.id, hit.text) for n, some in enumerate(found) for hit in some}

    loaded = hits()
    with large_from(1000):
        indexed = hits()

    assert len(indexed) == len(loaded) > 0
    assert len(indexed & loaded) >= 0.9 * len(loaded)


def test_a_small_space_stays_out_of_the_indexes(store):
    with wellkept.connect(store, embedder=Words()) as db, large_from(1000), rows_read(db) as read:
        assert len(db.memory("bob").recall(WORDS[0], k=50)) == 20

    assert not [name for name in +read if name.startswith("large_")]
    definitions = run_sql(store, "SELECT indexdef FROM pg_indexes WHERE indexname ~ '^large_'")
    assert [("WHERE" in one, "user:" in one) for (one,) in definitions] == [(True, False)] * 2


@pytest.mark.parametrize("dimensions", [384, 3072])
def test_a_recall_gets_both_indexes_built_and_they_are_used_with_isolation(
    postgres_url, dimensions
):
    isolate(postgres_url)
    with wellkept.connect(postgres_url, embedder=Words(dimensions)) as db, large_from(50):
        memory = db.memory("ada")
        fill(memory, 60)
        before = memory.recall(WORDS[0], k=3)
        wait_until(lambda: indexes(postgres_url) == BOTH, "the indexes")

        with rows_read(db) as read:
            assert memory.recall(WORDS[0], k=3) == before
        used = [name.split("_")[2] for name in +read if name.startswith("large_")]
        assert sorted(used) == ["terms", "vectors"]

        note = memory.remember("The zeppelin")
        assert memory.recall("zeppelin")[0].id == note.id
        memory.forget(note.id)
        assert note.id not in [hit.id for hit in memory.recall("zeppelin")]


def test_a_build_holds_up_no_one_and_is_finished_after_a_crash(postgres_url):
    building = (
        "FROM pg_stat_progress_create_index WHERE datname = current_database() AND phase ~ '^wait'"
    )
    threads = set(threading.enumerate())
    with large_from(50), psycopg.connect(postgres_url) as slow:
        with wellkept.connect(postgres_url, embedder=Words()) as db:
            fill(db.memory("ada"), 60)
            slow.execute("LOCK wellkept.passages IN ROW EXCLUSIVE MODE")  # A build waits for this.
            assert db.memory("ada").recall(WORDS[0])
            wait_until(lambda: run_sql(postgres_url, f"SELECT 1 {building}"), "the build")

            note = db.memory("ada").remember("The zeppelin")
            assert db.memory("ada").recall("zeppelin")[0].id == note.id
        assert set(threading.enumerate()) <= threads
        run_sql(postgres_url, f"SELECT pg_terminate_backend(pid, 10000) {building}")
        slow.rollback()
        assert indexes(postgres_url) == [("terms", False)]

        with wellkept.connect(postgres_url, embedder=Words()) as db:
            recall = db.memory("ada").recall
            wait_until(lambda: recall(WORDS[0]) and indexes(postgres_url) == BOTH, "the indexes")


def test_indexes_of_an_erased_space_or_an_old_model_are_dropped(postgres_url):
    with wellkept.connect(postgres_url, embedder=Words()) as db, large_from(50):
        for user in ("ada", "bob"):
            fill(db.memory(user), 60)
        assert db.reindex() == 0
        assert len(indexes(postgres_url)) == 4

        db.erase("bob")
        assert indexes(postgres_url) == BOTH
        db.reindex(Words(32))
        assert indexes(postgres_url) == BOTH


def test_a_build_that_starts_after_an_erasure_leaves_no_index(postgres_url):
    with wellkept.connect(postgres_url, embedder="none") as db:
        db._store.storage._large_spaces._builder.build(
            space_indexes.SpaceIndexes("user:erased", "default", None)
        )

    assert indexes(postgres_url) == []


@pytest.mark.parametrize(("embedder", "built"), [(Words(), BOTH), ("none", BOTH[:1])])
def test_reindex_builds_indexes_without_the_model(postgres_url, embedder, built):
    with wellkept.connect(postgres_url, embedder=embedder) as db:
        fill(db.memory("ada"), 60)
    with wellkept.connect(postgres_url, embedder="none") as db, large_from(50):
        assert db.reindex() == 0

    assert indexes(postgres_url) == built


def test_every_word_of_a_long_query_counts_before_the_index_is_built(postgres_url, monkeypatch):
    monkeypatch.setattr(index_builder.IndexBuilder, "request", lambda self, wanted: None)
    unknown = [f"{word}q" for word in WORDS[:30]]
    with wellkept.connect(postgres_url, embedder="none") as db, large_from(50):
        memory = db.memory("ada")
        fill(memory, 40)
        note = memory.remember("The zeppelin")
        fill(memory, 40)

        for words in (["zeppelin", *unknown], [*unknown, "zeppelin"]):
            assert [hit.id for hit in memory.recall(" ".join(words), k=1)] == [note.id]


def test_a_filter_that_passes_many_keyword_matches_still_finds_the_nearest(postgres_url):
    class Closeness:
        name = "closeness"

        def embed(self, texts):
            slant = {"soughtx": 0.0, "crowd": 0.1, "wanted": 0.2}
            return [[1.0, slant.get(text.split()[0], 50.0)] for text in texts]

    with wellkept.connect(postgres_url, embedder=Closeness()) as db:
        memory = db.memory("ada")
        memory.notes.add_many([f"crowd {n}" for n in range(100)])
        nearest = memory.remember("wanted", metadata={"mine": True})
        memory.notes.add_many([f"crowd {n}" for n in range(100, 250)])
        memory.notes.add_many(
            [{"text": f"far soughtx {n}", "metadata": {"mine": True}} for n in range(60)]
        )

        def hits():
            return [hit.id for hit in memory.recall("soughtx", k=10, where={"mine": True})]

        with large_from(50):
            from_candidates = hits()
        assert nearest.id in hits()
        assert nearest.id in from_candidates


def test_past_the_limit_a_space_is_not_indexed(postgres_url, monkeypatch):
    monkeypatch.setattr(limits, "INDEXED_SPACES", 1)
    with wellkept.connect(postgres_url, embedder=Words()) as db, large_from(50):
        for user in ("ada", "bob"):
            fill(db.memory(user), 60)

        with pytest.raises(wellkept.Unavailable, match="limit of 1 indexed"):
            db.reindex()
        assert indexes(postgres_url) == BOTH


def test_a_role_that_may_not_build_says_so_and_still_recalls(postgres_server):
    with temporary_role(postgres_server) as role, hosted_database(postgres_server) as url:
        isolate(url)
        run_sql(url, f"GRANT USAGE ON SCHEMA wellkept TO {role}")
        run_sql(url, f"GRANT ALL ON ALL TABLES IN SCHEMA wellkept TO {role}")
        with wellkept.connect(as_role(url, role), embedder=Words()) as db, large_from(50):
            memory = db.memory("ada")
            fill(memory, 60)
            with pytest.warns(wellkept.WellkeptWarning, match="wellkept reindex") as warned:  # noqa: PT031
                best = memory.recall(WORDS[0])[0].id
                wait_until(lambda: len(warned), "the warning")
            assert memory.recall(WORDS[0])[0].id == best

            with wellkept.connect(url, embedder=Words()) as keeper:
                keeper.reindex()
            with rows_read(db) as read:
                assert memory.recall(WORDS[0])[0].id == best
            assert len([name for name in +read if name.startswith("large_")]) == 2

            with pytest.warns(wellkept.WellkeptWarning, match="erased, but the indexes"):
                assert db.erase("ada") == {"message": 60, "summary": 1}
        with wellkept.connect(url, embedder="none") as keeper:
            keeper.reindex()
        assert indexes(url) == []


def test_a_large_space_has_a_profile_and_a_last_conversation(postgres_url):
    with large_from(100), wellkept.connect(postgres_url, embedder="none") as db:
        ada, turn = db.memory("ada"), {"role": "user"}
        ada.conversation("old").add([turn | {"content": word, "at": START} for word in WORDS[:30]])
        ada.conversation("old").add(turn | {"content": "I'm allergic to shellfish.", "at": START})
        fill(ada, 400)
        ada.conversation("last").add(turn | {"content": "Help me name a sailing boat."})

        assert "shellfish" in ada.profile(tokens=80).text
        assert "shellfish" in ada.context("Plan a dinner", tokens=80).text
        assert "sailing boat" in ada.context("What did we talk about last time?", tokens=80).text
        assert db._store.indexes.entry(ada._space.owner, "default").snapshot is None
