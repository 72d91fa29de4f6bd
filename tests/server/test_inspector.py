"""The inspector in Chromium. A browser is costly, so each test is one long journey."""

import json
import re
import sqlite3
import time
from contextlib import closing
from itertools import combinations

import jwt
import pytest
from playwright.sync_api import expect, sync_playwright

import wellkept
from tests.server import graphs
from tests.server.browsing import DESKTOP, PHONE, reading
from tests.server.sample import CODE, fill, fill_memory
from tests.support.servers import program
from tests.support.service import running_service
from wellkept.auth.supabase import SupabaseTokens

HTML = "<img src=x onerror=alert(1)><i>"
SECRET = "a Supabase project's secret, long enough for HMAC"
BIG = 1234567890123456789


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def served(keyword_db):
    with running_service(keyword_db, supabase=SupabaseTokens(secret=SECRET, url=None)) as service:
        yield service


def token_for(service, credential):
    if credential == "supabase":
        claims = {"sub": "ada", "aud": "authenticated", "role": "authenticated"}
        return jwt.encode(claims | {"exp": time.time() + 3600}, SECRET)
    return service.key("ada" if credential == "key" else None)


@pytest.mark.parametrize(
    ("url", "credential", "viewport"),
    [("sqlite", "key", PHONE), ("postgres", "supabase", DESKTOP), ("postgres", "admin", PHONE)],
    indirect=["url"],
    ids=lambda value: value if isinstance(value, str) else value["width"],
)
def test_tracing_a_prompt_then_exporting_and_erasing(browser, served, credential, viewport):
    db, memory = served.db, served.db.memory("ada")
    db.set_policy(history=True)
    db.memory("bo").remember("Bo's own")
    memory.remember(f"Call me {HTML}", pinned=True)
    note = memory.remember("Allergic to peanuts", metadata={"n": 10**30, "f": 1.0})
    [said] = memory.conversation("lunch").add({"role": "user", "content": "I hate peanuts in soup"})

    with reading(browser, served, token_for(served, credential), viewport) as reader:
        page, drawer, lines = reader.page, reader.drawer, reader.page.locator("samp")
        assert "token" not in page.url
        assert "\n".join(lines.all_text_contents()) == memory.profile().text != ""
        reader.check_page()

        reader.visit("Prompt")
        expect(page.get_by_label("The user's turn")).to_be_focused()
        reader.enter("The user's turn", "Any peanuts?")
        assert "\n".join(lines.all_text_contents()) == memory.context("Any peanuts?").text
        page.get_by_label("The user's turn").fill("Half a thought")

        reader.press("Open note: Allergic")
        reader.change("Pin", "Pinned")
        expect(lines.filter(has_text="Allergic")).to_contain_text("pinned note")
        expect(page.get_by_label("The user's turn")).to_have_value("Half a thought")
        expect(reader.focused).to_have_accessible_name(re.compile("Open note: Allergic"))

        page.keyboard.press("Enter")
        text = drawer.get_by_label("text")
        expect(text).to_be_focused()
        text.fill(" ")
        reader.press("Save correction")
        expect(drawer.get_by_role("alert")).to_contain_text("The text can't be empty")
        text.fill(f"Allergic to peanuts and {HTML}")
        page.go_back()
        expect(drawer).to_have_count(0)
        reader.press("Open note: Allergic")
        expect(text).to_have_value(f"Allergic to peanuts and {HTML}")
        metadata = drawer.get_by_label("metadata")
        metadata.fill(metadata.input_value().replace('"f"', '"g"'))
        reader.change("Save correction", "Corrected")
        assert repr(memory.get(note.id).metadata) == repr({"n": 10**30, "g": 1.0})

        reader.press("Open note: Allergic")
        expect(drawer.locator("ins").filter(has_text=HTML)).to_have_text(f" and {HTML}")
        reader.check_page()
        reader.change("Undo", "Restored")
        assert memory.get(note.id).text == "Allergic to peanuts"

        reader.press("Open message: I hate")
        expect(drawer.get_by_role("button", name="Forget")).to_be_visible()
        expect(drawer.get_by_role("button", name="Pin")).to_have_count(0)
        reader.press("Forget", drawer)
        expect(reader.focused).to_have_text("Keep it")
        reader.change("Forget for good", "Forgotten")
        assert memory.get(said.id) is None
        expect(reader.main).not_to_contain_text("soup")

        views = page.get_by_role("navigation", name="Views")
        expect(views.get_by_role("link", name="Policy")).to_have_count(int(credential == "admin"))
        expect(reader.visit("Data").get_by_role("list")).to_contain_text("2 notes")
        reader.check_page()
        with page.expect_download() as download:
            reader.press("Download the export")
        exported = download.value.path().read_text()
        assert "Allergic to peanuts" in exported
        assert "Bo's own" not in exported

        reader.enter("To confirm, type ada", "Ada")
        expect(page.get_by_role("alert").last).to_contain_text("Nothing was erased")
        assert db.users() == ["ada", "bo"]
        reader.enter("To confirm, type ada", "ada")
        expect(page.locator("body")).to_contain_text("Erased ada: 2 notes")
        assert db.users() == ["bo"]
        title = "Sign in" if credential == "key" else "Data"
        expect(page.get_by_role("heading", level=1)).to_have_text(title)


