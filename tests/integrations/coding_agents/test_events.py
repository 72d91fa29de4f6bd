import io
import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

import wellkept
from tests.support.hooks import AgentSession, context_in, event
from tests.support.outages import store_down
from wellkept import limits
from wellkept.integrations.coding_agents.hook import Hook
from wellkept.integrations.coding_agents.projects import project_of

DEPLOY, HOW = "We deploy the shop with make ship-it.", "How do I deploy the shop?"


@pytest.fixture
def shop(repository):
    return repository("work/shop")


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "store.db")


def stored(url, folder, session):
    with wellkept.connect(url) as db:
        conversation = db.memory("default", str(folder)).conversation(session)
        return [message.content for message in conversation.messages()]


def test_a_project_is_its_repository_with_its_subfolders_and_worktrees(shop, repository, tmp_path):
    (shop / "src" / "api").mkdir(parents=True)
    (tmp_path / "link").symlink_to(shop)
    subprocess.run(["git", "worktree", "add", "-q", tmp_path / "fix"], cwd=shop, check=True)
    folders = [shop, shop / "src" / "api", shop / "removed", tmp_path / "link", tmp_path / "fix"]
    assert set(map(project_of, folders)) == {(str(shop), True)}
    assert project_of(repository("home/shop")).space != str(shop)
    assert project_of(tmp_path / "work") == (str(tmp_path / "work"), False)
    assert len(project_of(tmp_path.joinpath(*["deep" * 50] * 3)).space) < limits.IDENTIFIER_BYTES


def test_a_later_session_knows_this_project_and_the_person_but_no_other_project(
    url, shop, repository
):
    with wellkept.connect(url) as db:
        db.memory("default").remember("Never deploy on a Friday")
    first = AgentSession(url, shop, "first")
    assert "ship-it" not in first.prompt(DEPLOY)
    first.stop("Understood.")

    here = AgentSession(url, shop, "second").prompt(HOW)
    elsewhere = AgentSession(url, repository("home/shop"), "third").prompt(HOW)
    assert "ship-it" in here
    assert "ship-it" not in elsewhere
    assert "Friday" in here
    assert "Friday" in elsewhere


def test_a_session_starts_with_the_profile_and_where_the_last_left_off(path, shop):
    assert AgentSession(path, shop, "empty").start() == ""
    with wellkept.connect(path) as db:
        db.memory("default").remember("Answer in British English", pinned=True)
        db.memory("default").conversation().add({"role": "user", "content": "I live in Leeds."})
    AgentSession(path, shop, "older").prompt("Rename the basket module")
    last = AgentSession(path, shop, "last")
    last.prompt("Fix the checkout test")
    last.stop("The checkout test passes, but refunds still fail. " + "There is more. " * 2000)

    new = AgentSession(path, shop, "new")
    told = new.start()
    for words in "British English", "Leeds", "Fix the checkout test", "refunds still fail":
        assert told.count(words) == 1
    assert "basket" not in told
    assert len(told) < 10_000
    assert new.start("resume") == ""


def test_nothing_is_given_twice_until_it_changes_or_the_agent_has_lost_it(path, shop):
    session = AgentSession(path, shop, "one")
    with wellkept.connect(path) as db:
        project = db.memory("default", str(shop))
        project.remember(DEPLOY, key="deploy")
        session.prompt("The staging database is called marigold.")
        assert "ship-it" in session.prompt(HOW)
        assert session.prompt(HOW) == ""
        assert "marigold" not in session.prompt("What is the staging database called?")
        project.remember("We deploy the shop with fly launch.", key="deploy")
        assert "fly launch" in session.prompt(HOW)

    told = session.start("compact") + session.prompt(HOW)
    told += session.prompt("What is the staging database called?")
    assert told.count("fly launch") == told.count("marigold") == 1
    assert session.prompt("ok, thanks") == ""


def test_what_a_person_or_the_agent_says_is_saved_once(path, shop):
    session = AgentSession(path, shop, "one")
    for _ in range(2):
        session.prompt("Go on", prompt_id="1", source="user")
    session.stop("Done.", prompt_id="1")
    session.prompt("Go on", turn_id="2")
    session.stop(None, turn_id="2")
    session.prompt("A task has finished", source="system")
    session.send("PreToolUse", tool_name="Bash")
    session.prompt(odd := "Half an emoji \ud83d, \0 and 日本語")
    assert stored(path, shop, "one") == ["Go on", "Done.", "Go on", odd]


