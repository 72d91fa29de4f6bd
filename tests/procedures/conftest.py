"""Here a test that takes `url`, `db` or `library` also runs with its procedures in Firestore."""

import pytest


@pytest.fixture(params=["sqlite", "postgres", "firestore"])
def url(request, tmp_path, monkeypatch):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    if request.param == "firestore":
        monkeypatch.setenv("WELLKEPT_PROCEDURES", request.getfixturevalue("firestore_url"))
    return str(tmp_path / "store.db")


@pytest.fixture
def library(keyword_db):
    return keyword_db.procedures()
