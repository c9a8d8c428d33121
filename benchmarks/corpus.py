"""Make a committed record of N conversations of about 10 KB, in made-up words, with kess's own writers.

The same N gives the same texts on the same day.
"""

import argparse
import json
import random
import subprocess
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import kess
from kess import dates
from kess.config import Config, Seat
from kess.deliberation import blind, forms
from kess.deliberation.prompts import Prompts
from kess.deliberation.replies import split_points
from kess.orchestrator.steps.plan import blob_id
from kess.record import conversation, corrections, layout, proposals, receipts, runlog
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.journal import Journal
from kess.record.minutes import (
    PASS,
    Challenge,
    Claim,
    Forecast,
    Framing,
    Minutes,
    NextSteps,
    Plan,
    Prediction,
    Synthesis,
    Turn,
    anchor_of,
)
from kess.record.receipts import Attempt, Call, Result
from kess.text import slug

VOCABULARY = 30_000
YEARS = 3
ASKED_AGAIN = 0.1
TOPICS = 60
# One conversation in so many makes predictions and a proposal. A person settles most, once their day has come.
PREDICTING = 5
SETTLED = 0.9
DUE_AFTER = timedelta(days=90)
STARTER = Path(kess.__file__).parent / "starter"


class Unsynced(Folder):
    """Waiting for the disk after every line would take most of the time."""

    def hold_room(self) -> None:
        pass

    def write(self, name: str, text: str) -> None:
        self.append(name, text, 0)

    def append(self, name: str, text: str, size: int) -> int:
        if not size:
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.root / name).open("ab" if size else "wb") as file:
            return size + file.write(text.encode())


@cache
def vocabulary() -> tuple[list[str], list[float]]:
    """The words, commonest and shortest first, and their cumulative weights by Zipf's law."""
    chance, words = random.Random(0), {}
    while len(words) < VOCABULARY:
        syllables = range(chance.randint(1, 4))
        words["".join(chance.choice("bdfghklmnprtvz") + chance.choice("aeiou") for _ in syllables)] = None
    ranked = sorted(words, key=lambda word: len(word) + 6 * chance.random())
    return ranked, list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))


class Prose(random.Random):
    def words(self, least: int, most: int) -> str:
        words, weights = vocabulary()
        return " ".join(self.choices(words, cum_weights=weights, k=self.randint(least, most)))

    def sentence(self, end: str = ".") -> str:
        return self.words(9, 18).capitalize() + end

    def paragraph(self) -> str:
        lead = f"**{self.words(2, 4).capitalize()}.** " if self.random() < 0.3 else ""
        return lead + " ".join(self.sentence() for _ in range(self.randint(3, 6)))

    def answer(self) -> str:
        parts = [self.sentence(), *(self.paragraph() for _ in range(5))]
        if self.random() < 0.5:
            parts[3] = "\n".join(f"- {self.sentence()}" for _ in range(3))
        return "\n\n".join(parts)


def question(number: int) -> str:
    prose = Prose(f"question {number}")
    if number and prose.random() < ASKED_AGAIN:
        return question(prose.randrange(number))
    return f"Should we {prose.words(5, 9)}?"


def topic(asked: str) -> str:
    """By Zipf's law, so that a fifth of the record is in the largest."""
    ranks = range(1, TOPICS + 1)
    [rank] = random.Random(asked).choices(ranks, [1 / rank for rank in ranks])
    return Prose(f"topic {rank}").words(2, 3).capitalize()


def synthesis(prose: Prose, turns: list[Turn], filed: str) -> Synthesis:
    def claim(*holders: Turn, kind: str = "") -> Claim:
        return Claim(prose.sentence(), tuple(prose.choice(turn.points).id for turn in holders), kind)

    first, second, third = prose.sample(turns, 3)
    return Synthesis(
        position=claim(first, second),
        reasons=f"{prose.sentence()} {prose.sentence()} {prose.sentence()}",
        agreements=(claim(first, second, kind=prose.choice(("same", "different"))),),
        tensions=(claim(first, third, kind=prose.choice(("fact", "value", "uncertainty"))),),
        dissent=(claim(third),) if prose.random() < 0.5 else (),
        labels={label: turn.id for label, turn in blind.labels(turns).items()},
        sequel=NextSteps(revisit_days=prose.choice((0, 0, 0, 180))),
        topic=filed,
    )


def predicting(prose: Prose, judged: Synthesis, plan: Plan, time: datetime) -> Synthesis:
    """The same with a proposal, one or two predictions, and each agent's pass and probabilities."""
    made = []
    for _ in range(prose.randint(1, 2)):
        forecasts = (
            Forecast(seat.id, seat.model.partition("/")[2], prose.randint(1, 99)) for seat in plan.seats
        )
        due = f"{time + DUE_AFTER:%Y-%m-%d}"
        made.append(Prediction(prose.sentence(), due, prose.sentence(), "yes", tuple(forecasts)))
    sequel = replace(judged.sequel, proposal=prose.words(3, 6), action=prose.sentence())
    passes = tuple(Challenge(seat.id, PASS) for seat in plan.agents)
    return replace(judged, predictions=tuple(made), challenges=passes, sequel=sequel)


