import json
import shutil

import pytest
from amended import fail_commits
from attached import DESIGN, OTHER, outside
from clones import commit
from collective import CALL_USD, QUESTION, WHOLE_RUN, step, synthesis
from predicted import predict, settle
from wire import Fail

from kess.orchestrator.briefing.replaying import Original
from kess.record.folder import Folder

RUN_USD = pytest.approx(7 * CALL_USD)


def spent(clone):
    return {each["name"]: each["spent_usd"] for each in clone.json("status")["spend"]}["per_day_usd"]


@pytest.mark.slow
def test_a_pull_request_holds_new_files_claims_its_thread_and_is_followed_to_its_merge(lab, github, hub):
    lab.agenda()
    lab.git("push", "-q", "origin", "main")
    lab.write("notes.txt", "Staged.")
    lab.git("add", "notes.txt")
    lab.write("CHARTER.md", "Edited, and not staged.")
    before = lab.state(), {name: data for name, data in lab.files().items() if not name.startswith(".kess")}
    proposal = {"title": "A porter", "action": "Hire one."}
    lab.judge(lambda call: synthesis(call, proposal=proposal).replace("Keep the", "Fixes #7. Keep the"))
    outcome = lab.json("run", "--deliver", "pr")
    assert before == (
        lab.state(),
        {name: data for name, data in lab.files().items() if not name.startswith(".kess")},
    )
    [pull] = github.repo.pulls
    assert (outcome["url"], hub.git("rev-parse", pull.branch)) == (pull.url, outcome["commit"])
    changes = [
        line.split("\t") for line in hub.git("diff", "--name-status", "main", pull.branch).splitlines()
    ]
    assert [(how, name.partition("/")[0]) for how, name in changes] == [
        ("A", each) for each in ("conversations", "conversations", "proposals", "state")
    ]
    assert all(words in pull.body for words in ("Keep the room open", "700 tokens in and 350 out", "$0.0049"))
    assert "#7" not in pull.body + hub.git("log", "-1", pull.branch)

    lab.asked()
    other = hub.clone()
    other.env |= github.env
    shutil.rmtree(lab.root / ".kess")
    for clone in (lab, other):
        assert clone.json("run")["outcome"] == "idle" and spent(clone) == RUN_USD
    assert [(each["kind"], each["detail"]) for each in other.json("status")["waiting"]] == [
        ("pull-request", pull.url)
    ]

    github.repo.merge(pull)
    assert "was merged" in other.json("run")["why"] and other.is_clean()
    assert other.threads()["night"]["status"] == "done" and "Keep the room open" in other.page(outcome)
    assert (
        lab.json("run")["outcome"] == "idle"
        and spent(lab) == RUN_USD
        and lab.asked() == []
        and hub.claims() == []
    )
    other.kess("verify")


@pytest.mark.slow
def test_a_rejected_one_keeps_its_cost_and_leaves_the_thread_waiting(lab, github, hub):
    lab.agenda()
    lab.override(lambda call: Fail(400, "no") if step(call) == "synthesis" else None)
    lab.kess("run", "--deliver", "pr", code=1)
    lab.override(lambda call: None)
    first = lab.json("run")
    lab.asked()
    assert lab.json("run")["outcome"] == "idle" and lab.asked() == []
    github.repo.close(github.repo.pulls[0])
    hub.git("branch", "-D", github.repo.pulls[0].branch)
    assert "closed unmerged" in lab.json("run")["why"]
    thread = lab.threads()["night"]
    assert thread["status"] == "waiting" and github.repo.pulls[0].url in thread["waiting_for"]
    # The refusal was followed by a roll call.
    assert (
        spent(lab) == pytest.approx(8 * CALL_USD)
        and not (lab.root / first["path"]).exists()
        and hub.claims() == []
    )
    assert lab.json("run")["outcome"] == "idle" and lab.is_clean()
    lab.kess("verify")
    lab.kess("thread", "answer", "night", "Think of the bakers.")
    assert (
        lab.json("run", "--deliver", "pr")["conversation"] != first["conversation"]
        and lab.asked() == WHOLE_RUN
    )


