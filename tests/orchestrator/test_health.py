"""Whatever keeps due work from being done is told once, shown everywhere, and told again when it clears."""

import json
import shutil
import threading
from datetime import UTC, datetime, timedelta

import mishaps
import pytest
from clones import Hub, commit
from collective import AGENDA, QUESTION, WHOLE_RUN, step, until
from webhook import webhook
from wire import Fail

from kess import dates

LATER = {"Retry-After": "9999"}


@pytest.fixture
def heard(lab):
    """The texts of the notices. `lab.beats` has the heartbeats."""
    lab.beats = []
    with webhook(lab.beats) as (address, notices):
        lab.env |= {"KESS_NOTIFY": address, "KESS_HEARTBEAT": address.replace("json", "http")}
        yield lambda: [text for _, text in notices]


def tick(lab, **options):
    return lab.json("run", code=None, **options)


@pytest.mark.parametrize(
    ("mishap", "code", "cause", "fix"),
    [
        (mishaps.failing_hook, 1, "The linter is not installed", "hooks"),
        (mishaps.hanging_signer, 1, "no answer in 1 seconds", "signer"),
        (mishaps.rebase_under_way, 2, "rebase is under way", "git rebase --abort"),
        (mishaps.broken_config, 2, "kess.toml", "Mend"),
        (mishaps.merge_conflict, 2, AGENDA, ""),
        (mishaps.remote_gone, 1, "Cannot fetch from origin", "git remote -v"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
@pytest.mark.slow
def test_a_block_is_told_once_shown_everywhere_and_told_when_it_clears(lab, heard, mishap, code, cause, fix):
    lab.agenda()
    if mishap is mishaps.remote_gone:
        Hub(lab)
    mend = mishap(lab)
    first, second = (lab.json("run", code=code)["health"] for _ in range(2))
    assert first["state"] == "blocked" and cause in first["cause"] and fix in first["fix"]
    assert second["since"] == first["since"]
    [notice] = heard()
    assert first["cause"].replace("\u200b", "") in notice.replace("\u200b", "") and not lab.beats

    assert lab.json("status", code=None)["health"] == second
    line = lab.kess("status", code=None).stdout.splitlines()[0]
    assert line.startswith("Blocked since") and second["cause"] in line and second["fix"] in line
    checks = {check["name"]: check for check in lab.json("doctor", code=2)["checks"]}
    assert not checks["health"]["ok"] and cause in checks["health"]["detail"]

    mend()
    outcomes = [lab.json("run") for _ in range(2)]
    assert [outcome["health"]["state"] for outcome in outcomes] == ["healthy"] * 2
    assert outcomes[0]["conversation"] and lab.asked() == WHOLE_RUN
    assert len(heard()) == 2 and heard()[1].startswith("Cleared") and len(lab.beats) == 2
    assert lab.kess("status").stdout.startswith("Healthy.\n")
    lab.kess("verify")


def test_a_stale_lock_is_named_with_its_fix(lab, heard):
    lab.agenda()
    mishaps.stale_lock(lab)
    assert "delete" in lab.json("run", code=2)["health"]["fix"]
    assert "index.lock" in heard()[0]


def test_a_hanging_signer_does_not_hang_pause(lab):
    mishaps.hanging_signer(lab)
    assert "no answer" in lab.kess("pause", code=2).stderr
    assert not (lab.root / ".git/index.lock").exists()
    assert lab.json("run")["outcome"] == "paused"


def test_a_missing_key_blocks_a_thread_and_a_look_alike(record):
    no_key = {"ANTHROPIC_API_KEY": None}
    assert not record.json("run", env=no_key)["health"]["cause"]
    record.edit("kess.toml", "questions_per_week = 0", "questions_per_week = 2")
    look = record.json("run", env=no_key)
    assert (look["outcome"], look["health"]["state"]) == ("idle", "blocked")
    assert "ANTHROPIC_API_KEY" in look["health"]["fix"]
    record.agenda()
    assert "ANTHROPIC_API_KEY" in record.json("run", env=no_key, code=2)["health"]["fix"]


@pytest.mark.slow
def test_a_second_block_is_told_though_the_first_still_stands(lab, heard):
    odd = {"id": "odd", "title": "Odd?", "status": "pendng"}
    lab.agenda(odd)
    assert tick(lab)["health"]["kind"] == "agenda"
    lab.agenda(odd, {"id": "night", "title": QUESTION})
    mend = mishaps.rebase_under_way(lab)
    assert "rebase" in tick(lab)["health"]["cause"]
    mend()
    outcome = tick(lab)
    assert outcome["conversation"] and outcome["health"]["kind"] == "agenda"
    assert ["pendng" in heard()[0], "rebase" in heard()[1], "Cleared: A git rebase" in heard()[2]] == [
        True
    ] * 3
    assert len(heard()) == 3


def test_the_months_cap_is_a_block(lab, heard):
    lab.edit("kess.toml", "per_month_usd = 50.0", "per_month_usd = 0.01")
    lab.agenda()
    for _ in range(2):
        assert lab.json("run", code=4)["health"]["kind"] == "cap"
    [notice] = heard()
    assert "per_month_usd" in notice and "status" not in lab.threads()["night"]


@pytest.mark.slow
def test_a_seat_that_stays_absent_is_a_warning_until_it_is_back(lab, heard):
    lab.agenda(*({"id": f"t{number}", "title": f"Question {number}?"} for number in range(4)))
    lab.answer(pip=Fail(404))
    assert [len(lab.json("run", code=3)["health"]["warnings"]) for _ in range(3)] == [0, 1, 1]
    [notice] = heard()
    assert "Pip (lab/pip) was absent" in notice and len(lab.beats) == 3
    assert lab.kess("status").stdout.splitlines()[1].startswith("Warning: Pip")
    lab.answer()
    assert lab.json("run")["health"]["warnings"] == [] and heard()[1].startswith("Cleared: Pip")


@pytest.mark.parametrize("fault", ["outage", "config"])
@pytest.mark.slow
def test_a_worker_with_a_fresh_clone_each_tick_does_not_repeat_itself(lab, heard, fault):
    lab.agenda()
    hub = Hub(lab)
    sound = lab.read("kess.toml")
    if fault == "config":
        commit(lab, {"kess.toml": "[[oops\n" + sound}, push=True)

    def fresh_tick(is_down):
        worker = hub.clone("worker")
        worker.env = lab.env
        worker.override(lambda call: Fail(503, headers=LATER) if is_down else None)
        state = tick(worker)["health"]["state"]
        shutil.rmtree(worker.root)
        return state

    assert [fresh_tick(True) for _ in range(3)] == ["blocked"] * 3
    assert len(heard()) == 1
    if fault == "config":
        commit(lab, {"kess.toml": sound}, push=True)
    else:
        lab.kess("sync")
        assert lab.json("status")["health"]["kind"] == "outage"
    assert [fresh_tick(False) for _ in range(2)] == ["healthy"] * 2
    assert len(heard()) == 2 and hub.claims() == []


def test_a_pause_clears_no_block(lab, heard):
    lab.agenda()
    lab.override(lambda call: Fail(401))
    tick(lab)
    lab.kess("pause")
    assert lab.json("run")["health"]["kind"] == "access" and len(heard()) == 1


@pytest.mark.slow
def test_a_new_clone_does_not_clear_the_merge_conflict_of_another(lab, heard):
    hub = Hub(lab)
    tick(lab)
    other = hub.clone()
    other.env = lab.env
    commit(other, {"CHARTER.md": "Theirs."}, push=True)
    commit(lab, {"CHARTER.md": "Ours."})
    assert "CHARTER.md" in tick(lab)["health"]["cause"]
    assert tick(other)["health"]["state"] == "healthy" and len(heard()) == 1
    lab.git("merge", "-q", "-X", "ours", "-m", "Merge", "origin/main")
    assert tick(lab)["health"]["state"] == "healthy" and heard()[1].startswith("Cleared")


def test_a_misspelt_key_of_the_config_is_a_warning(lab, heard):
    mend = mishaps.spoil(lab, "kess.toml", 'nmae = "Ours"\n')
    assert [len(tick(lab)["health"]["warnings"]) for _ in range(2)] == [1, 1]
    mend()
    tick(lab)
    assert ["nmae" in notice for notice in heard()] == [True, True]


def test_a_run_that_reaches_the_days_cap_part_way_is_blocked(lab, heard):
    lab.edit("kess.toml", "per_day_usd = 5.0", "per_day_usd = 0.045")
    lab.agenda()
    outcome = lab.json("run", code=4)
    assert outcome["cost_usd"] and outcome["health"]["kind"] == "cap" and len(heard()) == 1


@pytest.mark.slow
def test_a_thread_that_is_put_back_unmended_is_told_of_again(lab, heard):
    lab.agenda({"id": "bad", "title": "Bad?", "protocol": "debat"})
    lab.json("run", code=2)
    told = dates.stamp(dates.now())
    until(lambda: dates.stamp(dates.now()) > told)
    lab.kess("thread", "answer", "bad", "Try again.")
    lab.json("run", code=2)
    assert ["thread bad" in notice for notice in heard()] == [True, True]


def test_a_notice_that_nobody_took_is_sent_again(lab, heard):
    lab.agenda()
    mishaps.rebase_under_way(lab)
    done = lab.kess("run", code=2, env={"KESS_NOTIFY": "nosuch://secret"})
    assert "not delivered" in done.stderr and "secret" not in done.stderr
    tick(lab)
    assert len(heard()) == 1


def test_a_scratch_folder_that_takes_nothing_does_not_repeat_the_notice(lab, heard):
    lab.agenda()
    shutil.rmtree(lab.root / ".kess", ignore_errors=True)
    lab.write(".kess", "Not a folder.")
    assert [tick(lab)["health"]["state"] for _ in range(2)] == ["blocked"] * 2
    assert len(heard()) == 1


@pytest.mark.slow
def test_a_run_that_never_ends_is_a_block(lab, heard):
    lab.agenda()
    go_on = threading.Event()
    lab.override(lambda call: None if go_on.wait(120) else "")
    with lab.start("run") as holder:
        try:
            until(lambda: lab.wire.calls)
            assert tick(lab)["health"]["state"] == "healthy"
            lab.write(".kess/began", str((datetime.now(UTC) - timedelta(hours=7)).timestamp()))
            outcome = lab.json("run")
            assert outcome["outcome"] == "busy" and "has held this record" in heard()[0]
        finally:
            go_on.set()
        holder.communicate()


def test_a_heartbeat_that_fails_is_a_warning_without_its_address(lab):
    done = lab.kess("run", env={"KESS_HEARTBEAT": f"{lab.wire.url}/s3cret"})
    assert "KESS_HEARTBEAT failed" in done.stderr and "s3cret" not in done.stderr
    checks = lab.json("doctor", env={"KESS_HEARTBEAT": "s3cret"}, code=2)["checks"]
    assert [check["ok"] for check in checks if check["name"] == "heartbeat"] == [False]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"protocol": "debat"}, "Did you mean debate?"),
        ({"notes": "word " * 21_000}, "the limit is 100,000"),
        ({"not_before": "soon"}, "is not a date"),
        ({"files": ["docs/gone.md"]}, "docs/gone.md"),
    ],
    ids=["protocol", "notes", "date", "file"],
)
def test_a_thread_that_cannot_be_planned_is_parked_and_the_rest_go_on(lab, heard, fault, cause):
    lab.agenda(
        {"id": "bad", "title": "Bad?", "priority": "high", **fault}, {"id": "night", "title": QUESTION}
    )
    done = lab.kess("run", "--json")
    outcome, bad = json.loads(done.stdout), lab.threads()["bad"]
    assert lab.front(outcome)["thread"] == "night" and outcome["health"]["state"] == "healthy"
    assert bad["status"] == "waiting" and cause in bad["waiting_for"] and cause in done.stderr
    [notice] = heard()
    assert "thread bad" in notice and lab.is_clean()
    assert lab.json("run")["outcome"] == "idle"


