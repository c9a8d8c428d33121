"""Older decisions with annotations, of which a test can make many with no model call."""

import re
from datetime import UTC, date, datetime, timedelta
from html import unescape

from kess.record import corrections
from kess.record.corrections import Annotation
from kess.record.folder import Folder


class Unsynced(Folder):
    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")


def path_of(number):
    return f"conversations/{date(2020, 1, 1) + timedelta(days=number)}-note.md"


def note(record, number, topic=None, **links):
    """Write "Note N", which decides "Rule N.". `links` has the numbers of other notes, by relation."""
    folder = Unsynced(record.root)
    folder.write(path_of(number), f"# Note {number}\n\n## Decision\n\nRule {number}.\n")
    if topic:
        pairs = tuple((relation, path_of(other)) for relation, others in links.items() for other in others)
        annotation = Annotation("", "lab/kess", topic, f"It is rule {number}.", f"Rule {number}.", pairs)
        corrections.write_annotation(folder, path_of(number), annotation, datetime.now(UTC))


def page_of(number):
    return path_of(number).replace(".md", ".html")


def follow(record, page, words):
    """The page of the site at which a click on the link with these words ends."""
    top = record.root / "site"
    links = re.findall(r'<a [^>]*?href="([^"#]*)[^>]*>(.*?)</a>', (top / page).read_text("utf-8"))
    target = next(href for href, text in links if words == text_of(text))
    file = ((top / page).parent / target).resolve()
    if onward := re.search(r'content="0; url=([^"]*)"', file.read_text("utf-8")):
        file = (file.parent / onward[1]).resolve()
    return file.relative_to(top.resolve()).as_posix()


def text_of(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", html)).split())


def section(record, page, anchor):
    return text_of(re.search(rf'(?s)<section id="{anchor}">.*?</section>', record.read(f"site/{page}"))[0])
