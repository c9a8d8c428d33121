"""Every check of one conversation against its receipts. It reads what is stored, and makes nothing anew."""

from collections.abc import Iterator, Sequence

from kess.audit import briefing, front_page, judgment, lines, memo, sight, synthesis, tombstones, turns
from kess.audit.account import Account, linked_runs
from kess.audit.fault import Fault
from kess.audit.files import Receipts
from kess.markdown import Section
from kess.record.conversation import Conversation, as_written
from kess.record.minutes import Claim
from kess.record.receipts import Attempt, Call, file_of
from kess.record.shapes import build

__all__ = ["Fault", "Receipts", "answers", "claims", "faults", "faults_in_receipts", "guarded"]

# What a value of the wrong type makes a check raise. The schema leaves parts of a receipt open, and an export
# reads receipts without it.
_ODD_VALUE = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError)


def faults(front: Conversation, sections: Sequence[Section], receipts: Receipts) -> list[Fault]:
    """Every way in which a conversation disagrees with its receipts. It never raises."""
    front = as_written(front)
    # Every other check would only repeat these.
    if receipts.faults:
        return receipts.faults
    attempts = receipts.attempts
    if front.status == "unverifiable":
        if not attempts:
            return []
        message = "It has receipts, but has lost the front matter that kess wrote."
        return [Fault(front.path, "line 1", "schema", message)]
    if front.status == "retracted":
        return guarded(front.path, tombstones.faults(front, sections, attempts))
    if not attempts:
        if runs := linked_runs(sections):
            return list(lines.absent(front.id, runs))
        return [Fault(front.path, "Synthesis", "receipts", "Its receipts are missing.")]
    found = guarded(front.path, _faults_in_page(front, sections, attempts)) + faults_in_receipts(attempts)
    return list(dict.fromkeys(found))


def _faults_in_page(
    front: Conversation, sections: Sequence[Section], attempts: Sequence[Attempt]
) -> Iterator[Fault]:
    account = Account(front, sections, attempts)
    if missing := list(lines.missing(account)):
        # Every other check would only repeat this.
        yield from missing
        return
    of_synthesis = memo.faults if account.has_memo else synthesis.faults
    for check in (front_page.faults, turns.faults, of_synthesis, judgment.faults, lines.of_page):
        yield from guarded(front.path, check(account))


def faults_in_receipts(attempts: Sequence[Attempt]) -> list[Fault]:
    """The faults that need no conversation to be found, as for a failed plan, a look or a study."""
    if not attempts:
        return []
    file = file_of(attempts[-1].plan.conversation, attempts[-1].run)
    found = []
    for check in (lines.faults, sight.faults, briefing.faults):
        found += guarded(file, check(attempts))
    return found


def answers(
    front: Conversation, sections: Sequence[Section], attempts: Sequence[Attempt]
) -> dict[str, tuple[Call, bool]]:
    """By turn, the call whose reply a section holds, and whether the rest of the section is true to it."""
    if not attempts:
        return {}
    found = {}
    try:
        account = Account(front, sections, attempts)
        for section in account.turns:
            call = account.calls.get(section.turn)
            if call and turns.holds(section, call):
                is_sound = not any(turns.of_section(account, section, call))
                found[section.turn] = call, is_sound
    except _ODD_VALUE:
        return {}
    return found


def claims(
    front: Conversation, sections: Sequence[Section], attempts: Sequence[Attempt]
) -> dict[str, list[Claim]]:
    """By kind, the stored claims that are no disagreement: `position`, `agreement`, and a protocol's own."""
    try:
        stored = Account(front, sections, attempts).synthesis if attempts else None
        if stored is None:
            return {}
        kinds = {"position": (stored.position,), "agreement": stored.agreements}
        kinds |= {kind: more for kind, more in stored.claims.items() if kind not in kinds}
        return {kind: [build(Claim, vars(claim)) for claim in found] for kind, found in kinds.items()}
    except _ODD_VALUE:
        return {}


def guarded(file: str, check: Iterator[Fault]) -> list[Fault]:
    """Run a generator of faults to its end, and add one more if a value in the receipts stops it."""
    found = []
    try:
        for fault in check:
            found.append(fault)
    except _ODD_VALUE:
        message = "The receipts hold a value that kess does not write, so not all could be checked."
        found.append(Fault(file, "receipts", "schema", message))
    return found
