from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import wellkept
from wellkept import InvalidInput, LimitExceeded, NotFound
from wellkept.common import values

DOUBLE = "def double(n):\n    return n * 2\n"
TRIPLE = "def double(n):\n    return n * 3\n"


def test_a_saved_procedure_comes_back_after_a_restart(url):
    with wellkept.connect(url, embedder="none") as db:
        saved = db.procedures().save("Double it", DOUBLE, author="ada", metadata={"core": True})
    with wellkept.connect(url, embedder="none") as db:
        assert db.procedures().get(saved.id) == saved
        assert db.procedures().run(saved.id, 21).result == 42
    assert (saved.version, saved.code, saved.entry, saved.author) == (1, DOUBLE, "double", "ada")
    assert (saved.rating, saved.run_count, saved.last_used) == (None, 0, None)
    assert saved.metadata == {"core": True}


def test_libraries_and_users_with_one_name_are_apart(keyword_db):
    saved = keyword_db.procedures("ada").save("Double it", DOUBLE)
    assert keyword_db.procedures().get(saved.id) is None
    assert keyword_db.memory("ada").recall("double") == []
    assert keyword_db.users() == []
    assert keyword_db.libraries() == ["ada"]


def test_revising_leaves_earlier_versions_as_they_were(library):
    first = library.save("Double it", DOUBLE, author="ada")
    second = library.revise(first.id, TRIPLE, author="bo")
    assert (second.id, second.version, second.author) == (first.id, 2, "bo")
    assert [(p.version, p.code) for p in library.versions(first.id)] == [(1, DOUBLE), (2, TRIPLE)]
    assert library.get(first.id, version=1).created_at == first.created_at
    assert library.get(first.id, version=3) is None
    assert [library.run(first.id, 1, version=v).result for v in (1, 2, None)] == [2, 3, 3]
    assert [p.version for p in library.list()] == [2]


def test_a_revision_keeps_the_entry(library):
    saved = library.save("Double it", DOUBLE)
    with pytest.raises(InvalidInput, match="must define the function double"):
        library.revise(saved.id, "def other(n): return n")
    assert library.revise(saved.id, f"def check_policy(n): return []\n{TRIPLE}").entry == "double"


def test_saving_with_a_key_again_adds_a_version_only_for_other_code(library):
    first = library.save("Double it", DOUBLE, key="double")
    assert library.save("Double it", DOUBLE, key="double") == first
    second = library.save("Triple it", TRIPLE, key="double", metadata={"a": 1})
    assert (second.id, second.version, second.request) == (first.id, 2, "Triple it")
    assert library.get(key="double") == second
    assert library.get(first.id, version=1).code == DOUBLE


def test_updating_changes_only_what_is_named(library):
    saved = library.save("Double it", DOUBLE, metadata={"a": 1})
    assert library.update(saved.id, request="Multiply by two").metadata == {"a": 1}
    assert library.update(saved.id, metadata={}).request == "Multiply by two"
    assert [m.procedure.id for m in library.search("multiply")] == [saved.id]
    assert library.search("double") == []


def test_listing_filters_and_pages(library):
    ids = [
        library.save(f"Task {n}", DOUBLE, author="ab"[n % 2], metadata={"n": n}).id
        for n in range(5)
    ]
    assert [p.id for p in library.list(limit=2, after=ids[0])] == ids[1:3]
    assert [p.id for p in library.list(author="a", where={"n": {"$gt": 0}})] == [ids[2], ids[4]]
    assert [p.id for p in library.list(newest_first=True, limit=1)] == ids[-1:]


def test_search_goes_by_meaning_and_filters_before_the_cut(db):
    library = db.procedures()
    for n in range(6):
        library.save(f"Find tables with personal data, part {n}", DOUBLE, author="ada")
    owners = library.save("Every dataset needs an owner", DOUBLE, metadata={"core": True})
    library.revise(owners.id, TRIPLE, author="bo")
    assert library.search("who is in charge of our datasets")[0].procedure.id == owners.id
    for filter in ({"author": "bo"}, {"where": {"core": True}}):
        [match] = library.search("Find tables with personal data", k=1, **filter)
        assert (match.procedure.id, match.procedure.version) == (owners.id, 2)
        assert not match.same_request


