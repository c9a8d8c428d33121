import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import contested
import pytest
from clones import Hub, commit
from collective import AGENDA, QUESTION, WHOLE_RUN, step
from wire import Fail

REFUSE_BRANCHES = 'if grep -q refs/heads/; then echo "the branch is protected" >&2; exit 1; fi'


@pytest.mark.endurance
def test_eight_clones_deliberate_on_each_of_forty_threads_once(lab):
    numbers = [str(number) for number in range(40)]
    contested.prepare(lab)
    lab.agenda(
        *(
            {
                "id": f"room-{number}",
                "title": f"Should room {number} close at night?",
                "files": contested.FILES,
            }
            for number in numbers
        )
    )
    hub = Hub(lab)
    clones = [hub.clone(f"clone-{number}") for number in range(8)]
    lab.override(contested.reply)

    with ThreadPoolExecutor(len(clones)) as pool:
        runs = list(pool.map(lambda clone: clone.kess("run", "--max", 10, "--json"), clones))
    outcomes = [[json.loads(line) for line in run.stdout.splitlines()] for run in runs]
    assert sum(any(each["conversation"] for each in run) for run in outcomes) > 1
    calls = Counter(
        re.search(r"<question>\nShould room (\d+)", call.text)[1]
        for call in lab.wire.calls
        if step(call) != "amendment"
    )
    assert calls == dict.fromkeys(numbers, contested.CALLS - 1)
    assert len(lab.calls("amendment")) == len(numbers) and contested.were_briefed(lab.wire.calls)
    assert hub.claims() == []

    for clone in (*clones, lab):
        assert clone.json("run")["outcome"] == "idle"
    assert {clone.state() for clone in (*clones, lab)} == {(hub.head(), "")}
    written = sorted(path.stem for path in lab.root.glob("conversations/*/*.md"))
    assert (
        sorted(each["conversation"] for each in lab.threads().values() if each["status"] == "done") == written
    )
    assert len(written) == len(lab.logs()) == len(numbers)
    lab.kess("site", "build")
    assert lab.state() == (hub.head(), "")


@pytest.mark.slow
def test_a_pause_in_one_clone_holds_in_another(lab):
    other = Hub(lab).clone()
    assert other.json("run")["outcome"] == "idle"
    lab.agenda()
    lab.kess("pause")
    assert [other.json("run")["outcome"] for _ in range(2)] == ["paused", "paused"]
    assert other.asked() == []
    lab.kess("unpause")
    assert other.json("run")["conversation"]


@pytest.mark.slow
def test_a_clone_that_pulled_a_broken_agenda_also_pulls_its_repair(lab):
    other = Hub(lab).clone()
    commit(lab, {AGENDA: f'[{{"title": "{QUESTION}"}},]'}, push=True)
    for _ in range(2):
        assert "trailing comma" in other.json("run", code=2)["error"]
    commit(lab, {AGENDA: f'[{{"title": "{QUESTION}"}}]'}, push=True)
    assert other.json("run")["conversation"]


@pytest.mark.slow
def test_a_rejected_push_is_delivered_by_the_next_run_with_no_call(lab):
    lab.agenda()
    hub = Hub(lab)
    other, hook = hub.clone(), hub.hook(REFUSE_BRANCHES)
    outcome = lab.json("run", code=5)
    assert "the branch is protected" in outcome["error"] and "next run delivers it" in outcome["error"]
    assert lab.asked() == WHOLE_RUN
    assert lab.json("run", code=5)["outcome"] == "undelivered"
    assert other.json("run")["why"] == "other clones hold all that is due"

    hook.unlink()
    assert lab.json("run")["commit"] == outcome["commit"] == hub.head()
    assert lab.asked() == []
    assert hub.claims() == []


@pytest.mark.slow
def test_a_failed_attempt_of_one_clone_is_resumed_by_another(lab):
    lab.agenda()
    hub = Hub(lab)
    other = hub.clone()
    lab.judge(lambda call: Fail(503, headers={"Retry-After": "9999"}))
    lab.json("run", code=1)
    assert lab.asked() == WHOLE_RUN

    lab.override(lambda call: None)
    assert other.json("run")["conversation"] == lab.logs()[0]["conversation"]
    assert [step(call) for call in lab.wire.calls] == ["synthesis"]
    assert lab.json("run")["outcome"] == "idle"
    assert lab.state() == other.state() == (hub.head(), "")
