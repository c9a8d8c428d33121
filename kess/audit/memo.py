"""A page that opens with a memo has the stored synthesis and nothing else: its claims, and who holds each."""

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar
from urllib.parse import quote

from kess.audit import challenges, objections, synthesis
from kess.audit.account import Account, seat_of, seats_of, turn_of
from kess.audit.fault import Fault
from kess.audit.reader import Reader, read, require
from kess.markdown import Section
from kess.record.conversation import Stated
from kess.record.minutes import Claim, Synthesis
from kess.text import one_line

_CHANGES, _WOULD_CHANGE = "What it changes", "What would change it"
# The headings that are not a protocol's own.
_FIXED = (
    "",
    "Position",
    "Dissent",
    _CHANGES,
    _WOULD_CHANGE,
    "Predictions",
    "Question",
    "Briefing",
    "Synthesis",
)
_POINT_LINK = re.compile(r" \[¶([\d.]+)\]\(#([a-z0-9-]+)\)")

T = TypeVar("T")


def faults(account: Account) -> Iterator[Fault]:
    own = [section for section in account.sections if not section.turn]
    findings = [section for section in own if section.heading not in _FIXED]
    yield from synthesis.order(account, _sections_due(account, findings))
    yield from _front_matter(account)
    page = _Page(account, account.synthesis or Synthesis(Claim("", ())))
    steps = {
        "Position": page.position,
        "Dissent": page.dissent,
        _CHANGES: page.changes,
        _WOULD_CHANGE: page.would_change,
        "Predictions": page.predictions,
        "Briefing": page.briefing,
        "Synthesis": page.closing,
    }
    for section in own:
        if section.heading in steps:
            check = "question" if section.heading == "Briefing" else "synthesis"
            yield from read(account, section, check, steps[section.heading])
    if account.outline.built_in and findings:
        blocks = tuple(block for section in findings for block in section.blocks)
        yield from read(account, Section(findings[0].heading, blocks), "synthesis", page.findings)


def _sections_due(account: Account, findings: Sequence[Section]) -> list[str]:
    plan, due = account.plan, [""]
    if stored := account.synthesis:
        due += ["Position", "Dissent"]
        links = (*stored.supersedes, *stored.amends, *stored.overturns, *stored.contradicts)
        if stored.changes or links or stored.sequel.proposal or plan.revises:
            due.append(_CHANGES)
        if stored.would_change or stored.sequel.revisit_days:
            due.append(_WOULD_CHANGE)
        if stored.predictions:
            due.append("Predictions")
    if plan.notes or plan.answers or plan.question != account.front.title:
        due.append("Question")
    due += synthesis.findings_due(account, findings)
    due += [section.turn for section in account.turns]
    if plan.today or plan.recalled or plan.sources or plan.research:
        due.append("Briefing")
    return [*due, "Synthesis"]


def _front_matter(account: Account) -> Iterator[Fault]:
    front, stored = account.front, account.synthesis
    due: dict[str, object] = {"unheard": tuple(seats_of(_unheard(account)))}
    due["repeats"] = (stored.sequel.repeats or None) if stored else None
    for key, value in due.items():
        if getattr(front, key) != value:
            yield account.fault(key, "front-matter", "It is not as the receipts have it.")
    stated = list(front.disagreements or ())
    # Of an objection that was given as a reply, several attempts may each have other words.
    replied = objections.seats(account)
    unreplied = [found for found in stated if not objections.is_given(account, found)]
    has_all_replies = len(stated) - len(unreplied) >= len(replied)
    if front.disagreements is None or unreplied != _disagreements(stored) or not has_all_replies:
        yield account.fault("disagreements", "front-matter", "They are not those of the receipts.")


def _disagreements(stored: Synthesis | None) -> list[Stated]:
    if stored is None:
        return []
    found = []
    for claim in (*stored.dissent, *stored.tensions):
        seats = tuple(seats_of(map(turn_of, claim.points)))
        found.append(Stated(claim.kind or "dissent", claim.text, seats, claim.points))
    standing = [challenge for challenge in stored.challenges if challenge.is_objection]
    return found + [Stated("objection", challenge.text, (challenge.seat,)) for challenge in standing]


def _unheard(account: Account) -> list[str]:
    """The turns of the speakers whom no claim cites."""
    stored = account.synthesis
    if not (stored and stored.labels):
        return []
    claims = [stored.position, *stored.agreements, *stored.tensions, *stored.dissent]
    for more in stored.claims.values():
        claims += more
    heard = {seat_of(turn_of(point)) for claim in claims for point in claim.points}
    return [turn for turn in account.spoke if seat_of(turn) not in heard]


