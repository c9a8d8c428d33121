"""Every word of a source is visible on its page, whatever Markdown surrounds it."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kess.markdown import Block, Section
from kess.orchestrator.site import publish_site
from kess.record import conversation
from kess.record.conversation import Conversation, Document
from kess.record.folder import Folder

MARKUP = (
    *("\n", "\n\n", "\n\n", " ", " ", "    ", "\t", "\n# ", "\n## ", "\n#### ", "\n- ", "\n1. ", "\n> "),
    *("\n---\n", "\n===\n"),
    *("**", "*", "_", "`", "\n```", "\n~~~", "~~", "\\", "&", ";", "[", "]", "](", ")", "]: ", "![", ' "', '"'),
    *("<", ">", "<!--", "-->", "<script>", "</", "|", "\n|---|\n", ":", "\n**Participants:** ", "\n## Synthesis\n"),
)  # fmt: skip
# W is a word. Random marks seldom make a whole link, fence or table.
SHAPES = (
    '[W](W "W")',
    "![W](W)",
    "[W]: W\n",
    "\n```W W\nW\n```\n",
    "\n\n|W|\n|-|\n|W|W|\n",
    "[W](javascript:W)",
)


@st.composite
def sources(draw):
    text = "".join(draw(st.lists(st.sampled_from((*MARKUP, *SHAPES, *"W" * 25)), min_size=1, max_size=40)))
    count = iter(range(999))
    return re.sub("W", lambda _: "zq" + "".join(chr(97 + int(digit)) for digit in f"{next(count):03}"), text)


class Visible(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags = "", set()
        self.feed(html.partition("<main")[2])

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@settings(max_examples=40)
@given(st.lists(sources(), min_size=10, max_size=10))
@pytest.mark.slow
def test_every_word_of_a_typed_note_an_answer_and_a_proposal_is_visible(tmp_path_factory, texts):
    home = tmp_path_factory.mktemp("words")
    folder = Folder(home / "record")
    files = {}
    for number, text in enumerate(texts):
        front = Conversation(
            f"2026-01-01-a{number}", "", "A?", "2026-01-01T00:00:00Z", "independent", None, "partial"
        )
        sections = [Section("Vera", (Block("point", text, "vera-1-1"), Block("quote", text)), "vera-1")]
        files[f"conversations/{front.id}"] = conversation.write(Document(front, sections)), text
        files[f"conversations/note{number}"] = files[f"proposals/p{number}"] = text, text
    for name, (content, _) in files.items():
        (folder.root / name).parent.mkdir(parents=True, exist_ok=True)
        (folder.root / f"{name}.md").write_text(content)
    publish_site(folder, home / "out")
    for name, (_, text) in files.items():
        page = Visible((home / "out" / f"{name}.html").read_text())
        assert [word for word in re.findall("zq...", text) if word not in page.text] == [], (name, text)
        assert not page.tags & {"script", "img"}
