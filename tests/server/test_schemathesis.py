"""Generated requests, valid and not. For a longer run, set WELLKEPT_TEST_EXAMPLES."""

import os

import hypothesis
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

import wellkept
from tests.server.sample import fill
from tests.support.embedders import Topics
from tests.support.service import running_service

EXAMPLES = int(os.environ.get("WELLKEPT_TEST_EXAMPLES", "4"))
SCOPES = ("user", "space", "library", "conversation")


def test_no_request_makes_the_server_fail_or_stray_from_its_schema(tmp_path):
    url = tmp_path / "store.db"
    with wellkept.connect(url, embedder=Topics()) as db, running_service(db) as service:
        ids = fill(db, "default", "mark")
        headers = {"Authorization": f"Bearer {service.key(None)}"}
        schema = schemathesis.openapi.from_url(f"{service.url}/openapi.json")
        operations = [result.ok() for result in schema.get_all_operations()]
        # Removing comes last, so that the other requests find something.
        operations.sort(key=lambda one: one.method == "delete" or one.path.endswith("clear"))
        statuses = {status for one in operations for status in fuzz(one, ids, headers)}

    assert len(operations) > 90
    assert {200, 404, 422} <= statuses


def fuzz(operation, ids, headers):
    statuses = []
    valid = operation.as_strategy()
    invalid = operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE)
    has_input = operation.query or operation.body

    @hypothesis.settings(max_examples=EXAMPLES, phases=[hypothesis.Phase.generate])
    @hypothesis.given(valid | invalid if has_input else valid)
    def send(case):
        # Every other request is aimed at something that exists.
        if len(statuses) % 2 and operation.path.startswith("/v1/"):
            case.query = {k: v for k, v in (case.query or {}).items() if k not in SCOPES}
            case.path_parameters = {"id": ids.get(operation.path.split("/")[2], ids["notes"])}
        checks = [not_a_server_error, response_schema_conformance]
        statuses.append(case.call_and_validate(headers=headers, checks=checks).status_code)

    send()
    return statuses
