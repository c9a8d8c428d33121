"""The things that a person can act on, each with a version by which a stale page is told."""

from dataclasses import dataclass

from kess.errors import KessError
from kess.record import conversation, pauses, proposals, waiting
from kess.record.agenda import Thread
from kess.record.disagreements import Disagreement
from kess.record.folder import Folder
from kess.site.volumes import digest
from kess.views import predictions
from kess.views.predictions import Predicted
from kess.views.standing import Standing


@dataclass(frozen=True)
class Item:
    """`version` changes with all that its form shows. `path` is the document to read about it, if any."""

    kind: str
    id: str
    title: str
    version: str
    is_open: bool
    subject: Thread | proposals.Document | Predicted | Disagreement | list["Item"] | pauses.Pause | None = (
        None
    )
    path: str = ""


def read(folder: Folder, kind: str, name: str) -> Item:
    """As it is now. Raises KessError only for a record that cannot be read."""
    readers = {
        "thread": _thread,
        "proposal": _proposal,
        "prediction": _prediction,
        "disagreement": _disagreement,
        "conversation": _conversation,
        "pause": _pause,
    }
    if kind not in readers:
        raise KessError("That is no form of kess. Open the inbox again.")
    return readers[kind](folder, name) or Item(kind, name, name, "gone", False)


def of_thread(folder: Folder, thread: Thread) -> Item:
    path = conversation.file_of(thread.conversation)
    has_page = bool(thread.conversation) and (folder.root / path).is_file()
    return Item(
        "thread", thread.id, thread.title, digest(repr(thread)), True, thread, path if has_page else ""
    )


def of_proposal(document: proposals.Document) -> Item:
    front, version = document.proposal, digest(repr(document))
    return Item("proposal", front.path, front.title, version, front.status == "open", document, front.path)


def of_disagreement(found: Disagreement) -> Item:
    name, version = f"{found.path}#{found.anchor}", digest(found.claim, repr(found.resolved))
    return Item("disagreement", name, found.question, version, not found.resolved, found, found.path)


def together(unresolved: list[Item]) -> Item:
    """All the unresolved disagreements of one conversation."""
    first, version = unresolved[0], digest(*(item.version for item in unresolved))
    return Item("conversation", first.path, first.title, version, True, unresolved, first.path)


def _thread(folder: Folder, name: str) -> Item | None:
    for thread in waiting.open_threads(folder):
        if thread.id == name:
            return of_thread(folder, thread)
    return None


def _proposal(folder: Folder, path: str) -> Item | None:
    return of_proposal(proposals.read(folder, path)) if path in proposals.files(folder) else None


def _prediction(folder: Folder, name: str) -> Item | None:
    path = conversation.file_of(name.partition("#")[0])
    if not folder.exists(path):
        return None
    for predicted in predictions.of(conversation.read(folder, path).conversation, folder.config().id):
        if predicted.id == name:
            is_open = predicted.outcome in ("open", "disputed")
            return Item(
                "prediction", name, predicted.statement, digest(repr(predicted)), is_open, predicted, path
            )
    return None


def _disagreement(folder: Folder, name: str) -> Item | None:
    path, _, anchor = name.rpartition("#")
    standing = Standing.of(folder)
    if summary := standing.by_path.get(path):
        for found in standing.recorded(summary):
            if found.anchor == anchor:
                return of_disagreement(found)
    return None


def _conversation(folder: Folder, path: str) -> Item | None:
    standing = Standing.of(folder)
    summary = standing.by_path.get(path)
    if summary is None:
        return None
    if unresolved := list(map(of_disagreement, standing.disagreements([summary]))):
        return together(unresolved)
    return Item("conversation", path, summary.front().title, "resolved", False, path=path)


def _pause(folder: Folder, name: str) -> Item:
    pause = pauses.current(folder, folder.config().id)
    return Item("pause", "", "Paused" if pause else "Not paused", digest(repr(pause)), True, pause)
