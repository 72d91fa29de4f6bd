import json
import os
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import wellkept
from tests.server.sample import CODE
from tests.support.processes import start_python
from tests.support.service import error_of
from wellkept import limits

MEMORY_TOOLS = ["remember", "context", "recall", "list_memories", "get_memory", "forget"]
PROCEDURE_TOOLS = ["search_procedures", "save_procedure", "run_procedure"]


@asynccontextmanager
async def over_http(service, user, query="", **options):
    headers = {"Authorization": f"Bearer {service.key(user)}"}
    async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
        transport = streamable_http_client(f"{service.url}/mcp{query}", http_client=http)
        async with Client(transport, **options) as client:
            yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def use_every_tool(client, db, user):
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == [*MEMORY_TOOLS, *PROCEDURE_TOOLS]
    assert not any("user" in tool.input_schema["properties"] for tool in tools)

    assert "not 'user'" in await refusal(client, "remember", text="Likes tea", user="eve")
    id = (await call(client, "remember", text="Allergic to peanuts"))["id"]
    assert db.memory(user).get(id).text == "Allergic to peanuts"
    [found] = (await call(client, "recall", query="peanuts"))["memories"]
    assert (found["id"], found["text"]) == (id, "Allergic to peanuts")
    prompt = await call(client, "context", query="Plan a dinner")
    assert prompt == {"text": db.memory(user).context("Plan a dinner").text, "ids": [id]}
    await call(client, "forget", id=id)
    assert "no memory with that id" in await refusal(client, "forget", id=id)
    assert "must not be empty" in await refusal(client, "remember", text=" ")

    id = (await call(client, "save_procedure", request=f"Double it for {user}", code=CODE))["id"]
    found = await call(client, "search_procedures", request=f"Double it for {user}")
    assert CODE in [one["code"] for one in found["procedures"]]
    assert (await call(client, "run_procedure", id=id, args=[21]))["result"] == 42
    assert (await call(client, "run_procedure", id=id))["status"] == "failure"
    assert {run.by for run in db.procedures().runs(id)} == {user}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_over_http(service, user, mode):
    async with over_http(service, user, mode=mode) as client:
        await use_every_tool(client, service.db, user)


async def test_the_official_client_over_stdio(tmp_path):
    path = str(tmp_path / "store.db")
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "wellkept", "mcp", "--db", path, "--user", "ada"],
        env=os.environ | {"WELLKEPT_EMBEDDER": "none"},
        cwd=tmp_path,
    )
    with wellkept.connect(path, embedder="none") as db:
        async with Client(command) as client:
            await use_every_tool(client, db, "ada")


async def test_a_client_reaches_only_its_credentials_user(service, user):
    note = service.db.memory(user, "work").remember("Allergic to peanuts")

    async with over_http(service, "eve", "?space=work") as eve:
        assert await call(eve, "recall", query="peanuts") == {"memories": []}
        await refusal(eve, "forget", id=note.id)
    as_another = service.client_of("eve").post("/mcp", params={"user": user}, json={})
    assert error_of(as_another) == (403, "forbidden")
    async with over_http(service, None, f"?space=work&user={user}") as admin:
        assert (await call(admin, "recall", query="peanuts"))["memories"][0]["id"] == note.id


async def test_results_are_bounded_and_carry_any_text(service, user):
    notes = [f"peanuts {n} \ud83d \0 {'x' * 3000}" for n in range(30)]
    service.db.memory(user).notes.add_many(notes)
    id = service.db.procedures(user).save("Double", CODE).id

    async with over_http(service, user, f"?library={user}") as client:
        memories = (await call(client, "recall", query="peanuts", k=1000))["memories"]
        run = await call(client, "run_procedure", id=id, args=["x" * 100_000])
        number = await call(client, "remember", text="123")

    assert len(memories) == limits.TOOL_HITS
    assert max(len(memory["text"]) for memory in memories) < limits.TOOL_TEXT_CHARACTERS + 70
    assert len(run["result"]) < limits.TOOL_RESULT_CHARACTERS + 50
    assert run["result"].endswith("more characters)")
    assert service.db.memory(user).get(number["id"]).text == "123"


async def test_a_key_replaces_a_note_and_notes_are_listed_in_pages(service, user):
    async with over_http(service, user) as client:
        await call(client, "remember", text="Deploy with make ship", key="deploy")
        await call(client, "remember", text="Deploy with fly deploy", key="deploy")
        await call(client, "remember", text="Tests need Redis")
        first = await call(client, "list_memories", limit=1)
        second = await call(client, "list_memories", limit=1, after=first["next"])
        assert "none of" in await refusal(client, "list_memories", kind="notes")

    assert [one["text"] for one in first["memories"]] == ["Tests need Redis"]
    [note] = second.pop("memories")
    assert (note["text"], note["key"], second) == ("Deploy with fly deploy", "deploy", {})


