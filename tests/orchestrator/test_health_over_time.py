"""A block that lasts is neither told anew nor said to have cleared, whichever clone ticks and whatever else is due."""

import json
import shutil
from datetime import UTC, datetime

import mishaps
import pytest
from clones import Hub, commit
from collective import AGENDA, QUESTION, step
from webhook import webhook
from wire import Fail

DOWN = Fail(503, headers={"Retry-After": "9999"})
LATER = """
import runpy, sys, time, time_machine
with time_machine.travel(time.time() + float(sys.argv.pop(1)) * 86400):
    runpy.run_module("kess", run_name="__main__")
"""


@pytest.fixture
def heard(lab):
    """The first word of each notice. `lab.beats` has the heartbeats."""
    lab.beats = []
    with webhook(lab.beats) as (address, notices):
        lab.env |= {"KESS_NOTIFY": address, "KESS_HEARTBEAT": address.replace("json", "http")}
        yield lambda: [text.split()[0].rstrip(":") for _, text in notices]


def tick(clone, days=0):
    """The health after a tick that many days from now."""
    clone.write("../later.py", LATER)
    done = clone.python(clone.root.parent / "later.py", days, "run", "--json")
    assert "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout)["health"]


def fresh_tick(hub, days=0):
    script = hub.first.wire.script
    worker = hub.clone("worker")
    worker.env, worker.wire.script = hub.first.env, script
    health = tick(worker, days)
    shutil.rmtree(worker.root)
    return health


@pytest.mark.slow
def test_a_remote_that_refuses_every_push_is_told_ever_more_rarely_and_when_it_clears(lab, heard):
    lab.agenda()
    refusal = Hub(lab).hook("exit 1")
    assert [tick(lab, days)["state"] for days in (0, 1.1, 2.2, 3.3)] == ["blocked"] * 4
    refusal.unlink()
    assert tick(lab, 4)["state"] == "healthy"
    assert heard() == ["Blocked", "Blocked", "Cleared"]


@pytest.mark.slow
def test_a_remote_that_cannot_lock_its_refs_is_not_taken_for_a_clone_that_has_told(lab, heard):
    lab.agenda()
    Hub(lab).hook("echo cannot lock ref: No space left on device >&2; exit 1")
    assert [tick(lab)["state"] for _ in range(2)] == ["blocked"] * 2
    assert heard() == ["Blocked"]


@pytest.mark.slow
def test_fresh_workers_do_not_keep_clearing_the_block_of_another_clone(lab, heard):
    hub = Hub(lab)
    mend = mishaps.merge_conflict(lab)
    for days in (0, 1.1, 2.2, 3.3):
        assert (tick(lab, days)["state"], fresh_tick(hub, days)["state"]) == ("blocked", "healthy")
    mend()
    tick(lab, 4)
    assert heard() == ["Blocked", "Cleared", "Blocked", "Cleared"]


@pytest.mark.slow
def test_a_fresh_worker_with_nothing_due_does_not_clear_an_absence(lab, heard):
    lab.agenda({"id": "one", "title": "One?"}, {"id": "two", "title": "Two?"})
    hub = Hub(lab)
    lab.answer(pip=Fail(404))
    assert [len(fresh_tick(hub)["warnings"]) for _ in range(3)] == [0, 1, 1]
    assert heard() == ["Warning"]


def test_a_reminder_does_not_clear_the_block_of_a_look(lab, heard):
    lab.edit("kess.toml", "questions_per_week = 0", "questions_per_week = 2")
    lab.edit("kess.toml", "per_month_usd = 50.0", "per_month_usd = 0.001")
    assert tick(lab)["kind"] == "cap"
    lab.agenda({"id": "night", "title": QUESTION, "status": "waiting"})
    assert [tick(lab)["kind"] for _ in range(2)] == ["cap"] * 2
    assert heard() == ["Blocked", "-"] and not lab.beats


@pytest.mark.slow
def test_an_outage_does_not_clear_while_another_clone_tries_the_thread(lab, heard):
    lab.agenda()
    hub = Hub(lab)
    second = hub.clone()
    second.env = lab.env
    lab.override(lambda call: DOWN)
    assert tick(lab)["kind"] == "outage"

    meanwhile = []

    def tick_the_second(call):
        if not meanwhile:
            meanwhile.append("begun")
            meanwhile.append(tick(second)["kind"])
        return DOWN

    lab.override(tick_the_second)
    tick(lab)
    assert meanwhile == ["begun", "outage"] and heard() == ["Blocked"] and not lab.beats


@pytest.mark.parametrize("status", [400, 429])
@pytest.mark.slow
def test_a_token_limit_that_the_models_refuse_parks_no_thread(lab, heard, status):
    lab.agenda()

    def refuse_the_limit(call):
        limit = call.body.get("max_tokens") or call.body["max_completion_tokens"]
        return Fail(status, "You get 1000 tokens at most", DOWN.headers) if limit > 1000 else None

    lab.override(refuse_the_limit)
    assert [tick(lab)["state"] for _ in range(4)] == ["blocked"] * 4
    assert "status" not in lab.threads()["night"] and heard() == ["Blocked"]


def test_an_overload_that_lets_short_prompts_through_parks_no_thread(lab, heard):
    lab.agenda()
    lab.override(lambda call: None if step(call) == "roll-call" else Fail(529, "Overloaded", DOWN.headers))
    assert [tick(lab)["kind"] for _ in range(4)] == ["outage"] * 4
    assert "status" not in lab.threads()["night"] and heard() == ["Blocked"]


def test_a_parked_thread_is_put_back_under_the_protocol_that_it_now_names(lab):
    lab.agenda({"id": "night", "title": QUESTION, "protocol": "debate"})
    lab.override(lambda call: None if step(call) == "roll-call" else Fail(400, "Not that prompt"))
    lab.kess("run", code=1)
    parked = lab.threads()["night"]
    assert parked["status"] == "waiting"

    commit(lab, {AGENDA: json.dumps([parked | {"status": "pending", "protocol": "independent"}])})
    lab.answer()
    assert lab.front(lab.json("run"))["protocol"] == "independent"
    lab.kess("verify")


def test_the_addresses_of_notices_and_the_heartbeat_stay_off_the_remote(lab, heard):
    lab.agenda()
    hub = Hub(lab)
    mishaps.hook(lab, "pre-commit", 'echo "No answer from $KESS_NOTIFY or $KESS_HEARTBEAT" >&2; exit 1')
    tick(lab)
    shared = hub.git("for-each-ref", "--format=%(subject)", "refs/kess/health")
    assert "No answer from" in shared and "127.0.0.1" not in shared


def test_a_sum_past_all_bounds_in_the_scratch_folder_is_passed_over(lab):
    record, today = lab.read("kess.toml").split('id = "')[1].split('"')[0], f"{datetime.now(UTC):%F}"
    lab.write(".kess/spent.json", json.dumps([[record, "plan", today, 10**400, 0, today]]))
    assert lab.ask()["outcome"] == "recorded"
