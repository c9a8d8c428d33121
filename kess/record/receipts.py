"""Receipts: one JSON line for everything that an attempt did. `journal.py` writes them."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import Any

from kess import dates, schemas
from kess.config import Seat
from kess.errors import KessError
from kess.record.agenda import Answer
from kess.record.folder import Folder
from kess.record.minutes import Attachment, Excerpt, Graded, Kept, NextSteps, Plan, Point, Recalled
from kess.record.shapes import build
from kess.record.speech import FIRST_READING, spoken, with_backslashes
from kess.version import __version__

MAX_BYTES = 500_000_000
ID = r"\d{4}-\d\d-\d\d-[a-z0-9-]+"
_MOST_DAYS = 36_500
RUN = r"\d{8}T\d{9}Z-[0-9a-f]+"
NAME = re.compile(rf"conversations/\d{{4}}-\d\d/receipts/(?P<id>{ID})\.(?P<run>{RUN})\.jsonl")

# No slug has two hyphens in a row, so they tell the id of a look or a study from that of a conversation.
LOOK_MARK = "--look-"
# The outcome of a probe or an eval that came to its end.
STUDIED = "studied"
# The outcome of a conversation whose pull request was closed. Only its charges are kept.
REJECTED = "rejected"


@dataclass(frozen=True)
class Reserve:
    """The worst case of a call, written before it starts. It counts until a Call of its number settles it."""

    number: int
    turn: str
    cost_usd: float
    time: str


@dataclass(frozen=True)
class Call:
    """One try at one model. `reply` is None when it failed, and `error` then says why."""

    number: int
    turn: str
    step: str
    seat: str
    sees: tuple[str, ...]
    requested: str
    request: Mapping[str, Any]
    time: str
    served: str | None = None
    reply: str | None = None
    reasoning: str = ""
    stop: str | None = None
    usage: Mapping[str, int] | None = None
    cost_usd: float = 0.0
    # True when the server reported no usage, so that the worst case stands in for the cost.
    estimated: bool = False
    seconds: float = 0.0
    points: tuple[Point, ...] = ()
    error: str | None = None
    # Web searches that the server made by itself, and billed.
    searches: int = 0
    # The tools that the reply calls, each with `id`, `name` and `arguments`.
    tool_calls: tuple[Mapping[str, Any], ...] = ()
    # The reply in the server's own format, where a later call must send it back.
    native: tuple[Mapping[str, Any], ...] = ()
    # What a program between kess and the model added to the request.
    added: str = ""
    # In a study, the deliberation that this call belongs to.
    trial: str = ""
    # The conversation in which it was made and paid for, if it is only copied here.
    kept_from: str = ""
    # What a reader should know of the reply: why it was refused, or that the server sent it amiss.
    remark: str = ""
    # The rules by which its reply is read.
    reading: int = FIRST_READING

    @property
    def words(self) -> str:
        """The reply without its reasoning trace."""
        return spoken(self.reply or "", self.reading)

    @property
    def json_text(self) -> str:
        """Its words, where JSON was asked for."""
        return self.words if self.reading == FIRST_READING else with_backslashes(self.words)

    @property
    def leads_on(self) -> bool:
        """Whether it is a step on the way to an answer, and so of use even when that answer failed."""
        return self.stop in ("tools", "pause") and not self.request.get("must_answer")


@dataclass(frozen=True)
class ToolUse:
    """One tool call and its result as the model got it. `key` is a digest of the call and all before it."""

    turn: str
    key: str
    name: str
    arguments: Mapping[str, Any]
    result: str
    time: str


@dataclass(frozen=True)
class Result:
    """How an attempt ended. A killed attempt has none."""

    outcome: str
    time: str
    error: str | None = None
    # Why it failed: `outage` and `access` are the providers' doing, `request` and `synthesis` the question's.
    fault: str | None = None
    # Turns whose stored replies are of no use to the next attempt.
    redo: tuple[str, ...] = ()
    set_aside: bool = False
    synthesis: Mapping[str, Any] | None = None
    # Of a look: the question that it raised, and why it did or did not.
    raised: str = ""
    reason: str = ""
    # If that question is a revision: the document's path, and the id of the decision that contradicts it.
    revise: str = ""
    after: str = ""
    findings: Mapping[str, Any] | None = None
    # Empty where a conversation has no verdict. None where the receipts do not say.
    verdict: str | None = None

    @property
    def next_steps(self) -> NextSteps:
        """The synthesis's next steps, which receipts store as `sequel`."""
        return build(NextSteps, (self.synthesis or {}).get("sequel", {}))


