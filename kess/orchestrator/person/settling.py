"""A person says how a prediction came out. No model does."""

import logging
import shlex
from dataclasses import dataclass

from kess import dates
from kess.errors import KessError
from kess.orchestrator.person.acting import Act, acting
from kess.orchestrator.person.amending import fit_to_commit
from kess.record import agenda, conversation, corrections
from kess.record.agenda import Agenda
from kess.record.corrections import OUTCOMES, Result, Settled
from kess.record.folder import Folder
from kess.text import listing, one_line
from kess.views import predictions
from kess.views.predictions import Predicted
from kess.views.standing import Standing

# Why a thread that kess raised is dropped again.
_OVERTAKEN = "The prediction was settled again, and no longer goes against the decision."

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Recorded:
    """`against` says that it goes against its decision, and `thread` is the follow-up that this raised."""

    prediction: str
    path: str
    date: str
    outcome: Result
    note: str
    against: bool
    thread: str | None
    commit: str | None


def settle(folder: Folder, wanted: str, outcome: Result, note: str | None = None) -> Recorded:
    """The same command again finishes one whose commit failed."""
    if outcome not in OUTCOMES:
        raise KessError(f"An outcome is {listing(OUTCOMES, 'or')}, and not {one_line(str(outcome), 40)}.")
    note = fit_to_commit(note, "The note") if note else ""
    with acting(folder) as act:
        predicted = predictions.find(folder, wanted, act.config.id)
        name = _write(act, predicted, outcome, note)
        against = predicted.goes_against(outcome)
        predicted = predictions.find(folder, predicted.id, act.config.id)
        thread = _follow_up(act, predicted)
        files = [name, *act.git.changes([agenda.FILE])] if thread else [name]
        subject = f"Settle {one_line(predicted.id, 90)}: {outcome}"
        commit = act.commit(files, f"{subject}\n\n{one_line(note, 400)}".strip(), site=True)
        date = corrections.read(folder, name).date
    return Recorded(predicted.id, name, date, outcome, note, against, thread if against else None, commit)


def _write(act: Act, predicted: Predicted, outcome: Result, note: str) -> str:
    own = [settled for settled in predicted.settled if settled.record == act.config.id]
    holding = corrections.holding(own)
    if [(settled.outcome, settled.note) for settled in holding] == [(outcome, note)]:
        [name] = [name for name in corrections.files_of(act.folder, predicted.path) if holding[0].run in name]
        if not act.git.changes([name]):
            raise KessError(f"{predicted.id} was already settled as {outcome}, on {holding[0].date[:10]}.")
        return name
    for earlier in holding:
        log.info(
            "This takes the place of the %s of %s, which stays in the record.",
            earlier.outcome,
            earlier.date[:10],
        )
    now = dates.now()
    replaces = tuple(settled.run for settled in holding)
    settled = Settled(dates.stamp(now), predicted.anchor, outcome, note, act.config.id, replaces)
    return corrections.write_outcome(act.folder, predicted.path, settled, now)


def _follow_up(act: Act, predicted: Predicted) -> str | None:
    """Raise the one follow-up that a decision gets at a time, or drop it. Returns the id of a thread that changed."""
    standing = Standing(act.folder, act.config)
    summary = standing.by_path[predicted.path]
    try:
        current = Agenda.read(act.folder)
    except KessError as error:
        log.warning("The agenda was left as it is. %s", error)
        return None
    ours = current.raised_by_outcomes(predicted.conversation)
    pending = [thread.id for thread in ours if thread.status == "pending"]
    if pending and not conversation.is_refuted(summary.front(), act.config.id):
        current.update(pending[0], {"status": "dropped", "reason": _OVERTAKEN})
        log.info("Its follow-up, thread %s, is dropped.", pending[0])
        current.write(act.folder)
    if pending or not predicted.goes_against(predicted.outcome):
        return pending[0] if pending else None

    # Another note on the same outcome is no news.
    earlier = [settled.outcome for settled in predicted.settled if settled.record == act.config.id][:-1]
    if earlier[-1:] == [predicted.outcome] and ours:
        return None
    title = (
        f"A prediction went against our decision on “{one_line(predicted.question, 200)}”. Should it stand?"
    )
    if standing.state(summary) != "current":
        log.info("That decision is not in force, so nothing follows it up.")
        return None
    if not act.config.questions_per_week:
        command = f"kess ask {shlex.quote('Should this decision stand?')} --after {predicted.conversation}"
        log.info("With questions_per_week = 0, Kess raises nothing itself. To follow it up: `%s`.", command)
        return None
    # Two clones that settle it alike give it the same id, and so raise it once.
    name, number = f"outcome-{predicted.conversation}", 1
    while name in current.threads:
        number += 1
        name = f"outcome-{predicted.conversation}-{number}"
    item = {
        "id": name,
        "title": title,
        "owner": "kess",
        "status": "pending",
        "created": dates.stamp(dates.now())[:10],
    }
    current.add(item | {"after": predicted.conversation, "raised_by": agenda.OUTCOME, "source": predicted.id})
    current.write(act.folder)
    return name
