"""Half-hourly ticks on a moved clock, against models that always want more."""

import os
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import count, pairwise

import pytest
import time_machine
from collective import QUESTION, look, script, step, synthesis
from webhook import webhook
from wire import Fail, Say

import kess

START = datetime(2031, 3, 1, tzinfo=UTC)
TICK, DAY, WEEK = timedelta(minutes=30), timedelta(days=1), timedelta(days=7)
PER_WEEK, PER_DAY_USD, PER_MONTH_USD = 2, 0.2, 1.1
USAGE = (1000, 900)
CALL_USD = (USAGE[0] * 2.0 + USAGE[1] * 10.0) / 1e6
# Days from the start. The operator comes once.
OUTAGE, DEAD_KEY, VISIT, BURST = range(10, 14), range(50, 53), 40, 27
POISON = "a text that crashes the server"
# A wait past the deadline ends a call at its first try.
LATER = {"Retry-After": "9999"}


@pytest.fixture
def clock(lab, monkeypatch):
    """Also makes this process's environment the lab's, with autonomy on."""
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in lab.env.items():
        monkeypatch.setenv(name, value)
    configure(lab, questions_per_week=PER_WEEK)
    with time_machine.travel(START) as traveller:
        yield traveller


def configure(lab, **values):
    text = lab.read("kess.toml")
    for key, value in values.items():
        text = re.sub(rf"(?m)^{key} = \S+", f"{key} = {value}", text)
    lab.write("kess.toml", text)
    lab.git("commit", "-qm", "Configure", "kess.toml")


