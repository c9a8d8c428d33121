"""The briefing that the receipts state is the one that each speaker and the judge were given."""

from collections.abc import Iterator, Sequence

from kess.audit.account import PERSON
from kess.audit.fault import Fault, in_call
from kess.record.minutes import Plan
from kess.record.receipts import Attempt


def faults(attempts: Sequence[Attempt]) -> Iterator[Fault]:
    for attempt in attempts:
        for call in attempt.calls:
            is_own = not (call.kept_from or call.trial or call.step == PERSON)
            if not (attempt.plan.today and is_own and (call.points or call.turn == "synthesis")):
                continue
            asked = call.request["messages"][0]["content"]
            for what, text in _parts(attempt.plan):
                if text not in asked:
                    yield in_call(attempt, call, "receipts", f"The request of {call.turn} lacks {what}.")
                    break


def _parts(plan: Plan) -> Iterator[tuple[str, str]]:
    yield "the briefing's date", plan.today
    yield "the briefing's charter", plan.charter_text
    yield "what the briefing says that it leaves out", plan.left_out
    for kept in plan.documents:
        for section in kept.sections:
            yield f"what the briefing has from {kept.path}", section.text
    for item in plan.recalled:
        for text in (item.title, item.text):
            yield f"what the briefing has from {item.path}", text