def test_secrets_are_neither_stored_nor_passed_on(path, shop):
    token = "ghp_" + "a1B2c3" * 6
    session = AgentSession(path, shop, "one")
    session.prompt(f"Push with {token}")
    session.stop(f"I used {token}.")
    assert stored(path, shop, "one") == [
        "Push with [redacted:github-token]",
        "I used [redacted:github-token].",
    ]
    with wellkept.connect(path) as db:
        db.memory("default").remember(f"The release token is {token}", pinned=True)
    assert "release token is [redacted:github-token]" in AgentSession(path, shop, "two").start()


def test_a_long_paste_keeps_its_ends_and_its_question_is_answered(path, shop, monkeypatch):
    monkeypatch.setenv("WELLKEPT_EMBEDDER", "none")
    AgentSession(path, shop, "one").prompt(DEPLOY)
    assert "ship-it" in AgentSession(path, shop, "two").prompt("..... " * 50_000 + HOW)
    [saved] = stored(path, shop, "two")
    assert saved.endswith(HOW)
    assert "characters left out]" in saved


def test_a_locked_store_still_answers_and_the_prompt_is_saved_later(path, shop):
    AgentSession(path, shop, "one").prompt(DEPLOY)
    with store_down(path):
        stdin = io.BytesIO(event("UserPromptSubmit", shop, "two", prompt=HOW).encode())
        answer, problem = Hook(db=path).run(stdin)
    assert "ship-it" in context_in(answer, "UserPromptSubmit")
    assert problem
    AgentSession(path, shop, "two").stop("With make.")
    assert stored(path, shop, "two") == [HOW, "With make."]


@pytest.mark.parametrize(
    "given", [b"", b"[]", b"\xff{", b"[" * 100_000, b'{"hook_event_name": "SessionStart"}']
)
def test_a_broken_event_is_explained(path, given):
    answer, problem = Hook(db=path).run(io.BytesIO(given))
    assert (answer, "must be" in problem) == ("", True)


async def test_mcp_sees_what_the_hooks_see(path, shop, repository, monkeypatch):
    monkeypatch.setenv("WELLKEPT_EMBEDDER", "none")
    AgentSession(path, shop, "one").prompt(DEPLOY)
    blog = AgentSession(path, repository("blog"), "two")
    blog.prompt("We deploy the blog with rsync.")
    (shop / "src").mkdir()
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "wellkept", "mcp", "--db", path],
        env=dict(os.environ),
        cwd=shop / "src",
    )
    async with Client(command) as client:
        found = (await client.call_tool("recall", {"query": "deploy"})).structured_content
        await client.call_tool("remember", {"text": "Deploy after the smoke test"})
        await client.call_tool("remember", {"text": "Never deploy on Fridays", "personal": True})

    assert [one["text"] for one in found["memories"]] == [DEPLOY]
    assert "smoke test" in AgentSession(path, shop, "three").prompt("deploy")
    told = blog.prompt("deploy")
    assert "Fridays" in told
    assert "smoke test" not in told


def test_what_hooks_store_is_exported_and_erased_with_its_user(path, shop, tmp_path):
    AgentSession(path, shop, "one").prompt(DEPLOY)
    assert "ship-it" in AgentSession(path, shop, "two").prompt(HOW)
    with wellkept.connect(path) as db, wellkept.connect(copy := str(tmp_path / "copy.db")) as other:
        db.export(tmp_path / "all.jsonl")
        other.import_file(tmp_path / "all.jsonl")
        assert db.erase("default") == {"message": 2}
        assert db.users() == []
    assert "ship-it" in AgentSession(copy, shop, "three").prompt(HOW)


@pytest.mark.parametrize("erased", ["default", "someone else"])
def test_erasing_a_user_reaches_their_unsaved_messages(path, shop, tmp_path, erased):
    AgentSession(path, shop, "one").prompt(HOW)
    with store_down(path):
        stdin = io.BytesIO(event("Stop", shop, "one", last_assistant_message=DEPLOY).encode())
        assert Hook(db=f"sqlite:///{path}").run(stdin)[1]
    (link := tmp_path / "link.db").symlink_to(path)
    with wellkept.connect(link, embedder="none") as db:
        db.erase(erased)

    waiting = list((tmp_path / "data").rglob("*.json"))
    AgentSession(path, shop, "two").stop("Done.")
    expected = (0, []) if erased == "default" else (1, [HOW, DEPLOY])
    assert (len(waiting), stored(path, shop, "one")) == expected