def act_on(folder: Folder, prose: Prose, front: Conversation, steps: NextSteps, record: str) -> None:
    """Write the proposal with a person's decision on it, and the outcomes."""
    name = proposals.write(folder, title=steps.proposal, action=steps.action, front=front, record=record)
    status = prose.choice(("accepted", "accepted", "rejected"))
    decided = proposals.decided(proposals.read(folder, name), status, prose.sentence(), front.date)
    (folder.root / name).unlink()
    proposals.save(folder, decided)
    due = datetime.fromisoformat(front.date) + DUE_AFTER
    for number, prediction in enumerate(front.predictions, 1):
        if due < today() and prose.random() < SETTLED:
            outcome = "yes" if prose.randrange(100) < prediction.forecasts[0].probability else "no"
            settled = corrections.Settled(
                dates.stamp(due), anchor_of(number), outcome, prose.sentence(), record
            )
            corrections.write_outcome(folder, front.path, settled, due + timedelta(seconds=number))


def as_reply(judged: Synthesis, shown: dict[str, str]) -> str:
    def claim(each: Claim, **more: str) -> dict[str, object]:
        return {"claim": each.text, "points": [shown[point] for point in each.points], **more}

    more: dict[str, object] = {}
    if judged.predictions:
        more["proposal"] = {"title": judged.sequel.proposal, "action": judged.sequel.action}
        more["predictions"] = [
            {
                "statement": made.statement,
                "due": made.due,
                "check": made.check,
                "needs": made.needs,
                "probability": made.forecasts[0].probability,
            }
            for made in judged.predictions
        ]
    return json.dumps(
        {
            "position": claim(judged.position, reasons=judged.reasons),
            "dissent": [claim(each) for each in judged.dissent],
            "agreements": [claim(each, reasons=each.kind) for each in judged.agreements],
            "tensions": [claim(each, type=each.kind) for each in judged.tensions],
            "needs_human": False,
            "revisit_in_days": judged.sequel.revisit_days,
            "file_under": judged.topic,
            **more,
        }
    )


def write(folder: Folder, config: Config, number: int, time: datetime) -> None:
    """One conversation, with its receipts and its log entry."""
    prose, asked, date, charter = Prose(number), question(number), dates.stamp(time), folder.charter()
    name = f"{date[:10]}-{slug(asked)}-{number % 0x10000:04x}"
    judge, digest = config.orchestrator, blob_id(charter)
    plan = Plan(
        name,
        asked,
        "",
        None,
        "independent",
        judge,
        config.agents,
        number,
        config.id,
        digest,
        "a person asked",
    )
    predicts = number % PREDICTING == PREDICTING - 1
    if predicts:
        plan = replace(plan, right_of_reply=True, challengers=tuple(seat.id for seat in plan.agents))
    attempt = Attempt(f"{time:%Y%m%dT%H%M%S}000Z-{number:04x}", plan)
    journal = Journal(folder, attempt, ())

    def say(
        seat: Seat,
        step: str,
        turn: str,
        reply: str,
        sees: Sequence[Turn] = (),
        schema: object = None,
        **values: Any,
    ) -> Turn:
        system, user = Prompts().render(step, {"question": asked, "notes": "", "seen": [], **values})
        messages = [{"role": "user", "content": user}]
        request = {
            "system": system,
            "messages": messages,
            "max_tokens": 4096,
            "schema": schema,
            "effort": None,
        }
        usage = {
            "input": len(system + user) // 4,
            "output": len(reply) // 4,
            "cache_read": 0,
            "cache_write": 0,
        }
        cost = round((2 * usage["input"] + 10 * usage["output"]) / 1e6, 6)
        served, points = seat.model.partition("/")[2], split_points(turn, reply) if step == "answer" else ()
        # Not `journal.reserve`, which takes its time from the clock.
        reserve = receipts.Reserve(len(attempt.reserves) + 1, turn, round(cost + 0.04, 6), date)
        journal._append("reserve", asdict(reserve))
        attempt.reserves.append(reserve)
        asking = (reserve.number, turn, step, seat.id, tuple(each.id for each in sees), seat.model, request)
        journal.settle(Call(*asking, date, served, reply, "", "end", usage, cost, seconds=4.2, points=points))
        return Turn(turn, seat, "answered", reply, points, served)

    framings, turns = {}, []
    for seat in plan.agents:
        text = f"{prose.sentence('?')} {prose.sentence('?')}"
        framer = say(judge, "framing", f"{seat.id}-framing", text, charter=charter, lens=seat.lens)
        turns.append(say(seat, "answer", f"{seat.id}-1", prose.answer(), [framer], seen=[{"text": text}]))
        framings[turns[-1].id] = Framing(text, framer)
    judged, ids = synthesis(prose, turns, topic(asked)), blind.aliases(turns)
    if predicts:
        judged = predicting(prose, judged, plan, time)
    shown = {point: alias for alias, point in ids.items()}
    seen = [
        {"label": label, "round": 1, "text": "\n".join(f"[{shown[p.id]}] {p.text}" for p in turn.points)}
        for label, turn in blind.labels(turns).items()
    ]
    values = {"seen": seen, "facts": [], "polar": True, "protocol": plan.protocol, "decisions": ()}
    values |= {"may_be_work": False, "documents": (), "predicts": predicts, "files": False}
    last = say(
        judge, "synthesis", "synthesis", as_reply(judged, shown), turns, forms.full(True, [*ids]), **values
    )
    aides = []
    for place, turn in enumerate(turns if predicts else (), 1):
        odds = {f"P{n}": made.forecasts[place].probability for n, made in enumerate(judged.predictions, 1)}
        reply = json.dumps({"challenge": "", "points": [], "kind": PASS, "probabilities": odds})
        told = {"seen": [{"text": turn.text}, {"text": judged.position.text}], "you": "A", "revises": ""}
        name_of_turn = f"{turn.seat.id}-challenge"
        aides.append(
            say(turn.seat, "challenge", name_of_turn, reply, [turn, last], predictions=[*odds], **told)
        )
    journal.end(Result("recorded", date, synthesis=asdict(judged)))
    document = layout.lay_out(
        plan, Minutes(tuple(turns), last, judged, framings, aides=tuple(aides)), [attempt], date
    )
    folder.write(document.conversation.path, conversation.write(document))
    if predicts:
        act_on(folder, prose, document.conversation, judged.sequel, config.id)
    tokens = (sum(call.usage[side] for call in attempt.calls) for side in ("input", "output"))
    ended = (attempt.run, config.id, date, plan.why, "recorded", name, None)
    runlog.write(folder, runlog.Entry(*ended, *tokens, attempt.cost_usd))


