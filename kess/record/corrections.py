"""Corrections, rulings, outcomes and annotations: files of their own, since a conversation is never rewritten."""

import hashlib
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from posixpath import basename, dirname, relpath
from typing import Literal, get_args
from urllib.parse import quote

from kess import dates, markdown
from kess.errors import KessError
from kess.markdown import Block, Section
from kess.record import front_matter, receipts
from kess.record.folder import Folder
from kess.text import one_line, printable, stem

Result = Literal["yes", "no", "void"]
# A prediction is `disputed` where two clones have settled it differently, and nobody has settled it since.
State = Literal["open", "yes", "no", "void", "disputed"]

OUTCOMES: tuple[Result, ...] = get_args(Result)
MAX_BYTES = 10_000_000
# One stands beside its conversation. That of a document in a team's folder has the document's path below _ELSEWHERE.
_ELSEWHERE = "conversations/corrections"
NAME = re.compile(
    rf"(?:{_ELSEWHERE}/(?!corrections/)(?P<folder>.+)|(?P<home>conversations(?:/.+)?)/corrections)"
    rf"/(?P<id>[^/]+)\.{receipts.RUN}\.md"
)

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Correction:
    """What a person added to a conversation afterwards. `resolves` has the anchors of disagreements."""

    date: str
    text: str
    resolves: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ruling:
    """A person's own position on a conversation's question, as `text`. `record` is the id of where they gave it."""

    date: str
    text: str
    reason: str
    record: str | None = None


@dataclass(frozen=True)
class Settled:
    """How a person found that a prediction came out. `prediction` is its anchor, and `record` where they said so.

    `replaces` has the `run`, from the file's name, of each outcome that held until then.
    """

    date: str
    prediction: str
    outcome: Result
    note: str
    record: str
    replaces: tuple[str, ...] = ()
    run: str = ""


@dataclass(frozen=True)
class Annotation:
    """What a model made of a decision that had no topic. It never takes the place of the document's own text.

    `decision` is one sentence that stands alone, and rests on `passage`, which is the document's word for word.
    Each of `links` is `supersedes`, `amends` or `relies_on`, and the path of an earlier decision.
    `receipts` is the path of its batch's, and `digest` that of the text that was read. With no `topic`, the model
    found that the document decides nothing.
    """

    date: str
    model: str
    topic: str
    decision: str = ""
    passage: str = ""
    links: tuple[tuple[str, str], ...] = ()
    receipts: str = ""
    digest: str = ""
    # These two are not stored: the document has changed since, and kess found no position in it but the passage.
    outdated: bool = False
    gives_position: bool = False


Notice = Correction | Ruling | Settled | Annotation


def digest_of(text: str) -> str:
    """Line ends and wrapping make no difference."""
    return hashlib.sha256(one_line(text).encode()).hexdigest()[:16]


def as_of_today(annotation: Annotation, text: str, position: str | None) -> Annotation:
    """As it holds for the document's present text. After a change, its sentence may be untrue."""
    if annotation.digest and annotation.digest != digest_of(text):
        passage = annotation.passage if annotation.passage in one_line(text) else ""
        annotation = replace(annotation, decision="", passage=passage, outdated=True)
    return replace(annotation, gives_position=bool(annotation.passage and not position))


def holding(settled: Sequence[Settled]) -> list[Settled]:
    """Those that no later one replaces: one, unless two clones settled it without knowing of each other."""
    replaced = {run for outcome in settled for run in outcome.replaces}
    return [outcome for outcome in settled if outcome.run not in replaced]


def state_of(settled: Sequence[Settled]) -> State:
    outcomes = {outcome.outcome for outcome in holding(settled)}
    if len(outcomes) > 1:
        return "disputed"
    return outcomes.pop() if outcomes else "open"


def by_conversation(names: Iterable[str]) -> dict[str, list[str]]:
    """The corrections among these files, under the path of the conversation that each stands beside."""
    found = defaultdict(list)
    for name in names:
        parts = NAME.fullmatch(name)
        if not parts:
            continue
        file = parts["id"]
        # An id lacks the ending `.md`, and keeps any other, such as `.MD` or `.markdown`.
        if file.endswith(".md") or not file.lower().endswith(front_matter.SUFFIXES):
            file += ".md"
        found[f"{parts['folder'] or parts['home']}/{file}"].append(name)
    return found


def files_of(folder: Folder, conversation_path: str) -> list[str]:
    """Oldest first."""
    names = folder.walk(_home(conversation_path))
    return by_conversation(names).get(conversation_path, [])