@pytest.mark.slow
def test_one_that_is_rejected_and_then_merged_costs_once_even_when_retracted(lab, github, hub):
    commit(lab, {"state/memory/facts.md": "The reading room will close at night in winter."}, push=True)
    name = lab.json("ask", QUESTION, "--deliver", "pr")["conversation"]
    github.repo.close(github.repo.pulls[0])
    assert "closed unmerged" in lab.json("run")["why"] and spent(lab) == RUN_USD
    github.repo.merge(github.repo.pulls[0])
    lab.kess("sync")
    assert spent(lab) == RUN_USD and "$0.0098" not in lab.read("site/spend.html")
    assert "1 verified" in lab.kess("verify").stdout
    assert [bool(each["recalled"]) for each in lab.receipts("plan")] == [True, False]
    assert Original.read(Folder(lab.root), name).attempts[-1].plan.recalled
    lab.kess("retract", name)
    assert "merged after all" in lab.json("run")["why"] and lab.threads()[name]["status"] == "done"
    assert spent(lab) == RUN_USD and "1 retracted" in lab.kess("verify").stdout
    assert QUESTION not in str(lab.receipts()) and lab.json("retract", name)["commit"] is None


@pytest.mark.parametrize("thread", [True, False])
@pytest.mark.parametrize("needs_human", [True, False])
@pytest.mark.slow
def test_a_merge_after_the_rejection_ends_the_wait(lab, github, hub, thread, needs_human):
    lab.judge(lambda call: synthesis(call, needs_human=needs_human))
    if thread:
        lab.agenda()
    outcome = lab.json(*(["run"] if thread else ["ask", QUESTION]), "--deliver", "pr")
    github.repo.close(github.repo.pulls[0])
    lab.kess("run")
    github.repo.merge(github.repo.pulls[0])
    other = hub.clone()
    assert "merged after all" in other.json("run")["why"] and "Keep the room open" in other.page(outcome)
    assert lab.json("run")["outcome"] == "idle" and lab.asked() == WHOLE_RUN
    [after] = lab.threads().values()
    assert (after["status"], after["conversation"]) == (
        "waiting" if needs_human else "done",
        outcome["conversation"],
    )
    assert "closed" not in str(after["waiting_for"]) and other.is_clean() and hub.claims() == []


@pytest.mark.parametrize("thread", [True, False])
@pytest.mark.slow
def test_dropping_its_thread_gives_up_one_whose_repository_is_gone(lab, github, hub, thread):
    if thread:
        lab.agenda()
    outcome = lab.json(*(["run"] if thread else ["ask", QUESTION]), "--deliver", "pr")
    name = "night" if thread else outcome["conversation"]
    github.repositories.clear()
    assert f"`kess thread drop {name}`" in lab.kess("run").stderr
    lab.kess("thread", "drop", name)
    assert "given up" in lab.json("run")["why"] and not (lab.root / outcome["path"]).exists()
    assert "followed" not in lab.kess("run").stderr and lab.asked() == WHOLE_RUN and hub.claims() == []
    assert lab.json("status")["waiting"] == [] and spent(lab) == RUN_USD and lab.is_clean()


@pytest.mark.parametrize("thread", [True, False])
@pytest.mark.slow
def test_dropping_its_thread_gives_up_one_that_cannot_be_opened_and_keeps_it(lab, github, hub, thread):
    lab.judge(lambda call: synthesis(call, proposal={"title": "A porter", "action": "Hire one."}))
    github.fail("POST .*/pulls", 422, times=99)
    if thread:
        lab.agenda()
    failed = lab.json(*(["run"] if thread else ["ask", QUESTION]), "--deliver", "pr", code=5)
    name = "night" if thread else failed["conversation"]
    assert f"`kess thread drop {name}`" in failed["error"] and lab.asked() == WHOLE_RUN
    assert f"kess thread drop {name}" in lab.json("status")["waiting"][0]["detail"]
    lab.kess("thread", "drop", name)

    other = hub.clone()
    kept = other.json("run")
    assert kept["conversation"] == failed["conversation"] and "Keep the room open" in other.page(kept)
    assert (other.threads()[name]["status"], other.threads()[name]["conversation"]) == (
        "dropped",
        kept["conversation"],
    )
    assert other.is_clean() and [each["outcome"] for each in other.logs()] == ["recorded"]
    assert lab.json("run")["outcome"] == "idle" and lab.asked() == [] and hub.claims() == []
    assert [each["kind"] for each in lab.json("status")["waiting"]] == ["proposal"] and spent(lab) == RUN_USD
    assert "1 verified" in lab.kess("verify").stdout


