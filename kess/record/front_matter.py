"""The YAML at the head of a document, and the title below it."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import cache, lru_cache
from typing import Any

from kess import markdown, schemas
from kess.errors import KessError
from kess.text import one_line, printable

SUFFIXES = (".md", ".markdown")

_BLOCK = re.compile(r"---\n(.*?\n)---(?:\n|$)", re.DOTALL)
_HEAD = re.compile(rf"{_BLOCK.pattern}(?:\n*# [^\n]*\n)?", re.DOTALL)


def write(values: Mapping[str, Any], title: str, body: str) -> str:
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    # Left to itself, YAML would set a mapping with nothing nested in it on one line.
    nested = any(isinstance(value, list | dict) for value in values.values())
    # libyaml's dumper would escape emoji.
    style = {"Dumper": yaml.SafeDumper, "sort_keys": False, "width": 1 << 30}
    front = {"format": schemas.FORMAT, **values}
    head = YAMLHandler().export(front, default_flow_style=None if nested else False, **style)
    return f"---\n{head}\n---\n\n# {markdown.escape(title)}\n\n{body}"


def read(text: str, schema: str, name: str) -> tuple[dict[str, Any], str] | None:
    """The validated values and what follows the title, or None for a document that kess did not write."""
    if not (found := _written(text)):
        return None
    values = _load(found[1], name)
    schemas.require(values, schema, name)
    return values, body(text)


def is_kess(text: str) -> bool:
    """Whether a document claims to be in one of kess's formats."""
    return _written(text) is not None


def _written(text: str) -> re.Match[str] | None:
    found = _BLOCK.match(text)
    return found if found and re.search(r"^format: *\d", found[1], re.MULTILINE) else None


def body(text: str) -> str:
    """What follows the front matter and the title."""
    head = _HEAD.match(text)
    return text[head.end() :] if head else text


def known(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that are fields of this dataclass."""
    kept = {name: values[name] for name in field_names(kind) if name in values}
    # YAML escapes can spell control characters.
    return {key: printable(value) if isinstance(value, str) else value for key, value in kept.items()}


@cache
def field_names(kind: type) -> tuple[str, ...]:
    return tuple(each.name for each in fields(kind))


def _load(source: str, name: str) -> dict[str, Any]:
    import yaml

    try:
        parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(source)
        events = iter(parser.get_event, None)
        # The starts of the stream and of the document.
        next(events), next(events)
        if not isinstance(values := _value(next(events), events), dict):
            raise ValueError("it is not a list of keys and values")
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise KessError(f"{name}: its front matter cannot be read: {one_line(str(error), 200)}.") from None
    return values


def _value(event: Any, events: Iterator[Any]) -> Any:
    """PyYAML's own loader takes five times as long, which was a quarter of a site's build."""
    kind = type(event).__name__
    if kind == "ScalarEvent":
        # Only a short text without quotes can be a number, a truth value or null.
        return _scalar(event.value) if event.implicit[0] and len(event.value) < 25 else event.value
    if kind == "AliasEvent":
        # A few lines of them can expand into gigabytes.
        raise ValueError("it uses a YAML alias")
    items = []
    while not isinstance(event := next(events), _ends()):
        items.append(_value(event, events))
    return items if kind == "SequenceStartEvent" else dict(zip(items[::2], items[1::2], strict=True))


@cache
def _ends() -> Any:
    from yaml import CollectionEndEvent

    return CollectionEndEvent


@lru_cache(1000)
def _scalar(text: str) -> Any:
    """A date stays text, since people type them without quotes."""
    from yaml import SafeLoader, ScalarNode

    loader = SafeLoader("")
    tag = loader.resolve(ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    if not tag.endswith((":null", ":bool", ":int", ":float")):
        return text
    value = loader.construct_object(ScalarNode(tag, text))
    return text if isinstance(value, float) and not math.isfinite(value) else value
