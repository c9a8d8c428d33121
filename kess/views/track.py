"""The track record: how each seat's and each model's predictions, advice and dissent have fared."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kess.record.conversation import file_of
from kess.record.corrections import State
from kess.record.proposals import Proposal
from kess.record.questions import same_words
from kess.text import counted
from kess.views import predictions, scores
from kess.views.predictions import Predicted
from kess.views.scores import Band, Mean, Scored, Share
from kess.views.standing import Standing
from kess.views.summaries import Member, Summary, members_of

# With fewer outcomes than this, it is too early to rank.
ENOUGH = 20
_VERDICTS = ("accepted", "changed", "rejected")


@dataclass(frozen=True)
class Row:
    """A seat, a served model, or all of them. `settled` counts predictions, however many seats it held in one."""

    name: str
    judge: bool
    settled: int
    too_early: bool
    brier: Mean | None
    base_brier: Mean | None
    calibration: list[Band]
    accepted: Share
    changed: Share
    rejected: Share
    dissent_right: Share

    @property
    def label(self) -> str:
        return f"{self.name} (judge)" if self.judge else self.name


@dataclass(frozen=True)
class Part:
    """All that rests on what people did in one place: in this record, or in others."""

    outcomes: int
    void: int
    disputed: int
    too_early: bool
    overall: Row
    seats: list[Row]
    models: list[Row]

    @property
    def in_words(self) -> str:
        words = f"{counted(self.outcomes, 'prediction')} settled yes or no."
        if self.void or self.disputed:
            words += f" Not scored: {self.void} void and {self.disputed} disputed."
        if self.too_early:
            words += f" Under {ENOUGH}, it is too early to rank."
        return words


@dataclass(frozen=True)
class Unsettled:
    id: str
    path: str
    statement: str
    due: str
    check: str
    disputed: bool


@dataclass(frozen=True)
class Track:
    """`elsewhere` is None unless another record, such as a fork's parent, has settled or decided something."""

    own: Part
    elsewhere: Part | None
    unsettled: list[Unsettled]


class Forecaster(NamedTuple):
    """Who gave a probability: the seat as it sat, and the model that was served for that call."""

    member: Member
    model: str


def track_record(standing: Standing) -> Track:
    own, elsewhere, made = _Tally(), _Tally(), []
    for summary, proposal in sources(standing):
        if summary.predicts:
            predicted = predictions.of(summary.front(), standing.record)
            own.add_outcomes(summary, [(item, item.outcome) for item in predicted])
            elsewhere.add_outcomes(summary, [(item, item.elsewhere) for item in predicted])
            made += predicted
        for is_own, verdict in _verdicts(summary, proposal, standing.record).items():
            (own if is_own else elsewhere).add_verdict(summary, verdict)
    unsettled = [
        Unsettled(item.id, item.path, item.statement, item.due, item.check, item.outcome == "disputed")
        for item in predictions.unsettled(standing, made)
    ]
    return Track(own.part(), None if elsewhere.is_empty else elsewhere.part(), unsettled)


def sources(standing: Standing) -> Iterator[tuple[Summary, Proposal | None]]:
    """Each conversation that may count, with its proposal if a person has decided that. It needs receipts."""
    decided = {}
    for listed in standing.proposals:
        if listed.status in ("accepted", "rejected"):
            proposal = listed.proposal()
            if proposal.conversation == proposal.id:
                decided[file_of(proposal.id)] = proposal
    for summary in standing.summaries:
        may_count = summary.predicts or summary.ruled or summary.path in decided
        if may_count and summary.status != "unverifiable":
            yield summary, decided.get(summary.path)


def scored(summary: Summary, predicted: Predicted, outcome: State) -> Iterator[tuple[Forecaster, Scored]]:
    """Each probability that was given for it, if the outcome is yes or no."""
    if outcome not in ("yes", "no"):
        return
    front = summary.front()
    seats = [who.seat for who in (*front.participants, front.orchestrator) if who]
    members = dict(zip(seats, members_of(summary.roster), strict=True))
    for said in predicted.forecasts:
        if said.seat in members:
            forecast = Scored(summary.question, predicted.id, said.probability, outcome == "yes")
            yield Forecaster(members[said.seat], said.model), forecast