async def test_every_cut_is_marked_and_the_rest_can_be_read(service, user):
    filler = "The build has many steps. "
    text = f"{filler * 400}Roll back with undo-release. {filler * 400}".strip()
    memory = service.db.memory(user)
    ids = [memory.remember(text).id, memory.documents.add(text, title="Runbook").id]
    ids.append(memory.conversation().add({"role": "user", "content": text})[0].id)

    async with over_http(service, user) as client:
        hits = (await call(client, "recall", query="undo-release"))["memories"]
        [listed] = (await call(client, "list_memories"))["memories"]
        for id in ids:
            first = await call(client, "get_memory", id=id)
            rest = await call(client, "get_memory", id=id, start=first["next"])
            assert first["text"].rpartition("… (")[0] + rest["text"].partition(") …")[2] == text
            assert "next" not in rest

    assert hits
    for hit in hits:
        assert re.fullmatch(r"\(\S+ earlier .*undo-release.* more characters\)", hit["text"])
    assert listed["text"].endswith(" more characters)")


async def test_a_space_comes_with_the_persons_own_memory_and_no_other_space(service, user):
    service.db.memory(user, "blog").remember("Deploy with make publish")

    async with over_http(service, user, "?space=shop") as client:
        await call(client, "remember", text="Deploy with fly deploy")
        habit = await call(client, "remember", text="Never deploy on Fridays", personal=True)
        found = (await call(client, "recall", query="how do I deploy?"))["memories"]
        assert service.db.memory(user).get(habit["id"])
        await call(client, "forget", id=habit["id"])

    assert {one["text"]: one.get("personal") for one in found} == {
        "Deploy with fly deploy": None,
        "Never deploy on Fridays": True,
    }


def test_stdout_has_only_the_protocol_and_the_sandbox_is_optional(monkeypatch):
    monkeypatch.setenv("WELLKEPT_EMBEDDER", "none")
    code = """
        import sys
        sys.modules["pydantic_monty"] = None
        from wellkept.cli import main
        main()
    """
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    with start_python(code, "mcp", stdin=subprocess.PIPE) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method, **params):
            send(id=method, method=method, params=params)
            return json.loads(server.stdout.readline())["result"]

        assert ask("initialize", **hello)["serverInfo"]["name"] == "wellkept"
        send(method="notifications/initialized")
        assert [tool["name"] for tool in ask("tools/list")["tools"]] == [
            *MEMORY_TOOLS,
            "search_procedures",
        ]
        search = ask("tools/call", name="search_procedures", arguments={"request": "a"})
        assert search["structuredContent"] == {"procedures": []}
        assert server.communicate(timeout=60)[0] == ""
    assert server.returncode == 0


@pytest.mark.parametrize("excess", [1, 3 * limits.MIB])
def test_a_message_past_the_limit_on_stdio_is_answered_and_the_next_is_read(excess):
    def padded(size, before, after):
        line = json.dumps({**before, "params": {"id": 99, "pad": "@"}, **after})
        return line.replace("@", "x" * (size - len(line) + 1))

    ping, past = {"jsonrpc": "2.0", "method": "ping"}, limits.BODY_BYTES + excess
    lines = [
        padded(past, ping | {"id": 1}, {}),
        padded(past, {}, {"id": "two"} | ping),
        padded(past, ping, {}),
        padded(limits.BODY_BYTES, ping | {"id": 4}, {}),
    ]
    code = "from wellkept.cli import main; main()"
    with start_python(code, "mcp", "--db", ":memory:", stdin=subprocess.PIPE) as server:
        print(*lines, sep="\n", file=server.stdin, flush=True)
        *refused, last = (json.loads(server.stdout.readline()) for _ in lines)

    assert [reply["id"] for reply in refused] == [1, "two", None]
    assert all(f"{limits.BODY_BYTES:,} bytes" in reply["error"]["message"] for reply in refused)
    assert (last["id"], last["result"]) == (4, {})
    assert server.returncode == 0


def test_ctrl_c_stops_it_while_its_input_is_open():
    code = "from wellkept.cli import main; main()"
    with start_python(code, "mcp", "--db", ":memory:", stdin=subprocess.PIPE) as server:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=server.stdin, flush=True)
        server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.wait(timeout=60) == -signal.SIGINT
