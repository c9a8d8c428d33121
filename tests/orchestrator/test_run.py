import os
import re
import threading
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from collective import AGENDA, ASCII_LOCALE, CALL_USD, QUESTION, WHOLE_RUN, step

from kess.orchestrator import queue
from kess.record.agenda import Agenda

KEYS = {"outcome", "conversation", "path", "commit", "url", "cost_usd", "error"}
NO_KEY = {"ANTHROPIC_API_KEY": None}


def test_a_thread_becomes_one_commit_by_kess_and_then_there_is_silence(lab):
    lab.agenda()
    start = lab.git("rev-parse", "HEAD")
    outcome = lab.json("run")
    name, [log] = outcome["conversation"], lab.logs()
    assert outcome.keys() >= KEYS
    assert (outcome["outcome"], outcome["error"]) == ("recorded", None)
    assert (
        outcome["cost_usd"]
        == log["cost_usd"]
        == lab.front(outcome)["cost_usd"]
        == pytest.approx(7 * CALL_USD)
    )
    assert (log["input_tokens"], log["output_tokens"], log["thread"]) == (700, 350, "night")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d-night-[0-9a-f]{4}", name)
    assert lab.git("log", "--format=%H %an", f"{start}..") == f"{outcome['commit']} Kess"
    assert lab.committed(site=False) == {
        AGENDA,
        f"conversations/{name[:7]}/{name}.md",
        f"conversations/{name[:7]}/receipts/{name}.{log['run']}.jsonl",
        f"state/log/{name[:7]}/{log['run']}.json",
    }
    assert lab.committed() >= {f"site/conversations/{name[:7]}/{name}.html", "site/index.html"}
    assert lab.threads()["night"].items() >= {"status": "done", "conversation": name}.items()
    assert lab.asked() == WHOLE_RUN
    assert lab.json("run")["outcome"] == "idle"
    assert (lab.asked(), lab.state()) == ([], (outcome["commit"], ""))


def test_in_a_pipe_results_go_to_stdout_and_plain_progress_to_stderr(lab):
    done = lab.kess("ask", QUESTION)
    for text in ("Keep the room open at night.", "Nights cost too much.", "$0.0049", "conversations/"):
        assert text in done.stdout and text not in done.stderr
    assert all(
        f"{name} (lab/{name.lower()}), answer: answered" in done.stderr for name in ("Maren", "Vera", "Pip")
    )
    assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminal of this kind")
def test_on_a_terminal_progress_is_redrawn_in_place(lab):
    screen, terminal = os.openpty()
    shown = b""
    with lab.start("ask", QUESTION, stderr=terminal, env={"TERM": "xterm"}) as process:
        os.close(terminal)
        with os.fdopen(screen, "rb", buffering=0) as source, suppress(OSError):
            while chunk := source.read(4096):
                shown += chunk
    assert process.returncode == 0
    assert b"\x1b[2K" in shown
    assert all(model in shown for model in (b"lab/maren", b"lab/vera", b"lab/pip"))


def test_with_nothing_due_a_run_needs_no_key_and_reports_an_unknown_status(record, wire):
    record.agenda({"title": "Later?", "not_before": "2999-01-01"}, {"title": "Odd?", "status": "pendng"})
    before = record.state()
    done = record.kess("run", env=NO_KEY)
    assert "nothing is due" in done.stdout and "pendng" in done.stderr
    assert (wire.calls, record.state()) == ([], before)


def test_without_a_key_both_ways_are_named_and_nothing_changes(record, wire):
    record.agenda()
    before = record.state()
    outcome = record.json("run", code=2, env=NO_KEY)
    assert outcome.keys() >= KEYS and outcome["outcome"] == "invalid"
    assert "ANTHROPIC_API_KEY" in outcome["error"] and "--local" in outcome["error"]
    assert (wire.calls, record.state()) == ([], before)