@pytest.mark.parametrize("url", ["postgres"], indirect=True)
def test_an_administrator_sets_the_policy_and_approves_a_procedure(browser, served):
    db, library = served.db, served.db.procedures()
    old = db.memory("ada").remember("From long ago", at="2001-01-01")
    library.save("Greet a visitor", "def greet(): return 'Hello'")
    procedure = library.approve(library.save(f"Double a number {HTML}", CODE, author="ada").id)
    library.revise(procedure.id, f"def double(n):\n    # {HTML}\n    return n / 0\n", author="ada")
    library.run(procedure.id, 1, by="ada")

    with reading(browser, served, viewport=PHONE) as reader:
        page = reader.page
        reader.visit("Policy")
        page.get_by_label("Review procedures").press("Space")
        page.get_by_label("Notes").fill("30")
        reader.visit("Users")
        reader.visit("Policy")
        expect(reader.press("Save policy")).to_contain_text("notes older than 30 days")
        assert db.memory("ada").get(old.id)
        reader.change("Save and remove", "The policy is saved")
        assert db.policy() == wellkept.Policy(review=True, keep_days={"note": 30})
        reader.check_page()

        reader.visit("Procedures")
        main = reader.enter("Search procedures", "double")
        expect(main.locator("del")).to_have_text(["    return 2 * n"])
        expect(main.locator("ins")).to_have_text([f"    # {HTML}", "    return n / 0"])
        reader.check_page()
        assert not library.versions(procedure.id)[1].approved
        reader.change("Approve version 2", "Approved")
        assert library.versions(procedure.id)[1].approved

        reader.follow("line 3")
        expect(reader.focused).to_have_text("    return n / 0")
        expect(reader.focused.locator(".number")).to_have_attribute("data-number", "3")
        page.get_by_label("Version", exact=True).select_option("1")
        expect(main.locator("pre")).to_contain_text("2 * n")


def test_every_view_on_a_phone_with_stored_html_and_shared_spaces(browser, service, user):
    db, team, rules = service.db, f"{HTML} team", f"{HTML} rules"
    ids = fill(db, user, HTML)
    fill_memory(db.shared(team), HTML)
    db.shared(rules).remember("Refunds need a receipt")
    db.shared("secret").remember("Not for this key")
    key, _ = db._keys.create(user, read=[rules], write=[team])

    with reading(browser, service, "wrong", PHONE) as reader:
        page = reader.page
        expect(page.get_by_role("alert")).to_contain_text("neither an API key")
        expect(page.locator("pre")).to_contain_text("--db <store>")
        reader.enter("API key or token", key)
        kinds = ("note", "document", "episode", "rule", "working")
        places = [("items", {"kind": kind}) for kind in kinds]
        places += [(view, {"q": "peanuts"}) for view in ("search", "prompt")]
        places += [(view, {}) for view in ("threads", "conversations", "entities", "facts", "data")]
        for view, parameters in [*places, ("procedures", {"id": ids["procedures"]})]:
            expect(reader.open(view, **parameters)).to_contain_text(
                HTML if view != "procedures" else "success"
            )
            reader.check_page()

        reader.visit("Prompt")
        page.get_by_label(f"Also {rules}").press("Space")
        reader.enter("The user's turn", "Do refunds need a receipt?")
        reader.check_page()
        reader.press(f"Open note in {rules}")
        expect(reader.drawer).to_contain_text("You may only read")
        expect(reader.drawer.get_by_role("button", name="Forget")).to_have_count(0)
        page.keyboard.press("Escape")
        reader.settled()

        reader.visit("Items")
        spaces = page.get_by_label("Space", exact=True)
        expect(spaces).not_to_contain_text("secret")
        spaces.select_option(label=team)
        reader.settled()
        reader.press("peanuts")
        reader.drawer.get_by_label("text").fill("Edited for the team")
        reader.change("Save correction", "Corrected")
        assert db.shared(team).notes.get(key="k").text == "Edited for the team"

        db._keys.revoke(key)
        reader.follow("Facts")
        expect(page.get_by_role("alert")).to_contain_text("revoked")
        page.goto("/docs")
        page.get_by_text("/v1/recall", exact=True).click()
        expect(page.locator("details[open]")).to_contain_text("min_score")


