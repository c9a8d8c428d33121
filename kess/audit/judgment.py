"""The stored synthesis is what the judge replied, as far as that can be told without sifting it again."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from kess.audit import replies
from kess.audit.account import Account, seat_of
from kess.audit.fault import Fault
from kess.audit.reader import quoted
from kess.audit.replies import letters
from kess.record.minutes import Claim, Synthesis
from kess.record.receipts import Call, file_of
from kess.text import one_line

# What a judge calls speakers and points, and what the program puts in for a point.
_LABELS = r"[a-z0-9-]+-\d+-\d+|[Ss]peakers?|[A-Z](?:\.\d+)?"


def faults(account: Account) -> Iterator[Fault]:
    if not (synthesis := account.synthesis):
        return
    if not synthesis.labels:
        # Nobody judged, so a position that cites is a speaker's own sentence.
        sound = not synthesis.position.points or _is_lifted(account, synthesis.position)
        flaws = ["" if sound or not account.outline.lifts_position else "its position is in no cited point"]
    else:
        flaws = [
            next(_Comparison(account, synthesis, call).flaws(data), "")
            for call in account.judging
            for data in replies.objects(call)
        ]
    if all(flaws):
        file = file_of(account.plan.conversation, account.last.run)
        flaw = flaws[0] if flaws else "there is no such reply"
        yield Fault(file, "result", "synthesis", f"The stored synthesis is not the judge's reply: {flaw}.")


class _Comparison:
    def __init__(self, account: Account, synthesis: Synthesis, call: Call) -> None:
        self._account, self._synthesis, self._call = account, synthesis, call
        self._ids: dict[str, str] = {}
        for label, first in synthesis.labels.items():
            turns = (turn for turn in call.sees if seat_of(turn) == seat_of(first) and turn in account.calls)
            points = (point.id for turn in turns for point in account.calls[turn].points)
            self._ids |= {f"{label}.{number}": point for number, point in enumerate(points, 1)}

    def flaws(self, data: Mapping[str, Any]) -> Iterator[str]:
        synthesis = self._synthesis
        read = list(dict.fromkeys(map(seat_of, self._call.sees)))
        worn = [seat_of(synthesis.labels[label]) for label in sorted(synthesis.labels)]
        # There are labels for 26 speakers.
        if worn != read[:26]:
            yield "the judge read the speakers under other labels"
        for name, word in synthesis.words.items():
            if not self._says(data.get(name), word):
                yield f"its {name} differs"
        yield from self._short(data) if self._account.plan.orchestrator.brief else self._full(data)

    def _full(self, data: Mapping[str, Any]) -> Iterator[str]:
        synthesis, left_out = self._synthesis, []
        parts = {"position": (synthesis.position,), "dissent": synthesis.dissent, **synthesis.claims}
        for part, claims in (
            parts | {"agreements": synthesis.agreements, "tensions": synthesis.tensions}
        ).items():
            items = [data.get(part)] if part == "position" else data.get(part)
            if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
                yield f"the reply has no {part}"
                return
            pairs = [(item, claim) for item in items for claim in claims if self._is(item, claim, part)]
            for claim in claims:
                if not any(claim is each for _, each in pairs):
                    yield f"the judge did not give {quoted(claim.text)} with these points"
            left_out += [item for item in items if not any(item is each for each, _ in pairs)]
        if len(left_out) > synthesis.dropped:
            yield f"it leaves out {quoted(left_out[0].get('claim'))}"
        if not self._says(data["position"].get("reasons"), synthesis.reasons):
            yield "its reasons differ"
        if data.get("needs_human") is True and not synthesis.needs_human:
            yield "the judge left the decision to a person"

    def _short(self, data: Mapping[str, Any]) -> Iterator[str]:
        """A small judge only chooses points and gives a reason, in a form that has changed over time."""
        synthesis, given = self._synthesis, list(replies.strings(data))
        if not any(self._says(each, synthesis.reasons) for each in given):
            yield "its reasons differ"
        position = synthesis.position
        if not (
            _is_lifted(self._account, position, self._bare)
            or any(self._says(e, position.text) for e in given)
        ):
            yield "its position is neither the judge's nor in a cited point"
        chosen = {self._ids.get(each.strip("[] ").upper()) for each in given}
        if any(point not in chosen for claim in (position, *synthesis.dissent) for point in claim.points):
            yield "it cites a point that the judge did not choose"
        sides = {str(each.get("means")) for each in data.values() if isinstance(each, dict)}
        polar = "means" in replies.strings(self._call.request.get("schema"))
        if polar and sides >= {"yes", "no"} and not (synthesis.dissent or synthesis.dropped):
            yield "it leaves out the dissent"

    def _is(self, item: Mapping[str, Any], claim: Claim, part: str) -> bool:
        cited = (self._ids.get(each.strip("[] ").upper()) for each in _texts(item.get("points")))
        return (
            tuple(dict.fromkeys(filter(None, cited))) == claim.points
            and (not claim.kind or claim.kind == item.get("type" if part == "tensions" else "reasons"))
            and self._says(item.get("claim"), claim.text)
        )

    def _says(self, given: object, stored: str) -> bool:
        return isinstance(given, str) and (given == stored or self._bare(given) == self._bare(stored))

    def _bare(self, text: str) -> str:
        """Without labels and names, since the program put the one for the other."""
        names = map(re.escape, sorted(self._account.names.values(), key=len, reverse=True))
        return letters(re.sub(rf"(?<!\w)(?:{'|'.join([*names, _LABELS])})(?!\w)", "", one_line(text)))


def _is_lifted(account: Account, claim: Claim, bare: Any = letters) -> bool:
    # A long sentence is cut, perhaps in the middle of a name.
    text = claim.text.rpartition(" ")[0] if claim.text.endswith("…") else claim.text
    return any(bare(text) in bare(account.points.get(point, "")) for point in claim.points)


def _texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
