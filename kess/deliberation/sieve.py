"""From a judge's reply to a synthesis. The model makes claims; the program keeps those whose citations hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kess.deliberation import blind, forms
from kess.deliberation.drafting import Drafter
from kess.record.conversation import LINKS
from kess.record.minutes import Claim, NextSteps, Plan, Synthesis, Turn
from kess.text import one_line, printable

# How many different speakers each kind of claim must cite.
SPEAKERS = {"position": 1, "dissent": 1, "agreements": 2, "tensions": 2}


@dataclass(frozen=True)
class Task:
    """What a protocol adds to the synthesis.

    `facts` gives what the program has worked out, from the speakers' labels by seat. `claims` names further
    lists of cited claims, and `words` further values, each with its choices or none.
    """

    facts: Callable[[Mapping[str, str]], list[str]] = lambda labels: []
    claims: Sequence[str] = ()
    words: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # False where the speakers were not asked for a yes or a no, whatever the question.
    takes_sides: bool = True


class Sieve:
    """Sorts a reply's claims into those that hold and those that do not, and says what is wrong.

    With `named` false, the speakers keep the labels under which the judge read them.
    """

    def __init__(
        self, data: Mapping[str, Any], plan: Plan, answers: Sequence[Turn], task: Task, named: bool = True
    ) -> None:
        self._named = named
        self._data, self._question, self._answers, self._task = data, one_line(plan.question), answers, task
        self._decisions = {recalled.label: recalled.path for recalled in plan.recalled if recalled.label}
        self._ids = blind.aliases(answers)
        self.faults: list[str] = []
        self._dropped = 0
        self._claims: dict[str, tuple[Claim, ...]] = {}
        for part in (*SPEAKERS, *task.claims):
            self._claims[part] = tuple(self._sift(part))
        self._links = self._sift_links()
        given = data.get("contradicts")
        paths = given if isinstance(given, list) else [given]
        self._contradicts = tuple(path for path in forms.contradictable(plan) if path in paths)
        self._draft = None
        if plan.revised:
            drafter = Drafter(plan.revised, self._decisions, self._ids, self._words)
            self._draft = drafter.draft(data["draft"])
            self.faults += drafter.faults

    def synthesis(self) -> Synthesis | None:
        if not self._claims["position"]:
            return None
        return Synthesis(
            position=self._claims["position"][0],
            reasons=self._words(self._data["position"]["reasons"]),
            agreements=self._claims["agreements"],
            tensions=self._claims["tensions"],
            dissent=self._claims["dissent"],
            needs_human=self._data["needs_human"],
            dropped=self._dropped,
            labels={label: turn.id for label, turn in blind.labels(self._answers).items()},
            sequel=self._next_steps(),
            claims={part: self._claims[part] for part in self._task.claims},
            words={name: self._words(self._data[name]) for name in self._task.words},
            supersedes=self._links["supersedes"],
            amends=self._links["amends"],
            relies_on=self._links["relies_on"],
            changes=self._extra(self._data.get("changes")),
            would_change=self._extra(self._data.get("would_change")),
            draft=self._draft,
            contradicts=self._contradicts,
        )

    def _sift_links(self) -> dict[str, tuple[str, ...]]:
        """The paths of the briefed decisions under each link. One that is named twice keeps the stronger."""
        links: dict[str, tuple[str, ...]] = dict.fromkeys(LINKS, ())
        linked = set()
        for link in LINKS:
            given = self._data.get(link) or []
            for cited in map(str, given if isinstance(given, list) else [given]):
                path = self._decisions.get(cited.strip("[] ").upper())
                if path is None:
                    self.faults.append(
                        f"{link} names {one_line(cited, 60)}: the briefing has no such decision."
                    )
                    self._dropped += 1
                elif path not in linked:
                    linked.add(path)
                    links[link] += (path,)
        return links

    def _next_steps(self) -> NextSteps:
        proposal, questions, days = map(self._data.get, ("proposal", "follow_ups", "revisit_in_days"))
        proposal = proposal if isinstance(proposal, dict) else {}
        written = proposal.get("action")
        # An action may be a whole document, with headings and tables.
        action = self._revealed(printable(written).strip()) if isinstance(written, str) else ""
        title = self._extra(proposal.get("title"), 120) or one_line(
            action.partition("\n")[0].lstrip("# "), 120
        )
        asked = [self._extra(question, 400) for question in questions] if isinstance(questions, list) else []
        for_person = self._extra(self._data.get("question_for_human"), 1000)
        work = self._data.get("asks_for_work")
        return NextSteps(
            for_person=for_person if self._data["needs_human"] else "",
            proposal=title if action else "",
            action=action,
            follow_ups=tuple(filter(None, asked))[: forms.MAX_FOLLOW_UPS],
            revisit_days=min(max(days, 0), 3650) if type(days) is int else 0,
            work=work if isinstance(work, bool) else None,
        )

    def _extra(self, value: object, limit: int | None = None) -> str:
        """An optional text. One of the wrong shape is passed over, and costs no repair."""
        return one_line(self._words(value), limit) if isinstance(value, str) else ""

    def _sift(self, part: str) -> Iterator[Claim]:
        items = [self._data[part]] if part == "position" else self._data[part]
        least, kept = SPEAKERS.get(part, 1), set()
        for item in items:
            cited = list(dict.fromkeys(point.strip("[] ").upper() for point in item["points"]))
            real = [point for point in cited if point in self._ids]
            place = f'In {part}, "{one_line(item["claim"], 60)}"'
            if unknown := [point for point in cited if point not in self._ids]:
                self.faults.append(f"{place} cites {one_line(', '.join(unknown), 60)}: no such point exists.")
            if not (text := self._words(item["claim"])):
                self.faults.append(f"In {part}, a claim is empty.")
            elif part == "position" and text.endswith("?") and text.casefold() == self._question.casefold():
                self.faults.append("The position only repeats the question. It must answer it.")
            elif len({point[0] for point in real}) < least:
                needed = "points of two different speakers" if least == 2 else "a point"
                self.faults.append(f"{place} must cite {needed}.")
            elif part == "dissent" and self._only_backs_position(real):
                self.faults.append(f"{place} cites only points that the position rests on.")
            else:
                kind = item.get("type" if part == "tensions" else "reasons") if least == 2 else ""
                claim = Claim(text, tuple(self._ids[point] for point in real), kind)
                if claim not in kept:
                    kept.add(claim)
                    yield claim
                continue
            self._dropped += 1

    def _only_backs_position(self, cited: Sequence[str]) -> bool:
        backing = {point for claim in self._claims["position"] for point in claim.points}
        return all(self._ids[point] in backing for point in cited)

    def _words(self, text: str) -> str:
        return self._revealed(one_line(text))

    def _revealed(self, text: str) -> str:
        return blind.reveal(text, self._answers) if self._named else text
