"""The orchestrator's choice of decisions from the index: the one call that comes before a briefing is final."""

import logging
import re

from kess.deliberation.table import Table
from kess.orchestrator.briefing.recall import MOST_PICKS, Choice
from kess.record.journal import Journal
from kess.record.minutes import BRIEFING, Plan
from kess.text import one_line

# How much of an attachment's start, and of all that comes with the question, the orchestrator reads.
OPENING_CHARS, CONTEXT_CHARS = 1500, 6000
_LABEL = re.compile(r"(?<![A-Za-z0-9])D\d+")
_NONE = re.compile(r"\W*none\b", re.IGNORECASE)

log = logging.getLogger("kess")


async def choose(table: Table, journal: Journal, choice: Choice) -> list[str]:
    """Complete the briefing, at the table and in the receipts, and return the paths that were chosen.

    The plan already holds what search found, and that stands if the call fails. Only a cap raises.
    """
    plan = table.plan
    turn = await table.ask(
        plan.orchestrator,
        BRIEFING,
        turn=BRIEFING,
        index=choice.index.text,
        context=_context(plan),
        most=MOST_PICKS,
    )
    chosen = named_in(turn.text, choice)
    if chosen or _NONE.match(turn.text):
        briefed = choice.briefed(chosen)
        journal.brief(briefed.recalled, briefed.left_out)
        table.plan = journal.attempt.plan
        return chosen
    cause = turn.cause or "The reply named no decision of the index."
    log.warning("Search alone chooses the decisions for the briefing. %s: %s", plan.orchestrator.name, cause)
    # A reply that is of no use was still paid for, and must not be asked for again.
    if not turn.fault:
        journal.brief(plan.recalled, plan.left_out)
    return []


def named_in(reply: str, choice: Choice) -> list[str]:
    """The paths of the decisions whose labels the reply has, in its order."""
    paths = choice.index.paths
    labels = [label for label in dict.fromkeys(_LABEL.findall(reply)) if label in paths]
    return [paths[label] for label in labels[:MOST_PICKS]]


def _context(plan: Plan) -> str:
    lines = [plan.followed_up.title] if plan.followed_up else []
    lines += [f"{file.name}: {file.text}" for file in plan.attachments]
    if revised := plan.revised:
        headings = " ".join(section.text.partition("\n")[0] for section in revised.sections if section.level)
        opening = "".join(section.text for section in revised.sections)
        lines += [f"{revised.path} is to be revised. Its sections: {headings}", opening]
    shares = [one_line(line, min(OPENING_CHARS, CONTEXT_CHARS // len(lines))) for line in lines]
    return "\n".join(shares)
