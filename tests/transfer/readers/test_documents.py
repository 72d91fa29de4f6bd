import sys
from datetime import UTC, datetime

import pytest

from tests.support.documents import docx, paragraph, pdf, table
from wellkept import InvalidInput, WellkeptWarning

TABLE = "| Code | Meaning |\n| --- | --- |\n| E04 | Jam |"


@pytest.fixture
def imported(store, save):
    def run(name, content):
        store.import_file(save(name, content), shared="help")
        [document] = store.shared("help").documents.list()
        return document

    return run


def test_a_page_keeps_its_structure_and_loses_its_menus(imported):
    document = imported(
        "a.html",
        "<title>Errors</title><link rel=canonical href=https://example.com/e><script>x()</script>"
        "<nav>Home</nav><h2>Pro<a class=headerlink href=#pro>¶</a></h2>"
        "<div class=note><h3>Note</h3>Unplug</div>"
        "<ul><li>See <a href=b.html>max_cups</a><li><img alt=Lid src=data:,x></ul>"
        "<table><tr><td>Code<td>Meaning<tr><td>E04<td>Jam</table>",
    )
    assert document.text == f"## Pro\n\nNote\n\nUnplug\n\n- See max_cups\n- Lid\n\n{TABLE}"
    assert (document.title, document.metadata["source"]) == ("Errors", "https://example.com/e")


@pytest.mark.parametrize("name", ["a.docx", "folder/A.DOCX", "download"])
def test_a_word_document_keeps_its_headings_and_tables(imported, name):
    blocks = paragraph("Pro", "Heading1"), table(("Code", "Meaning"), ("E04", "Jam"))
    document = imported(name, docx(*blocks))
    assert (document.title, document.text) == ("Pro", f"# Pro\n\n{TABLE}")


@pytest.mark.parametrize(("name", "password"), [("a.pdf", None), ("download", "")])
def test_a_pdf_keeps_its_headings_and_pages_and_says_its_footer_once(imported, name, password):
    pages = [
        [(20, "Machines"), "# not a heading", "Acme, page 1"],
        [(14, "One"), "E04 is an empty tank", "Acme, page 2"],
        [(14, "Pro"), "E04 is a jam", "Acme, page 3"],
    ]
    document = imported(name, pdf(*pages, password=password))
    assert document.title == "Machines"
    assert document.text.split("\f") == [
        "# Machines\n\n\\# not a heading\nAcme, page 1\n",
        "## One\n\nE04 is an empty tank\n",
        "## Pro\n\nE04 is a jam\n",
        "",
    ]


def test_files_that_cannot_be_read_are_named_and_the_rest_import(store, save, tmp_path):
    causes = {
        "cut.docx": ("damaged", docx(paragraph("Hello"))[:90]),
        "cut.pdf": ("damaged", pdf(["Hello"])[:200]),
        "huge.docx": ("limit", docx(" " * 70_000_000)),
        "locked.docx": ("encrypted", b"\xd0\xcf\x11\xe0" + bytes(100)),
        "locked.pdf": ("encrypted", pdf(["Hello"], password="secret")),
        "scan.pdf": ("OCR", pdf([], [])),
    }
    for name, (_, content) in causes.items():
        save(f"help/{name}", content)
    save("help/partly.pdf", pdf(["Hello"], []))
    save("help/~$locked.docx", b"Word's lock")

    with pytest.warns(WellkeptWarning, match="Broken"):
        report = store.import_file(tmp_path / "help")
    assert report.added == 1
    assert report.remarks[0].endswith("partly.pdf: 1 of its 2 pages have no text")
    for problem, (name, (cause, _)) in zip(report.problems, causes.items(), strict=True):
        assert cause in problem.partition(f"{name}: ")[2]
    with pytest.raises(InvalidInput, match="encrypted"):
        store.import_file(tmp_path / "help/locked.pdf")


def test_without_the_extra_the_report_says_how_to_get_it(store, save, monkeypatch):
    path = save("help/a.pdf", pdf(["Hello"]))
    monkeypatch.setitem(sys.modules, "pypdf", None)
    monkeypatch.delitem(sys.modules, "wellkept.transfer.documents.pdf", raising=False)

    [reason] = store.import_file(path.parent).reasons
    assert "wellkept[documents]" in reason
    with pytest.raises(ImportError, match=r"wellkept\[documents\]"):
        store.import_file(path)


@pytest.mark.parametrize(
    ("field", "title"),
    [
        ("title: >-\n  Returns and\n  refunds", "Returns and refunds"),
        ("Title: |\n  Returns", "Returns"),
        ("title: 'It''s: here' # a comment", "It's: here"),
        ("title: No", "No"),
        ("title: 3.10", "3.10"),
        ("seo:\n  title: Other", "Heading"),
        ("title: [a, list]", "Heading"),
        ("title: not: yaml", "Heading"),
    ],
)
def test_front_matter_is_yaml(imported, field, title):
    assert imported("a.md", f"---\n{field}\n---\n# Heading\nText").title == title


@pytest.mark.parametrize(
    "field", ["date: 2024-03-05", "created: March 5, 2024", "date: 2024-03-05 01:00:00 +0100"]
)
def test_front_matter_gives_a_date_and_tags(store, imported, field):
    document = imported("a.md", f"---\n{field}\ntags: [tea, 2024]\n---\nText")
    [hit] = store.shared("help").recall("text")
    assert (hit.at, document.tags) == (datetime(2024, 3, 5, tzinfo=UTC), ["tea", "2024"])
