"""The YAML at the head of a document, and the title below it.

python-frontmatter splits the block off and writes it. Its `loads` is not used, which strips the body, takes leading
JSON for front matter, and crashes on the keys `content` and `handler`. PyYAML parses the block, in `_value`.
"""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler

from kess import markdown, schemas
from kess.errors import KessError
from kess.text import one_line

SUFFIXES = (".md", ".markdown")

# Exactly three dashes, and not on the second line. The default also takes longer rules, and eats blank lines.
_HANDLER = YAMLHandler(fm_boundary=re.compile(r"(?<!\A---\n)^---$\n?", re.MULTILINE))
_FORMAT = re.compile(r"^format: *\d", re.MULTILINE)
_TITLE = re.compile(r"\n*# [^\n]*\n")
_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def is_markdown(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def write(values: Mapping[str, Any], title: str, body: str) -> str:
    # The body is added afterwards, since `dumps` would strip its end.
    post = frontmatter.Post("")
    post.metadata = {"format": schemas.FORMAT, **values}
    # Lists of plain values go on one line. With nothing nested, that would put the whole block on one.
    nested = any(isinstance(value, list | dict) for value in values.values())
    flow_style = None if nested else False
    # The default dumper, libyaml's, would escape emoji.
    head = frontmatter.dumps(
        post, _HANDLER, Dumper=yaml.SafeDumper, default_flow_style=flow_style, sort_keys=False, width=1 << 30
    )
    return f"{head}\n\n# {markdown.escape(title)}\n\n{body}"


def read(text: str, schema: str, name: str) -> tuple[dict[str, Any], str] | None:
    """The validated values and what follows the title, or None for a document that kess did not write."""
    block, rest = _split(text)
    if not _FORMAT.search(block):
        return None
    values = _load(block, name)
    schemas.require(values, schema, name)
    return values, _without_title(rest)


def is_kess(text: str) -> bool:
    """Whether a document claims to be in one of kess's formats."""
    block, _ = _split(text)
    return bool(_FORMAT.search(block))


def body(text: str) -> str:
    """What follows the front matter and the title."""
    block, rest = _split(text)
    return _without_title(rest) if block else text


def _split(text: str) -> tuple[str, str]:
    """The YAML, which is empty if there is no front matter, and the rest."""
    if _HANDLER.detect(text):
        # Raised for a block that is never closed.
        with suppress(ValueError):
            return _HANDLER.split(text)
    return "", text


def _without_title(text: str) -> str:
    title = _TITLE.match(text)
    return text[title.end() :] if title else text


def _load(source: str, name: str) -> dict[str, Any]:
    try:
        events = iter(_PARSER(source).get_event, None)
        # The starts of the stream and of the document.
        next(events), next(events)
        values = _value(next(events), events)
        if not isinstance(values, dict):
            raise ValueError("it is not a list of keys and values")
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise KessError(f"{name}: its front matter cannot be read: {one_line(str(error), 200)}.") from None
    return values


def _value(event: Any, events: Iterator[Any]) -> Any:
    """The value that begins with this event of PyYAML's parser.

    `yaml.load` takes over twice as long, which a site's build pays for each document, and cannot refuse an alias.
    """
    if isinstance(event, yaml.ScalarEvent):
        # Only a short text without quotes can be a number, a truth value or null.
        is_bare = event.implicit[0] and len(event.value) < 25
        return _scalar(event.value) if is_bare else event.value
    if isinstance(event, yaml.AliasEvent):
        # A few lines of aliases can expand into gigabytes.
        raise ValueError("it uses a YAML alias")
    items = []
    inner = next(events)
    while not isinstance(inner, yaml.CollectionEndEvent):
        items.append(_value(inner, events))
        inner = next(events)
    if isinstance(event, yaml.SequenceStartEvent):
        return items
    return dict(zip(items[::2], items[1::2], strict=True))


@lru_cache(1000)
def _scalar(text: str) -> Any:
    """As PyYAML reads it, except that dates, which people type without quotes, `.nan` and `.inf` stay text."""
    loader = yaml.SafeLoader("")
    tag = loader.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    if not tag.endswith((":null", ":bool", ":int", ":float")):
        return text
    value = loader.construct_object(yaml.ScalarNode(tag, text))
    if isinstance(value, float) and not math.isfinite(value):
        return text
    return value
