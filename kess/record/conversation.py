"""Conversation files: front matter and sections, written once and read back."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from kess import schemas
from kess.errors import KessError
from kess.record import markdown
from kess.record.folder import Folder
from kess.record.markdown import Block, Section
from kess.text import did_you_mean, listing, one_line, printable

MAX_BYTES = 100_000_000
_FRONT_MATTER = re.compile(r"---\n(.*?\n)---(?:\n|$)", re.DOTALL)

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Participant:
    """`substituted` is true when the server reported another model than the one requested."""

    seat: str
    name: str
    requested: str
    served: str | None
    outcome: str
    substituted: bool = False


@dataclass(frozen=True)
class Conversation:
    """A conversation's front matter. For a document that kess did not write, `status` is `unverifiable`."""

    id: str
    path: str
    title: str
    date: str = ""
    protocol: str | None = None
    thread: str | None = None
    status: str = "unverifiable"
    needs_human: bool = False
    position: str | None = None
    verdict: str | None = None
    participants: tuple[Participant, ...] = ()
    orchestrator: Participant | None = None
    charter: str | None = None
    cost_usd: float = 0.0


@dataclass(frozen=True)
class Document:
    conversation: Conversation
    sections: list[Section]


def file_of(conversation: str) -> str:
    return f"conversations/{conversation[:7]}/{conversation}.md"


def files(folder: Folder) -> list[str]:
    return [name for name in folder.walk("conversations") if name.endswith(".md")]


def find(folder: Folder, wanted: str) -> str:
    """The file whose id is `wanted`, or the only one that has it in its path."""
    names = files(folder)
    found = [name for name in names if _stem(name) == wanted] or [name for name in names if wanted in name]
    if len(found) > 1:
        raise KessError(f"{wanted} fits {listing(map(_stem, found[-5:]))}. Give more of the id.")
    if not found:
        raise KessError(f"There is no conversation {wanted}.{did_you_mean(wanted, map(_stem, names))}")
    return found[0]


def write(document: Document) -> str:
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    front = {"format": schemas.FORMAT, **asdict(document.conversation)}
    del front["path"]
    front["participants"] = list(front["participants"])
    for participant in (*front["participants"], front["orchestrator"]):
        if not participant["substituted"]:
            del participant["substituted"]
    # libyaml's dumper would escape emoji.
    style = {"Dumper": yaml.SafeDumper, "sort_keys": False, "default_flow_style": None, "width": 1 << 30}
    heading = markdown.escape(document.conversation.title)
    return f"---\n{YAMLHandler().export(front, **style)}\n---\n\n# {heading}\n\n{markdown.write(document.sections)}"


def newest_first(conversations: Iterable[Conversation]) -> list[Conversation]:
    return sorted(conversations, key=lambda each: (each.date, each.path), reverse=True)


def read_all(folder: Folder) -> Iterator[Document]:
    """One bad document is reported and skipped."""
    for name in files(folder):
        try:
            yield read(folder, name)
        except KessError as error:
            log.warning("Skipped: %s", error)


def read(folder: Folder, name: str) -> Document:
    text = printable(folder.read(name, MAX_BYTES) or "")
    found = _FRONT_MATTER.match(text)
    if not (found and re.search(r"^format: *\d", found[1], re.MULTILINE)):
        heading = re.search(r"^# +(.+)\n?", text, re.MULTILINE)
        date = re.search(r"\d{4}-\d\d-\d\d", f"{name} {text[:500]}")
        title = one_line(heading[1]) if heading else _stem(name)
        body = text.replace(heading[0], "", 1) if heading else text
        conversation = Conversation(_stem(name), name, title, date[0] if date else "")
        return Document(conversation, [Section("", (Block("prose", body),))])
    body = re.sub(r"\A\n*# .*\n", "", text[found.end() :])
    return Document(_conversation(found[1], name), markdown.read(body))


def _conversation(source: str, name: str) -> Conversation:
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    try:
        # A few lines of aliases can expand into gigabytes.
        if "*" in source and any(isinstance(token, yaml.AliasToken) for token in yaml.scan(source)):
            raise ValueError("it uses a YAML alias")
        front = YAMLHandler().load(source)
        if not isinstance(front, dict):
            raise ValueError("it is not a list of keys and values")
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise KessError(f"{name}: its front matter cannot be read: {one_line(str(error), 200)}.") from None
    schemas.require(front, "conversation", name)
    front |= {
        "id": _stem(name),
        "path": name,
        "participants": tuple(Participant(**_known(Participant, each)) for each in front["participants"]),
        "orchestrator": Participant(**_known(Participant, front["orchestrator"]))
        if "orchestrator" in front
        else None,
    }
    return Conversation(**_known(Conversation, front))


def _known(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    kept = {each.name: values[each.name] for each in fields(kind) if each.name in values}
    # YAML escapes can spell control characters.
    return {key: printable(value) if isinstance(value, str) else value for key, value in kept.items()}


def _stem(name: str) -> str:
    return name.rpartition("/")[2].removesuffix(".md")
