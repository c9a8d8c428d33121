"""The stored synthesis is what the judge replied, as far as that can be told without sifting it again."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from kess.audit import challenges, predicted, replies
from kess.audit.account import Account, seat_of, seats_of, turn_of
from kess.audit.fault import Fault
from kess.audit.reader import quoted
from kess.audit.replies import letters
from kess.record import mentions, topics
from kess.record.conversation import LINKS
from kess.record.minutes import Change, Claim, Draft, Kept, Synthesis
from kess.record.receipts import Call, file_of
from kess.record.sections import rows
from kess.text import one_line, printable, trimmed

# What a judge calls speakers and points, and what the program puts in for a point.
_LABELS = r"[a-z0-9-]+-\d+-\d+|[Ss]peakers?|[A-Z](?:\.\d+)?"


def faults(account: Account) -> Iterator[Fault]:
    if account.synthesis and (flaw := _flaw(account, account.synthesis)):
        file = file_of(account.plan.conversation, account.last.run)
        yield Fault(file, "result", "synthesis", f"The stored synthesis is not the judge's reply: {flaw}.")


def _flaw(account: Account, synthesis: Synthesis) -> str:
    """Nothing if any of the judge's replies gives this synthesis. Otherwise what is wrong with the latest."""
    if not synthesis.labels:
        # Nobody judged, so a position that cites is a speaker's own sentence.
        position = synthesis.position
        if account.outline.lifts_position and position.points and not _is_lifted(account, position):
            return "its position is in no cited point"
        return ""
    flaws = []
    for call in account.judging:
        for data in replies.objects(call):
            flaws.append(next(_flaws_from(account, synthesis, call, data), ""))
    if not flaws:
        return "there is no such reply"
    return flaws[0] if all(flaws) else ""


def _flaws_from(account: Account, synthesis: Synthesis, call: Call, data: Mapping[str, Any]) -> Iterator[str]:
    """`data` must give the first version, and a reply to the challenges any later one."""
    yield from _Comparison(account, synthesis.first or synthesis, call).flaws(data)
    final = _Comparison(account, synthesis, call)
    yield from challenges.flaws(account, synthesis, final.says)
    if synthesis.topic and synthesis.topic != topics.tidied(str(data.get("file_under"))):
        yield "the judge filed it under another topic"
    yield from predicted.flaws(account, synthesis, call, data, final.says)
    if synthesis.first:
        amended = [reply.get("amended") for reply in challenges.objects(account, challenges.AMENDMENT)]
        flaws = [next(final.flaws(version), "") for version in amended if isinstance(version, dict)]
        if all(flaws):
            yield flaws[0] if flaws else "the judge amended nothing"