def make(root: Path | str, size: int, *, one_month: bool = False) -> None:
    """The record has no site yet. Its caps are high enough for one more question at any size."""
    folder = Unsynced(Path(root).resolve())
    folder.root.mkdir(parents=True, exist_ok=True)
    if any(folder.root.iterdir()):
        raise SystemExit(f"{root} is not empty. Name a new folder.")
    text = (STARTER / "kess.toml").read_text().replace("@ID@", "c0ffee00").replace("@NAME@", '"Corpus"')
    text = text.replace("per_day_usd = 5.0", "per_day_usd = 5000.0")
    folder.write("kess.toml", text.replace("per_month_usd = 50.0", "per_month_usd = 5000.0"))
    folder.write("CHARTER.md", (STARTER / "CHARTER.md").read_text())
    folder.write("state/open-threads.json", "[]\n")
    end = today()
    span = end - end.replace(day=1) if one_month else timedelta(days=365 * YEARS)
    times = [end - span * (size - 1 - number) / size for number in range(size)]
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write, folder, folder.config()), range(size), times, chunksize=50))
    git(folder.root, "init", "-q", "--initial-branch=main")
    commit(folder.root, f"Hold {size} conversations")


def add_one(root: Path | str) -> None:
    """Commit one more conversation, dated today and after all that `make` wrote."""
    folder = Unsynced(Path(root).resolve())
    number = len(conversation.files(folder))
    write(folder, folder.config(), number, today() + timedelta(seconds=1))
    homes = filter(folder.exists, ("conversations", "proposals", "state"))
    commit(folder.root, "Add a conversation", *homes)


def today() -> datetime:
    return dates.now().replace(hour=0, minute=0, second=0, microsecond=0)


def commit(root: Path, message: str, *paths: str) -> None:
    # One pack, lightly compressed, is many times quicker to write than a file for each object.
    git(root, "-c", "core.bigFileThreshold=1", "-c", "core.compression=1", "add", "--", *(paths or "."))
    git(root, "commit", "-qm", message)


def git(root: Path, *arguments: str) -> None:
    settings = ("user.name=Kess", "user.email=kess@example.org", "gc.auto=0", "maintenance.auto=false")
    options = [word for each in (*settings, "commit.gpgsign=false") for word in ("-c", each)]
    subprocess.run(["git", *options, *arguments], cwd=root, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("size", type=int, metavar="N")
    parser.add_argument(
        "--one-month", action="store_true", help="date all in this month, not over three years"
    )
    options = parser.parse_args()
    make(options.folder, options.size, one_month=options.one_month)
