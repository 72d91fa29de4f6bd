import shutil

import pytest

import wellkept
from tests.support.documents import pdf
from tests.support.embedders import Topics
from wellkept import InvalidInput, WellkeptWarning


@pytest.fixture
def model():
    return Topics()


@pytest.fixture
def db(url, model):
    with wellkept.connect(url, embedder=model) as db:
        yield db


@pytest.fixture
def wiki(db, save, tmp_path):
    for name in ("a", "b", "c", "sub/d"):
        save(f"wiki/{name}.md", name)
    db.import_file(tmp_path / "wiki", shared="help")
    return tmp_path / "wiki"


def sync(db, folder, **options):
    report = db.import_file(folder, shared="help", sync=True, **options)
    return report.added, report.updated, report.already_there, report.removed


def texts(db):
    return sorted(document.text for document in db.shared("help").documents.list())


def test_it_follows_edits_moves_and_deletions_and_embeds_only_what_changed(db, wiki, model):
    (wiki / "a.md").write_text("a edited")
    (wiki / "b.md").rename(wiki / "sub/e.md").write_text("b moved and edited")
    (wiki / "sub/d.md").write_text("\n")

    assert sync(db, wiki, dry_run=True) == (1, 1, 1, 2)
    assert texts(db) == ["a", "b", "c", "sub/d"]
    model.embedded.clear()
    assert sync(db, wiki) == (1, 1, 1, 2)
    assert texts(db) == ["a edited", "b moved and edited", "c"]
    assert len(model.embedded) == 2
    assert sync(db, wiki) == (0, 0, 3, 0)


def test_it_removes_only_what_came_from_that_folder(db, wiki, save):
    db.shared("help").documents.add("by hand", key="e.md")
    db.import_file(wiki, user="ada")
    save("wiki2/a.md", "a")
    sync(db, save("wiki2/b.md", "a namesake").parent)
    db.import_file(wiki / "sub/d.md", shared="help")
    for name in ("a.md", "b.md", "sub/d.md"):
        (wiki / name).unlink()
    save("wiki/e.md", "e")

    assert sync(db, wiki) == (1, 0, 1, 3)
    assert texts(db) == ["a", "a namesake", "by hand", "c", "e"]
    assert len(db.memory("ada").documents.list()) == 4


def test_syncing_a_part_of_a_folder_leaves_the_rest(db, wiki):
    (wiki / "sub/d.md").rename(wiki / "sub/e.md")
    assert sync(db, wiki / "sub") == (1, 0, 0, 1)
    assert sync(db, wiki)[::3] == (0, 0)
    assert texts(db) == ["a", "b", "c", "sub/d"]


def test_a_folder_that_was_moved_and_edited_is_not_left_twice(db, wiki, model):
    (wiki / "long.md").write_text(long := "unchanged " * 400)
    sync(db, wiki)
    moved = wiki.rename(wiki.with_name("moved"))
    for name in "ab":
        (moved / f"{name}.md").write_text(f"{name} edited")
    (moved / "c.md").unlink()

    model.embedded.clear()
    sync(db, moved)
    assert texts(db) == ["a edited", "b edited", "sub/d", long]
    assert len(model.embedded) == 2


@pytest.mark.parametrize("left", ["nothing", "an empty folder", "a link"])
def test_a_folder_is_followed_to_another_disk_or_a_new_checkout(db, wiki, left):
    moved = shutil.copytree(wiki, wiki.with_name("checkout") / "docs")
    shutil.rmtree(wiki)
    if left == "a link":
        wiki.symlink_to(moved)
    elif left == "an empty folder":
        wiki.mkdir()
    (moved / "a.md").write_text("a edited")
    (moved / "b.md").unlink()

    assert sync(db, moved)[::3] == (0, 1)
    assert texts(db) == ["a edited", "c", "sub/d"]
    assert sync(db, moved) == (0, 0, 3, 0)


def test_another_folder_with_the_same_names_does_not_replace_one_that_is_gone(db, wiki):
    other = shutil.copytree(wiki, wiki.with_name("other"))
    shutil.rmtree(wiki)
    for name in "abc":
        (other / f"{name}.md").write_text(f"other {name}")
    report = db.import_file(other, shared="help", sync=True)
    assert (report.added, report.updated, report.removed) == (4, 0, 0)
    assert "4 of its files have the names of documents from elsewhere" in report.remarks[0]


def test_a_folder_is_the_same_by_any_path(db, wiki, monkeypatch):
    wiki.with_name("link").symlink_to(wiki)
    monkeypatch.chdir(wiki / "sub")
    for path in ("..", "../../link", f"{wiki}/"):
        assert sync(db, path) == (0, 0, 4, 0)
    assert wiki.parent.name not in str(db.shared("help").documents.list())


def test_a_folder_with_mostly_the_same_files_leaves_the_others_documents_alone(db, wiki):
    copy = shutil.copytree(wiki, wiki.with_name("copy"))
    (copy / "a.md").write_text("another a")
    assert sync(db, copy) == (4, 0, 0, 0)
    (copy / "b.md").unlink()
    assert sync(db, copy) == (0, 0, 3, 1)
    assert texts(db) == ["a", "another a", "b", "c", "c", "sub/d", "sub/d"]


def test_a_new_folder_in_the_place_of_a_deleted_one_is_not_taken_for_it(db, wiki):
    other = wiki.rename(wiki.with_name("other"))  # To the disk, this looks the same.
    shutil.rmtree(other / "sub")
    for name in "abc":
        (other / f"{name}.md").write_text(f"other {name}")
    assert sync(db, other) == (3, 0, 0, 0)


@pytest.mark.parametrize("name", ["NOTES", ".private.md"])
def test_a_file_that_was_imported_by_name_stays_as_long_as_it_is_there(db, wiki, name):
    (wiki / name).write_text("Plain words")
    db.import_file(wiki / name, shared="help")
    assert sync(db, wiki) == (0, 0, 4, 0)
    (wiki / name).unlink()
    assert sync(db, wiki) == (0, 0, 4, 1)


def test_the_report_names_the_files_that_are_not_synced(db, wiki, save):
    save("wiki/faq.csv", "question,answer,at\nReturns?,30 days,2025-05-03\n")
    save("wiki/slides.pptx", b"PK\3\4\0")
    log, slides = db.import_file(wiki, shared="help", sync=True).remarks
    assert "faq.csv: it is not a document, so a later sync won't remove" in log
    assert slides == f"These files are in no known format: {wiki / 'slides.pptx'}"


def test_a_file_that_has_broken_keeps_its_document(db, wiki):
    (wiki / "e.pdf").write_bytes(pdf(["Hello"]))
    sync(db, wiki)
    (wiki / "e.pdf").write_bytes(b"%PDF-")
    with pytest.warns(WellkeptWarning, match="e.pdf"):
        assert sync(db, wiki) == (0, 0, 4, 0)


def test_it_refuses_a_folder_that_is_suddenly_empty_and_what_is_no_folder(db, wiki, save):
    with pytest.raises(InvalidInput, match="only a folder"):
        sync(db, wiki / "a.md")
    shutil.rmtree(wiki)
    for name, content in {"logo.png": b"\x89PNG", "scan.pdf": pdf([])}.items():
        save(f"wiki/{name}", content)
        with pytest.raises(InvalidInput, match="no documents that can be read, and 4 came from it"):
            sync(db, wiki)
    assert len(texts(db)) == 4
