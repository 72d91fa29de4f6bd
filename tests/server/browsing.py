"""A reader of the inspector in Chromium, who uses the keyboard."""

from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.support.servers import wait_until

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
_DRAWER_FOLLOWS_ADDRESS = """
    /[?&]open=/.test(location.hash) === !!document.querySelector("dialog[open]")
"""

expect.set_options(timeout=30_000)


class Reader:
    def __init__(self, page):
        self.page = page
        self.main = page.get_by_role("main")
        self.drawer = page.get_by_role("dialog")
        self.focused = page.locator(":focus")
        self.status = page.get_by_role("status")

    def settled(self):
        """Wait until the page shows what its address says."""
        self.page.evaluate("new Promise(done => setTimeout(done))")
        # Closing the drawer goes back in the history, and that would undo a step taken meanwhile.
        wait_until(lambda: self.page.evaluate(_DRAWER_FOLLOWS_ADDRESS), "the drawer")
        self.page.locator("body > div:not([aria-busy]) main").wait_for()
        return self.main

    def visit(self, view):
        self.follow(view, self.page.get_by_role("navigation", name="Views"))
        expect(self.page.get_by_role("heading", level=1)).to_have_text(view)
        return self.main

    def open(self, view, **parameters):
        self.page.goto(f"/#{view}?{urlencode(parameters)}")
        return self.settled()

    def follow(self, name, within=None):
        (within or self.page).get_by_role("link", name=name).first.press("Enter")
        return self.settled()

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name).first.press("Enter")
        return self.settled()

    def change(self, name, outcome):
        self.page.get_by_role("button", name=name).first.press("Enter")
        expect(self.status).to_contain_text(outcome)
        return self.settled()

    def enter(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)
        self.page.keyboard.press("Enter")
        return self.settled()

    def check_page(self):
        """Stored HTML has stayed text, and nothing is wider than the screen."""
        assert self.page.locator("i, img[src=x]").count() == 0, self.page.url
        width = self.page.evaluate("document.documentElement.scrollWidth")
        assert width <= self.page.viewport_size["width"], self.page.url


@contextmanager
def reading(browser, service, token=None, viewport=DESKTOP):
    """Fails if a script fails, or if anything is asked of another site."""
    faults = []
    with browser.new_context(base_url=service.url, viewport=viewport, locale="en-GB") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: service.url in sent.url[:40] or faults.append(sent))
        page.goto(service.link if token is None else f"/#token={token}")
        reader = Reader(page)
        reader.settled()
        yield reader
    assert faults == []