@pytest.mark.parametrize(("trouble", "code"), [("dear", 4), ("moderated", 1)])
def test_a_thread_that_no_call_can_serve_is_parked_at_once(lab, heard, trouble, code):
    notes = "word " * 19_000 if trouble == "dear" else "Forbidden words."
    lab.edit("kess.toml", "per_run_usd = 2.0", "per_run_usd = 0.09")
    lab.agenda(
        {"id": "bad", "title": "Bad?", "priority": "high", "notes": notes}, {"id": "night", "title": QUESTION}
    )
    lab.override(lambda call: Fail(403, "Not on our service") if "Forbidden" in call.text else None)
    assert lab.json("run", code=code)["health"]["state"] == "healthy"
    assert lab.threads()["bad"]["status"] == "waiting" and "thread bad" in heard()[0]
    assert lab.front(lab.json("run"))["thread"] == "night"
    lab.kess("verify")


@pytest.mark.parametrize("trouble", ["cap", "refusal", "charter"])
def test_a_fault_that_every_thread_would_meet_parks_none(lab, heard, trouble):
    lab.agenda()
    if trouble == "cap":
        lab.edit("kess.toml", "per_run_usd = 2.0", "per_run_usd = 0.001")
    elif trouble == "charter":
        lab.env["KESS_LAB_KEY"] = "a-very-secret-key"
        lab.write("CHARTER.md", "Our key is a-very-secret-key.")
    else:
        lab.override(lambda call: Fail(400, "Something about this account that nobody foresaw"))
    assert [tick(lab)["health"]["state"] for _ in range(4)] == ["blocked"] * 4
    assert "status" not in lab.threads()["night"] and len(heard()) == 1


