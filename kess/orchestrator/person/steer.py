"""What a person does to the agenda, and pausing. Each change is committed at once, as theirs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict

from kess import dates
from kess.deliberation import protocols
from kess.errors import KessError
from kess.git import Repository, outbox
from kess.git.outbox import Delivery
from kess.models.providers import refuse_key
from kess.orchestrator import carrying, seating
from kess.orchestrator.person import enclosing
from kess.orchestrator.person.acting import acting
from kess.orchestrator.person.amending import fit_to_commit
from kess.orchestrator.plans import require_askable
from kess.orchestrator.thread_keys import Reach
from kess.record import agenda, pauses
from kess.record.agenda import Agenda, Answer, Thread
from kess.record.folder import Folder
from kess.record.minutes import Attachment
from kess.text import one_line, printable
from kess.views import documents


def add_thread(
    folder: Folder,
    title: str,
    *,
    notes: str,
    priority: str,
    protocol: str | None,
    not_before: str | None,
    thread_id: str | None,
    files: Sequence[str] = (),
    after: str | None = None,
    agents: Sequence[str] = (),
    context: Sequence[str] = (),
    work: bool | None = None,
    revise: str | None = None,
) -> Thread:
    title, notes = printable(title).strip(), printable(notes).strip()
    require_askable(title, notes, "The title")
    refuse_key(thread_id or "", "--id")
    if protocol:
        protocols.named(protocol)
    try:
        start = not_before and dates.stamp(dates.parse(not_before)).removesuffix("T00:00:00Z")
    except ValueError as error:
        raise KessError(f"--not-before: {error}.") from None
    carrying.refuse_empty(after)
    folder.refuse_links(*files, *context)
    given = enclosing.read(files)
    item: agenda.Item = {
        "id": thread_id and one_line(thread_id),
        "title": title,
        "notes": notes,
        "owner": "kess",
        "status": "pending",
        "priority": priority,
        "created": dates.stamp(dates.now())[:10],
        "protocol": protocol,
        "not_before": start,
        "work": work,
    }

    with acting(folder) as act:
        current, reach = Agenda.read(folder), Reach(folder)
        item["after"] = None if after is None else carrying.followed(folder, after).id
        item["agents"] = list(seating.parse(act.config, agents, "--agents", models=False))
        seating.require_enough(act.config, item["agents"], protocol or protocols.DEFAULT, "--agents")
        item["context"] = [enclosing.folder_in_record(folder, reach, typed) for typed in context]
        item["revise"] = None if revise is None else documents.revisable(folder, act.config, revise)
        _refuse_repeat(current, reach, item, given.values())
        thread = current.add({key: value for key, value in item.items() if value or value is False})
        if given or after:
            enclosing.require_room(act, reach, thread, tuple(given.values()))
        names, copies = enclosing.place(act, reach, thread.id, given)
        if names:
            thread = current.update(thread.id, {"files": names})
        current.write(folder)
        act.commit([agenda.FILE, *copies], f"Add thread {one_line(thread.id, 60)}", site=True)
    return thread


def _refuse_repeat(current: Agenda, reach: Reach, item: agenda.Item, files: Iterable[Attachment]) -> None:
    """The same words about another document, or after another conversation, are another question."""
    asked = (item["title"], item["notes"], item["after"] or "", item["revise"] or "")
    hashes = {file.sha256 for file in files}
    for thread in current.threads.values():
        if thread.status == "pending" and (thread.title, thread.notes, thread.after, thread.revise) == asked:
            theirs = {reach.attachment(name).sha256 for name in thread.files if name in reach.files}
            if theirs == hashes:
                raise KessError(f"That question is already pending, as thread {thread.id}.")


def drop_thread(folder: Folder, thread_id: str, reason: str) -> Thread:
    """The next run gives up whatever is still to be delivered for it, and a pull request that it cannot find."""
    refuse_key(reason, "The reason")

    def drop(current: Agenda) -> Thread:
        deliveries = _deliveries(folder, thread_id)
        delivery = deliveries[0] if deliveries else None
        # A question from `ask` has no thread until it needs one.
        if delivery and thread_id not in current.threads:
            item = {"id": thread_id, "title": delivery.title, "created": delivery.date}
            current.add(item | {"conversation": delivery.conversation})
        status = current.get(thread_id).status
        if status == "dropped" or (status in agenda.CLOSED and not delivery):
            raise KessError(f"Thread {thread_id} is already {status}.")
        changes = {"status": "dropped"}
        if reason:
            changes["reason"] = printable(reason)
        return current.update(thread_id, changes)

    return _change(folder, "Drop thread", drop)


def finish_thread(folder: Folder, thread_id: str, note: str) -> Thread:
    """Close an open thread as done, or add the note that a done one lacks. Later briefings have the note."""
    note = fit_to_commit(note, "The note") if note.strip() else ""

    def finish(current: Agenda) -> Thread:
        thread = current.get(thread_id)
        gains_note = thread.status == "done" and note and not thread.done_note
        if thread.status in agenda.CLOSED and not gains_note:
            # The same words again finish one whose commit failed.
            is_same = thread.status == "done" and thread.done_at and thread.done_note == note
            if is_same and Repository(folder.root).changes([agenda.FILE]):
                return thread
            kept = (
                f" It keeps its note, which you can edit in {agenda.FILE}."
                if note and thread.done_note
                else ""
            )
            raise KessError(f"Thread {thread_id} is already {thread.status}.{kept}")
        changes = {"status": "done", "done_at": dates.stamp(dates.now()), "done_note": note or None}
        cleared = {key: None for key in ("waiting_for", "waiting_since") if getattr(thread, key)}
        return current.update(thread_id, changes | cleared)

    return _change(folder, "Finish thread", finish)


def undelivered(folder: Folder, thread_id: str) -> Delivery | None:
    for delivery in _deliveries(folder, thread_id):
        if not delivery.delivered:
            return delivery
    return None


def _deliveries(folder: Folder, thread_id: str) -> list[Delivery]:
    return [
        delivery for delivery in outbox.read_all(folder, folder.config().id) if delivery.thread == thread_id
    ]


def answer_thread(folder: Folder, thread_id: str, text: str) -> Thread:
    text = printable(text).strip()
    if not text:
        raise KessError("The answer is empty. Write what the agents should know.")
    require_askable(text, "", "The answer")

    def answer(current: Agenda) -> Thread:
        thread = current.get(thread_id)
        if thread.status in agenda.CLOSED:
            raise KessError(f"Thread {thread_id} is {thread.status}. `kess thread add` asks it anew.")
        # Why a thread failed, or that it came from a parent, is no question that the agents should see.
        said = Answer(dates.stamp(dates.now()), text, thread.waiting_for if thread.conversation else "")
        cleared = {key: None for key in ("waiting_for", "waiting_since") if getattr(thread, key)}
        answers = [asdict(answer) for answer in (*thread.answers, said)]
        return current.update(
            thread_id, {"status": "pending", "owner": "kess", "answers": answers, **cleared}
        )

    return _change(folder, "Answer thread", answer)


def set_paused(folder: Folder, paused: bool, reason: str) -> bool:
    """Whether that changed anything."""
    require_askable("Pause", reason, "The reason")
    with acting(folder) as act:
        if paused == bool(pauses.current(folder, act.config.id)):
            return False
        file = pauses.write(folder, act.config.id, paused, one_line(reason))
        act.commit([file], "Pause" if paused else "Unpause")
    return True


def _change(folder: Folder, subject: str, change: Callable[[Agenda], Thread]) -> Thread:
    with acting(folder) as act:
        current = Agenda.read(folder)
        thread = change(current)
        current.write(folder)
        act.commit([agenda.FILE], f"{subject} {one_line(thread.id, 60)}", site=True)
    return thread
