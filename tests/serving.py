"""`kess serve` as a real process, a client that fills in its forms, and a record in which one of each thing waits."""

import re
from contextlib import contextmanager
from html import unescape
from html.parser import HTMLParser

import httpx
from collective import until
from predicted import day, predict, prediction
from revised import keep, revise
from ruled import PROPOSAL

WAITS = {"status": "waiting", "waiting_since": "2026-01-05"}
THREADS = [
    {"id": "budget", "title": "What may the nights cost?", "waiting_for": "Name a sum for a month.", **WAITS},
    {"id": "lamps", "title": "Fit new lamps", "work": True, "waiting_for": "To do: order twelve.", **WAITS},
]


@contextmanager
def serving(record, *options):
    with record.start("serve", "--port", "0", *options) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            with Visitor(base_url=url, trust_env=False, follow_redirects=True, timeout=120) as visitor:
                visitor.url, visitor.process = url, process
                yield visitor
        finally:
            process.kill()
        assert "Traceback" not in (said := process.stderr.read()), said


class Visitor(httpx.Client):
    def form(self, place="inbox", **wanted):
        """The fields of the first form on a page whose fields hold these words."""
        return form_in(self.get(place), **wanted)

    def act(self, form, action, text="", **more):
        return self.post("act", data=form | {"action": action, "text": text} | more)

    def start(self, priced, **changes):
        return self.post("ask", data=form_in(priced) | {"offer": offer_in(priced)} | changes)

    def ended(self):
        until(lambda: "data-ended" in self.get("watch").text)
        return self.get("watch")


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self._area = [], None

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "form":
            self.forms.append({})
        elif tag == "textarea":
            self._area = given["name"]
        elif given.get("type") == "radio":
            # A test that wants a protocol names it.
            return
        elif tag == "input" and (given.get("type") not in ("file", "checkbox") or "checked" in given):
            self.forms[-1][given["name"]] = given.get("value", "on")

    def handle_data(self, data):
        if self._area and self.forms:
            self.forms[-1][self._area] = data.removeprefix("\n")
        self._area = None


def form_in(page, **wanted):
    parser = _Forms()
    parser.feed(page.text)
    return next(form for form in parser.forms if all(wanted[key] in form.get(key, "") for key in wanted))


def offer_in(page):
    return re.search(r'name="offer" value="(\w+)"', page.text)[1]


def words(page):
    return " ".join(unescape(re.sub("<[^>]*>", " ", page.text)).split())


def fill_inbox(record):
    """Two threads, a proposal with a due prediction and two disagreements, and a draft. Returns both outcomes."""
    keep(record)
    record.agenda(*THREADS)
    drafted = revise(record)
    proposed = predict(record, prediction(due=day(1)), proposal=PROPOSAL)
    # A judge may only name a day to come.
    record.edit(proposed["path"], day(1), day(-1))
    record.git("commit", "-qam", "Let two days pass")
    record.override(lambda call: None)
    return proposed, drafted