@dataclass
class Attempt:
    """One receipts file."""

    run: str
    plan: Plan
    reserves: list[Reserve] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    result: Result | None = None
    tool_uses: list[ToolUse] = field(default_factory=list)
    # Whether the orchestrator's choice from the index has completed the plan's briefing.
    chose: bool = False

    def brief(self, recalled: tuple[Recalled, ...], left_out: str) -> None:
        self.plan = replace(self.plan, recalled=recalled, left_out=left_out)
        self.chose = True

    def charges(self) -> list[tuple[str, float]]:
        """When each call began, and its cost: what it came to, or its worst case if it was never settled."""
        lines: list[Reserve | Call] = [*self.reserves, *self.calls]
        # A call takes the place of the reserve that has its number.
        by_number = {line.number: (line.time, line.cost_usd) for line in lines}
        return list(by_number.values())

    def unsure_charges(self) -> list[tuple[str, float]]:
        """Those of the charges that stand for a failed call, which may or may not have been billed."""
        return [(call.time, call.cost_usd) for call in self.calls if call.reply is None and call.cost_usd]

    @property
    def unsure_usd(self) -> float:
        return round(sum(cost for _, cost in self.unsure_charges()), 6)

    @property
    def is_rejection(self) -> bool:
        """Whether it only repeats the charges of a pull request that was closed."""
        return self.result is not None and self.result.outcome == REJECTED

    @property
    def tokens(self) -> tuple[int, int]:
        """How many tokens the models read, and how many they wrote."""
        usages = [call.usage for call in self.calls if call.usage]
        written = sum(usage.get("output", 0) for usage in usages)
        total = sum(sum(usage.values()) for usage in usages)
        return total - written, written

    @property
    def cost_usd(self) -> float:
        return round(sum(cost for _, cost in self.charges()), 6)


def new_run(now: datetime, after: str = "") -> str:
    """Run ids sort by time. One that goes on from the run `after` sorts behind it, even if that one's clock was ahead."""
    run = f"{now:%Y%m%dT%H%M%S}{now.microsecond // 1000:03}Z-{os.urandom(2).hex()}"
    if run > after:
        return run
    time, _, digits = after.partition("Z-")
    return f"{time}Z-{digits}{os.urandom(1).hex()}"


def file_of(conversation: str, run: str) -> str:
    return f"conversations/{conversation[:7]}/receipts/{conversation}.{run}.jsonl"


def files_of(folder: Folder, conversation: str) -> list[str]:
    if not re.fullmatch(ID, conversation):
        return []
    home = f"conversations/{conversation[:7]}/receipts"
    names = (f"{home}/{path.name}" for path in folder.path(home).glob(f"{conversation}.*"))
    return sorted(filter(NAME.fullmatch, names))


def last_runs(names: Iterable[str]) -> dict[str, str]:
    """By conversation, the id of its last run, from these files. It orders two that ended in one second."""
    found = filter(None, map(NAME.fullmatch, sorted(names)))
    return {parts["id"]: parts["run"] for parts in found}


def first_plan(folder: Folder, names: Iterable[str]) -> Plan | None:
    """The first plan in these files that has its question. Only first lines are read, and no fault is raised."""
    for name in names:
        with suppress(KessError, OSError), folder.path(name).open("rb") as file:
            attempt = from_lines(name, lines_in(name, file.readline(MAX_BYTES)))
            if attempt and attempt.plan.question:
                return attempt.plan
    return None


def read_all(folder: Folder, names: Iterable[str]) -> list[Attempt]:
    attempts = (read(folder, name) for name in names)
    return [attempt for attempt in attempts if attempt]


def attempts_at(folder: Folder, conversation: str) -> list[Attempt]:
    """Oldest first. The rejection of a pull request that was merged after all is not one."""
    attempts = read_all(folder, files_of(folder, conversation))
    return [attempt for attempt in attempts if not attempt.is_rejection]


def read(folder: Folder, name: str) -> Attempt | None:
    """None for a file that was cut off before its plan was whole."""
    return from_lines(name, lines_in(name, folder.read_bytes(name, MAX_BYTES) or b""))


