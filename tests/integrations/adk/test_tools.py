import pytest
from google.adk.agents import Agent
from google.adk.runners import Runner

from tests.support.adk import ADA, Replies, take_turn
from wellkept.integrations.adk import procedure_tools

CHECK = (
    "def check(rows):\n    return [{'violation': 'Odd', 'resource_name': n} for n in rows if n % 2]"
)


@pytest.fixture
def library(keyword_db):
    return keyword_db.procedures()


@pytest.fixture
def call(library, sessions):
    """Has a model call a tool through a real runner, and returns what the model is told."""

    async def call(tool, load=None, **arguments):
        model = Replies(replies=[(tool, arguments), "Done"])
        agent = Agent(name="a", model=model, tools=procedure_tools(library, load=load))
        runner = Runner(app_name="app", agent=agent, session_service=sessions)
        events = await take_turn(runner, await sessions.create_session(**ADA), "Go")
        return events[1].get_function_responses()[0].response

    return call


async def test_a_model_saves_finds_runs_and_rates_as_the_sessions_user(call, library):
    id = (await call("save_procedure", request="Find odd numbers", code=CHECK))["id"]
    [match] = (await call("search_procedures", request="Show the odd numbers"))["matches"]
    assert (match["id"], match["code"], match["same_request"]) == (id, CHECK, True)
    run = await call("run_procedure", procedure_id=id, arguments="[[1, 2]]", source="numbers")
    assert run["status"] == "violations_found"
    assert run["result"] == [{"violation": "Odd", "resource_name": 1}]
    assert (await call("rate_procedure", procedure_id=id, stars=4.0))["rating"] == 4
    assert (await call("save_procedure", request="", code=CHECK, revises=id))["version"] == 2
    [audited], [rating] = library.runs(), library.ratings(id)
    assert (library.get(id).author, audited.by, rating.by) == ("ada",) * 3
    assert audited.source == "numbers"


async def test_data_is_loaded_by_name_and_a_long_result_is_cut(call, library):
    def load(source, user):
        return {("numbers", "ada"): list(range(1000))}[source, user]

    id = library.save("Find odd numbers", CHECK).id
    run = await call("run_procedure", load, procedure_id=id, source="numbers")
    assert (run["violation_count"], len(run["result"])) == (500, 50)
    assert "Can't load" in (await call("run_procedure", load, procedure_id=id, source="x"))["error"]


async def test_a_model_is_told_of_its_mistakes(call, library):
    id = library.save("Find odd numbers", CHECK).id
    for tool, arguments, advice in [
        ("save_procedure", {"request": "x", "code": "def f(): yield"}, "no yield"),
        ("run_procedure", {"procedure_id": "made up"}, "no procedure"),
        ("run_procedure", {"procedure_id": id, "arguments": "[1,"}, "JSON array"),
        ("run_procedure", {"procedure_id": id}, "missing 1 required"),
        ("rate_procedure", {"procedure_id": id, "stars": 9}, "at most 5"),
    ]:
        assert advice in (await call(tool, **arguments))["error"]


def test_the_model_is_told_the_sandboxs_rules_and_cannot_name_a_user(library):
    declared = {tool.name: tool._get_declaration() for tool in procedure_tools(library)}
    assert "no yield" in declared["save_procedure"].description
    schema = declared["run_procedure"].parameters_json_schema
    assert set(schema["properties"]) == {"procedure_id", "source", "arguments"}


@pytest.mark.parametrize("author", ["bo", None])
async def test_only_its_first_author_may_revise_a_procedure(call, library, author):
    saved = library.save("Find odd numbers", CHECK, author=author)
    lax = "def check(rows): return []"
    told = await call("save_procedure", request="", code=lax, revises=saved.id)
    assert "first author" in told["error"]
    assert library.versions(saved.id) == [saved]
