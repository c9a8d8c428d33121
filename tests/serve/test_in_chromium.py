"""Each job of `kess serve` in Chromium: by keyboard, at both widths, in light and dark, and with axe."""

import os
import threading
from contextlib import contextmanager

import pytest
from chromium import DESKTOP, PHONE, axe_source, chromium, find, tab, violations  # noqa: F401
from collective import ANSWERS, QUESTION, step
from revised import OPEN, REVISED
from ruled import PROPOSAL, RULING, decide, in_force
from serving import fill_inbox, serving
from wire import Say

LOOKS = {"desktop": (DESKTOP, "light"), "phone": (PHONE, "dark")}
both_looks = pytest.mark.parametrize("look", LOOKS)


class Typist:
    """A person who has only a keyboard."""

    def __init__(self, page, look):
        self.page, self._look = page, look

    def reach(self, target):
        target.wait_for()
        for _ in range(150):
            if target.evaluate("(element) => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {target}")

    def type(self, within, label, text):
        self.reach(within.get_by_label(label))
        self.page.keyboard.insert_text(text)

    def unfold(self, within, summary):
        self.reach(within.locator("summary", has_text=summary).first)
        self.page.keyboard.press("Enter")

    def press(self, within, name, role="button"):
        self.reach(within.get_by_role(role, name=name, exact=True))
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")

    def sees(self, words, name):
        """The page has these words, fits the screen and passes axe in both schemes. SHOTS names a folder for pictures."""
        self.page.get_by_text(words).first.wait_for()
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        self.page.evaluate(axe_source())
        for scheme in sorted(("light", "dark"), key=LOOKS[self._look][1].__eq__):
            self.page.emulate_media(color_scheme=scheme)
            assert violations(self.page) == []
        if folder := os.environ.get("SHOTS"):
            self.page.screenshot(path=f"{folder}/{name}-{self._look}.png", full_page=True)


@contextmanager
def typist(browser, url, look, **options):
    viewport, scheme = LOOKS[look]
    with tab(browser, url, viewport=viewport, color_scheme=scheme, **options) as page:
        page.goto(url)
        yield Typist(page, look)


@both_looks
def test_ask_and_watch(browser, lab, look):
    lab.allow_replies()
    release = threading.Event()
    said = f"<img src=x onerror=alert(1)> {ANSWERS['vera']}"

    def halting(call):
        return Say(said, midway=release.wait) if (step(call), call.model) == ("answer", "vera") else None

    lab.override(halting)
    with serving(lab) as server:
        with typist(browser, server.url, look) as person:
            page = person.page
            person.press(page, "Ask", "link")
            person.type(page, "Question", QUESTION)
            person.type(page, "Notes", "The boiler is old.")
            person.unfold(page, "Protocol")
            counts = {"name": "counts.txt", "mimeType": "text/plain", "buffer": b"Six come after ten."}
            page.get_by_label("Attachments").set_input_files(counts)
            person.sees("Follow up on", "ask")
            person.press(page, "See the cost")
            person.sees("at most $2.00", "cost")
            person.press(page, "Start")
            person.sees("<img src=x onerror=alert(1)> Close it", "watch")
            assert "Six people come" not in page.content() and page.locator("main img").count() == 0

        with typist(browser, server.url, look) as person:
            page = person.page
            person.press(page, "Inbox", "link")
            person.press(page, QUESTION, "link")
            release.set()
            person.sees("Open the conversation", "memo")
            assert "Keep the room open at night." in page.inner_text("#end")
            assert all(
                part in page.text_content("#turns") for part in ("Six people", "Synthesis", "Challenge")
            )
            person.press(page, "Open the conversation", "link")
            person.press(page, "Follow up on this", "link")
            person.sees(QUESTION, "follow-up")
            person.press(page, "Search", "link")
            assert find(page, "nurses bakers") == [QUESTION]
            assert find(page, "outweighs heat") == [QUESTION]
            person.press(page, QUESTION, "link")
            assert "Access outweighs heat." in page.inner_text(":target")
    assert "Six come after ten." in lab.calls("answer")[0].text


@both_looks
def test_each_action_of_the_inbox(browser, lab, look):
    lab.allow_replies()
    fill_inbox(lab)
    for title in ("Buy a kettle", "Paint the door"):
        decide(lab, f"{title}.", "ask", f"{title}?", proposal={"title": title, "action": f"{title} in May."})

    with serving(lab) as server, typist(browser, server.url, look) as person:
        page = person.page

        def item(words):
            return page.locator(".item", has_text=words)

        def act(within, label, text, button, commit):
            person.type(within, label, text)
            person.press(within, button)
            assert lab.git("log", "-1", "--format=%s").startswith(commit)

        person.press(page, "Inbox", "link")
        person.sees(OPEN, "inbox")
        act(
            item("What may the nights cost?"), "Your answer", "Two hundred.", "Answer", "Answer thread budget"
        )
        act(item("Fit new lamps"), "Your note", "Fitted.", "Mark done", "Finish thread lamps")
        act(item(OPEN), "Your reason", "It reads well.", "Accept", "Accept proposal")
        assert lab.read("POLICY.md") == REVISED
        act(item("Buy a kettle"), "Your reason", "We have one.", "Reject", "Reject proposal")
        act(item("Paint the door"), "Your reason", "Overtaken.", "Withdraw", "Withdraw proposal")
        act(item("To check"), "What happened", "Six came.", "It did not", "Settle")
        dispute = page.locator(".dispute").first
        person.unfold(dispute, "Resolve this")
        act(dispute, "Your resolution", "Heat is cheap.", "Resolve", "Resolve a disagreement")
        person.unfold(page, "Pause")
        act(page, "Why you pause", "Away until June.", "Pause", "Pause")
        person.sees("Away until June.", "paused")
        person.press(page, "Unpause")

        person.press(page, PROPOSAL["title"], "link")
        person.unfold(page, "Change it")
        person.type(page, "Your own terms", RULING)
        person.sees("Your decision", "proposal")
        act(page, "Your reason", "We cannot staff more.", "Accept", "Accept proposal")
        assert RULING in in_force(lab)
        person.press(page, QUESTION, "link")
        person.unfold(page, "Resolve a disagreement")
        person.sees("Your resolution", "conversation")
        act(
            page.locator("form").first, "Your resolution", "Access wins.", "Resolve", "Resolve a disagreement"
        )
        person.sees("Resolved", "resolved")


def test_without_scripts_a_stale_page_keeps_its_text_and_a_run_is_watched(browser, lab):
    lab.agenda({"id": "budget", "title": "What may it cost?", "status": "waiting"})
    with serving(lab) as server, browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(f"{server.url}inbox")
        page.get_by_label("Your answer").fill("Two hundred.")
        lab.kess("thread", "drop", "budget")
        page.get_by_role("button", name="Answer").click()
        assert page.get_by_label("What you typed").input_value() == "Two hundred."
        assert "already been dealt with" in page.get_by_role("alert").inner_text()

        page.get_by_role("link", name="Ask").click()
        page.get_by_label("Question").fill(QUESTION)
        page.get_by_role("button", name="See the cost").click()
        page.get_by_role("button", name="Start").dblclick()
        page.get_by_role("link", name="Open the conversation").wait_for(timeout=60_000)
    assert len(lab.calls("synthesis")) == 1