def test_running_rating_and_revising_embed_nothing(url):
    class Counting:
        name, texts = "counting", 0

        def embed(self, texts):
            self.texts += len(texts)
            return [[1.0, len(text)] for text in texts]

    with wellkept.connect(url, embedder=(embedder := Counting())) as db:
        library = db.procedures()
        saved = library.save("Double it", DOUBLE, author="ada")
        before = embedder.texts
        library.run(saved.id, 1)
        library.rate(saved.id, 5)
        library.revise(saved.id, TRIPLE)
        db.erase("ada")
        assert library.search("double")[0].procedure.run_count == 1
        assert embedder.texts == before + 1


def test_each_person_rates_each_version_once(library):
    id = library.save("Double it", DOUBLE).id
    library.rate(id, 1, by="ada", feedback="Slow")
    library.rate(id, 2, by="ada", feedback="Better than I thought")
    library.rate(id, 5)
    assert library.rate(id, 5).rating == 4
    assert library.revise(id, TRIPLE).rating is None
    assert library.rate(id, 3, by="ada").rating == 3
    assert library.get(id, version=1).rating == 4
    assert [(r.version, r.stars, r.by, r.feedback) for r in library.ratings(id)] == [
        (1, 2, "ada", "Better than I thought"),
        (1, 5, None, None),
        (1, 5, None, None),
        (2, 3, "ada", None),
    ]


def test_a_second_rating_is_listed_by_its_own_time(library):
    id = library.save("Double it", DOUBLE).id
    for person in ("ada", "bo", "ada"):
        library.rate(id, 3, by=person)
    assert [rating.by for rating in library.ratings(id)] == ["bo", "ada"]


def test_concurrent_runs_ratings_and_revisions_are_all_counted(url, library):
    id = library.save("Double it", DOUBLE).id

    def use(n):
        with wellkept.connect(url, embedder="none") as db:
            for turn in range(5):
                db.procedures().run(id, n)
                db.procedures().rate(id, n + 1, version=1, by=f"{n} {turn}")
            return db.procedures().revise(id, TRIPLE).version

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(use, range(4))) == [2, 3, 4, 5]
    first = library.get(id, version=1)
    assert (first.run_count, first.rating, len(library.runs())) == (20, 2.5, 20)


def test_deleting_takes_versions_and_ratings_and_leaves_runs(library):
    id = library.save("Double it", DOUBLE).id
    run = library.run(id, 1)
    library.rate(id, 5)
    assert [library.delete(id), library.delete(id)] == [True, False]
    assert library.get(id) is None
    assert library.versions(id) == library.ratings(id) == library.search("double") == []
    assert library.runs(id) == [run]


def test_pruning_spares_what_was_run_or_revised_lately(library, monkeypatch):
    idle, run, revised = (library.save(f"Task {n}", DOUBLE).id for n in range(3))
    later = values.now() + timedelta(days=40)
    monkeypatch.setattr(values, "now", lambda: later)
    library.run(run, 1)
    library.revise(revised, TRIPLE)
    assert library.prune(unused_days=41) == 0
    assert library.prune(unused_days=30) == 1
    assert [p.id for p in library.list()] == [run, revised]
    assert library.get(idle) is None


def test_erasing_a_user_takes_their_name_and_feedback_off_every_library(keyword_db):
    libraries = [keyword_db.procedures(name) for name in ("default", "other")]
    for library in libraries:
        id = library.save("Double it", DOUBLE, author="ada").id
        library.revise(id, TRIPLE, author="bo")
        for person in ("ada", "bo"):
            library.run(id, 1, by=person)
            library.rate(id, 4, by=person, feedback=f"I am {person}")
        assert library.search("double", author="ada")
    assert keyword_db.erase("ada") == {}
    for library in libraries:
        [kept] = library.list()
        assert (kept.code, kept.run_count, kept.rating) == (TRIPLE, 2, 4)
        assert [p.author for p in library.versions(kept.id)] == [None, "bo"]
        assert [run.by for run in library.runs()] == [None, "bo"]
        ratings = [(r.by, r.feedback) for r in library.ratings(kept.id)]
        assert ratings == [(None, None), ("bo", "I am bo")]
        assert library.search("double", author="ada") == []
        assert library.search("double", author="bo")


