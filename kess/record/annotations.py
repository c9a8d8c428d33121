"""From the receipts of one batch to its annotations, and a retracted document's way out of those receipts.

A batch's plan has the paths that its prompt has `shown`, oldest first, and the digest of each that it `asked` about.
The first is labelled D1, and all that the prompt says of a document is on one line, which opens with its label.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from kess import dates
from kess.errors import KessError
from kess.record import conversation, corrections, front_matter, receipts, topics
from kess.record.conversation import LINKS
from kess.record.corrections import Annotation
from kess.record.folder import Folder
from kess.record.minutes import Plan
from kess.record.receipts import Attempt, Call
from kess.record.speech import READING, json_objects, spoken, with_backslashes
from kess.text import one_line, printable

KIND = "annotate"
DECISION_CHARS, PASSAGE_CHARS, MOST_LINKS = 500, 1200, 12
_TAKEN_OUT = "Taken out by a retraction."


@dataclass(frozen=True)
class Reading:
    """Both are by path. A document with a fault has no annotation, unless the fault is only in a link."""

    annotations: dict[str, Annotation] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)


def is_batch(plan: Plan) -> bool:
    """The plan may be a stranger's, so its settings must be whole too."""
    if f"--{KIND}-" not in plan.conversation or not isinstance(plan.settings, Mapping):
        return False
    shown, asked = plan.settings.get("shown"), plan.settings.get("asked")
    if not (isinstance(shown, list) and isinstance(asked, dict)):
        return False
    return all(isinstance(path, str) for path in shown) and asked.keys() <= set(shown)


def labels_of(shown: Iterable[str]) -> dict[str, str]:
    """By path."""
    return {path: f"D{number}" for number, path in enumerate(shown, 1)}


def text_of(folder: Folder, path: str) -> str:
    return printable(folder.read(path, conversation.MAX_BYTES) or "")


def unchanged(folder: Folder, plan: Plan) -> dict[str, str]:
    """By path, the text of each document that is still as the batch read it."""
    texts = {}
    for path in filter(plan.settings["asked"].__contains__, conversation.files(folder)):
        with suppress(KessError):
            text = text_of(folder, path)
            if corrections.digest_of(text) == plan.settings["asked"][path]:
                texts[path] = text
    return texts


def write(folder: Folder, attempt: Attempt) -> list[str]:
    """Write what a batch's reply gives, and return the paths. Doing it twice changes nothing more."""
    made = read(attempt, unchanged(folder, attempt.plan)).annotations
    return [
        corrections.write_annotation(folder, path, annotation, dates.parse(annotation.date), attempt.run)
        for path, annotation in made.items()
    ]


def read(attempt: Attempt, texts: Mapping[str, str]) -> Reading:
    """What the reply says of the documents that have these texts."""
    reading, labels = Reading(), labels_of(attempt.plan.settings["shown"])
    call, items = _answer(attempt)
    for path, text in texts.items():
        item = next((item for item in items if _label(item) == labels[path]), None)
        if call is None or item is None:
            reading.faults[path] = "The reply has nothing on it."
            continue
        try:
            topic, decision, passage = _said(item, text, _is_by_kess(path, text))
        except KessError as error:
            reading.faults[path] = str(error)
            continue
        links, wrong = _links(item, path, labels) if decision else ((), [])
        if wrong:
            reading.faults[path] = f"Its link to {wrong[0]} is left out, since that is no earlier document."
        reading.annotations[path] = Annotation(
            date=call.time,
            model=one_line(call.served or call.requested),
            topic=topic,
            decision=decision,
            passage=passage,
            links=links,
            receipts=receipts.file_of(attempt.plan.conversation, attempt.run),
            digest=attempt.plan.settings["asked"][path],
        )
    return reading


def _is_by_kess(path: str, text: str) -> bool:
    return not conversation.is_elsewhere(path) and front_matter.is_kess(text)


def _answer(attempt: Attempt) -> tuple[Call | None, list[Any]]:
    """The last reply that lists documents, and its list."""
    for call in reversed(attempt.calls):
        if call.stop != "refusal" and (items := _items(call.json_text)):
            return call, items
    return None, []


def _items(reply: str) -> list[Any]:
    lists = [data["documents"] for data in json_objects(reply) if isinstance(data.get("documents"), list)]
    return lists[0] if lists else []


def _label(item: object) -> str:
    return str(item.get("id")).strip().upper() if isinstance(item, dict) else ""


