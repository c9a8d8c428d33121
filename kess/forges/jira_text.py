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
    """A document as text, by way of HTML. It is walked with a stack, since it may be deep."""
    html = []
    waiting: list[Node | str] = [body]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            html.append(node)
        else:
            tag = _TAGS.get(node.get("type", ""), "div")
            html.append(f"<{tag}>{_own_html(node)}")
            waiting.append(f"</{tag}>")
            # Copying raises on a child that is a string, which would otherwise pass for a closing tag.
            waiting += [{**child} for child in reversed(node.get("content") or [])]
    return from_html("".join(html))


def document(markdown: str) -> Node:
    """Markdown as a document. If its nodes would pass Jira's limit, it goes as one block of code."""
    content = list(_blocks(parse(to_html(markdown))))
    if len(json.dumps(content)) > _LIMIT - 100:
        content = [{"type": "codeBlock", "content": [{"type": "text", "text": markdown}]}]
    return {"version": 1, "type": "doc", "content": content}


def wiki(markdown: str) -> str:
    return "\n\n".join(map(_wiki, document(markdown)["content"]))


def _own_html(node: Node) -> str:
    """A node's own words with their marks, without its children's."""
    attributes = node.get("attrs") or {}
    text = node.get("text") or _label(attributes)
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


def _label(attributes: Node) -> str:
    for name in ("text", "title", "url", "shortName", "alt"):
        if attributes.get(name):
            return str(attributes[name])
    return ""


def _blocks(element: Element, quoted: bool = False, lead: str = "") -> Iterator[Node]:
    """An element's content as nodes. `lead` is a bullet or a number for its first paragraph.

    Jira nests little, so lists, tables and inner quotes become paragraphs.
    """
    line: list[Node] = []
    number = int(element.attributes.get("start", 1)) - 1
    # The added element ends the last paragraph.
    for child in [*element.children, Element("end")]:
        if isinstance(child, str) or child.tag in _INLINE:
            if element.tag != "tr":
                line += _inline(child, {})
            continue
        if child.tag in ("td", "th"):
            if line:
                line += _inline(" | ", {})
            line += _inline(child, {})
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
        for text in re.findall("\n|[^\n]+", child):
            if text == "\n":
                yield {"type": "hardBreak"}
            elif kept:
                yield {"type": "text", "text": text, "marks": kept}
            else:
                yield {"type": "text", "text": text}
        return
    if child.tag in _MARKS:
        marks = {**marks, child.tag: {"type": _MARKS[child.tag]}}
    elif address := child.attributes.get("href"):
        marks = {**marks, "a": {"type": "link", "attrs": {"href": address}}}
    for inner in child.children or [child.attributes.get("alt", "")]:
        yield from _inline(inner, marks)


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
            # The zero-width space keeps the code from ending the block, or starting any other macro.
            code = re.sub("{(?=[A-Za-z])", "{\u200b", content[0]["text"])
            return "{noformat}\n" + code + "\n{noformat}"
    # The zero-width space keeps a backslash in the text from cancelling one that is added here.
    text = node["text"].replace("\\", "\\\u200b")
    text = re.sub(r"[\[\]{}|!*^]", r"\\\g<0>", text)
    for mark in node.get("marks", []):
        if mark["type"] == "link":
            address = mark["attrs"]["href"]
            text = f"[{text}|{address}]"
        else:
            text = _WIKI[mark["type"]] % text
    return text