def test_erasing_a_user_removes_what_their_runs_returned_and_keeps_the_counts(keyword_db, tmp_path):
    library = keyword_db.procedures()
    check = library.save("Flag it", "def flag(x): return [{'violation': x, 'resource_name': x}]")
    broken = library.save("Fail", "def fail(x): raise ValueError(x)")
    for person, word in (("ada", "zebra"), ("bo", "okapi")):
        for procedure in (check, broken):
            library.run(procedure.id, word, by=person, source=f"{word}.csv")
    bos = library.runs(by="bo")

    keyword_db.erase("ada")

    keyword_db.export(tmp_path / "all.jsonl")
    assert "zebra" not in (tmp_path / "all.jsonl").read_text()
    report = library.report()
    assert (report.runs, report.violations_found, report.failure) == (4, 2, 2)
    assert (library.get(check.id).run_count, library.runs(by="bo")) == (2, bos)


def test_what_is_absent_is_not_found(library):
    id = library.save("Double it", DOUBLE).id
    for call in (
        lambda: library.run("nothing"),
        lambda: library.run(id, 1, version=2),
        lambda: library.run(f"{id}.1", 1),
        lambda: library.revise("nothing", DOUBLE),
        lambda: library.update("nothing", request="x"),
        lambda: library.rate(id, 5, version=2),
    ):
        with pytest.raises(NotFound):
            call()
    assert library.runs() == []


def test_bad_input_is_refused_by_name(library):
    id = library.save("Double it", DOUBLE).id
    for field, call in [
        ("request", lambda: library.save(" ", DOUBLE)),
        ("code", lambda: library.save("x", None)),
        ("author", lambda: library.save("x", DOUBLE, author=7)),
        ("metadata", lambda: library.save("x", DOUBLE, metadata={"a": {1}})),
        ("stars", lambda: library.rate(id, 0)),
        ("stars", lambda: library.rate(id, 6)),
        ("stars", lambda: library.rate(id, True)),
        ("version", lambda: library.get(id, version=0)),
        ("status", lambda: library.runs(status="ok")),
        ("unused_days", lambda: library.prune(unused_days=-1)),
    ]:
        with pytest.raises(InvalidInput, match=field):
            call()
    with pytest.raises(LimitExceeded, match="code"):
        library.save("x", DOUBLE + "#" * 200_000)
    assert len(library.list()) == 1


async def test_async_twins(library):
    saved = await library.asave("Double it", DOUBLE)
    assert (await library.arun(saved.id, 2)).result == 4
    assert (await library.areport()).runs == 1


def test_a_library_survives_export_and_import(keyword_db, library, tmp_path):
    id = library.save("Double it", DOUBLE, author="ada").id
    library.revise(id, TRIPLE)
    library.rate(id, 4, by="bo")
    library.run(id, 1, by="bo")
    keyword_db.export(tmp_path / "all.jsonl")
    with wellkept.connect(":memory:", embedder="none") as db:
        db.import_file(tmp_path / "all.jsonl")
        copy = db.procedures()
        assert (copy.versions(id), copy.runs()) == (library.versions(id), library.runs())
        assert copy.search("double", author="ada")[0].procedure.id == id
        assert copy.rate(id, 2, by="bo").rating == 2


def test_code_may_come_from_a_file_saved_on_windows(library):
    saved = library.save("Answer", "\ufeffdef answer():\r\n    return 1\r\n")
    library.revise(saved.id, "\ufeffdef answer():\r\n    return 2\r\n")
    assert [library.run(saved.id, version=n).result for n in (1, 2)] == [1, 2]
