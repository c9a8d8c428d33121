"""The files and folders of `thread add`, as paths in the record. A file that a thread could not name is copied in."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from kess.deliberation import protocols
from kess.errors import KessError
from kess.evidence import attachments, sources
from kess.git import tracked
from kess.orchestrator import carrying
from kess.orchestrator.calling.run import Run
from kess.orchestrator.clone import Clone
from kess.orchestrator.options import Options
from kess.orchestrator.person.acting import Act
from kess.orchestrator.queue import Work
from kess.orchestrator.steps.plan import plan
from kess.orchestrator.thread_keys import Reach
from kess.record import agenda
from kess.record.agenda import Thread
from kess.record.folder import Folder
from kess.record.minutes import Attachment
from kess.text import one_line

log = logging.getLogger("kess")


def read(files: Sequence[str]) -> dict[str, Attachment]:
    """Each distinct file, by its path as typed. Raises KessError."""
    found: dict[str, Attachment] = {}
    for typed in dict.fromkeys(files):
        attachment = attachments.read(typed)
        if all(attachment.sha256 != other.sha256 for other in found.values()):
            found[typed] = attachment
    return found


def folder_in_record(folder: Folder, reach: Reach, typed: str) -> str:
    if not typed.strip():
        raise KessError("--context is empty. Name a folder of the record.")
    name = typed if sources.is_url(typed) else _from_root(folder, typed) or typed
    try:
        reach.source(name)
    except KessError as error:
        raise KessError(f"--context: {error}") from None
    return name


def require_room(act: Act, reach: Reach, thread: Thread, files: tuple[Attachment, ...]) -> None:
    """Raise KessError now for files that are too long for today's seats, and not when nobody is watching."""
    work = Work(
        thread.title,
        thread.notes,
        None,
        thread.protocol or protocols.DEFAULT,
        "",
        attachments=files,
        after=thread.after,
        seating=thread.agents,
        context=tuple(map(reach.source, thread.context)),
    )
    run = Run.begin(Clone(act.folder, act.config), Options(dry_run=True, deliver=("none",)))
    plan(run, carrying.carried(act.folder, act.config, work, ""), recalling=False)


def place(
    act: Act, reach: Reach, thread_id: str, files: Mapping[str, Attachment]
) -> tuple[list[str], list[str]]:
    """The files' paths in the record, and those among them that are new copies. Raises KessError."""
    names = []
    copies: dict[str, Attachment] = {}
    for typed, attachment in files.items():
        name = _from_root(act.folder, typed)
        if name not in reach.files:
            name = _name_of_copy(act, agenda.copies_of(thread_id), attachment, copies)
            copies[name] = attachment
        names.append(name)
    attachments.announce(attachments.distinct(files.values()))
    for name, attachment in copies.items():
        act.folder.write(name, attachment.text)
        log.info("Copied %s into the record, as %s.", attachment.name, name)
    return names, list(copies)


def _from_root(folder: Folder, typed: str) -> str:
    """Empty for a path outside the record."""
    path = Path(os.path.realpath(os.path.expanduser(typed)))  # noqa: PTH111
    if typed == attachments.STDIN or not path.is_relative_to(folder.root):
        return ""
    return path.relative_to(folder.root).as_posix()


def _name_of_copy(act: Act, home: str, attachment: Attachment, taken: Mapping[str, Attachment]) -> str:
    """Its own name where a thread may name that. A PDF's copy is its text."""
    own = attachment.name.replace("\\", "-")
    candidates = [own, f"{own}.txt", f"{attachment.sha256[:8]}-{own}.txt"]
    if own.lower().endswith(".pdf") or own.startswith(".git"):
        candidates = candidates[1:]
    for candidate in candidates:
        name = f"{home}/{candidate}"
        is_free = name not in taken and not act.folder.exists(name)
        if is_free and tracked.is_open(act.folder.root, name) and not _is_ignored(act, name):
            return name
    raise KessError(
        f"Git would ignore a copy of {one_line(own)} in {agenda.COPIES}, so no thread could name it. "
        "Change .gitignore."
    )


def _is_ignored(act: Act, name: str) -> bool:
    # This command takes plain paths, and refuses to be told so.
    return bool(act.git.ask("--no-literal-pathspecs", "check-ignore", "--no-index", "--", name))