class _Page:
    """Reads each section in the order of the page, since what the memo shortened must stand whole at its end."""

    def __init__(self, account: Account, stored: Synthesis) -> None:
        self._account, self._stored = account, stored
        self._cut: list[str] = []

    def position(self, reader: Reader) -> None:
        stored = self._stored
        self._fitted(reader.line("the position"), stored.position.text, "the position")
        if verdict := self._account.front.verdict:
            reader.line("the verdict", closes=f"** {one_line(verdict)}")
        if stored.reasons:
            self._fitted(_after_label(reader, "the reasons")[1], stored.reasons, "the judge's reasoning")
        line = reader.line("who holds the position", opens="*", closes="*")
        self._require_cites(line, stored.position)
        require(("#challenges" in line) == bool(stored.first), line, "whether it was amended")
        if stored.needs_human:
            asked = reader.line("what a person must decide", opens="**")[2:].partition("**")[2].strip()
            self._fitted(asked, stored.sequel.for_person, "what a person must decide")

    def dissent(self, reader: Reader) -> None:
        stored = self._stored
        if stored.dissent:
            label, words = _after_label(reader, "the strongest dissent")
            self._require_cites(label, stored.dissent[0])
            self._fitted(words, stored.dissent[0].text, "the strongest dissent")
        else:
            line = reader.line("the note that there is no dissent")
            require(not line.startswith("**"), line, "the dissent")
        if counts := [f"{len(more)} " for more in (stored.dissent[1:], stored.tensions) if more]:
            reader.line("the count of what else is disputed", *counts, opens="*")
        if unheard := _unheard(self._account):
            reader.line("who is unheard", *(f"[{self._account.named([turn])}]" for turn in unheard))
        if stored.dropped:
            reader.line("the count of dropped claims", f" {stored.dropped} ")

    def changes(self, reader: Reader) -> None:
        stored = self._stored
        if stored.changes:
            self._fitted(reader.line("what it changes"), stored.changes, "what it changes")
        for paths in (stored.supersedes, stored.amends):
            if unruled := [path for path in paths if path not in stored.overturns]:
                reader.line("what it replaces", _target(unruled[0]), opens="*")
        if stored.overturns:
            reader.line("the ruling that stands", _target(stored.overturns[0]), opens="*")
        if stored.contradicts:
            reader.line("the documents that it contradicts", *map(one_line, stored.contradicts), opens="*")
        revises = one_line(self._account.plan.revises)
        if stored.draft and stored.draft.dropped:
            reader.line("the count of dropped changes", revises, f" {stored.draft.dropped} ", opens="**")
        elif revises and not (stored.draft and stored.draft.changes):
            reader.line("the note that there is no draft", revises, opens="**")
        if stored.sequel.proposal:
            reader.line("the proposal", f"** [{one_line(stored.sequel.proposal)}](")

    def would_change(self, reader: Reader) -> None:
        stored, what = self._stored, "what would change it"
        if stored.would_change:
            self._fitted(reader.line(what), stored.would_change, what)
        if stored.sequel.revisit_days:
            reader.line("when to revisit", f" {stored.sequel.revisit_days} ")

    def predictions(self, reader: Reader) -> None:
        judge = self._account.plan.orchestrator
        names = self._account.names | {judge.id: one_line(judge.name)}
        for prediction in self._stored.predictions:
            said = ", ".join(f"{names.get(item.seat)} {item.probability}%" for item in prediction.forecasts)
            line = reader.line("a prediction", f"{prediction.due}:** ", closes=f" *{said}.*")
            statement = line.partition(":** ")[2].removesuffix(f" *{said}.*")
            self._fitted(statement, prediction.statement, "a prediction")

    def _checks(self, reader: Reader) -> None:
        stored = self._stored
        _under_heading(reader, [*stored.predictions, *stored.not_predicted], "the predictions' checks")
        for prediction in stored.predictions:
            reader.line(
                "how to check a prediction", closes=f" {prediction.needs}:** {one_line(prediction.check)}"
            )
            if len(prediction.forecasts) <= len(stored.challenges):
                reader.line("who gave no probability", opens="*")
        for fault in stored.not_predicted:
            reader.line("why a prediction is left out", closes=f"** {one_line(fault)}")

    def findings(self, reader: Reader) -> None:
        """Tallies and matrices are the program's own sums, which no receipt holds. The claims among them are stored."""
        for claims in self._stored.claims.values():
            for claim in claims:
                synthesis.skip_workings(reader)
                self._claim(reader, claim, "a claim")
        synthesis.skip_workings(reader)

    def briefing(self, reader: Reader) -> None:
        plan = self._account.plan
        if plan.today:
            reader.line(
                "the date and the charter", plan.today, (plan.charter or "") if plan.charter_text else ""
            )
        if plan.after:
            reader.line("what it follows up", opens="**")
        for file in plan.attachments:
            reader.line("an attachment", one_line(file.name), file.sha256[:12], opens="**")
        if plan.documents:
            reader.line("the documents", *(one_line(kept.path) for kept in plan.documents), opens="**")
        relied = [recalled.path for recalled in plan.recalled if recalled.path in self._stored.relies_on]
        others = [recalled.path for recalled in plan.recalled if recalled.path not in relied]
        for paths in filter(None, (relied, others)):
            reader.line("what was recalled", *map(_target, paths), opens="**")
        reader.exactly("what the briefing left out", plan.left_out)
        if plan.sources or plan.research:
            reader.line("what the agents could read", *map(one_line, plan.sources))

    def closing(self, reader: Reader) -> None:
        account, stored = self._account, self._stored
        if account.synthesis and account.judging:
            synthesis.byline(account, stored, reader)
        else:
            reader.line("the note that there is no synthesis")
        for text in _under_heading(reader, self._cut, "what the memo shortened"):
            reader.exactly("a part of the memo in full", text)
        for claim in _under_heading(reader, stored.dissent[1:], "more dissent"):
            self._claim(reader, claim, "a dissent")
        for claim in _under_heading(reader, stored.agreements, "the agreements"):
            last_turns = {seat_of(turn): turn for turn in account.cited(claim)}
            models = len(account.models(last_turns.values()))
            self._claim(reader, claim, "an agreement", f"({models} ", f" {claim.kind} ")
        for claim in _under_heading(reader, stored.tensions, "the tensions"):
            self._claim(reader, claim, "a tension", f" {claim.kind}")
        self._checks(reader)
        challenges.read(account, stored, reader)
        objections.read(account, reader)
        for question in _under_heading(reader, stored.sequel.follow_ups, "the suggested questions"):
            reader.exactly("a suggested question", question)
        reader.line("the cost and the receipts", closes=".jsonl).")

    def _fitted(self, shown: str, stored: str, what: str) -> None:
        whole = one_line(stored)
        if shown != whole:
            require(shown.endswith("…") and whole.startswith(shown[:-1]), shown, what)
            self._cut.append(whole)

    def _claim(self, reader: Reader, claim: Claim, what: str, *facts: str) -> None:
        label, words = _after_label(reader, what)
        require(words == one_line(claim.text), words, what)
        self._require_cites(label, claim)
        require(all(fact in label for fact in facts), label, what)

    def _require_cites(self, line: str, claim: Claim) -> None:
        """The line names each holder, followed by links to that holder's cited points, and links to no other."""
        what = "who holds the claim"
        links = _POINT_LINK.findall(line)
        require(sorted(point for _, point in links) == sorted(claim.points), line, what)
        for number, point in links:
            require(
                point in self._account.points and point.endswith("-" + number.replace(".", "-")), line, what
            )
        seats = _POINT_LINK.sub(lambda link: f"\0{seat_of(turn_of(link[2]))}\0", line)
        for seat in seats_of(map(turn_of, claim.points)):
            count = seats.count(f"\0{seat}\0")
            require(self._account.names.get(seat, seat) + f"\0{seat}\0" * count in seats, line, what)
        if holders := self._account.named(self._account.cited(claim)):
            require(holders in _POINT_LINK.sub("", line), line, what)


def _after_label(reader: Reader, what: str) -> tuple[str, str]:
    """A line of the form `**label:** words`, as its two halves."""
    label, _, words = reader.line(what, ":** ", opens="**").partition(":** ")
    return label, words


def _under_heading(reader: Reader, items: Sequence[T], what: str) -> Sequence[T]:
    """Take the heading that stands above these, if there are any."""
    if items:
        reader.line(f"the heading of {what}", opens="### ")
    return items


def _target(path: str) -> str:
    return f"/{quote(path, errors='replace')})"
