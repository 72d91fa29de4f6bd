import pytest

from wellkept.integrations.adk import WellkeptSessionService


@pytest.fixture
def sessions(keyword_db):
    return WellkeptSessionService(keyword_db)
