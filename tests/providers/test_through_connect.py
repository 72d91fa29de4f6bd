"""The providers as a user meets them."""

from types import SimpleNamespace

import pytest

import wellkept
from tests.support.fake_apis import KEY, error, word_counts
from wellkept.errors import WellkeptWarning

hosted = pytest.mark.parametrize("spec", ["openai:small", "google:gemini-embedding-001"])


def by_topic(text):
    """Vectors that match what no keyword would."""
    return [1, 0] if "peanuts" in text or "eat" in text else [0, 1]


@hosted
def test_a_store_recalls_by_its_hosted_model_when_reopened(api, url, spec):
    api.vector = by_topic
    with wellkept.connect(url, embedder=spec) as db:
        assert api.requests == []
        db.memory("ada").remember("Allergic to peanuts")
        db.memory("ada").remember("Takes the train")
    with wellkept.connect(url) as reopened:
        assert reopened.memory("ada").recall("what can't I eat?")[0].text == "Allergic to peanuts"
    assert api.falls_idle()


@hosted
def test_a_write_outlives_an_outage_and_gets_its_vector_later(api, pauses, url, spec):
    api.vector = by_topic
    with wellkept.connect(url, embedder=spec) as db:
        ada = db.memory("ada")
        api.script(*[error(503, f"No capacity for {KEY}")] * 4)
        with pytest.warns(WellkeptWarning, match=r"answered 503: No capacity for \*\*\*"):
            ada.remember("Allergic to peanuts")
        ada.remember("Takes the train")
        assert ada.recall("what can't I eat?")[0].text == "Allergic to peanuts"


def test_a_model_folder_that_is_gone_leaves_keywords(url, tmp_path):
    with wellkept.connect(url, embedder=tmp_path / "gone") as db:
        with pytest.warns(WellkeptWarning, match="There is no embedding model in"):
            db.memory("ada").remember("Allergic to peanuts")
        assert db.memory("ada").recall("peanuts")[0].text == "Allergic to peanuts"


def test_a_custom_embedder_is_not_closed_and_is_asked_for_by_name(url):
    custom = SimpleNamespace(
        name="acme/words",
        embed=lambda texts: [word_counts(text) for text in texts],
        close=lambda: pytest.fail("the user's object was closed"),
    )
    with wellkept.connect(url, embedder=custom) as db:
        db.memory("ada").remember("Allergic to peanuts")
    with wellkept.connect(url) as db, pytest.warns(WellkeptWarning, match="'acme/words'.*connect"):
        assert db.memory("ada").recall("peanuts")[0].text == "Allergic to peanuts"
