"""What must hold for any reply, any order of merges and any sequence of runs. The examples are seeded."""

import asyncio
import json
import os
import random
import re
import shutil
from collections import Counter
from contextlib import contextmanager
from dataclasses import astuple
from datetime import UTC, datetime, timedelta
from html import unescape
from itertools import cycle
from string import ascii_lowercase
from unittest import mock

import pytest
import time_machine
from collective import Collective, script, step, synthesis
from hypothesis import event, given, settings
from hypothesis import strategies as st
from wire import Say, Wire

import kess
from kess.audit.verify import verify
from kess.config import Caps, Seat
from kess.deliberation.calls import Ask, Caller, Connection
from kess.deliberation.table import Halt
from kess.models.call import CallError, Message, Reply, Request, Usage
from kess.models.prices import Price
from kess.orchestrator import ledger
from kess.orchestrator.calling.budget import Budget
from kess.orchestrator.person.amending import retract
from kess.record import conversation, disagreements
from kess.record.agenda import Agenda
from kess.record.agenda_merge import merge
from kess.record.folder import Folder
from kess.record.journal import Journal
from kess.record.minutes import Plan
from kess.record.receipts import Attempt, Call, new_run
from kess.record.speech import spoken

PIECES = (
    *("\n", "\n\n", "\r", "\r\n", " ", "    ", "\t", "\0", "\x1b[2J", "\x85", "\u2028", "\u202e", "\ufeff", "\ud800"),
    *("\n---\n", "\nformat: 1\n", "\n## Synthesis\n", "\n## Vera\n", "\n<!-- turn: vera-1 -->\n", "**Absent.**"),
    *('\n<a id="pip-1-1"></a>\n', "\n[Pip](#pip-1-1):\n", "\n> ", "\n- ", "\n1. ", "\n```", "\n```verbatim\n", "\n~~~"),
    *("<script>", "<img src=x>", "<!--", "<think>", "</think>", "![", "](", "]: ", "|", "\n|-|\n", "\\", "&amp;", "`"),
    *("*", "_", "#", '"', "'", ": ", "{{ x }}", "\n<<<<<<< HEAD\n", "\n=====\n", "é", "漢", "😀", "א", *["word"] * 20),
)  # fmt: skip


@contextmanager
def opened(founded, home):
    """A new record, used from this process in the environment that a command would get."""
    with Wire() as wire:
        lab = Collective(home, wire)
        shutil.copytree(founded, lab.root, dirs_exist_ok=True)
        lab.use_openai_wire()
        with mock.patch.dict(os.environ, lab.env, clear=True):
            yield lab, kess.open(lab.root)


def jumble(draw):
    """Not a Hypothesis strategy, whose examples cannot be as large as a full table's replies."""
    pieces = (
        draw.choice(PIECES)
        if draw.random() < 0.8
        else chr(draw.randrange(draw.choice((0x80, 0x3000, 0x110000))))
        for _ in range(draw.randint(8, 60))
    )
    return "".join(pieces)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.slow
