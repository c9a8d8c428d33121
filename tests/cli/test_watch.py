import json
import signal
import threading
import time
from contextlib import contextmanager

import pytest
from collective import AGENDA, QUESTION, WHOLE_RUN, Collective, step, until
from wire import Fail, Say

NIGHT = {"id": "night", "title": QUESTION}
LAMPS = {"id": "lamps", "title": "Should the lamps be brighter?"}
# Due, but so low that only a tick too many would take it.
SPARE = {"id": "spare", "title": "Should the chairs be softer?", "priority": "low"}


class Watch:
    def __init__(self, record):
        self.out, self.err = (record.root.with_name(name) for name in ("out", "err"))

    def outcomes(self):
        return [json.loads(line) for line in self.out.read_text().split("\n")[:-1]]

    def reaches(self, *names):
        until(lambda: len(self.outcomes()) >= len(names) or self.process.poll() is not None)
        assert [each["outcome"] for each in self.outcomes()] == list(names), self.err.read_text()


@contextmanager
def watching(record, every="1w", end=signal.SIGTERM):
    watch = Watch(record)
    with (
        watch.out.open("w") as out,
        watch.err.open("w") as err,
        record.start("watch", "--json", "--every", every, stdout=out, stderr=err) as watch.process,
    ):
        try:
            yield watch
            watch.process.send_signal(end)
            assert watch.process.wait(120) == 0, watch.err.read_text()
        finally:
            watch.process.kill()
    assert "Traceback" not in watch.err.read_text()


def leave_room_for_a_wrong_tick():
    """A slow machine can only make this miss a fault, and never invent one."""
    time.sleep(1)


def save(record, *threads):
    """As an editor does: a new file, moved into place."""
    record.write(f"{AGENDA}.new", json.dumps(threads))
    (record.root / f"{AGENDA}.new").replace(record.root / AGENDA)


def hold_the_synthesis(record):
    reached, release = threading.Event(), threading.Event()

    def rule(call):
        if step(call) == "synthesis":
            reached.set()
            release.wait(120)

    record.override(rule)
    return reached, release


@pytest.mark.slow
def test_an_edit_of_the_same_size_wakes_it_and_its_own_writes_do_not(lab):
    lab.agenda(NIGHT, LAMPS | {"status": "waiting"}, SPARE)
    with watching(lab, end=signal.SIGINT) as watch:
        watch.reaches("recorded")
        leave_room_for_a_wrong_tick()
        assert lab.asked() == WHOLE_RUN
        lab.edit(AGENDA, '"status": "waiting"', '"status": "pending"')
        watch.reaches("recorded", "recorded")
    assert [each.get("status") for each in lab.threads().values()] == ["done", "done", None]
    assert lab.is_clean()


@pytest.mark.slow
def test_an_edit_during_a_tick_is_not_missed(lab):
    lab.agenda(NIGHT)
    reached, release = hold_the_synthesis(lab)
    with watching(lab) as watch:
        assert reached.wait(120)
        save(lab, NIGHT, LAMPS)
        release.set()
        watch.reaches("recorded", "recorded")
    assert lab.threads()["lamps"]["status"] == "done"


@pytest.mark.slow
def test_a_thread_that_kess_raised_does_not_wake_it(lab):
    lab.agenda(NIGHT)
    reached, release = hold_the_synthesis(lab)
    with watching(lab) as watch:
        assert reached.wait(120)
        save(lab, NIGHT, LAMPS | {"raised_by": "follow-up"})
        release.set()
        watch.reaches("recorded")
        leave_room_for_a_wrong_tick()
    assert lab.asked() == WHOLE_RUN


@pytest.mark.slow
def test_its_own_pull_does_not_wake_it_and_an_edit_that_it_pushed_does(lab, tmp_path):
    lab.write("kess.toml", lab.read("kess.toml") + '\n[sync]\nremote = "origin"\n')
    lab.git("commit", "-qm", "Sync", "kess.toml")
    lab.git("clone", "-q", "--bare", ".", tmp_path / "remote.git")
    lab.git("remote", "add", "origin", tmp_path / "remote.git")
    other = Collective(tmp_path, lab.wire, "other")
    other.git("clone", "-q", tmp_path / "remote.git", ".")
    other.agenda(NIGHT, SPARE, SPARE | {"id": "last", "title": "Should the clock be wound?"})
    other.git("push", "-q")
    with watching(lab) as watch:
        watch.reaches("recorded")
        leave_room_for_a_wrong_tick()
        assert lab.asked() == WHOLE_RUN
        reached, release = hold_the_synthesis(lab)
        save(lab, *lab.threads().values())
        assert reached.wait(120)
        lab.kess("thread", "add", LAMPS["title"])
        release.set()
        watch.reaches("recorded", "recorded", "recorded")
    assert [name for name, each in lab.threads().items() if each.get("status") != "done"] == ["last"]


@pytest.mark.slow
def test_the_interval_brings_ticks_and_idle_ones_say_nothing(lab):
    lab.agenda(NIGHT, LAMPS, {"title": "Odd", "status": "pendng"})
    with watching(lab, "0.1s") as watch:
        watch.reaches("recorded", "recorded")
        state = lab.state()
        leave_room_for_a_wrong_tick()
    watch.reaches("recorded", "recorded")
    assert watch.err.read_text().count("unknown status") == 1
    assert lab.state() == state


@pytest.mark.slow
def test_it_outlives_each_fault_and_reports_it_once(record):
    config = record.read("kess.toml")
    record.env["ANTHROPIC_API_KEY"] = None
    record.write(AGENDA, "[{,")
    with watching(record, "0.1s") as watch:
        watch.reaches("invalid")
        save(record, NIGHT)
        watch.reaches("invalid", "invalid")
        leave_room_for_a_wrong_tick()
        record.write("new.toml", f"{config}\n[oops")
        (record.root / "new.toml").replace(record.root / "kess.toml")
        watch.reaches("invalid", "invalid", "invalid")
    causes = [each["error"] for each in watch.outcomes()]
    assert AGENDA in causes[0] and "ANTHROPIC_API_KEY" in causes[1] and "not valid TOML" in causes[2]


@pytest.mark.slow
def test_it_outlives_a_dead_provider(lab):
    lab.agenda()
    lab.override(lambda call: Fail(401, "revoked"))
    with watching(lab, "0.1s") as watch:
        watch.reaches("failed")
        leave_room_for_a_wrong_tick()
    watch.reaches("failed")
    assert lab.is_clean()


@pytest.mark.slow
def test_a_signal_in_mid_call_leaves_a_clean_tree_and_every_reply(lab):
    lab.agenda()
    lab.judge(lambda call: Say("", hang=True))
    with watching(lab):
        until(lambda: lab.calls("synthesis"))
    assert lab.is_clean()
    assert lab.asked() == WHOLE_RUN
    lab.override(lambda call: None)
    lab.kess("run")
    assert lab.asked() == ["synthesis"]