def _said(item: Mapping[str, Any], text: str, by_kess: bool) -> tuple[str, str, str]:
    """The topic, the sentence and the passage, all empty if it decides nothing. Raises KessError."""
    values = [item.get(key) or "" for key in ("topic", "decision", "passage")]
    if "topic" not in item or not all(isinstance(value, str) for value in values):
        raise KessError("The reply on it is not in the form that was asked for.")
    topic, decision, quoted = topics.tidied(values[0]), one_line(values[1]), one_line(values[2])
    if by_kess or not (topic or decision):
        return topic, "", ""
    if not (topic and decision):
        raise KessError(f"The reply gives it no {'decision' if topic else 'topic'}.")
    if len(decision) > DECISION_CHARS or len(quoted) > PASSAGE_CHARS:
        raise KessError("Its sentence or its passage is too long.")
    passage = _located(quoted, text)
    if not passage:
        raise KessError(f"The passage is not in the document: “{one_line(quoted, 80)}”")
    return topic, decision, passage


def _located(quoted: str, text: str) -> str:
    """The same words as the document writes them, since a model may change their marks. Empty if it lacks them."""
    line = one_line(text)
    words = re.findall(r"[^\W_]+", quoted)
    if not words:
        return ""
    pattern = r"(?<![a-z0-9])" + r"[\W_]{1,40}+".join(words) + r"(?![a-z0-9])[^\w\s]{0,4}"
    found = re.search(pattern, line, re.IGNORECASE)
    if not found:
        return ""
    start = found.start()
    while start and line[start - 1] in "*_`\"'“‘([":
        start -= 1
    return line[start : found.end()]


def _links(
    item: Mapping[str, Any], path: str, labels: Mapping[str, str]
) -> tuple[tuple[tuple[str, str], ...], list[str]]:
    """One link to each earlier document that it names, and the names that are of none."""
    shown = list(labels)
    earlier = {labels[other]: other for other in shown[: shown.index(path)]}
    relations: dict[str, str] = {}
    wrong = []
    for relation in LINKS:
        named = item.get(relation) or []
        for name in named if isinstance(named, list) else [named]:
            label = one_line(str(name), 20).upper()
            if label in earlier:
                relations.setdefault(earlier[label], relation)
            else:
                wrong.append(label)
    return tuple((relation, other) for other, relation in relations.items())[:MOST_LINKS], wrong


def batches(folder: Folder) -> list[str]:
    """The receipts of every batch."""
    names = folder.walk("conversations")
    return [name for name in names if f"--{KIND}-" in name and receipts.NAME.fullmatch(name)]


def take_out(folder: Folder, name: str, path: str) -> bool:
    """Take a document's words out of one batch's receipts. Returns whether the batch showed it."""
    data = folder.read_bytes(name, receipts.MAX_BYTES) or b""
    lines = [line for _, line in receipts.lines_in(name, data)]
    try:
        if path not in lines[0]["settings"]["shown"]:
            return False
        kept = without(lines, [path])
    except (LookupError, TypeError, AttributeError):
        raise KessError(f"{name} is not as kess writes receipts. Restore the file from git.") from None
    if kept != lines:
        folder.write(name, "".join(json.dumps(line) + "\n" for line in kept))
    return True


def without(lines: list[Any], paths: Collection[str]) -> list[Any]:
    """A batch's receipts, without all that its prompts and replies have on these documents."""
    labels = labels_of(lines[0]["settings"]["shown"])
    gone = {label for path, label in labels.items() if path in paths}
    if not gone:
        return lines
    return [_call_without(line, gone) if line["kind"] == "call" else line for line in lines]


def _call_without(call: Mapping[str, Any], labels: Collection[str]) -> dict[str, Any]:
    """What cannot be told apart by document goes whole: the reasoning, a reply that was of no use, and its repair."""
    prompt, *repair = call["request"]["messages"]
    rows = [row for row in prompt["content"].split("\n") if row.partition(" | ")[0] not in labels]
    messages = [prompt | {"content": "\n".join(rows)}]
    messages += [message | {"content": _TAKEN_OUT} for message in repair]
    reply = call["reply"]
    if reply is not None:
        items = _items(with_backslashes(spoken(reply, READING)))
        others = [item for item in items if _label(item) and _label(item) not in labels]
        reply = json.dumps({"documents": others}, ensure_ascii=False) if others else _TAKEN_OUT
    request = call["request"] | {"messages": messages}
    return {**call, "request": request, "reply": reply, "reasoning": "", "native": []}