class _Comparison:
    """A stored synthesis beside one reply of the judge."""

    def __init__(self, account: Account, synthesis: Synthesis, call: Call) -> None:
        self._account, self._synthesis, self._call = account, synthesis, call
        # Each point's id by the one under which the judge read it, such as `A.1`.
        self._ids: dict[str, str] = {}
        for label, first in synthesis.labels.items():
            turns = (turn for turn in call.sees if seat_of(turn) == seat_of(first) and turn in account.calls)
            points = (point.id for turn in turns for point in account.calls[turn].points)
            self._ids |= {f"{label}.{number}": point for number, point in enumerate(points, 1)}

    def flaws(self, data: Mapping[str, Any]) -> Iterator[str]:
        synthesis = self._synthesis
        read = seats_of(self._call.sees)
        labelled = [seat_of(synthesis.labels[label]) for label in sorted(synthesis.labels)]
        # There are labels for 26 speakers.
        if labelled != read[:26]:
            yield "the judge read the speakers under other labels"
        for name, word in synthesis.words.items():
            if not self.says(data.get(name), word):
                yield f"its {name} differs"
        if self._account.plan.orchestrator.brief:
            yield from self._short(data)
        else:
            yield from self._full(data)

    def _full(self, data: Mapping[str, Any]) -> Iterator[str]:
        synthesis = self._synthesis
        parts = {
            "position": (synthesis.position,),
            "dissent": synthesis.dissent,
            **synthesis.claims,
            "agreements": synthesis.agreements,
            "tensions": synthesis.tensions,
        }
        left_out = []
        for part, claims in parts.items():
            items = [data.get(part)] if part == "position" else data.get(part)
            if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
                yield f"the reply has no {part}"
                return
            given: list[Claim] = []
            for item in items:
                matches = [claim for claim in claims if self._gives(item, claim, part)]
                given += matches
                if not matches:
                    left_out.append(item)
            for claim in claims:
                if claim not in given:
                    yield f"the judge did not give {quoted(claim.text)} with these points"
        if len(left_out) > synthesis.dropped:
            yield f"it leaves out {quoted(left_out[0].get('claim'))}"
        if not self.says(data["position"].get("reasons"), synthesis.reasons):
            yield "its reasons differ"
        if data.get("needs_human") is True and not synthesis.needs_human:
            yield "the judge left the decision to a person"
        if self._account.has_memo:
            yield from self._memo(data)

    def _memo(self, data: Mapping[str, Any]) -> Iterator[str]:
        synthesis = self._synthesis
        for key, stored in (("changes", synthesis.changes), ("would_change", synthesis.would_change)):
            given = data.get(key)
            if not self.says(given if isinstance(given, str) else "", stored):
                yield f"its {key} differs"
        paths = {recalled.label: recalled.path for recalled in self._account.plan.recalled if recalled.label}
        linked: set[str | None] = {None}
        for link in LINKS:
            named = {paths.get(label.strip("[] ").upper()) for label in replies.strings(data.get(link))}
            if set(getattr(synthesis, link)) != named - linked:
                yield f"the judge gave other decisions for {link}"
            linked |= named
        if not set(replies.strings(data.get("contradicts"))).issuperset(synthesis.contradicts):
            yield "the judge named other documents"
        if synthesis.draft:
            yield from self._draft(synthesis.draft, data.get("draft"), paths)

    def _draft(self, draft: Draft, items: object, paths: Mapping[str, str]) -> Iterator[str]:
        """Each change has the judge's words and grounds, and replaces a section that the judge was shown."""
        revised = self._account.plan.revised
        if not (revised and isinstance(items, list)) or (draft.path, draft.base) != (
            revised.path,
            revised.digest,
        ):
            yield "its draft is of another document"
            return
        originals = {section.line: section.exact or section.text for section in revised.sections}
        for change in draft.changes:
            is_placed = not change.before or originals.get(change.line) == change.before
            if not (is_placed and any(self._drafts(item, change, revised, paths) for item in items)):
                yield f"the judge did not draft this change to {quoted(change.heading)}"

    def _drafts(self, item: Any, change: Change, revised: Kept, paths: Mapping[str, str]) -> bool:
        decisions = {paths.get(label.strip("[] ").upper()) for label in _texts(item.get("decisions"))}
        points = set(map(self._point, _texts(item.get("points"))))
        if (decisions - {None}, points - {None}) != (set(change.decisions), set(change.points)):
            return False
        # The program puts back what masking hid, and a heading that the judge left out.
        masked: dict[str, str] = {}
        for section in revised.sections:
            masked.update(zip(rows(section.exact), rows(section.text), strict=False))
        stored = trimmed("\n".join(masked.get(line, line) for line in rows(change.after))).lstrip("\n")
        written = (
            "" if item.get("action") == "delete" else trimmed(printable(item.get("text", ""))).lstrip("\n")
        )
        restored = stored.removesuffix(written).strip()
        is_written = stored.endswith(written) and trimmed(change.before).lstrip().startswith(restored)
        return is_written and self.says(item.get("reason"), change.reason)

    def _short(self, data: Mapping[str, Any]) -> Iterator[str]:
        """A small judge only chooses points and gives a reason. Its form differs between records, so no key is named."""
        synthesis, position = self._synthesis, self._synthesis.position
        texts = list(replies.strings(data))
        # A reason that adds nothing to the position is left out.
        if synthesis.reasons and not any(self.says(text, synthesis.reasons) for text in texts):
            yield "its reasons differ"
        is_lifted = _is_lifted(self._account, position, self._bare)
        if not is_lifted and not any(self.says(text, position.text) for text in texts):
            yield "its position is neither the judge's nor in a cited point"
        if self._account.has_memo:
            for claim in synthesis.dissent:
                if not _is_lifted(self._account, claim, self._bare):
                    yield f"the dissent {quoted(claim.text)} is in no cited point"
        chosen = {point for text in texts if (point := self._point(text))}
        for claim in (position, *synthesis.dissent):
            # A speaker's reason may stand in a later point of the same answer.
            firsts = {turn_of(point): point for point in reversed(claim.points)}
            if not chosen.issuperset(firsts.values()):
                yield "it cites a point that the judge did not choose"
        sides = {str(reading.get("means")) for reading in data.values() if isinstance(reading, dict)}
        asked_for_sides = "means" in replies.strings(self._call.request.get("schema"))
        if asked_for_sides and sides >= {"yes", "no"} and not (synthesis.dissent or synthesis.dropped):
            yield "it leaves out the dissent"

    def _gives(self, item: Mapping[str, Any], claim: Claim, part: str) -> bool:
        """Whether an item of the reply has this claim's points, kind and words."""
        cited = [self._point(text) for text in _texts(item.get("points"))]
        existing = dict.fromkeys(point for point in cited if point)
        kind = item.get("type" if part == "tensions" else "reasons")
        return (
            tuple(existing) == claim.points
            and (not claim.kind or claim.kind == kind)
            and self.says(item.get("claim"), claim.text)
        )

    def _point(self, cited: str) -> str | None:
        """The id of the point that the judge cited as, say, `[a.1]`."""
        return self._ids.get(cited.strip("[] ").upper())

    def says(self, given: object, stored: str) -> bool:
        return isinstance(given, str) and (given == stored or self._bare(given) == self._bare(stored))

    def _bare(self, text: str) -> str:
        """A text's letters without labels and names, since the program replaces a label with a name."""
        names = sorted(self._account.names.values(), key=len, reverse=True)
        speaker = "|".join([*map(re.escape, names), _LABELS])
        return letters(re.sub(rf"(?<!\w)(?:{speaker})(?!\w)", "", one_line(text)))


def _is_lifted(account: Account, claim: Claim, bare: Callable[[str], str] = letters) -> bool:
    """Whether each of a claim's sentences stands in one of the points that it cites."""
    # A long sentence is cut, perhaps in the middle of a name.
    text = claim.text.rpartition(" ")[0] if claim.text.endswith("…") else claim.text
    said = []
    turns = mentions.by_turn(account.front, account.attempts)
    for point in claim.points:
        words = account.points.get(point, "")
        said.append(bare(words))
        # A speaker who read others blind wrote labels where the claim has names.
        if labels := turns.get(turn_of(point)):
            said.append(bare(labels.as_claim(words)))
    sentences = re.split(r"(?<=[^\w\s,])\s+", text)
    return all(any(bare(sentence) in words for words in said) for sentence in sentences)


def _texts(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