def test_any_reply_survives_writing_reading_rendering_and_verify(founded, tmp_path, seed):
    """A run costs little more with every seat filled, so each tries 26 answers, objections, framings and claims."""
    draw, seats = random.Random(seed), [f"zq{letter}x" for letter in ascii_lowercase]
    answers, framings, comments, claims = ({seat: jumble(draw) for seat in seats} for _ in range(4))
    if seed == 0:
        answers |= {"zqax": "".join(PIECES), "zqbx": " ".join(reversed(PIECES)), "zqcx": "\n"}
        claims["zqax"], comments["zqax"] = "".join(PIECES), "\ud800"
    answers = {seat: text.replace("word", f"of{seat}") for seat, text in answers.items()}
    # The server knows a seat by its framing, of which a trace could hide all.
    framings = {seat: text.replace("think>", "") for seat, text in framings.items()}

    def reply(call):
        if step(call) in ("synthesis", "repair"):
            first, *others = re.findall(r"(?m)^\[([A-Z]\.1)\] ", call.text)
            own, *rest = claims.values()
            return synthesis(
                call,
                position={"claim": f"So {own}", "reasons": own, "points": [first]},
                dissent=[
                    {"claim": f"But {text}", "points": [point]}
                    for point, text in zip(others, rest, strict=False)
                ],
            )
        seat = next(iter(re.findall("zq.x", call.text)), seats[0])
        if step(call) == "reply":
            return json.dumps({"comment": f"No: {comments[seat]}", "verdict": "misrepresented"})
        if step(call) == "challenge":
            return json.dumps({"challenge": f"No: {comments[seat]}", "points": [], "kind": "error"})
        if step(call) == "amendment":
            speakers = call.schema["properties"]["answers"]["required"]
            held = [{"reason": text, "upheld": False} for text in claims.values()]
            return json.dumps({"answers": dict(zip(speakers, held, strict=False)), "amended": None})
        return f"Think as {seat} of {framings[seat]}" if step(call) == "framing" else answers[seat]

    with opened(founded, tmp_path) as (lab, record):
        roster = (f'[[agents]]\nname = "S{seat}"\nmodel = "lab/pip"\nlens = "{seat}"\n' for seat in seats)
        others = re.sub(r"(?m)^\[\[agents\]\].*\n(\w.*\n)+", "", lab.read("kess.toml"))
        lab.write("kess.toml", others + "".join(roster))
        if seed % 2:
            lab.keep_replies()
        else:
            lab.allow_replies()
        lab.wire.script = reply
        outcome = record.ask("What now?")
        assert verify(Folder(lab.root)).faults == [] and lab.is_clean()
    calls = [each for each in lab.receipts("call") if each["step"] == "answer"]
    # Half a surrogate pair is no text, and the adapter replaces it.
    answers = {
        seat: text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        for seat, text in answers.items()
    }
    assert {each["seat"]: each["reply"] for each in calls} == {f"s{seat}": answers[seat] for seat in seats}
    sections = (document := conversation.read(Folder(lab.root), outcome.path)).sections
    read = {
        each.turn: [word for block in each.blocks if block.kind == "point" for word in block.text.split()]
        for each in sections
        if each.turn.endswith("-1")
    }
    assert read == {f"s{seat}-1": spoken(text).split() for seat, text in answers.items()}
    assert [each.heading for each in sections].count("Synthesis") == 1 and outcome.position
    kinds = Counter(each.type for _, each in disagreements.recorded(document.conversation, sections))
    assert kinds["objection"] == sum(bool(words) for words in read.values())
    page = lab.page({"path": outcome.path}).partition("<main")[2]
    assert not re.search("<(script|img)", page)
    shown = unescape(re.sub("<[^>]*>", "", page))
    assert all(shown.count(f"of{seat}") >= spoken(text).count(f"of{seat}") for seat, text in answers.items())


edits = st.tuples(
    st.sampled_from(["add", "add", "close", "note", "sync"]), st.integers(0, 2), st.integers(0, 2)
)


@settings(max_examples=60)
@given(st.lists(edits, min_size=5, max_size=25), st.sampled_from(["[]", '{"open": []}']))
def test_three_clones_that_sync_in_any_order_lose_no_thread_and_agree(steps, start):
    """tests/record/test_agenda_merge.py has the property of a single merge."""
    hub, bases, clones, added, closed = start, [start] * 3, [start] * 3, [], set()
    last = [("sync", clone, 0) for clone in (0, 1, 2, 0, 1)]
    for number, (edit, clone, choice) in enumerate([*steps, *last]):
        agenda = Agenda(clones[clone])
        threads = list(agenda.threads.values())
        if edit == "sync":
            agenda = Agenda(hub := merge(bases[clone], clones[clone], hub))
            bases[clone] = hub
        elif edit == "add":
            # Clones often give one id to different questions.
            name = ("tea", "tea-2", "")[choice]
            added.append(title := f"Question {number}?")
            agenda.add({"id": "" if name in agenda.threads else name, "title": title})
        elif threads:
            thread = threads[choice % len(threads)]
            agenda.update(thread.id, {"status": "done"} if edit == "close" else {"notes": str(number)})
            closed |= {thread.title} if edit == "close" else set()
        clones[clone] = agenda.text()
    threads = Agenda(hub).threads
    assert all(Agenda(each).threads == threads for each in clones)
    assert sorted(each.title for each in threads.values()) == sorted(added)
    assert {each.title for each in threads.values() if each.status == "done"} == closed


class Vendor:
    """A model that keeps its own bill, in dollars. The prompt's first word says how it behaves."""

    bill = 0.0

    async def complete(self, request):
        how = (text := request.messages[0].content).split()[0]
        # So that calls overlap, and end in another order than they began.
        for _ in range(len(text) % 5):
            await asyncio.sleep(0)
        if how == "refused":
            raise CallError("Turned down.", "request")
        usage = Usage(100, 10) if how == "little" else Usage(len(text.encode()), request.max_tokens)
        self.bill += (usage.input * 2 + usage.output * 10) / 1e6
        if how == "broken":
            raise CallError("Too large.", "request", billed=True)
        if how == "killed":
            raise asyncio.CancelledError
        return Reply("Yes.", None, "end", None if how == "silent" else usage)