@pytest.mark.slow
def test_gateway_timeouts_are_an_outage_that_books_less_than_one_runs_cap(record):
    record.agenda()
    record.override(lambda call: Fail(504))
    kinds = [tick(record)["health"]["kind"] for _ in range(6)]
    day = record.json("status")["spend"][1]
    assert kinds == ["outage"] * 6 and day["spent_usd"] == 0 and 0 < day["unsure_usd"] < 1.5
    assert "may have been billed" in record.kess("status").stdout
    assert {step(call) for call in record.wire.calls[-5:]} == {"roll-call"}

    record.answer()
    assert record.json("run")["outcome"] == "recorded"
    record.kess("verify")


def test_a_seat_that_always_times_out_books_at_most_one_runs_cap_a_day(lab):
    lab.edit("kess.toml", "per_run_usd = 2.0", "per_run_usd = 0.2")
    lab.agenda(*({"id": f"t{number}", "title": f"Question {number}?"} for number in range(6)))
    lab.answer(pip=Fail(504, headers=LATER))
    outcomes = [tick(lab) for _ in range(6)]
    assert outcomes[-1]["health"]["kind"] == "outage"
    assert 0.1 < sum(outcome["unsure_usd"] for outcome in outcomes) <= 0.2


@pytest.mark.slow
def test_a_busy_server_is_tried_until_the_deadline(lab):
    lab.edit("kess.toml", "[deliberation]", "[deliberation]\ntimeout_seconds = 8")
    refusals = iter([Fail(529, "Overloaded")] * 3)
    lab.override(lambda call: next(refusals, None) if call.model == "pip" else None)
    assert lab.ask()["outcome"] == "recorded"


def test_the_days_cap_holds_on_an_older_branch(lab):
    lab.edit("kess.toml", "per_day_usd = 5.0", "per_day_usd = 1.0")
    lab.git("commit", "-qm", "Lower the cap", "kess.toml")
    lab.git("branch", "older")
    spent = lab.ask()["cost_usd"]
    lab.git("switch", "-q", "older")
    spent += lab.ask("Another?")["cost_usd"]
    for branch in ("older", "main"):
        lab.git("switch", "-q", branch)
        assert lab.json("ask", "More?", "--dry-run")["plan"]["allowed_usd"] == pytest.approx(1 - spent)


def test_another_repositorys_hook_does_not_lend_its_repository(lab):
    other = lab.root.parent / "other"
    lab.git("init", "-q", other)
    theirs = {
        "GIT_DIR": f"{other}/.git",
        "GIT_WORK_TREE": str(other),
        "GIT_INDEX_FILE": f"{other}/.git/index",
    }
    outcome = lab.ask(env=theirs)
    assert outcome["commit"] == lab.git("rev-parse", "HEAD") and lab.is_clean()
    assert lab.git("-C", other, "count-objects").startswith("0 objects")