def from_lines(name: str, lines: Iterable[tuple[int, Any]]) -> Attempt | None:
    attempt = None
    for number, line in lines:
        try:
            kind = line["kind"]
            if attempt is None:
                schemas.refuse_newer(line, name)
                attempt = Attempt(line["run"], _plan(line))
                if file_of(attempt.plan.conversation, attempt.run) != name or not NAME.fullmatch(name):
                    raise ValueError
            elif kind == "reserve":
                attempt.reserves.append(build(Reserve, line, **_charge(line)))
            elif kind == "call":
                attempt.calls.append(_call(line))
            elif kind == "tool":
                attempt.tool_uses.append(build(ToolUse, line))
            elif kind == "briefing":
                attempt.brief(
                    tuple(build(Recalled, item) for item in line["recalled"]), str(line["left_out"])
                )
            elif kind == "result":
                attempt.result = _result(line)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            raise _damaged(name, number) from None
    return attempt


def plan_line(run: str, plan: Plan) -> dict[str, Any]:
    values = asdict(plan)
    values["seats"] = [values.pop("orchestrator"), *values.pop("agents")]
    return {"kind": "plan", "format": schemas.FORMAT, "kess": __version__, "run": run, **values}


def without_calls(attempt: Attempt) -> str:
    """A whole file, in which each charge is a reserve that nothing settles, and so counts at face value."""
    lines = [plan_line(attempt.run, attempt.plan)]
    for number, (time, cost) in enumerate(attempt.charges(), 1):
        lines.append({"kind": "reserve", **asdict(Reserve(number, "", cost, time))})
    if attempt.result:
        lines.append({"kind": "result", **asdict(attempt.result)})
    return "".join(json.dumps(line) + "\n" for line in lines)


def lines_in(name: str, data: bytes) -> Iterator[tuple[int, Any]]:
    """Each line's number and JSON. A last line that a kill cut short is passed over."""
    lines = data.rstrip().split(b"\n")
    for number, line in enumerate(lines, 1):
        try:
            yield number, json.loads(line)
        except (ValueError, RecursionError):
            if number < len(lines):
                raise _damaged(name, number) from None


def _damaged(name: str, line: int) -> KessError:
    return KessError(f"{name}, line {line}: not a receipt as kess writes them. Restore the file from git.")


def _charge(line: Mapping[str, Any]) -> dict[str, Any]:
    if not line["cost_usd"] >= 0:
        raise ValueError
    return {"number": int(line["number"]), "time": _time(line["time"])}


@lru_cache(16)
def _time(text: str) -> str:
    return dates.stamp(datetime.fromisoformat(text))


def _plan(line: Mapping[str, Any]) -> Plan:
    orchestrator, *agents = (build(Seat, seat) for seat in line["seats"])
    return build(
        Plan,
        line,
        orchestrator=orchestrator,
        agents=tuple(agents),
        sources=tuple(line["sources"]),
        answers=tuple(build(Answer, answer) for answer in line.get("answers", ())),
        recalled=tuple(build(Recalled, recalled) for recalled in line.get("recalled", ())),
        attachments=tuple(build(Attachment, attached) for attached in line.get("attachments", ())),
        documents=tuple(map(_kept, line.get("documents", ()))),
        topics=tuple(map(str, line.get("topics", ()))),
        track_record=tuple(build(Graded, graded) for graded in line.get("track_record", ())),
        challengers=tuple(map(str, line.get("challengers", ()))),
        seating=tuple(line.get("seating", ())),
        deliver=tuple(map(str, line.get("deliver", ()))),
        repositories=tuple(map(str, line.get("repositories", ()))),
    )


def _kept(stored: Mapping[str, Any]) -> Kept:
    return build(Kept, stored, sections=tuple(build(Excerpt, section) for section in stored["sections"]))


def _call(line: Mapping[str, Any]) -> Call:
    points = tuple(build(Point, point) for point in line.get("points", ()))
    lists = {key: tuple(line.get(key, ())) for key in ("tool_calls", "native")}
    return build(Call, line, sees=tuple(line["sees"]), points=points, **lists, **_charge(line))


def _result(line: Mapping[str, Any]) -> Result:
    result = build(Result, line, redo=tuple(line.get("redo", ())), time=_time(line["time"]))
    if result.next_steps.revisit_days > _MOST_DAYS:
        raise ValueError
    return result
