import pytest

import wellkept
from wellkept import NotFound


def returning(value):
    return f"def answer():\n    return {value}\n"


@pytest.fixture(autouse=True)
def operator(url, keyword_db):
    """Sets the policy through another connection, once the library's is open."""
    with wellkept.connect(url, embedder="none") as operator:
        operator.set_policy(review=True)
        yield operator


def versions_for(library, id, person):
    """The version that `get`, `search` and `run` each give a person."""
    [match] = library.search("answer", by=person)
    ran = library.run(id, by=person)
    assert ran.result == ran.version
    return {library.get(id, by=person).version, match.procedure.version, ran.version}


def test_an_unapproved_procedure_is_only_its_authors(library):
    id = library.save("Answer", returning(1), key="answer", author="ada").id

    assert versions_for(library, id, "ada") == {1}
    for other in ("bo", None):
        assert library.get(id, by=other) is library.get(key="answer", by=other) is None
        assert library.search("answer", by=other) == []
        for version in (None, 1):
            with pytest.raises(NotFound, match="not approved"):
                library.run(id, by=other, version=version)
    assert [run.by for run in library.runs()] == ["ada"]


def test_an_anonymous_version_is_nobodys(library):
    id = library.save("Answer", returning(1)).id
    with pytest.raises(NotFound, match="not approved"):
        library.run(id)


def test_others_get_the_last_approved_version(library, operator):
    id = library.save("Answer", returning(1), author="ada").id
    assert library.approve(id, by="root").approved
    library.revise(id, returning(2), author="ada")
    library.revise(id, returning(3), author="cy")

    given = {person: versions_for(library, id, person) for person in ("ada", "bo", "cy", None)}
    assert given == {"ada": {2}, "bo": {1}, "cy": {3}, None: {1}}
    assert library.rate(id, 5, by="bo").version == 1

    library.approve(id, version=2)
    assert versions_for(library, id, "bo") == {2}
    assert [one.approved for one in library.versions(id)] == [True, True, False]
    assert library.get(id, version=3) == library.list()[0] == library.versions(id)[2]

    operator.set_policy(review=False)
    assert versions_for(library, id, "bo") == {3}


def test_unapproved_procedures_take_no_place_in_a_search(db):
    library = db.procedures()
    approved = library.approve(library.save("List the owners of datasets", returning(1)).id)
    for number in range(4):
        library.save(f"Find personal data, part {number}", returning(1), author="ada")
    assert [match.procedure for match in library.search("Find personal data", k=1)] == [approved]


def test_approving_what_is_absent_is_not_found(library):
    id = library.save("Answer", returning(1)).id
    for id_and_version in ({"id": "nothing"}, {"id": id, "version": 2}):
        with pytest.raises(NotFound):
            library.approve(**id_and_version)


def test_an_approval_is_exported_and_outlives_the_approvers_name(keyword_db, library, tmp_path):
    id = library.save("Answer", returning(1), author="ada").id
    library.approve(id, by="zebra")
    file = tmp_path / "export.jsonl"

    def exported(**options):
        keyword_db.export(file, **options)
        return file.read_text()

    assert "zebra" in exported()
    assert "zebra" not in exported(user="ada")
    keyword_db.erase("zebra")
    assert "zebra" not in exported()
    with wellkept.connect(":memory:", embedder="none") as db:
        db.import_file(file)
        assert versions_for(db.procedures(), id, "bo") == {1}