manners = st.sampled_from(["most", "most", "little", "silent", "refused", "broken", "killed"])
batches = st.lists(
    st.tuples(manners, st.integers(0, 4000), st.sampled_from([100, 4000, 9000])), min_size=2, max_size=6
)
runs = st.tuples(st.sampled_from([0, 0, 1, 24]), st.booleans(), batches)


@settings(max_examples=80)
@given(
    st.tuples(st.integers(5, 30), st.integers(10, 40), st.integers(15, 60)),
    st.lists(runs, min_size=3, max_size=8),
)
@pytest.mark.slow
def test_no_sequence_of_calls_passes_a_cap(tmp_path_factory, cents, sequence):
    """The budget, the receipts and the ledger as a run joins them, without git and the site, which take the time."""
    folder, caps = Folder(tmp_path_factory.mktemp("calls")), Caps(*(each / 100 for each in cents))
    seat, now, spent = Seat("pip", "Pip", "lab/pip"), datetime(2030, 1, 30, 23, tzinfo=UTC), Counter()

    async def run(name, calls):
        plan = Plan(name, "Why?", "", None, "independent", seat, (seat,), 0, "ours", None, "")
        journal, vendor = Journal(folder, Attempt(new_run(now), plan), ()), Vendor()
        connections = {seat.model: Connection(vendor, Price(2, 10, 2, 2), asyncio.Semaphore(4))}
        caller = Caller(
            connections, journal, Budget(caps, ledger.spend(folder, "ours", now)), 60, lambda *_: None
        )
        requests = (Request("", (Message("user", f"{how} {'é' * size}"),), most) for how, size, most in calls)
        asks = (caller.call(Ask(seat, f"pip-{n}", "answer", ()), each) for n, each in enumerate(requests))
        ends = await asyncio.gather(*asks, return_exceptions=True)
        assert all(isinstance(each, Call | Halt | CallError | asyncio.CancelledError) for each in ends), ends
        event(f"a cap stopped a call: {any(isinstance(each, Halt) for each in ends)}")
        return vendor.bill

    for number, (hours, loses_caches, calls) in enumerate(sequence):
        now += timedelta(hours=hours, minutes=1)
        if loses_caches:
            shutil.rmtree(folder.root / ".kess", ignore_errors=True)
        with time_machine.travel(now):
            bill = asyncio.run(run(f"2030-01-30-why-{number}", calls))
        for period, cap in zip((f"run {number}", now.date(), now.month), astuple(caps), strict=True):
            spent[period] += bill
            assert spent[period] <= cap + 1e-6, period


def test_whole_runs_pass_no_cap_though_conversations_are_retracted(founded, tmp_path):
    """The bill is the server's own, in cents, which charges in full even where it reports no usage."""
    caps, bill = {"run": 35, "day": 45, "month": 70}, []
    manner = cycle(["most", "most", "no usage", "most"])
    sequence = [("ask", 0), ("retract", 0), ("run", 0), ("run", 24), ("ask", 24), ("run", 24)]
    now = datetime(2030, 1, 29, 23, tzinfo=UTC)

    def reply(call):
        how, usage = next(manner), (len(call.text.encode()), 4096)
        bill.append((usage[0] * 2 + usage[1] * 10) / 10_000)
        return Say(script(call), usage=None if how == "no usage" else usage)

    spent = Counter()
    with opened(founded, tmp_path) as (lab, record):
        for name, cap in caps.items():
            lab.write(
                "kess.toml", re.sub(rf"(per_{name}_usd = ).*", rf"\g<1>{cap / 100}", lab.read("kess.toml"))
            )
        lab.agenda(*({"title": f"Thread {number}?"} for number in range(6)))
        lab.wire.script = reply
        for number, (action, hours) in enumerate(sequence):
            now += timedelta(hours=hours, minutes=1)
            with time_machine.travel(now):
                if action == "retract":
                    [only] = record.conversations()
                    retract(Folder(lab.root), only.id, None)
                    shutil.rmtree(lab.root / ".kess", ignore_errors=True)
                record.ask(f"Question {number}?") if action == "ask" else record.run_many(3)
            for period in (("run", number), ("day", now.date()), ("month", now.month)):
                spent[period] += sum(bill)
                assert spent[period] <= caps[period[0]] + 1e-4, period
            bill.clear()
        assert lab.wire.calls
