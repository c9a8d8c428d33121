"""Receipts: one JSON line for everything that an attempt did. They are also the journal for resuming."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import Any

from kess import dates, schemas
from kess.config import Seat
from kess.errors import KessError
from kess.record.agenda import Answer
from kess.record.folder import Folder
from kess.record.minutes import NextSteps, Plan, Point, Recalled
from kess.record.shapes import build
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
# That of a conversation whose pull request was closed. Only its charges are kept.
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
    # In a study, the deliberation that this call belongs to.
    trial: str = ""
    # The conversation in which it was made and paid for, if it is only copied here.
    kept_from: str = ""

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
    findings: Mapping[str, Any] | None = None

    @property
    def sequel(self) -> NextSteps:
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

    def charges(self) -> list[tuple[str, float]]:
        """When each call began, and its cost: what it came to, or its worst case if it was never settled."""
        lines: list[Reserve | Call] = [*self.reserves, *self.calls]
        return list({line.number: (line.time, line.cost_usd) for line in lines}.values())

    @property
    def is_rejection(self) -> bool:
        """Whether it only repeats the charges of a pull request that was closed."""
        return self.result is not None and self.result.outcome == REJECTED

    @property
    def tokens(self) -> tuple[int, int]:
        """Read, and written."""
        usages = [call.usage for call in self.calls if call.usage]
        written = sum(usage.get("output", 0) for usage in usages)
        return sum(sum(usage.values()) for usage in usages) - written, written

    @property
    def cost_usd(self) -> float:
        return round(sum(cost for _, cost in self.charges()), 6)


def new_run(now: datetime) -> str:
    """Run ids sort by time."""
    return f"{now:%Y%m%dT%H%M%S}{now.microsecond // 1000:03}Z-{os.urandom(2).hex()}"


def file_of(conversation: str, run: str) -> str:
    return f"conversations/{conversation[:7]}/receipts/{conversation}.{run}.jsonl"


def files_of(folder: Folder, conversation: str) -> list[str]:
    if not re.fullmatch(ID, conversation):
        return []
    home = f"conversations/{conversation[:7]}/receipts"
    names = (f"{home}/{path.name}" for path in folder.path(home).glob(f"{conversation}.*"))
    return sorted(filter(NAME.fullmatch, names))


def read_all(folder: Folder, names: Iterable[str]) -> list[Attempt]:
    return [attempt for name in names if (attempt := read(folder, name))]


def attempts_at(folder: Folder, conversation: str) -> list[Attempt]:
    """Oldest first. The rejection of a pull request that was merged after all is not one."""
    return [each for each in read_all(folder, files_of(folder, conversation)) if not each.is_rejection]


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
                points = tuple(build(Point, point) for point in line.get("points", ()))
                lists = {key: tuple(line.get(key, ())) for key in ("tool_calls", "native")}
                attempt.calls.append(
                    build(Call, line, sees=tuple(line["sees"]), points=points, **lists, **_charge(line))
                )
            elif kind == "tool":
                attempt.tool_uses.append(build(ToolUse, line))
            elif kind == "result":
                redo, time = tuple(line.get("redo", ())), _time(line["time"])
                attempt.result = build(Result, line, redo=redo, time=time)
                if attempt.result.sequel.revisit_days > _MOST_DAYS:
                    raise ValueError
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            raise _damaged(name, number) from None
    return attempt


def plan_line(run: str, plan: Plan) -> dict[str, Any]:
    values = asdict(plan)
    values["seats"] = [values.pop("orchestrator"), *values.pop("agents")]
    return {"kind": "plan", "format": schemas.FORMAT, "kess": __version__, "run": run, **values}


def without_calls(attempt: Attempt) -> str:
    """A whole file, in which each charge is a reserve that nothing settles, and so counts at face value."""
    charges = (Reserve(number, "", cost, time) for number, (time, cost) in enumerate(attempt.charges(), 1))
    lines = [plan_line(attempt.run, attempt.plan), *({"kind": "reserve", **asdict(each)} for each in charges)]
    lines += [{"kind": "result", **asdict(attempt.result)}] if attempt.result else []
    return "".join(json.dumps(line) + "\n" for line in lines)


def lines_in(name: str, data: bytes) -> Iterator[tuple[int, Any]]:
    """Each with its number. A torn last line is passed over."""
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
    answers = tuple(build(Answer, each) for each in line.get("answers", ()))
    typed: dict[str, Any] = {"agents": tuple(agents), "sources": tuple(line["sources"]), "answers": answers}
    typed["recalled"] = tuple(build(Recalled, each) for each in line.get("recalled", ()))
    typed |= {key: tuple(map(str, line.get(key, ()))) for key in ("deliver", "repositories")}
    return build(Plan, line, orchestrator=orchestrator, **typed)


class Journal:
    """The receipts of the attempt under way. The file is made at its first line, so no call means no file."""

    def __init__(self, folder: Folder, attempt: Attempt, earlier: Iterable[Attempt]) -> None:
        self.attempt = attempt
        self.earlier = tuple(earlier)
        self.name = file_of(attempt.plan.conversation, attempt.run)
        self._folder = folder
        self._size = 0
        self._replies: list[Call] = []
        self._uses = [use for past in self.earlier for use in past.tool_uses]
        for past in self.earlier:
            redo = past.result.redo if past.result else ()
            self._replies = [
                c
                for c in (*self._replies, *past.calls)
                if c.reply is not None and (c.turn not in redo or c.leads_on)
            ]

    @property
    def started(self) -> bool:
        return self._size > 0

    def stored(self, turn: str, model: str, request: Mapping[str, Any]) -> Call | None:
        """The reply that an earlier attempt got to this very request."""
        wanted = (turn, model, request)
        return next((c for c in reversed(self._replies) if (c.turn, c.requested, c.request) == wanted), None)

    def replies(self, turn: str, model: str) -> list[Call]:
        """All that earlier attempts got for this turn, latest first."""
        return [c for c in reversed(self._replies) if (c.turn, c.requested) == (turn, model)]

    def passed_over(self, turn: str, model: str) -> str | None:
        """Why this turn failed before, if others have since read its round without it.

        Were it to answer now, every later request would change, and all their replies be paid for again.
        """
        number = turn.rpartition("-")[2]
        went_on = number.isdecimal() and any(
            turn not in call.sees
            and any(seen.endswith(f"-{number}") and seen != f"{call.seat}-{number}" for seen in call.sees)
            for call in self._replies
        )
        for past in reversed(self.earlier if went_on else ()):
            if past.result and turn in past.result.redo:
                break
            if tries := [call for call in past.calls if (call.turn, call.requested) == (turn, model)]:
                return tries[-1].error
        return None

    def stored_use(self, key: str) -> ToolUse | None:
        return next((use for use in reversed(self._uses) if use.key == key), None)

    def use(self, use: ToolUse) -> None:
        self._append("tool", asdict(use))
        self.attempt.tool_uses.append(use)

    def reserve(self, turn: str, cost_usd: float) -> Reserve:
        self._folder.hold_room()
        reserve = Reserve(len(self.attempt.reserves) + 1, turn, cost_usd, dates.stamp(dates.now()))
        self._append("reserve", asdict(reserve))
        self.attempt.reserves.append(reserve)
        return reserve

    def settle(self, call: Call) -> None:
        self._append("call", asdict(call))
        self.attempt.calls.append(call)

    def end(self, result: Result) -> None:
        self._append("result", asdict(result))
        self.attempt.result = result

    def begin(self) -> None:
        """Write the plan before any call, for one that others are about to hear of."""
        self._write([], "plan")

    def keep(self, call: Call, source: str) -> Call:
        """Copy in a call of another conversation's, at no cost."""
        reserve = self.reserve(call.turn, 0.0)
        kept = replace(call, number=reserve.number, cost_usd=0.0, usage=None, estimated=False, searches=0)
        self.settle(kept := replace(kept, kept_from=call.kept_from or source))
        return kept

    def within(self, trial: str, stored: list[Call]) -> "Journal":
        """The journal of one trial, which writes to this one's file. `stored` are its calls of earlier runs."""
        return _Trial(self, trial, stored)

    def discard(self) -> None:
        self._folder.path(self.name).unlink(missing_ok=True)
        self._size = 0

    def _append(self, kind: str, values: Mapping[str, Any]) -> None:
        self._write([{"kind": kind, **values}], kind)

    def _write(self, lines: list[dict[str, Any]], kind: str) -> None:
        if not self.started:
            lines.insert(0, plan_line(self.attempt.run, self.attempt.plan))
        text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        # Some readers of JSON lines also break at these three.
        for separator in "\x85\u2028\u2029":
            text = text.replace(separator, f"\\u{ord(separator):04x}")
        try:
            self._size = self._folder.append(self.name, text, self._size)
        except OSError:
            if kind != "call":
                raise
            # The disk has filled up under a reply that is paid for.
            self._folder.give_up_room()
            self._size = self._folder.append(self.name, text, self._size)


class _Trial(Journal):
    def __init__(self, whole: Journal, trial: str, stored: list[Call]) -> None:
        run, plan = whole.attempt.run, whole.attempt.plan
        super().__init__(whole._folder, Attempt(run, plan), [Attempt(run, plan, calls=stored)])
        self._whole, self._trial = whole, trial

    def reserve(self, turn: str, cost_usd: float) -> Reserve:
        return self._whole.reserve(turn, cost_usd)

    def settle(self, call: Call) -> None:
        self._whole.settle(call := replace(call, trial=self._trial))
        self.attempt.calls.append(call)