@pytest.mark.slow
def test_one_that_is_open_is_still_followed_when_its_comment_is_given_up(lab, github, hub):
    github.fail("POST .*/comments", 403, times=99)
    failed = lab.json("ask", "--ticket", github.repo.add_issue(QUESTION).url, "--deliver", "pr", code=5)
    lab.kess("thread", "drop", failed["conversation"])
    lab.kess("run")
    assert not (lab.root / failed["path"]).exists()
    other = hub.clone()
    other.kess("sync")
    assert [each["kind"] for each in other.json("status")["waiting"]] == ["pull-request"]
    github.repo.merge(github.repo.pulls[0])
    assert "was merged" in lab.json("run")["why"] and hub.claims() == []


def test_the_link_follows_a_remote_that_git_expands_from_a_short_name(lab, github, hub):
    lab.edit("kess.toml", '[sync]\nremote = "origin"\n', "")
    # The real ssh is never run: this one serves the bare repository.
    lab.git(
        "config", "core.sshCommand", f"""sh -c 'for last; do :; done; exec ${{last%% *}} "{hub.path}"' --"""
    )
    lab.git("config", "ssh.variant", "simple")
    lab.git("config", "url.git@127.0.0.1:.insteadOf", "hub:")
    lab.git("remote", "set-url", "origin", "hub:acme/app")
    outcome = lab.json("ask", QUESTION, "--deliver", "pr")
    assert f"/acme/app/blob/{outcome['commit']}/{outcome['path']})" in github.repo.pulls[0].body


@pytest.mark.slow
def test_each_repository_gets_one_and_a_failure_at_any_step_is_made_good(lab, github, hub):
    issue, api = github.repo.add_issue(QUESTION), github.add_repository("acme/api")
    ask = ("ask", "--ticket", issue.url, "--deliver", "pr", "--repo", "github:acme/api")
    hook = hub.hook("grep -q refs/heads/kess/ && exit 1; exit 0")
    failed = lab.json(*ask, code=5)
    assert lab.asked() == WHOLE_RUN and lab.is_clean() and spent(lab) == RUN_USD
    hook.unlink()
    for pattern in (
        "POST .*/app/pulls",
        "PUT .*/contents/",
        "POST .*/api/pulls",
        "PATCH",
        "POST .*/comments",
    ):
        github.fail(pattern, None, after=True, times=3 if pattern == "PATCH" else 1)
    codes = [lab.kess(*ask, code=None).returncode for _ in range(8)]
    assert codes[0] == 5 and codes[-2:] == [0, 0] and lab.asked() == []
    [ours], [theirs], [comment] = github.repo.pulls, api.pulls, issue.comments
    assert theirs.url in ours.body and ours.url in theirs.body and ours.url in comment.body
    [(name, text)] = api.branches[theirs.branch].items()
    assert name == f"docs/decisions/{failed['conversation']}.md" and "Keep the room open" in str(text)