def _verdicts(summary: Summary, proposal: Proposal | None, record: str | None) -> dict[bool, str]:
    """What people made of its advice, by whether they did so in this record."""

    def is_own(where: str | None) -> bool:
        return record is None or where in (None, record)

    verdicts: dict[bool, str] = {}
    if proposal:
        verdicts[is_own(proposal.record)] = "changed" if proposal.reworded else proposal.status
    if summary.ruled:
        front = summary.front()
        latest = {is_own(ruling.record): ruling for ruling in front.rulings}
        for here, ruling in latest.items():
            if same_words(ruling.text, front.advice):
                verdicts[here] = "accepted"
            elif front.advice and verdicts.get(here) != "rejected":
                verdicts[here] = "changed"
    return verdicts


@dataclass
class _Seen:
    """What counts for one row. A verdict or a dissent stands after the key of its question."""

    forecasts: list[Scored] = field(default_factory=list)
    verdicts: list[tuple[str, str]] = field(default_factory=list)
    dissents: list[tuple[str, bool]] = field(default_factory=list)

    def row(self, name: str, judge: bool = False) -> Row:
        settled = len({forecast.prediction for forecast in self.forecasts})
        accepted, changed, rejected = (
            scores.share([(question, verdict == wanted) for question, verdict in self.verdicts])
            for wanted in _VERDICTS
        )
        return Row(
            name=name,
            judge=judge,
            settled=settled,
            too_early=settled < ENOUGH,
            brier=scores.brier(self.forecasts) if settled else None,
            base_brier=scores.base_brier(self.forecasts) if settled else None,
            calibration=scores.calibration(self.forecasts),
            accepted=accepted,
            changed=changed,
            rejected=rejected,
            dissent_right=scores.share(self.dissents),
        )


class _Tally:
    def __init__(self) -> None:
        self._outcomes: list[State] = []
        self._overall = _Seen()
        self._seats: dict[tuple[str, bool], _Seen] = defaultdict(_Seen)
        self._models: dict[str, _Seen] = defaultdict(_Seen)

    @property
    def is_empty(self) -> bool:
        return not (self._outcomes or self._overall.verdicts)

    def add_outcomes(self, summary: Summary, outcomes: Iterable[tuple[Predicted, State]]) -> None:
        went_against = []
        for predicted, outcome in outcomes:
            if outcome != "open":
                self._outcomes.append(outcome)
            if outcome in ("yes", "no"):
                went_against.append(predicted.goes_against(outcome))
            for (member, model), forecast in scored(summary, predicted, outcome):
                self._overall.forecasts.append(forecast)
                self._seats[member.name, member.judged].forecasts.append(forecast)
                self._models[model].forecasts.append(forecast)
        if not went_against:
            return
        dissenters = [member for member in _speakers(summary) if member.dissented]
        for seen in self._rows_of(dissenters):
            seen.dissents.append((summary.question, any(went_against)))

    def add_verdict(self, summary: Summary, verdict: str) -> None:
        speakers = _speakers(summary)
        # An agent that played several roles has dissented if one of them did.
        dissenters = {member.name for member in speakers if member.dissented}
        advisers = [member for member in speakers if member.judged or member.name not in dissenters]
        for seen in self._rows_of(advisers):
            seen.verdicts.append((summary.question, verdict))

    def _rows_of(self, members: list[Member]) -> list[_Seen]:
        """Each row that one of them counts for, once."""
        if not members:
            return []
        seats = {(member.name, member.judged) for member in members}
        models = {member.served or member.requested.partition("/")[2] for member in members}
        return [
            self._overall,
            *(self._seats[seat] for seat in seats),
            *(self._models[model] for model in models),
        ]

    def part(self) -> Part:
        void, disputed = self._outcomes.count("void"), self._outcomes.count("disputed")
        outcomes = len(self._outcomes) - void - disputed
        seats = _in_order(seen.row(name, judge) for (name, judge), seen in self._seats.items())
        models = _in_order(seen.row(model) for model, seen in self._models.items())
        return Part(outcomes, void, disputed, outcomes < ENOUGH, self._overall.row("All"), seats, models)


def _speakers(summary: Summary) -> list[Member]:
    """The models that were heard. A person who commented in a discussion holds no seat."""
    heard = [member for member in members_of(summary.roster) if member.outcome in ("answered", "truncated")]
    return [member for member in heard if not member.requested.startswith("person/")]


def _in_order(rows: Iterable[Row]) -> list[Row]:
    """Those with enough outcomes, best first. Then the others, by name."""

    def order(row: Row) -> tuple[bool, float, str, bool]:
        score = row.brier.value if row.brier and not row.too_early else 0.0
        return row.too_early, score, row.name, row.judge

    return sorted(rows, key=order)
