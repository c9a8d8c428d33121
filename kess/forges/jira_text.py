"""Jira's formats: Cloud's documents, read and written, and Data Center's wiki markup, written."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from html import escape
from typing import Any

from kess.forges.rich_text import Element, from_html, parse
from kess.markdown import to_html

Node = dict[str, Any]

_LIMIT = 32_767
_TAGS = {
    "paragraph": "p",
    "heading": "h3",
    "blockquote": "blockquote",
    "codeBlock": "pre",
    "hardBreak": "br",
    "rule": "hr",
    "orderedList": "ol",
    **dict.fromkeys(("bulletList", "taskList", "decisionList"), "ul"),
    **dict.fromkeys(("listItem", "taskItem", "decisionItem"), "li"),
    "table": "table",
    "tableRow": "tr",
    **dict.fromkeys(("tableHeader", "tableCell"), "td"),
    **dict.fromkeys(("text", "mention", "emoji", "status", "date", "inlineCard", "mediaInline"), "span"),
}
_MARKS = {"strong": "strong", "em": "em", "del": "strike", "code": "code"}
_INLINE = {*_MARKS, "a", "br", "img"}
_WIKI = {"strong": "*%s*", "em": "_%s_", "strike": "-%s-", "code": "{{%s}}"}


def readable(body: Node) -> str:
    """Walked with a stack, since a document may be deep."""
    html, waiting = [], list[Node | str]([body])
    while waiting:
        if isinstance(node := waiting.pop(), str):
            html.append(node)
        else:
            tag = _TAGS.get(node.get("type", ""), "div")
            html.append(f"<{tag}>{_own_html(node)}")
            waiting += [f"</{tag}>", *({**each} for each in reversed(node.get("content") or []))]
    return from_html("".join(html))


def document(markdown: str) -> Node:
    """Where the nodes' own weight would pass the limit, the Markdown goes as it is."""
    content = list(_blocks(parse(to_html(markdown))))
    if len(json.dumps(content)) > _LIMIT - 100:
        content = [{"type": "codeBlock", "content": [{"type": "text", "text": markdown}]}]
    return {"version": 1, "type": "doc", "content": content}


def wiki(markdown: str) -> str:
    return "\n\n".join(map(_wiki, document(markdown)["content"]))


def _own_html(node: Node) -> str:
    attributes = node.get("attrs") or {}
    names = ("text", "title", "url", "shortName", "alt")
    text = node.get("text") or next((str(attributes[name]) for name in names if attributes.get(name)), "")
    match node.get("type"):
        case "mention":
            text = "@" + (text.removeprefix("@") or str(attributes.get("id")))
        case "media" | "mediaInline":
            text = f"[attachment: {text or 'no description'}]"
        case "taskItem":
            text = "[x] " if attributes.get("state") == "DONE" else "[ ] "
        case "date":
            with suppress(ValueError, OverflowError, OSError):
                text = f"{datetime.fromtimestamp(int(attributes.get('timestamp', '')) / 1000, UTC):%Y-%m-%d}"
    html = escape(text)
    for mark in node.get("marks") or []:
        if mark["type"] == "link":
            html = f'<a href="{escape(mark["attrs"]["href"])}">{html}</a>'
        elif mark["type"] in _MARKS.values():
            html = f"<{mark['type']}>{html}</{mark['type']}>"
    return html


def _blocks(element: Element, quoted: bool = False, lead: str = "") -> Iterator[Node]:
    """Jira nests little, so lists, tables and inner quotes become paragraphs."""
    line: list[Node] = []
    number = int(element.attributes.get("start", 1)) - 1
    for child in [*element.children, Element("end")]:
        if isinstance(child, str) or child.tag in _INLINE:
            line += _inline(child, {}) if element.tag != "tr" else []
            continue
        if child.tag in ("td", "th"):
            line += [*_inline(" | " if line else "", {}), *_inline(child, {})]
            continue
        while line and line[-1]["type"] == "hardBreak":
            line.pop()
        while line and line[0]["type"] == "hardBreak":
            del line[0]
        if line:
            yield {"type": "paragraph", "content": [*_inline(lead, {}), *line]}
            line, lead = [], ""
        if child.tag == "pre":
            yield {"type": "codeBlock", "content": [{"type": "text", "text": child.words.rstrip() or " "}]}
        elif child.tag == "blockquote" and not quoted:
            if inner := list(_blocks(child, True)):
                yield {"type": "blockquote", "content": inner}
        elif child.tag == "li":
            number += 1
            yield from _blocks(child, quoted, f"{number}. " if element.tag == "ol" else "• ")
        elif child.tag != "end":
            yield from _blocks(child, quoted, lead)
            lead = ""


def _inline(child: Element | str, marks: dict[str, Node]) -> Iterator[Node]:
    if isinstance(child, str):
        # Code takes no other mark but a link.
        kept = [mark for name, mark in marks.items() if "code" not in marks or name in ("code", "a")]
        for text in filter(None, re.split("(\n)", child)):
            node = {"type": "text", "text": text} | ({"marks": kept} if kept else {})
            yield {"type": "hardBreak"} if text == "\n" else node
        return
    if child.tag in _MARKS:
        marks = {**marks, child.tag: {"type": _MARKS[child.tag]}}
    elif address := child.attributes.get("href"):
        marks = {**marks, "a": {"type": "link", "attrs": {"href": address}}}
    for each in child.children or [child.attributes.get("alt", "")]:
        yield from _inline(each, marks)


def _wiki(node: Node) -> str:
    content = node.get("content", [])
    match node["type"]:
        case "hardBreak":
            return "\n"
        case "paragraph":
            return "".join(map(_wiki, content))
        case "blockquote":
            return "{quote}\n" + "\n\n".join(map(_wiki, content)) + "\n{quote}"
        case "codeBlock":
            return "{noformat}\n" + re.sub("{(?=[A-Za-z])", "{\u200b", content[0]["text"]) + "\n{noformat}"
    # No backslash of the text's may cancel one of these.
    text = re.sub(r"[\[\]{}|!*^]", r"\\\g<0>", node["text"].replace("\\", "\\\u200b"))
    for mark in node.get("marks", []):
        text = f"[{text}|{mark['attrs']['href']}]" if mark["type"] == "link" else _WIKI[mark["type"]] % text
    return text