def test_without_sync_it_starts_from_the_remote_and_a_stale_one_shows(lab, github, hub):
    lab.edit("kess.toml", '[sync]\nremote = "origin"\n', "")
    lab.git("switch", "-qc", "private")
    lab.git("commit", "-qam", "Unpushed work")
    with fail_commits(lab):
        outcome = lab.json("ask", QUESTION, "--deliver", "pr")
    [pull] = github.repo.pulls
    assert (
        pull.base == "main" and hub.git("rev-parse", f"{pull.branch}~") == hub.head() and hub.claims() == []
    )
    assert pull.url in lab.kess("ask", QUESTION, "--deliver", "pr").stdout and lab.asked() == WHOLE_RUN

    [ref] = lab.git("for-each-ref", "--format=%(refname)", "refs/kess/unsent").split()
    note = json.loads(lab.git("log", "-1", "--format=%s", ref)) | {"date": "2020-01-01T00:00:00Z"}
    lab.git(
        "update-ref",
        ref,
        lab.git("commit-tree", "-p", outcome["commit"], "-m", json.dumps(note), f"{ref}^{{tree}}"),
    )
    assert f"Stale: {pull.url}" in lab.kess("status").stdout
    pull.state = "merged"
    assert "`git pull`" in lab.kess("run").stderr
    github.repo.pulls.clear()
    assert "closed unmerged" in lab.json("run")["why"]


@pytest.mark.slow
def test_a_delivery_under_way_is_left_to_its_clone_and_one_that_was_killed_is_finished(lab, github, hub):
    def look_in_then_kill():
        outcomes.append(other.json("run"))
        process.kill()

    issue, other, outcomes = github.repo.add_issue(QUESTION), hub.clone(), []
    other.env |= github.env
    github.on("POST .*/pulls", look_in_then_kill, after=True)
    with lab.start("ask", "--ticket", issue.url, "--deliver", "pr") as process:
        process.communicate()
    assert [each["outcome"] for each in outcomes] == ["idle"] and issue.comments == []
    outcome = lab.json("run")
    [pull], [comment] = github.repo.pulls, issue.comments
    assert outcome["url"] == pull.url and pull.url in comment.body and lab.asked() == WHOLE_RUN


@pytest.mark.slow
def test_another_attachment_is_another_request_and_no_post_holds_its_text(lab, github, hub):
    for content in (DESIGN, OTHER, DESIGN):
        lab.kess("ask", QUESTION, "--file", outside(lab, content=content), "--deliver", "pr")
    assert len(lab.asked()) == 14
    assert ["keypad" in pull.body for pull in github.repo.pulls] == [False, False]

    github.repo.close(github.repo.pulls[0])
    lab.kess("run")
    [thread] = [name for name, thread in lab.threads().items() if thread["status"] == "waiting"]
    lab.kess("thread", "answer", thread, "Think again.")
    lab.kess("run")
    assert lab.wire.calls and all(DESIGN in call.text for call in lab.wire.calls)


def test_a_squashed_one_verifies_unless_its_proposal_was_edited_in_review(lab, github, hub):
    lab.judge(lambda call: synthesis(call, proposal={"title": "Lamps", "action": "Spend 50 pounds."}))
    name = lab.json("ask", QUESTION, "--deliver", "pr")["conversation"]
    other = hub.clone()
    other.git("merge", "-q", "--squash", f"origin/{github.repo.pulls[0].branch}")
    other.git("commit", "-qm", "Squash it")
    assert "1 verified" in other.kess("verify").stdout
    other.edit(f"proposals/{name}.md", "50 ", "50000 ")
    other.git("commit", "-qa", "--amend", "--no-edit")
    [fault] = other.json("verify", code=1)["faults"]
    assert (fault["file"], fault["place"], fault["check"]) == (f"proposals/{name}.md", "Action", "proposal")


@pytest.mark.slow
def test_an_outcomes_follow_up_uses_the_weeks_allowance_while_it_is_in_review(lab, github, hub):
    lab.edit("kess.toml", "questions_per_week = 0", "questions_per_week = 1")
    lab.git("commit", "-qam", "Raise questions")
    for question in (QUESTION, "Should we heat it?"):
        settle(lab, predict(lab, question=question), "no")
    lab.judge(synthesis)
    lab.kess("run", "--deliver", "pr")
    assert lab.json("run", "--deliver", "pr")["outcome"] == "idle"
    [pull] = github.repo.pulls
    github.repo.merge(pull)
    lab.kess("run", "--deliver", "pr")
    assert len(github.repo.pulls) == 1 and sum(entry["allowance"] for entry in lab.logs()) == 1
