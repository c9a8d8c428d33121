import json

import pytest
from amended import fail_commits
from clones import Hub
from collective import QUESTION, synthesis
from orchestrator.test_health_over_time import LATER
from predicted import STATEMENT, day, predict, prediction, settle
from webhook import webhook

NOTE = "Only nine a night, by the counter."


def later(clone, days, *command):
    clone.write("../later.py", LATER)
    done = clone.python(clone.root.parent / "later.py", days, *command, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def waiting(clone, days=31):
    return [(item["id"], item["detail"]) for item in later(clone, days, "status")["waiting"]]


def allow(lab, questions):
    lab.edit("kess.toml", "questions_per_week = 0", f"questions_per_week = {questions}")
    lab.git("commit", "-qam", "Raise questions")


@pytest.mark.slow
def test_it_waits_on_a_person_once_it_is_due_and_holds_nothing_back(lab):
    made = [predict(lab, question=f"Should room {number} close?") for number in range(6)]
    assert waiting(lab, 29) == []
    assert (f"{made[0]['conversation']}#prediction-1", "To check: Read the door's counter.") in waiting(lab)

    allow(lab, 1)
    lab.asked()
    with webhook() as (address, notices):
        lab.env["KESS_NOTIFY"] = address
        for _ in ("a reminder", "a look"):
            later(lab, 31, "run")
    assert lab.asked() == ["look"] and notices[0][1].count(STATEMENT) == 6
    settle(lab, made[0], "yes")
    assert len(waiting(lab)) == 5


def test_an_outcome_is_a_persons_file_and_a_mistake_is_settled_again_with_both_kept(lab):
    outcome = predict(lab)
    text = lab.read(outcome["path"])
    first = settle(lab, outcome, "YES")
    assert lab.committed(site=False) == {first["path"]} and "Kess" not in lab.git("log", "-1", "--format=%an")
    assert "already settled as yes" in lab.kess("track", "settle", "reading-room", "yes", code=2).stderr
    second = settle(lab, outcome, "void", "<b>The counter broke.</b>")
    assert lab.read(outcome["path"]) == text and lab.read(first["path"]) != lab.read(second["path"])
    for shown in (lab.page(outcome), lab.kess("show").stdout):
        assert "A person found that it is void." in shown and "and settled again since" in shown
    assert "&lt;b&gt;The counter broke" in lab.page(outcome) and lab.json("search", "counter broke")
    assert lab.json("positions")[0]["corrections"] == []
    lab.kess("verify")

    lab.git("rm", "-q", first["path"])
    assert {fault["check"] for fault in lab.json("verify", code=1)["faults"]} == {"history", "outcome"}


def test_what_cannot_be_settled_is_named_and_changes_nothing(lab):
    lab.judge(synthesis)
    lab.ask("Should it open on Sundays?")
    two = predict(lab, prediction(), prediction(statement="Heating doubles."))["conversation"]
    before = lab.state()
    for words, cause in [
        (["nothing", "yes"], "There is no conversation nothing"),
        (["sundays", "yes"], "makes no prediction"),
        ([two, "yes"], f"{two}#prediction-2 (Heating doubles.)"),
        ([f"{two}#prediction-3", "yes"], "Name one of its predictions"),
        ([f"{two}#prediction-1", "140%"], "is not one of"),
    ]:
        assert cause in lab.kess("track", "settle", *words, code=2).stderr
    assert lab.state() == before


def test_a_failed_commit_is_finished_by_the_same_command(lab):
    allow(lab, 1)
    outcome = predict(lab)
    with fail_commits(lab):
        lab.kess("track", "settle", outcome["conversation"], "no", code=2)
    done = settle(lab, outcome, "no")
    assert lab.is_clean() and lab.committed(site=False) == {done["path"], "state/open-threads.json"}
    assert len(lab.threads()) == 1


@pytest.mark.slow
def test_two_clones_that_settle_it_differently_keep_both_and_ask_again(lab):
    outcome = predict(lab)
    other = Hub(lab, sync=False).clone()
    settle(lab, outcome, "yes")
    settle(other, outcome, "no", NOTE)
    lab.git("push", "-q", "origin", "main")
    other.kess("sync", "origin")
    [(_, detail)] = waiting(other, 0)
    assert "Two clones settled it differently" in detail and "settled it differently" in other.page(outcome)
    settle(other, outcome, "no", NOTE)
    assert waiting(other) == [] and len(other.json("show")["outcomes"]) == 3
    other.kess("verify")


@pytest.mark.parametrize(("needs", "against"), [("yes", "no"), ("no", "yes")])
def test_an_outcome_against_a_decision_raises_a_follow_up_that_is_told_it(lab, needs, against):
    allow(lab, 1)
    outcome = predict(lab, prediction(needs=needs))
    assert settle(lab, outcome, needs)["thread"] is None and not lab.threads()
    raised = settle(lab, outcome, against, NOTE)["thread"]
    assert lab.threads()[raised]["after"] == outcome["conversation"]

    lab.wire.calls.clear()
    lab.judge(lambda call: synthesis(call, follow_ups=["Should we sell the radiators instead?"]))
    lab.kess("run")
    for call in lab.calls("answer"):
        assert all(words in call.text for words in (STATEMENT, "which goes against the decision", NOTE))
    assert lab.logs()[-1]["allowance"] == 1 and list(lab.threads()) == [raised]
    assert lab.json("run")["outcome"] == "idle"
    assert settle(lab, outcome, against, "In other words.")["thread"] is None
    lab.kess("verify")


def test_a_follow_up_waits_for_next_weeks_allowance_and_is_dropped_with_a_mistake(lab):
    allow(lab, 1)
    lab.kess("run")
    outcome = predict(lab)
    raised = settle(lab, outcome, "no")["thread"]
    assert lab.json("run")["outcome"] == "idle"
    assert later(lab, 8, "run", "--dry-run")["plan"]["thread"] == raised
    settle(lab, outcome, "yes")
    assert lab.threads()[raised]["status"] == "dropped"


def test_with_no_allowance_it_says_how_to_follow_up_and_the_decision_is_marked(lab):
    outcome = predict(lab, proposal={"title": "A porter", "action": "Hire one."})
    said = lab.kess("track", "settle", outcome["conversation"], "no")
    assert f"--after {outcome['conversation']}" in said.stderr and not lab.threads()
    for shown in (lab.kess("positions").stdout, lab.kess("status").stdout, lab.read("site/positions.html")):
        assert "a prediction failed" in shown
    for command in (["proposal", "show", "reading"], ["show", "reading#prediction-1"]):
        shown = lab.kess(*command).stdout
        assert "which goes against the decision" in shown and "To check: Read the door" in shown


def test_outcomes_enter_later_briefings_and_a_revisit_stays_blind(lab):
    outcome = predict(lab, revisit_in_days=40)
    settle(lab, outcome, "no", NOTE)
    lab.judge(synthesis)
    lab.wire.calls.clear()
    lab.ask("Should it open on Sundays?")
    assert all("did not come true" in call.text and NOTE in call.text for call in lab.wire.calls)
    lab.wire.calls.clear()
    later(lab, 41, "run")
    assert lab.wire.calls and all(QUESTION in call.text for call in lab.wire.calls)
    assert not any(NOTE in call.text or STATEMENT in call.text for call in lab.wire.calls)


@pytest.mark.slow
def test_a_fork_is_not_asked_about_its_parents_and_its_own_outcome_holds(lab):
    outcome = predict(lab, prediction(due=day(2)))
    fork = Hub(lab).clone()
    fork.kess("init", "--fork")
    assert waiting(fork) == [] and len(waiting(lab)) == 1
    settle(lab, outcome, "yes")
    fork.kess("sync", "origin")
    assert "A person found in another record that it came true" in fork.page(outcome)
    settle(fork, outcome, "no")
    assert "A person found that it did not come true" in fork.page(outcome) and waiting(fork) == []


@pytest.mark.slow
def test_retracting_removes_predictions_and_outcomes(lab):
    outcome = predict(lab)
    settle(lab, outcome, "void", NOTE)
    other = predict(lab, prediction(statement="Heating doubles in the winter."), question="Heat it?")
    assert len(waiting(lab)) == 1
    for made in (other, outcome):
        lab.kess("retract", made["conversation"])
    words = (STATEMENT, NOTE, "Heating doubles in the winter.")
    assert [name for name, data in lab.files().items() if any(text.encode() in data for text in words)] == []
    assert waiting(lab) == []
    assert "is retracted" in lab.kess("track", "settle", outcome["conversation"], "no", code=2).stderr
    lab.kess("verify")


def test_a_retraction_from_another_clone_takes_a_prediction_out_of_the_caches(lab):
    name = predict(lab)["conversation"]
    other = Hub(lab).clone("other")
    assert len(waiting(other)) == 1 and STATEMENT in other.read(".kess/unsettled.json")
    lab.kess("retract", name)
    for clone in (lab, other):
        clone.kess("sync")
    # A pull reads nothing. The first command that does clears the caches.
    other.kess("positions")
    assert [path for path, data in other.files().items() if STATEMENT.encode() in data] == []


def test_a_note_on_the_second_of_two_outcomes_that_one_follow_up_was_told_raises_no_other(lab):
    allow(lab, 1)
    name = predict(lab, prediction(), prediction(statement="Heating halves."))["conversation"]
    for number in (1, 2):
        lab.kess("track", "settle", f"{name}#prediction-{number}", "no")
    lab.judge(synthesis)
    lab.kess("run")
    assert lab.json("track", "settle", f"{name}#prediction-2", "no", NOTE)["thread"] is None


def test_a_follow_up_goes_on_at_once_with_a_persons_answer_and_counts_once(lab):
    allow(lab, 1)
    raised = settle(lab, predict(lab), "no")["thread"]
    lab.judge(lambda call: synthesis(call, needs_human=True))
    lab.kess("run")
    lab.kess("thread", "answer", raised, "The town pays for the heat.")
    lab.judge(synthesis)
    assert lab.json("run")["outcome"] == "recorded" and lab.threads()[raised]["status"] == "done"
    assert sum(entry["allowance"] for entry in lab.logs()) == 1


def test_a_follow_up_gets_a_free_id_after_a_person_has_tidied_the_agenda(lab):
    allow(lab, 1)
    outcome = predict(lab)
    taken = f"outcome-{outcome['conversation']}"
    lab.agenda({"id": taken, "title": "Reworded, and closed.", "status": "done"})
    assert settle(lab, outcome, "no")["thread"] == f"{taken}-2" and lab.is_clean()


def test_retracting_drops_the_follow_up_and_takes_the_question_out_of_it(lab):
    allow(lab, 1)
    outcome = predict(lab)
    raised = settle(lab, outcome, "no")["thread"]
    lab.kess("retract", outcome["conversation"])
    assert lab.is_clean()
    lab.kess("run")
    assert lab.threads()[raised]["status"] == "dropped"
    assert [name for name, data in lab.files().items() if QUESTION.encode() in data] == []


def test_a_parent_is_still_asked_about_what_only_its_fork_has_settled(lab):
    outcome = predict(lab)
    fork = Hub(lab).clone()
    fork.kess("init", "--fork")
    settle(fork, outcome, "no")
    lab.git("remote", "add", "fork", fork.root)
    lab.kess("sync", "fork")
    found = lab.json("track")
    assert (found["own"]["outcomes"], found["elsewhere"]["outcomes"], len(found["unsettled"])) == (0, 1, 1)
