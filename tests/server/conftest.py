import uuid

import pytest

import wellkept
from tests.support.embedders import Topics
from tests.support.service import running_service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """One server for a file's tests. It ends with them, or it would sweep during later ones."""
    path = tmp_path_factory.mktemp("service") / "store.db"
    with (
        wellkept.connect(path, embedder=Topics()) as db,
        running_service(db, allowed_hosts=["memory.example"]) as running,
    ):
        yield running


@pytest.fixture
def user():
    """Someone who has nothing stored yet."""
    return f"user/{uuid.uuid4()}"


@pytest.fixture
def client(service, user):
    return service.client_of(user)


@pytest.fixture
def admin(service):
    return service.client_of(None)