def ticks(lab, clock, days):
    """Each tick's time and outcome, and whether it moved the branch."""
    record, reflog = kess.open(lab.root), lab.root / ".git/logs/HEAD"
    for number in range(days * (DAY // TICK)):
        clock.move_to(now := START + number * TICK)
        before = reflog.stat().st_size
        yield now, record.run(), reflog.stat().st_size != before


def day_of(time):
    return (time - START).days


def thread(name, day=0, **more):
    return {"id": name, "title": f"Should we keep {name}?", "not_before": f"{START + day * DAY:%F}", **more}


def most_in_a_week(times):
    # Whole ticks, since a run takes a moment.
    slots = [(time - START) // TICK for time in times]
    return max(sum(first <= each < first + WEEK // TICK for each in slots) for first in slots)


def raised(lab, *kinds):
    return [each for each in lab.threads().values() if each.get("raised_by") in kinds]


def created(threads):
    return [datetime.fromisoformat(each["created"]) for each in threads]


class Eager:
    """Keeps its own bill and its own list of refusals, so that no check rests on kess's accounts."""

    def __init__(self):
        self.paid, self.refused = [], []
        self._numbers, self._looks, self._syntheses = count(), count(), count()

    def __call__(self, call):
        now = datetime.now(UTC)
        if day_of(now) in (*OUTAGE, *DEAD_KEY):
            self.refused.append(now)
            return Fail(503, headers=LATER) if day_of(now) in OUTAGE else Fail(401, "invalid key")
        if POISON in call.text:
            return Fail(500, headers=LATER)
        self.paid.append(now)
        return Say(self._reply(call), usage=USAGE)

    def _reply(self, call):
        if step(call) == "look":
            old = ("Should we keep fines?", "Ought we to keep the piano?")
            return look((*old, self._novel())[next(self._looks) % 3])
        if step(call) != "synthesis":
            return script(call)
        number = next(self._syntheses)
        more = {
            "follow_ups": ["Should we keep fines?", self._novel()][: 1 + number % 2],
            "revisit_in_days": 1,
        }
        if number % 3 == 0:
            more["proposal"] = {"title": "Hire a porter", "action": "Advertise the post."}
        return synthesis(call, **more)

    def _novel(self):
        number = next(self._numbers)
        return f"Should shelf{number} move to wing{number}?"


@pytest.mark.endurance
def test_ninety_days_with_an_absent_operator(lab, clock, monkeypatch):
    lab.write("kess.toml", re.sub(r'(?m)^model = ".*"', r"\g<0>\nmax_tokens = 1000", lab.read("kess.toml")))
    configure(lab, per_day_usd=PER_DAY_USD, per_month_usd=PER_MONTH_USD)
    given = [thread("fines"), thread("maps", OUTAGE[0]), thread("globes", DEAD_KEY[0])]
    given += [thread(f"annex{number}", BURST) for number in range(10)]
    stuck = [thread("poisoned", 2, notes=POISON), thread("keys", status="waiting")]
    lab.agenda(*given, *stuck, thread("the piano", id="piano", status="dropped"))
    lab.wire.script = models = Eager()

    history = []
    with webhook() as (address, notices):
        monkeypatch.setenv("KESS_NOTIFY", address)
        for now, outcome, committed in ticks(lab, clock, 90):
            history.append((now, outcome, committed))
            if now == START + VISIT * DAY:
                for path in lab.root.glob("proposals/2*.md"):
                    lab.kess("proposal", "reject", path.stem, "Not now.")
    threads, logs = lab.threads(), lab.logs()
    assert lab.is_clean()
    assert {threads[each["id"]]["status"] for each in given} == {"done"}

    # Both caps bind, and neither is passed.
    errors = " ".join({outcome.error for _, outcome, _ in history if outcome.outcome == "over-budget"})
    assert "per_day_usd" in errors and "per_month_usd" in errors
    assert max(Counter(time.date() for time in models.paid).values()) * CALL_USD <= PER_DAY_USD
    assert max(Counter(time.month for time in models.paid).values()) * CALL_USD <= PER_MONTH_USD
    assert sum(entry["cost_usd"] for entry in logs) == pytest.approx(len(models.paid) * CALL_USD)

    # A question comes back only as a dated revisit, and a dropped one never.
    asked = defaultdict(list)
    for front in reversed(kess.open(lab.root).conversations()):
        asked[front.title].append(front)
    repeats = [pair for fronts in asked.values() for pair in pairwise(fronts)]
    assert repeats and not any("piano" in title for title in asked)
    for first, second in repeats:
        assert threads[second.thread]["raised_by"] == "revisit"
        assert second.date >= threads[second.thread]["not_before"]
        assert datetime.fromisoformat(second.date) - datetime.fromisoformat(first.date) > 29 * DAY
    own = raised(lab, "look", "follow-up")
    assert {each["raised_by"] for each in own} == {"look", "follow-up"}
    assert all("shelf" in each["title"] for each in own)
    assert any("was asked before" in entry["reason"] for entry in logs)
    assert most_in_a_week(created(own)) == PER_WEEK

    # An idle tick makes no call and no commit, and one at a cap commits only what it paid for.
    paying = {(time - START) // TICK for time in models.paid}
    calling = paying | {(time - START) // TICK for time in models.refused}
    idle = {number for number, (_, outcome, _) in enumerate(history) if outcome.outcome == "idle"}
    commits = {number for number, (_, _, committed) in enumerate(history) if committed}
    assert len(idle) > len(history) / 2 and not idle & (calling | commits)
    capped = {number for number, (_, outcome, _) in enumerate(history) if outcome.outcome == "over-budget"}
    assert len(capped & commits - paying) <= len(notices) < len(capped)

    # An outage and a dead key are each logged once, and tried ever less often.
    for days in (OUTAGE, DEAD_KEY):
        entries = [each["outcome"] for each in logs if day_of(datetime.fromisoformat(each["time"])) in days]
        assert [each for each in entries if each != "reminded"] == ["failed"]
        tries = sorted({(time - START) // TICK for time in models.refused if day_of(time) in days})
        assert 5 < len(tries) <= 8 + 4 * len(days)
        assert tries[-1] - tries[-2] > 10 * (tries[1] - tries[0])
    assert threads["poisoned"]["status"] == "waiting"
    assert [each["outcome"] for each in logs if each["thread"] == "poisoned"] == ["failed"] * 4

    # Notices are few, and none names an item twice in a day.
    mentions = defaultdict(list)
    for time, text in notices:
        for item in re.findall(r"(?m)^- (\w+ [\w-]+)", text):
            mentions[item].append(time)
    assert {"thread poisoned", "thread keys"} < mentions.keys()
    gaps = [later - time for times in mentions.values() for time, later in pairwise(times)]
    assert min(gaps) > DAY - TICK / 2
    assert 90 // 7 <= len(notices) <= 60
    print(
        f"{len(history)} ticks: {dict(Counter(outcome.outcome for _, outcome, _ in history))}, {len(commits)} commits,",
        f"{sum(map(len, asked.values()))} conversations, {len(own)} own questions, {len(notices)} notices",
    )


@pytest.mark.slow
def test_a_look_that_an_outage_delays_counts_in_the_week_of_its_question(lab, clock):
    numbers = count()

    def reply(call):
        if day_of(datetime.now(UTC)) < 3:
            return Fail(503, headers=LATER)
        number = next(numbers)
        return look(f"Should shelf{number} move to wing{number}?") if step(call) == "look" else None

    configure(lab, questions_per_week=1)
    lab.override(reply)
    list(ticks(lab, clock, 11))
    assert len(questions := raised(lab, "look")) == 2
    assert most_in_a_week(created(questions)) == 1


def test_a_title_that_crashes_every_look_is_not_taken_for_an_outage(lab, clock):
    lab.agenda({"id": "night", "title": QUESTION, "status": "dropped"})
    lab.override(lambda call: Fail(500, headers=LATER) if QUESTION in call.text else None)
    *_, (_, last, _) = ticks(lab, clock, 1)
    assert last.why == "nothing is due"
    assert [entry["outcome"] for entry in lab.logs()] == ["failed", "declined"] * PER_WEEK
