"""The inspector in Chromium."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.sample import CODE, fill
from tests.support.servers import program

HTML = "<img src=x onerror=alert(1)><i>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, service):
    """Fails its test if a script fails, or if anything is asked of another site."""
    faults = []
    with browser.new_context(base_url=service.url) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(service.url) or faults.append(sent))
        yield page
    assert faults == []


@pytest.fixture
def signed_in(page, service, user):
    page.goto(f"/#token={service.key(user)}")
    expect(page.get_by_role("heading", level=1)).to_have_text("Search")
    return page


def visit(page, view):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(view)
    return page.get_by_role("main")


def test_the_link_signs_in_an_administrator_who_picks_a_user_and_a_space(page, service, user):
    service.db.memory(user, "work").remember("Standup at nine")
    service.db.memory(user).remember("Allergic to peanuts")
    page.goto(service.link)

    page.get_by_label("User").select_option(user)
    expect(page.get_by_role("main")).to_contain_text("Allergic to peanuts")
    assert "token" not in page.url
    page.get_by_label("Space").select_option("work")
    page.reload()
    expect(page.get_by_role("main")).to_contain_text("Standup at nine")


def test_a_session_ends_when_its_key_is_revoked(page, service, user):
    key = service.key(user)
    page.goto("/")
    for attempt in ("wrong", key):
        page.get_by_label("API key").fill(attempt)
        page.keyboard.press("Enter")
        if attempt != key:
            expect(page.get_by_role("alert")).to_contain_text("neither an API key")
    expect(page.get_by_label("User").get_by_role("option")).to_have_text([user])

    service.db._keys.revoke(key)
    page.get_by_role("link", name="Facts").click()
    expect(page.get_by_role("alert")).to_contain_text("revoked")


def test_search_correct_and_forget_by_keyboard(signed_in, service, user):
    page, keyboard, memory = signed_in, signed_in.keyboard, service.db.memory(user)
    note = memory.remember("Allergic to peanuts", metadata={"n": 10**30, "f": 1.0})
    memory.remember("Drives a Volvo")
    visit(page, "Facts")

    keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    keyboard.type("what can't I eat?\n")
    hit = page.locator(".hit").first
    expect(hit.get_by_role("list", name="Why it ranked")).to_contain_text("meaning")

    hit.get_by_role("button", name=note.text).press("Enter")
    expect(page.get_by_label("text")).to_be_focused()
    page.get_by_label("text").fill("Allergic to peanuts and sesame")
    metadata = page.get_by_label("metadata")
    edited = metadata.input_value().replace('"f"', '"g"')
    metadata.fill("{")
    page.get_by_role("button", name="Save correction").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("metadata is not valid JSON")
    metadata.fill(edited)
    page.get_by_role("button", name="Save correction").press("Enter")
    expect(hit.get_by_role("button", name="sesame")).to_be_focused()
    assert repr(memory.get(note.id).metadata) == repr({"n": 10**30, "g": 1.0})

    keyboard.press("Enter")
    page.get_by_role("button", name="Forget").press("Enter")
    expect(page.get_by_role("button", name="Keep it")).to_be_focused()
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Forgotten")
    assert memory.get(note.id) is None


@pytest.mark.parametrize("width", [1280, 360])
def test_stored_html_shows_as_text_and_fits_the_screen(signed_in, service, user, width):
    page, mark = signed_in, f"{HTML}{width}"
    page.set_viewport_size({"width": width, "height": 800})
    ids = fill(service.db, user, mark)
    kinds = ("note", "document", "episode", "rule", "working")
    places = [("search", {"q": "peanuts"}), *(("items", {"kind": kind}) for kind in kinds)]
    places += [("procedures", {"id": ids["procedures"]}), ("threads", {}), ("conversations", {})]

    for view, parameters in [*places, ("entities", {}), ("facts", {})]:
        page.evaluate("document.querySelector('main').remove()")
        page.goto(f"/#{view}?{urlencode(parameters)}")
        expect(page.get_by_role("main")).to_contain_text(mark)
        assert page.locator("i, img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view

    page.get_by_role("button", name=mark).click()
    expect(page.get_by_label("subject")).to_have_value(mark)
    assert page.locator("i, img[src=x]").count() == 0


def test_an_empty_view_says_how_to_fill_it(signed_in):
    for view in ("Conversations", "Items", "Entities", "Facts", "Threads", "Search"):
        expect(visit(signed_in, view).locator(".empty pre")).to_be_visible()


def test_a_hit_leads_to_its_place_in_a_long_conversation(signed_in, service, user):
    turns = [{"role": "user", "content": f"Turn {n}"} for n in range(160)]
    turns[100]["content"] = "I play the cello"
    service.db.memory(user).conversation("a/b?c").add(turns)

    signed_in.get_by_role("searchbox").fill("cello")
    signed_in.keyboard.press("Enter")
    signed_in.get_by_role("link", name="a/b?c").first.click()
    expect(signed_in.locator(".sought")).to_be_in_viewport()
    expect(signed_in.locator(".sought")).to_contain_text("cello")
    signed_in.get_by_role("button", name="Show later messages").click()
    expect(signed_in.locator(".bubble").last).to_have_text("Turn 159")


def test_entities_are_a_picture_and_facts_a_timeline(signed_in, service, user):
    memory = service.db.memory(user)
    ada, mia, *_ = (memory.entities.add(name) for name in ("Ada", "Mia", "Tom"))
    memory.entities.link(ada.id, mia.id, "parent of")
    for city, year in (("Berlin", 2020), ("London", 2023)):
        memory.facts.add("Ada", "lives in", city, at=f"{year}-01-01", replaces=True)

    picture = visit(signed_in, "Entities").get_by_role("figure")
    expect(picture).to_contain_text("parent of")
    picture.get_by_role("link", name="Mia").press("Enter")
    expect(signed_in.get_by_role("heading", name="Mia")).to_be_visible()

    past, present = (
        bar.bounding_box() for bar in visit(signed_in, "Facts").locator(".track span").all()
    )
    assert past["width"] > 50
    assert past["x"] + past["width"] == pytest.approx(present["x"], abs=1)


def test_versions_runs_and_checkpoints_can_be_stepped_through(signed_in, service, user):
    page, id = signed_in, fill(service.db, user, user)["procedures"]
    service.db.procedures().revise(id, CODE.replace("2 * n", "n + n"))

    page.goto(f"/#procedures?id={id}")
    expect(page.locator("pre")).to_contain_text("n + n")
    expect(page.locator(".run")).to_contain_text("success")
    page.get_by_role("link", name="Version 1", exact=True).click()
    expect(page.locator("pre")).to_contain_text("2 * n")

    expect(visit(page, "Threads").locator(".turn.new summary")).to_contain_text("Answer")
    page.get_by_role("button", name="Previous").press("Enter")
    expect(page.locator(".turn")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Step -1")).to_be_visible()


def test_the_api_docs_need_no_credential(page):
    page.goto("/docs")
    page.get_by_text("/v1/recall", exact=True).click()

    expect(page.locator("details[open]")).to_contain_text("min_score")
