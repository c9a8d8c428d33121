"""HTML as readable text, close to Markdown."""

import re
from collections import Counter
from dataclasses import dataclass, field
from html.parser import HTMLParser

# What lies deeper keeps its words and loses its shape.
_MAX_DEPTH = 30
_EMPTY = {"br", "hr", "img", "input", "col", "meta", "link", "wbr"}
_HEADINGS = {f"h{level}" for level in range(1, 7)}
_BLOCKS = {"p", "div", "section", "dl", "dt", "dd", "details", "summary", "table", "caption"}
_AROUND = {
    "b": "**",
    "strong": "**",
    "i": "*",
    "em": "*",
    "s": "~~",
    "del": "~~",
    "strike": "~~",
    "code": "`",
}


@dataclass(frozen=True)
class Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: "list[Element | str]" = field(default_factory=list)

    @property
    def words(self) -> str:
        inner = "".join(child if isinstance(child, str) else child.words for child in self.children)
        return f"{inner}\n" if self.tag in ("br", "div", "p") else inner


def parse(html: str) -> Element:
    parser = _Parser()
    # Some versions of the parser fail at an unknown section, and take quadratic time over unclosed tags.
    parser.feed(re.sub(r"<(?=!\[|[^<>]*+(?!>))", "&lt;", html))
    parser.close()
    return parser.open[0]


def from_html(html: str) -> str:
    return _inside(parse(html)).strip()


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("")]
        # For each tag, how many were dropped for their depth and are not closed yet.
        self.too_deep = Counter[str]()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("li", "p", "td", "th") and self.open[-1].tag == tag:
            self.open.pop()
        if tag not in _EMPTY and len(self.open) == _MAX_DEPTH:
            self.too_deep[tag] += 1
            self.handle_data(" ")
            return
        element = Element(tag, {name: value or "" for name, value in attrs})
        self.open[-1].children.append(element)
        if tag not in _EMPTY:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        if self.too_deep[tag]:
            self.too_deep[tag] -= 1
            self.handle_data(" ")
        elif found := [depth for depth, element in enumerate(self.open) if element.tag == tag]:
            del self.open[found[-1] :]
            self.too_deep.clear()

    def handle_data(self, data: str) -> None:
        children = self.open[-1].children
        is_second_space = data == " " and children[-1:] == [" "]
        if not is_second_space:
            children.append(data)


def _inside(element: Element) -> str:
    """The text of an element's children. Blocks ask for line ends around them, and two that meet share them."""
    parts: list[str] = []
    owed = number = 0
    for child in element.children:
        if isinstance(child, str):
            text = re.sub(r"\s+", " ", child)
            if owed:
                text = text.lstrip(" ")
        else:
            if child.tag == "li":
                number += 1
            text = _shown(child, f"{number}. " if element.tag == "ol" else "- ")
        owed = max(owed, len(text) - len(text.lstrip("\n")))
        if core := text.strip("\n"):
            parts.append("\n" * owed + core)
            owed = len(text) - len(text.rstrip("\n"))
    return "".join(parts) + "\n" * owed


def _shown(element: Element, bullet: str) -> str:
    tag, attributes = element.tag, element.attributes
    if tag in ("script", "style"):
        return ""
    if tag == "pre":
        code = element.words.strip("\n")
        longest_run = max((len(run) for run in re.findall("`+", code)), default=0)
        fence = "`" * max(3, longest_run + 1)
        return f"\n\n{fence}\n{code}\n{fence}\n\n"
    if tag == "img":
        return f"[image: {attributes.get('alt') or 'no description'}]"
    inner = _inside(element)
    text = inner.strip()
    if tag in ("br", "hr", "tr", "ul", "ol", "div"):
        return f"\n{text}\n" if text else "\n"
    if tag in ("td", "th"):
        return f"| {' '.join(text.split())} "
    if tag == "li":
        return "\n" + bullet + re.sub("\n+", "\n" + " " * len(bullet), text) + "\n"
    if tag == "blockquote":
        return "\n\n" + "\n".join(f"> {line}".rstrip() for line in text.split("\n")) + "\n\n"
    if tag in _HEADINGS:
        hashes = "#" * int(tag[1])
        return f"\n\n{hashes} {text}\n\n"
    if tag in _BLOCKS:
        return f"\n\n{text}\n\n"
    # A mention in Azure is a link to #, which leads nowhere.
    address = attributes.get("href", "#")
    if tag == "a" and address not in ("#", text):
        return inner.replace(text, f"[{text}]({address})", 1) if text else address
    if tag in _AROUND and text:
        return inner.replace(text, f"{_AROUND[tag]}{text}{_AROUND[tag]}", 1)
    return inner
