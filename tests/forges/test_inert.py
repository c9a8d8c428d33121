"""Posted text does nothing, loses nothing, and is posted once."""

import re
from html import unescape

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kess.forges import posts
from kess.forges.forge import Comment
from kess.forges.inert import inert, quoted
from kess.markdown import to_html

SPACE = "\u200b"
HOSTILE = [
    *(
        "@name",
        "@org/team",
        "&#64;name",
        "&#x40;name",
        "&commat;name",
        "\\@name",
        "@*name*",
        "@\\_name",
        "@<1f-2e>",
    ),
    *(
        "AB#12",
        "[~user]",
        "APP-1 #close",
        "#12",
        "\\#12",
        "&num;12",
        "GH-12",
        "gh-12",
        "GH\\-12",
        "GH-**12**",
        "!12",
    ),
    *(
        "owner/repo#12",
        "Closes KEY-1",
        "**KEY2**-1",
        "fixes https://example.com/o/r/issues/1",
        "x/-/merge_requests/3",
    ),
    *("/close", "a\n  /lgtm", "a\r/merge", "[skip ci]", "[CI Skip]", "[no ci]", "[skip-ci]", "***NO_CI***"),
    *(
        "Co-authored-by: A",
        "a\n\nskip-checks: true",
        "![a](https://example.com/a.png)",
        "<img src=x>",
        "<!-- a -->",
    ),
    *("[a]: https://example.com", "[a](b 'c')", posts.mark("key"), "**[Model agent]**"),
]
ACTS = re.compile(
    r"@[\w<]|#\w|![\d\[]|\[~|[A-Z]\d*-\d|gh-\d|/(issues|merge_requests)/\d|^\s*/[a-z]|<[a-z!]|NO_CI|\*\*\[|\][(:]"
    r"|(?i:\[(skip.ci|ci skip|no ci)\])|^[A-Za-z]+-[a-z-]+:|kess-[0-9a-f]{16}",
    re.MULTILINE,
)
PIECES = [
    *"@#!&\\<>[]()*_`~-/:;|= \n\n\t1aGH",
    SPACE,
    "```",
    "```word more",
    "\n|-|\n",
    "é😀",
    "word",
    *HOSTILE,
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map(lambda pieces: "".join(pieces).replace("\r", "\n"))
often = settings(max_examples=400, deadline=None, derandomize=True, database=None)


def shown(markdown):
    return unescape(re.sub("<[^>]*>", "", to_html(markdown)))


def acts(text):
    return ACTS.search(text) or ACTS.search(shown(text))


def test_each_trigger_is_broken_and_plain_text_is_left_alone():
    for text in HOSTILE:
        assert acts(text.replace("\r", "\n")) and not acts(inert(text)), text
    plain = "Use gpt-4 or a[0], R&D's **best**! See https://example.com/a-1?b=2&c=%20 and /etc/hosts: 1 < 2."
    assert inert(plain) == plain
    assert quoted("# Plan\n\n- a\n\n```python\nb\n```") == "> # Plan\n>\n> - a\n>\n> ```python\n> b\n> ```"


@often
@given(texts)
def test_inert_text_reads_the_same_and_does_nothing(text):
    safe = inert(text)
    assert safe.replace(SPACE, "") == text.replace(SPACE, "") and inert(safe) == safe
    assert not ACTS.search(safe) and not re.search(r"[@#]\w", shown(safe))
    assert not re.search("<img|<a |raw HTML", to_html(safe, show_html=False))


@often
@given(texts)
@example("|a|\n|-|\n|a|word|")
@example("```a word")
@example("__[Model *agent*]__")
@example("[Model agent]\n===")
def test_nothing_leaves_a_quote_or_is_lost_in_it(text):
    quote = quoted(text)
    html = to_html(f"{quote}\n\nAfter")
    assert all(line.startswith(">") for line in quote.split("\n"))
    assert html.startswith("<blockquote>") and html.endswith("</blockquote>\n<p>After</p>\n")
    assert "word" in html or "word" not in text
    assert not re.search(r"<(strong|h\d)>\W*\[Model", html)


@pytest.mark.slow
def test_long_runs_of_any_piece_are_got_through():
    """A quadratic pattern would not finish these."""
    for piece in [*"@#&\\[*_`-/ Ag1\n", "a-", "[a", "A1", "&a"]:
        text = piece * 200_000
        assert inert(text).replace(SPACE, "") == text


lines = st.sampled_from(["", "```", "~~~~", "`" * 300, "a b " * 90, "é😀" * 90, "/x", "word"])
documents = st.lists(st.tuples(st.booleans(), st.lists(lines, max_size=6).map("\n".join)), max_size=4).map(
    lambda blocks: "\n\n".join(quoted(text) if quote else inert(text) for quote, text in blocks)
)


@settings(often, max_examples=150)
@given(documents, st.integers(400, 900), st.integers(0, 5))
def test_a_text_is_posted_whole_and_once_wherever_it_was_stopped(text, limit, landed):
    there, lead = [], "**[模型模型 agent]**" * 5

    def post(body):
        there.append(Comment("", "kess", body, f"url{len(there)}"))
        return there[-1].url

    posts.once("key", lead, text, limit, [], post)
    whole = [each.text for each in there]
    del there[landed:]
    assert posts.once("key", lead, text, limit, list(there), post) == "url0"
    assert [each.text for each in there] == whole
    assert all(len(body.encode()) <= limit and posts.is_marked(body) for body in whole)
    parts = [body.split("\n\n", 1)[1].rsplit("\n\n", 1)[0] for body in whole]
    assert re.findall(r"[\w😀]", "".join(parts)) == re.findall(r"[\w😀]", text)


def test_each_part_keeps_its_quote_and_its_fence():
    code = "\n".join(["line of code"] * 40)
    for text in (
        f"```\n{code}\n```",
        quoted(f"```\n{code}\n```"),
        quoted("[Model agent] " + "**code** " * 90),
    ):
        parts = list(posts.split(text, 200))
        assert len(parts) > 2
        for part in parts:
            html = to_html(f"{part}\n\nAfter")
            assert html.count("<p>") == 1 and html.startswith("<blockquote>" if text[0] == ">" else "<pre>")
    assert not any(ACTS.search(part) for part in posts.split("a" * 150 + " /close" + "b" * 99, 200))
    assert "".join(posts.split("😀" * 9, -5)).replace(SPACE, "") == "😀" * 9
