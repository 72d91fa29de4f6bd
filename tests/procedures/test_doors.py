"""A library through REST, MCP, ADK and the command, on every backend and under review."""

import json

import pytest
from google.adk.agents import Agent
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from typer.testing import CliRunner

import wellkept
from tests.server.test_mcp import call, over_http, refusal
from tests.support.adk import Replies, take_turn
from tests.support.service import error_of, result_of, running_service
from wellkept import NotFound
from wellkept.cli import app
from wellkept.integrations.adk import procedure_tools

ONE, TWO = "def answer(): return 1", "def answer(): return 2"


@pytest.fixture(autouse=True)
def _under_review(url):
    with wellkept.connect(url, embedder="none") as operator:
        operator.set_policy(review=True)


@pytest.fixture
def service(keyword_db):
    with running_service(keyword_db) as running:
        yield running


def test_over_rest_only_an_administrator_approves(service):
    ada, bo, admin = map(service.client_of, ("ada", "bo", None))
    id = result_of(ada.post("/v1/procedures", json={"request": "Answer", "code": ONE}))["id"]
    path = f"/v1/procedures/{id}"

    def seen_by(client):
        [match] = result_of(client.post("/v1/procedures/search", json={"request": "Answer"}))
        ran = result_of(client.post(f"{path}/run", json={}))
        return {
            result_of(client.get(path))["version"],
            match["procedure"]["version"],
            ran["result"],
        }

    assert error_of(bo.post(f"{path}/run", json={}))[0] == 404
    assert error_of(ada.post(f"{path}/approval", json={}))[0] == 403
    assert result_of(admin.post(f"{path}/approval", json={"version": 1}))["approved"]
    result_of(ada.post(f"{path}/versions", json={"code": TWO}))
    assert (seen_by(ada), seen_by(bo)) == ({2}, {1})
    assert result_of(admin.get("/v1/libraries")) == ["default"]
    assert result_of(admin.get("/v1/runs/report"))["runs"] == 2


async def test_over_mcp_a_procedure_is_its_authors_until_approved(service, library):
    async with over_http(service, "ada") as ada, over_http(service, "bo") as bo:
        assert not any("approve" in tool.name for tool in (await ada.list_tools()).tools)
        id = (await call(ada, "save_procedure", request="Answer", code=ONE))["id"]
        assert len((await call(ada, "search_procedures", request="Answer"))["procedures"]) == 1
        assert (await call(bo, "search_procedures", request="Answer"))["procedures"] == []
        assert "not approved" in await refusal(bo, "run_procedure", id=id)
        library.approve(id)
        assert (await call(bo, "run_procedure", id=id))["result"] == 1


async def test_in_adk_a_procedure_is_its_authors_until_approved(library):
    async def use(user, tool, **arguments):
        model, sessions = Replies(replies=[(tool, arguments), "Done"]), InMemorySessionService()
        agent = Agent(name="a", model=model, tools=procedure_tools(library))
        runner = Runner(app_name="app", agent=agent, session_service=sessions)
        session = await sessions.create_session(app_name="app", user_id=user)
        return (await take_turn(runner, session, "Go"))[1].get_function_responses()[0].response

    assert not any("approve" in tool.name for tool in procedure_tools(library))
    id = (await use("ada", "save_procedure", request="Answer", code=ONE))["id"]
    assert len((await use("ada", "search_procedures", request="Answer"))["matches"]) == 1
    assert (await use("bo", "search_procedures", request="Answer"))["matches"] == []
    assert "not approved" in (await use("bo", "run_procedure", procedure_id=id))["error"]
    library.approve(id)
    assert (await use("bo", "run_procedure", procedure_id=id))["result"] == 1


def test_the_command_shows_and_approves_what_awaits_review(url, library):
    def command(*arguments):
        given = ["procedures", *arguments, "--db", url, "--json"]
        return json.loads(CliRunner().invoke(app, given, catch_exceptions=False).stdout)

    library.save("Answer", ONE, key="answer", author="ada")
    assert command("show", "answer")["approved"] is False
    assert command("run", "answer", "--user", "ada")["result"] == 1
    with pytest.raises(NotFound, match="not approved"):
        command("run", "answer", "--user", "bo")
    assert command("approve", "answer", "--user", "root")["approved"] is True
    assert command("run", "answer", "--user", "bo")["result"] == 1
    assert len(command("runs", "answer")) == 2


def test_no_backend_keeps_a_secret_under_redaction(keyword_db, library):
    secret = "ghp_" + "Ab1" * 12
    keyword_db.set_policy(redact=True, review=False)
    code = f"def echo(text): return [text, {secret!r}]"

    id = library.save(f"Use {secret}", code, metadata={"token": secret}).id
    library.revise(id, f"{code} * 2")
    library.run(id, secret)
    library.rate(id, 5, feedback=secret)

    stored = repr([library.versions(id), library.runs(), library.ratings(id)])
    assert (secret in stored, "[redacted:github-token]" in stored) == (False, True)
