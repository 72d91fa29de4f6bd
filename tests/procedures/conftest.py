import pytest


@pytest.fixture
def library(keyword_db):
    return keyword_db.procedures()
