"""Azure's HTML and Jira's formats."""

import pytest
from forges.jira_server import SCHEMA, checked, doc
from hypothesis import given, settings
from hypothesis import strategies as st

from kess.forges import jira_text, posts
from kess.forges.inert import quoted
from kess.forges.rich_text import from_html
from kess.markdown import to_html


def node(kind, *content, **attributes):
    inner = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
    return (
        {"type": kind} | ({"content": inner} if inner else {}) | ({"attrs": attributes} if attributes else {})
    )


def test_html_keeps_its_lists_links_code_tables_and_mentions():
    html = (
        '<style>p{}</style><h2>Plan</h2><div>Ask <a href="#" data-vss-mention="version:2.0,1">@Team</a> about '
        '<b>this </b><a href="https://example.com/?a=1&amp;b">page</a></div><div>1 &lt; 2<br>next</div>'
        "<ul><li>one<ol><li>inner<li>other</ol></li><li><code>two</code></ul><pre>if a:\n    b()</pre>"
        '<table>\n<tr><th>A</th><th>B</th></tr>\n<tr><td><p>1</p></td><td><img alt="graph"></td></tr></table>'
    )
    assert from_html(html) == (
        "## Plan\n\nAsk @Team about **this** [page](https://example.com/?a=1&b)\n1 < 2\nnext\n"
        "- one\n  1. inner\n  2. other\n- `two`\n\n```\nif a:\n    b()\n```\n\n| A | B\n| 1 | [image: graph]"
    )
    for unclosed in ("a <![odd b>", "<a " * 50_000 + "b"):
        assert from_html(unclosed) == unclosed


def test_a_document_keeps_them_too():
    link = {
        "type": "text",
        "text": "page",
        "marks": [{"type": "link", "attrs": {"href": "https://example.com"}}],
    }
    mention, day = node("mention", id="1", text="@Team"), node("date", timestamp="86400000")
    document = doc(
        node(
            "paragraph",
            mention,
            " <see> ",
            link,
            " by ",
            day,
            node("hardBreak"),
            node("inlineCard", url="https://a.example"),
        ),
        node(
            "orderedList",
            node("listItem", node("paragraph", "one")),
            node("listItem", node("paragraph", "two")),
        ),
        node("codeBlock", "if a:\n    b()"),
        node("table", node("tableRow", *(node("tableCell", node("paragraph", each)) for each in "AB"))),
        node("taskList", node("taskItem", "done", localId="1", state="DONE"), localId="2"),
        node("expand", node("paragraph", "inside"), title="More"),
    )
    assert jira_text.readable(checked(document)) == (
        "@Team <see> [page](https://example.com) by 1970-01-02\nhttps://a.example\n\n1. one\n2. two\n\n"
        "```\nif a:\n    b()\n```\n\n| A | B\n\n- [x] done\nMore\n\ninside"
    )


def test_depth_costs_shape_and_no_word():
    words, deep = [f"w{n}" for n in range(2000)], node("paragraph", "end")
    for word in reversed(words):
        deep = node("blockquote", node("paragraph", word), deep)
    for text in (
        jira_text.readable(doc(deep)),
        from_html("".join(f"<blockquote>{word}" for word in words) + " end"),
    ):
        assert text.replace(">", "").split() == [*words, "end"] and len(text) < 20_000


def test_what_kess_posts_becomes_jiras_own_formats():
    markdown = "**Verdict:** [here](https://example.com)\n\n> a {code} [b|c]\n\n`mark`"
    assert jira_text.readable(checked(jira_text.document(markdown))) == markdown
    assert jira_text.wiki(markdown) == (
        "*Verdict:* [here|https://example.com]\n\n{quote}\na \\{code\\} \\[b\\|c\\]\n{quote}\n\n{{mark}}"
    )


PIECES = [
    "word",
    "**",
    "*",
    "`",
    "~~",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "> ",
    "# ",
    "```\n",
    "---",
    "|a|b|\n|-|-|\n",
    "|",
    " ",
    "<b>",
]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
@pytest.mark.slow
def test_any_post_is_a_valid_document_and_comes_back_with_its_mark(text):
    if not SCHEMA.exists():
        pytest.skip(f"Put dist/json-schema/v1/full.json of npm's @atlaskit/adf-schema at {SCHEMA}")
    markdown = posts.marked(quoted(text), "key")
    document = checked(jira_text.document(markdown))
    for back in (jira_text.readable(document), jira_text.wiki(markdown), from_html(to_html(markdown))):
        assert posts.is_marked(back) and back.count("word") == to_html(markdown).count("word")
