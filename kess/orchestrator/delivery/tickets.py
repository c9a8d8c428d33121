"""Tickets as questions. A ticket's text is only ever the question and its notes."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

from kess import dates
from kess.config import FILE, Config
from kess.errors import KessError
from kess.evidence.masking import masked
from kess.forges import posts, refs, services
from kess.forges.forge import Comment, ForgeError, Ticket, Tracker
from kess.git import Repository
from kess.git.remote import digest
from kess.models.providers import scrub
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import permits
from kess.orchestrator.delivery.addressing import tracker_of
from kess.orchestrator.outcome import Outcome
from kess.orchestrator.plans import require_protocol
from kess.orchestrator.queue import DEFAULT_PROTOCOL, Work
from kess.orchestrator.site import site_changes
from kess.record import agenda, conversation, receipts
from kess.record.agenda import Agenda
from kess.record.folder import Folder
from kess.text import counted, one_line, printable, slug

# A long ticket would otherwise choose what each call costs.
MAX_CHARS, BRIEF_CHARS = 30_000, 3000
MAX_NEW = 50

log = logging.getLogger("kess")


def asked(folder: Folder, config: Config, typed: str, work: Work, *, brief: bool) -> tuple[Work, str]:
    """The work for a ticket, and the id of the conversation that kess's last comment there names, if any.

    A question that `work` already has stands in for the ticket's title.
    """
    ref = refs.ticket(typed, tracker_of(config))
    # A bare number leaves the project to the record's config.
    (permits.require if typed.strip().lstrip("#").isdecimal() else permits.allow)(
        Repository(folder.root), ref.project
    )
    tracker = services.tracker(ref.project)
    ticket, comments = tracker.ticket(ref.number), tracker.comments(ref.number)
    brief = brief or any(seat.brief for seat in config.agents)
    title, notes = _material(ticket, comments, BRIEF_CHARS if brief else MAX_CHARS)
    notes = "\n\n".join(filter(None, (work.notes, work.question and f"The ticket: {title}", notes)))
    ours = (re.findall(receipts.ID, each.text) for each in reversed(comments) if posts.is_marked(each.text))
    last = next((ids[-1] for ids in ours if ids), "")
    return replace(
        work, question=work.question or title, notes=notes, ticket=str(ref), ticket_url=ticket.url
    ), last


def answered(folder: Folder, work: Work, name: str, protocol: str | None) -> Outcome | None:
    """The outcome of the conversation that has already answered this very ticket, as it is now."""
    attempts = receipts.attempts_at(folder, name)
    if not (attempts and folder.exists(path := conversation.file_of(name))):
        return None
    plan = attempts[-1].plan
    if (plan.ticket, plan.question, plan.notes, plan.protocol) != (
        work.ticket,
        work.question,
        work.notes,
        protocol or plan.protocol,
    ):
        return None
    why = "the ticket has its answer, and has not changed since; --fresh asks again"
    position = conversation.read(folder, path).conversation.position
    return Outcome("recorded", name, path, url=work.ticket_url, why=why, position=position)


def take_in(clone: Clone) -> Outcome | None:
    """Put each labelled ticket on the agenda, unless it ever was. None if there is no new one."""
    config, folder = clone.config, clone.folder
    if not (found := _new(clone)) or not clone.hold("tickets"):
        return None
    items = [
        {"id": work.thread, "title": work.question, "notes": work.notes, "owner": "kess", "status": "pending"}
        | {"created": dates.stamp(dates.now()), "protocol": work.protocol}
        | {"ticket": work.ticket, "ticket_url": work.ticket_url}
        for work in _read(config, found)
    ]
    commit = None
    with folder.writing():
        clone.git.require_ready()
        current = Agenda.read(folder)
        if items := [each for each in items if each["id"] not in current.threads]:
            for item in items:
                current.add(item)
            current.write(folder)
            paths = [agenda.FILE, *site_changes(folder, clone.git, config)]
            commit = clone.git.commit(
                paths, f"Take in {counted(len(items), 'ticket')}", config.orchestrator.name
            )
            log.info("Took %s onto the agenda.", counted(len(items), "labelled ticket"))
    outcome = clone.deliver(
        Outcome("recorded", commit=commit, why="labelled tickets were taken in"), "tickets"
    )
    return outcome if commit else None


def coming(clone: Clone, most: int) -> list[Work]:
    """What a run would take in. A dry run needs no token, so a forge that refuses is only a warning."""
    try:
        return list(islice(_read(clone.config, _new(clone)), most))
    except ForgeError as error:
        log.warning("The labelled tickets are left out. %s", error)
        return []


def _new(clone: Clone) -> list[tuple[Ticket, str]]:
    if not (project := tracker_of(clone.config)):
        return []
    permits.require(clone.git, project)
    found, known = labelled(clone.config, services.tracker(project)), Agenda.read(clone.folder).threads
    return [each for name, each in found.items() if name not in known][:MAX_NEW]


def _read(config: Config, found: Sequence[tuple[Ticket, str]]) -> Iterator[Work]:
    limit = BRIEF_CHARS if any(seat.brief for seat in config.agents) else MAX_CHARS
    tracker_for = cache(services.tracker)
    for ticket, protocol in found:
        ref = ticket.ref
        title, notes = _material(ticket, tracker_for(ref.project).comments(ref.number), limit)
        work = Work(title, notes, thread_id(ticket), protocol or DEFAULT_PROTOCOL, f"{ref} is labelled")
        yield replace(work, ticket=str(ref), ticket_url=ticket.url)


def labelled(config: Config, tracker: Tracker) -> dict[str, tuple[Ticket, str]]:
    """Each ticket and its protocol, by its thread's id. Of two labels, the first in the config counts."""
    for label, protocol in config.labels.items():
        try:
            require_protocol(protocol or DEFAULT_PROTOCOL, None)
        except KessError as error:
            raise KessError(f"{FILE}, the label {one_line(label, 80)}: {error}") from None
    found: dict[str, tuple[Ticket, str]] = {}
    for label, protocol in config.labels.items():
        for ticket in tracker.labelled(label):
            found.setdefault(thread_id(ticket), (ticket, protocol))
    return found


def thread_id(ticket: Ticket) -> str:
    """The same in every clone, so that two which take it at once still make one thread."""
    project = ticket.ref.project
    return f"{slug(project.path.rpartition('/')[2], 20) or 'ticket'}-{ticket.ref.number}-{digest(str(project).lower())[:4]}"


def _material(ticket: Ticket, comments: Sequence[Comment], limit: int) -> tuple[str, str]:
    """The title and the notes. The body has the first claim on the room, and then the latest comments."""

    def fit(text: str, room: int) -> str:
        text = printable(masked(scrub(text))).strip()
        return text if len(text) <= room else f"{text[:room]}\n[Cut: {len(text) - room:,} more characters.]"

    said = [each for each in comments if each.text.strip() and not posts.is_marked(each.text)]
    body, kept = fit(ticket.body, limit * 2 // 3 if said else limit), list[str]()
    room = limit - len(body)
    while said and room > 200:
        comment = said.pop()
        kept.insert(0, f"Comment by {one_line(comment.author, 80)}:\n{fit(comment.text, room)}")
        room -= len(kept[0])
    left_out = [f"[Left out: {counted(len(said), 'earlier comment')}.]"] * bool(said)
    title = one_line(fit(ticket.title, 1000)) or f"Ticket {ticket.ref.number}"
    return title, "\n\n".join(filter(None, (body, *left_out, *kept)))
