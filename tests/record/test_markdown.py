import re
from html import unescape

from hypothesis import example, given
from hypothesis import strategies as st

from kess import markdown
from kess.markdown import Block, Section
from kess.text import one_line

PIECES = [
    *(
        "\n",
        "\n\n",
        " ",
        "    ",
        "\t",
        "word",
        "語",
        "1",
        "1.",
        "1)",
        "## Vera",
        "---",
        "===",
        "```",
        "```verbatim\n",
    ),
    *("<script>", "<!--", "<!-- turn: vera-1 -->", '<a id="vera-1-1"></a>', "![x](x.png)", "[x]: y", "&amp;"),
    *"\\`*_[]()<>|~$#&-+=!:",
]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)


@given(texts)
@example("a__b_ _c")
def test_escaped_text_is_one_paragraph_that_shows_exactly_that_text(text):
    shown = re.fullmatch("<p>([^<]*)</p>\n", markdown.to_html(markdown.escape(text)))
    assert unescape(shown[1]) == one_line(text)


@given(texts, texts)
def test_what_is_written_is_read_back(text, name):
    name = one_line(name)
    sections = [
        Section("", (Block("citation", text, "maren-1-1", name),)),
        Section(name, (Block("quote", text), Block("point", text, "maren-1-1")), "maren-1"),
        Section("Synthesis", (Block("prose", "The end."),)),
    ]
    assert markdown.read(markdown.write(sections)) == sections


@given(texts)
def test_on_a_forge_no_answer_ends_its_section_or_loads_anything(text):
    written = markdown.write([Section("Maren", (Block("quote", text),)), Section("Pip", ())])
    html = markdown.to_html(written, show_html=False)
    assert re.findall("<h[12]>(.*?)</h[12]>", html, re.DOTALL) == ["Maren", "Pip"]
    assert html.endswith("</blockquote>\n<h2>Pip</h2>\n")
    assert "<img" not in html and "raw HTML" not in html
    assert html.count("word") == text.count("word")


def test_plain_text_keeps_the_numbers_and_the_depth_of_lists():
    for text in ("3. One\n\n4. Two\n\nAfter.", "1. One\n2. Two\n\nAfter.", "- a\n  - b\n  - c\n- d"):
        assert markdown.plain(text) == text
    assert markdown.plain("1. *One*\n   - `<ol>`\n1. Two") == "1. One\n  - <ol>\n2. Two"
