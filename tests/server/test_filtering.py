"""The service filters as the library does."""

import json

import pytest

import wellkept
from tests.support.learning import echo
from tests.support.service import result_of, running_service

PUBLIC = {"private": {"$ne": True}}


@pytest.fixture
def db(url):
    with wellkept.connect(url, embedder="none", llm=echo) as db:
        ada = db.memory("ada")
        ada.conversation().add(
            [
                {"role": "user", "content": "tea"},
                {"role": "user", "content": "insulin", "metadata": {"private": True}},
            ]
        )
        ada.learn()
        ada.episodes.add("swam", at="2024-05-01T18:00")
        yield db


def test_no_route_shows_what_was_derived_from_a_filtered_message(db):
    with running_service(db) as service:
        client = service.client_of("ada")

        def answers(where):
            asked = {"query": "tea insulin", "where": where}
            responses = [
                client.post("/v1/recall", json=asked),
                client.post("/v1/context", json=asked | {"conversation": "default"}),
                client.get("/v1/facts", params={"where": json.dumps(where)}),
                client.get("/v1/entities", params={"where": json.dumps(where)}),
            ]
            return [json.dumps(result_of(response)) for response in responses]

        assert all("insulin" in answer for answer in answers({}))
        assert all("tea" in answer and "insulin" not in answer for answer in answers(PUBLIC))

        day = {"since": "2024-05-01", "until": "2024-05-01"}
        assert len(result_of(client.get("/v1/episodes", params=day))) == 1
        assert len(result_of(client.post("/v1/recall", json=day | {"query": "swam"}))) == 1