def _home(conversation_path: str) -> str:
    home = dirname(conversation_path)
    return f"{home}/corrections" if conversation_path.startswith("conversations/") else f"{_ELSEWHERE}/{home}"


def write(
    folder: Folder, conversation_path: str, text: str, now: datetime, resolves: Sequence[str] = ()
) -> str:
    """Add a correction, and return its path."""
    if resolves:
        return _write(folder, conversation_path, "Resolution", text, now, {"resolves": list(resolves)})
    return _write(folder, conversation_path, "Correction", text, now, {})


def write_ruling(folder: Folder, conversation_path: str, ruling: Ruling, now: datetime) -> str:
    """Add a ruling, and return its path."""
    keys = {"record": ruling.record, "position": ruling.text}
    return _write(folder, conversation_path, "Ruling", ruling.reason, now, keys)


def write_outcome(folder: Folder, conversation_path: str, settled: Settled, now: datetime) -> str:
    """Add an outcome, and return its path."""
    keys: dict[str, object] = {
        "record": settled.record,
        "prediction": settled.prediction,
        "outcome": settled.outcome,
    }
    if settled.replaces:
        keys["replaces"] = list(settled.replaces)
    return _write(folder, conversation_path, "Outcome", settled.note, now, keys)


def write_annotation(
    folder: Folder, conversation_path: str, annotation: Annotation, now: datetime, run: str = ""
) -> str:
    """Add an annotation, and return its path. `run` is that of its batch."""
    keys: dict[str, object] = {
        key: getattr(annotation, key)
        for key in ("model", "topic", "decision", "passage", "receipts", "digest")
    }
    keys["links"] = [{"relation": relation, "path": path} for relation, path in annotation.links]
    return _write(
        folder, conversation_path, "Annotation, model-labelled", annotation.decision, now, keys, run
    )


def _write(
    folder: Folder,
    conversation_path: str,
    title: str,
    text: str,
    now: datetime,
    keys: Mapping[str, object],
    run: str = "",
) -> str:
    conversation, date = stem(conversation_path), dates.stamp(now)
    name = f"{_home(conversation_path)}/{basename(conversation)}.{run or receipts.new_run(now)}.md"
    target = quote(relpath(f"/{conversation_path}", f"/{dirname(name)}"), errors="surrogateescape")
    opening = f"Added to [{markdown.escape(conversation)}]({target}) on {date[:10]}."
    if "position" in keys:
        opening += " The position above takes the place of the collective's, for this reason:"
    if "outcome" in keys:
        opening += " A person settled the prediction that is named above."
    blocks = [Block("prose", opening)]
    if text:
        blocks.append(Block("quote", text))
    body = markdown.write([Section("", tuple(blocks))])
    values = {"conversation": printable(conversation), "date": date, **keys}
    folder.write(name, front_matter.write(values, title, body))
    return name


def read_all(folder: Folder, names: Iterable[str]) -> dict[str, Notice]:
    """Each by its path. A bad one is reported and skipped."""
    found = {}
    for name in names:
        try:
            found[name] = read(folder, name)
        except KessError as error:
            log.warning("Skipped: %s", error)
    return found


def read(folder: Folder, name: str) -> Notice:
    parsed = front_matter.read(printable(folder.read(name, MAX_BYTES) or ""), "correction", name)
    if parsed is None:
        raise KessError(f"{name} has no front matter. Delete it, and add its text with `kess correct`.")
    values, body = parsed
    blocks = markdown.blocks_of(markdown.read(body))
    # A file that a person has edited is shown whole, so that none of their words is lost.
    as_written = [block.kind for block in blocks] == ["prose", "quote"]
    text = blocks[1].text if as_written else body.strip()
    date = printable(values["date"])
    if "topic" in values:
        links = tuple((link["relation"], printable(link["path"])) for link in values.get("links", ()))
        said = (printable(values.get(key, "")) for key in ("model", "topic", "decision", "passage"))
        model, topic, decision, passage = said
        batch, digest = printable(values.get("receipts", "")), printable(values.get("digest", ""))
        return Annotation(date, model, topic, decision, passage, links, batch, digest)
    if "outcome" in values:
        note = "" if [block.kind for block in blocks] == ["prose"] else text
        record, replaces = printable(values["record"]), tuple(values.get("replaces", ()))
        run = name.removesuffix(".md").rpartition(".")[2]
        return Settled(date, values["prediction"], values["outcome"], note, record, replaces, run)
    if "position" in values:
        return Ruling(date, printable(values["position"]), text, printable(values.get("record", "")) or None)
    return Correction(date, text, tuple(values.get("resolves", ())))