def test_a_dry_run_gives_the_plan_and_its_cost_without_a_key(record, wire):
    record.agenda()
    before = record.state()
    plan = record.json("run", "--dry-run", env=NO_KEY)["plan"]
    assert (plan["question"], plan["thread"], len(plan["calls"])) == (QUESTION, "night", 7)
    assert [call["seat"] for call in plan["calls"] if not call["max_usd"]] == ["Pip"]
    assert plan["max_usd"] == pytest.approx(sum(call["max_usd"] for call in plan["calls"]))
    assert "7 calls" in record.kess("run", "--dry-run", env=NO_KEY).stdout
    assert (wire.calls, record.state()) == ([], before)


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["ask"], None, "QUESTION"),
        (["ask", " "], None, "empty"),
        (["ask", "-"], "x" * 100_001, "100,000"),
        (["ask", "-"], "x" * 2_000_000, "100,000"),
        (["run", "--protocol", "vote"], None, "independent"),
    ],
    ids=["no question", "blank", "long", "endless", "protocol"],
)
def test_wrong_usage_is_exit_2_with_the_same_json(lab, wire, arguments, stdin, cause):
    outcome = lab.json(*arguments, stdin=stdin, code=2)
    assert outcome.keys() >= KEYS and outcome["outcome"] == "invalid" and cause in outcome["error"]
    assert wire.calls == [] and lab.is_clean()


@pytest.mark.parametrize(("name", "limit"), [(AGENDA, 32_000_000), ("CHARTER.md", 200_000)])
def test_a_file_past_its_limit_is_refused(lab, name, limit):
    lab.agenda()
    lab.write(name, " " * (limit + 1))
    error = lab.json("run", code=2)["error"]
    assert name in error and f"{limit:,}" in error


@pytest.mark.parametrize("name", ["CHARTER.md", "state", "conversations", "site", "state/log", ".kess"])
def test_a_link_in_the_record_is_refused_before_any_call(lab, wire, tmp_path, name):
    lab.agenda()
    link, outside = lab.root / name, tmp_path / "outside"
    link.rename(outside) if link.exists() else outside.mkdir()
    link.symlink_to(outside)
    before = sorted(outside.rglob("*"))
    assert f"{name} is a link" in lab.json("run", code=2)["error"]
    assert (wire.calls, sorted(outside.rglob("*"))) == ([], before)


def test_a_second_run_is_busy_while_a_person_can_still_steer(lab):
    lab.agenda()
    asking, go_on = threading.Event(), threading.Event()

    def hold(call):
        if step(call) == "synthesis":
            asking.set()
            go_on.wait(120)

    lab.override(hold)
    with lab.start("run") as first:
        try:
            assert asking.wait(120)
            assert lab.json("run")["outcome"] == "busy"
            lab.kess("thread", "add", "And by day?")
        finally:
            go_on.set()
            first.communicate()
    assert (first.returncode, lab.asked()) == (0, WHOLE_RUN)
    assert [thread["status"] for thread in lab.threads().values()] == ["done", "pending"]


@pytest.mark.slow
def test_an_ascii_locale_garbles_nothing(lab):
    question, answer = "图书馆 à minuit? 🌙", "Close it: 太贵了, naïve 🌙"
    lab.edit("kess.toml", 'name = "Kess"', 'name = "Zoë"')
    lab.answer(vera=answer)
    outcome = lab.ask(question, env=ASCII_LOCALE)
    assert lab.front(outcome)["title"] == question
    assert answer in lab.page(outcome)
    assert answer in lab.kess("show", env=ASCII_LOCALE | {"PYTHONIOENCODING": "cp1252"}).stdout
    author, subject = lab.git("log", "-1", "--format=%an%n%s").splitlines()
    assert author == "Zoë" and question in subject


def test_the_pick_is_by_priority_then_age_among_due_threads_that_kess_owns():
    threads = Agenda("""[
        {"title": "low", "priority": "low", "created": "2020-01-01"},
        {"title": "undated"},
        {"title": "newer", "created": "2026-10-01"},
        {"title": "older", "created": "2026/9/1", "not_before": "2026-12-25"},
        {"title": "high", "priority": "high", "created": "2026-12-01"},
        {"title": "theirs", "owner": "ada"},
        {"title": "early", "not_before": "2026-12-26"},
        {"title": "waits", "status": "waiting"},
        {"title": "odd", "status": "someday"},
        {"title": "closed", "status": "done", "created": "03/04/2026"}
    ]""").threads.values()
    due = queue.due(threads, "Kess", datetime(2026, 12, 25, tzinfo=UTC))
    assert [thread.title for thread in due] == ["high", "older", "newer", "undated", "low"]