def overlapping(locator):
    boxes = locator.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
    assert len(boxes) > 20
    return [
        (a, b)
        for a, b in combinations(boxes, 2)
        if min(a["right"], b["right"]) > max(a["left"], b["left"])
        and min(a["bottom"], b["bottom"]) > max(a["top"], b["top"])
    ]


def test_threads_facts_and_entities_show_how_things_stand(browser, service, user):
    db, memory = service.db, service.db.memory(user)
    graphs.paused(db, user, f"{user} paused")
    graphs.asking(db, user, f"{user} asking", {"question": f"Pay {HTML}?"})
    graphs.failed(db, user, f"{user} failed")
    graphs.forked(db, user, f"{user} forked")
    graphs.looping(db, user, f"{user} long", checkpoints=225)
    memory.facts.add("Ada", "lives in", "Leeds", at="2020-01-01", replaces=True)
    for n in range(310):
        memory.facts.add("Bo", f"tried {n % 40}", n)
    memory.facts.add("Ada", "lives in", "Bristol", at="2023-01-01", replaces=True)
    memory.facts.add("Ada", "lives in", "Lisbon", at="2999-01-01", replaces=True)
    memory.facts.add("Ada", "account", BIG)
    people = [memory.entities.add(f"Person number {n}").id for n in range(24)]
    for n, person in enumerate(people[1:]):
        memory.entities.link(people[n // 4], person, "is the manager of")
    memory.entities.link(people[0], people[1], "mentors")
    memory.entities.link(people[1], people[0], "admires")
    memory.entities.link(people[0], people[0], "doubts")

    with reading(browser, service, service.key(user)) as reader:
        page, main = reader.page, reader.visit("Threads")
        expect(main.locator(".outcome")).to_contain_text("Waiting for an answer in ask")
        expect(main.get_by_role("definition")).to_have_text(f"Pay {HTML}?")
        expect(reader.follow(f"{user} failed")).to_contain_text("The card was declined")
        expect(reader.follow(f"{user} paused")).to_contain_text("Paused before pay")
        expect(reader.follow(f"{user} forked")).to_contain_text("The run has finished")
        steps = page.get_by_role("navigation", name="Steps").get_by_role("link")
        assert len({step.bounding_box()["y"] for step in steps.filter(has_text="2").all()}) == 2

        reader.follow(f"{user} long")
        for _ in range(4):
            reader.press("Earlier")
        expect(steps).to_have_count(225)
        steps.filter(has_text=re.compile("^23$")).press("Enter")
        reader.settled()
        page.reload()
        for move, step in (("Previous", 22), ("Next", 23), ("Next", 24)):
            expect(reader.press(move).get_by_role("heading").nth(1)).to_have_text(f"Step {step}")

        reader.visit("Facts")
        expect(main.locator(".fact.ended b")).to_have_text(["Leeds"])
        expect(main.locator(".fact.upcoming b")).to_have_text(["Lisbon"])
        expect(main.locator("section").first.locator(".current b")).to_have_text(
            [str(BIG), "Bristol"]
        )
        expect(reader.press("Show older facts").locator(".fact")).to_have_count(314)

        picture = reader.visit("Entities").get_by_role("figure")
        expect(picture.locator("g text")).to_have_count(26)
        assert overlapping(picture.locator("text")) == []
        reader.follow("Person number 7", picture)
        expect(main.get_by_role("heading", level=2)).to_have_text("Person number 7")


def add_users_like(path, user, count):
    """Copies of a user's rows, since thousands of commits would take long."""
    with closing(sqlite3.connect(path)) as connection, connection:
        for table in ("spaces", "items"):
            [name] = connection.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE ?", [f"%{table}"]
            ).fetchone()
            rows = connection.execute(f"SELECT * FROM {name} WHERE owner LIKE ?", [f"%{user}"])
            [(owner, *rest)] = rows
            copies = [(f"{owner}{n:04}", *rest) for n in range(count)]
            connection.executemany(f"INSERT INTO {name} VALUES (?{', ?' * len(rest)})", copies)


def rows_in(answer):
    if isinstance(answer, list):
        return len(answer)
    return max(map(rows_in, answer.values()), default=0) if isinstance(answer, dict) else 0


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
def test_a_large_store_opens_on_few_rows_and_keeps_the_readers_place(browser, served, url):
    db, memory = served.db, served.db.memory("ada")
    db.memory("user").remember("Hello")
    add_users_like(url, "user", 5000)
    db.memory("user", "work").remember("Standup at nine")
    for name in ("w", "wo"):
        db.memory("user", name).remember("Another space")
    for n in range(60):
        turn = {"role": "user", "content": f"Chat about topic {n}", "at": f"{1960 + n}-01-01"}
        memory.conversation(f"c{n}").add(turn)
    # System messages, since they are not indexed and so are quick to add.
    turns = [{"role": "system", "content": f"Turn {n}"} for n in range(20_000)]
    turns[9000] = {"role": "user", "content": "I play the cello"}
    memory.conversation("a/b?c").add(turns)
    hub = memory.entities.add("Hub").id
    spokes = [memory.entities.add(f"Spoke {n}").id for n in range(100)]
    for n in range(500):
        memory.entities.link(hub, spokes[n % 100], f"link {n // 100}")

    with reading(browser, served) as reader:
        page, main, answers = reader.page, reader.main, []
        page.on("response", lambda answer: "/v1/" in answer.url and answers.append(answer))
        db.memory("aaron").remember("Sorts first")
        page.reload()
        expect(reader.settled()).to_contain_text("20,000 messages")
        expect(page.get_by_label("User", exact=True)).to_have_value("ada")
        for view in ("users", "data", "entities", "profile", "prompt", "search", "conversations"):
            answers.clear()
            assert "didn't work" not in reader.open(view, user="ada", q="topic").inner_text(), view
            assert len(answers) <= 8, view
            assert max(rows_in(json.loads(answer.body())) for answer in answers) <= 100, view
            assert main.locator("*").count() < 1000, view

        bubbles, chats = (
            main.locator(".bubble"),
            page.get_by_role("navigation", name="Conversations"),
        )
        expect(bubbles.last).to_have_text("Turn 19999")
        expect(bubbles.last).to_be_in_viewport()
        reader.press("Show earlier messages")
        main.get_by_role("button", name="Turn 19910").dblclick()
        expect(reader.drawer).to_have_count(1)
        reader.drawer.get_by_label("content").fill("Edited")
        page.mouse.click(10, 400)
        reader.change("Save correction", "Corrected")
        expect(bubbles).to_have_count(100)
        expect(reader.focused).to_contain_text("Edited")
        expect(reader.focused).to_be_in_viewport()
        expect(reader.follow("First").locator(".bubble").first).to_have_text("Turn 0")

        reader.press("Show more", chats)
        reader.follow("topic 0 1 Jan 1960")
        expect(chats.get_by_role("link")).to_have_count(61)
        expect(reader.focused).to_be_in_viewport()
        reader.enter("Filter by title", "TOPIC 42")
        expect(chats.get_by_role("link")).to_have_count(1)

        main = reader.visit("Entities")
        expect(main.get_by_role("figure")).to_contain_text("The first 30 of its 500 links")
        assert overlapping(main.locator("figure text")) == []
        expect(reader.press("Show more links").locator(".links li")).to_have_count(100)

        page.keyboard.press("/")
        expect(page.get_by_role("searchbox", name="Search")).to_be_focused()
        page.keyboard.type("cello\n")
        expect(main.get_by_role("list", name="Why it ranked").first).to_contain_text("keywords")
        reader.follow("a/b?c")
        expect(reader.focused).to_contain_text("I play the cello")
        expect(reader.focused).to_be_in_viewport()

        reader.visit("Users")
        expect(reader.enter("Start of a name", "user499").locator(".card")).to_have_count(10)
        reader.follow("user4999")
        page.get_by_label("User", exact=True).focus()
        page.keyboard.type("user\n")
        reader.settled()
        page.get_by_label("Space", exact=True).press_sequentially("work", delay=50)
        expect(main).to_contain_text("Standup at nine")

        commands = reader.enter("User", "O'Neil").locator("pre")
        where = f"--db {url} --user 'O'\\''Neil' --space default"
        expect(commands).to_contain_text(f"wellkept import chats.zip {where}")
