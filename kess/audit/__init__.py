"""Every check of one conversation against its receipts. It reads what is stored, and makes nothing anew."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from kess.audit import front_page, judgment, lines, sight, synthesis, tombstones, turns
from kess.audit.account import RECORDED, Account, linked
from kess.audit.fault import Fault, unreadable
from kess.audit.files import Receipts
from kess.markdown import Section
from kess.record.conversation import Conversation
from kess.record.receipts import Attempt, Call, file_of

__all__ = [
    "RECORDED",
    "Fault",
    "Receipts",
    "answers",
    "faults",
    "faults_in_receipts",
    "guarded",
    "unreadable",
]

# The schema leaves parts of a receipt open, and an export reads receipts without it.
_ODD = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError)
_CHECKS = (front_page.faults, turns.faults, synthesis.faults, judgment.faults, lines.of_page)


def faults(front: Conversation, sections: Sequence[Section], receipts: Receipts) -> list[Fault]:
    """All that disagrees, given every attempt at the conversation. It never raises."""
    # Every other check would only repeat these.
    if receipts.faults:
        return receipts.faults
    attempts = receipts.attempts
    if front.status == "unverifiable":
        message = "It has receipts, but has lost the front matter that kess wrote."
        return [Fault(front.path, "line 1", "schema", message)] if attempts else []
    if front.status == "retracted":
        return guarded(front.path, lambda: tombstones.faults(front, sections, attempts))
    if not attempts:
        unlinked = Fault(front.path, "Synthesis", "receipts", "Its receipts are missing.")
        return list(lines.absent(front.id, linked(sections))) or [unlinked]

    def of_page() -> Iterator[Fault]:
        account = Account(front, sections, attempts)
        if missing := list(lines.missing(account)):
            # Every other check would only repeat this.
            yield from missing
            return
        for check in _CHECKS:
            yield from guarded(front.path, lambda: check(account))  # noqa: B023

    return list(dict.fromkeys([*guarded(front.path, of_page), *faults_in_receipts(attempts)]))


def faults_in_receipts(attempts: Sequence[Attempt]) -> list[Fault]:
    """Those that need no conversation, and so also serve a failed plan, a look or a study."""
    if not attempts:
        return []
    file = file_of(attempts[-1].plan.conversation, attempts[-1].run)
    return [*guarded(file, lambda: lines.faults(attempts)), *guarded(file, lambda: sight.faults(attempts))]


def answers(
    front: Conversation, sections: Sequence[Section], attempts: Sequence[Attempt]
) -> dict[str, tuple[Call, bool]]:
    """By turn, the call whose reply a section holds, and whether the rest of the section is true to it."""
    if not attempts:
        return {}
    with suppress(*_ODD):
        account = Account(front, sections, attempts)
        return {
            section.turn: (call, not any(turns.of_section(account, section, call)))
            for section in account.turns
            if (call := account.calls.get(section.turn)) and turns.holds(section, call)
        }
    return {}


def guarded(file: str, check: Callable[[], Iterable[Fault]]) -> list[Fault]:
    """A check's faults, and one more if a value in the receipts stopped it."""
    found = []
    try:
        for fault in check():
            found.append(fault)
    except _ODD:
        message = "The receipts hold a value that kess does not write, so not all could be checked."
        found.append(Fault(file, "receipts", "schema", message))
    return found
