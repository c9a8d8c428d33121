"""Make a committed record of N conversations of about 10 KB, in made-up words, with kess's own writers.

The same N gives the same files on the same day.
"""

import argparse
import json
import random
import subprocess
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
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
from kess.record import conversation, layout, receipts, runlog
from kess.record.folder import Folder
from kess.record.journal import Journal
from kess.record.minutes import Claim, Framing, Minutes, NextSteps, Plan, Synthesis, Turn
from kess.record.receipts import Attempt, Call, Result
from kess.text import slug

VOCABULARY = 30_000
YEARS = 3
ASKED_AGAIN = 0.1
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


def synthesis(prose: Prose, turns: list[Turn]) -> Synthesis:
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
    )


def as_reply(judged: Synthesis, shown: dict[str, str]) -> str:
    def claim(each: Claim, **more: str) -> dict[str, object]:
        return {"claim": each.text, "points": [shown[point] for point in each.points], **more}

    return json.dumps(
        {
            "position": claim(judged.position, reasons=judged.reasons),
            "dissent": [claim(each) for each in judged.dissent],
            "agreements": [claim(each, reasons=each.kind) for each in judged.agreements],
            "tensions": [claim(each, type=each.kind) for each in judged.tensions],
            "needs_human": False,
            "revisit_in_days": judged.sequel.revisit_days,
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
    judged, ids = synthesis(prose, turns), blind.aliases(turns)
    shown = {point: alias for alias, point in ids.items()}
    seen = [
        {"label": label, "round": 1, "text": "\n".join(f"[{shown[p.id]}] {p.text}" for p in turn.points)}
        for label, turn in blind.labels(turns).items()
    ]
    values = {"seen": seen, "facts": [], "polar": True, "protocol": plan.protocol, "decisions": ()}
    values |= {"may_be_work": False, "documents": (), "predicts": False, "files": False}
    last = say(
        judge, "synthesis", "synthesis", as_reply(judged, shown), turns, forms.full(True, [*ids]), **values
    )
    journal.end(Result("recorded", date, synthesis=asdict(judged)))
    document = layout.lay_out(plan, Minutes(tuple(turns), last, judged, framings), [attempt], date)
    folder.write(document.conversation.path, conversation.write(document))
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
    commit(folder.root, "Add a conversation", "conversations", "state")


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
