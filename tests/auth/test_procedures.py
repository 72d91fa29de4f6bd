import inspect

import pytest

from wellkept import Procedures
from wellkept.auth.procedures import Membership

CODE = "def double(n): return 2 * n"
METHODS = [name for name in vars(Membership) if not name.startswith("_")]


def defaults_of(method):
    parameters = inspect.signature(method).parameters.values()
    return {p.name: None if p.kind is p.VAR_POSITIONAL else p.default for p in parameters}


@pytest.mark.parametrize("name", METHODS)
def test_a_member_passes_all_that_python_does_but_the_person(name):
    expected = defaults_of(getattr(Procedures, name))
    for from_the_credential in ("by",) if name == "search" else ("author", "by"):
        expected.pop(from_the_credential, None)
    if name == "runs":  # In a URL, a filter is named as the field that it tests.
        expected["procedure_id"] = expected.pop("id")

    assert defaults_of(getattr(Membership, name)) == expected


def test_each_member_pages_through_their_own_runs(keyword_db):
    library = keyword_db.procedures()
    one, other = (library.save(request, CODE).id for request in ("Double it", "Twice that"))
    people = ["a", "A", "a%", "a" * 200, None]
    runs = [library.run(id, 1, by=by) for id in (one, other) for by in people]

    for user in people[:-1]:
        member, (first, second) = Membership(library, user), (r for r in runs if r.by == user)
        assert member.runs() == [first, second]
        assert member.runs(limit=1, newest_first=True) == [second]
        assert member.runs(after=first.id) == member.runs(procedure_id=other) == [second]
    assert Membership(library, None).runs() == runs
