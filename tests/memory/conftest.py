import pytest

from wellkept.storage.queries import items


@pytest.fixture
def rows_read(monkeypatch):
    """The items that have been read from the database."""
    read, make = [], items.to_row
    monkeypatch.setattr(items, "to_row", lambda stored: read.append(stored) or make(stored))
    return read
