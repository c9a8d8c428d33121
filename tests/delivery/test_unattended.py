"""What the other commands make of a config that uses a forge."""

import shutil
import subprocess

import pytest
import yaml
from cli.test_watch import leave_room_for_a_wrong_tick, watching
from collective import QUESTION, WHOLE_RUN
from parts import settings

LABELS = '[tickets]\ntracker = "{}"\nlabels.decide = "independent"\n'


def use(lab, ways, tracker="github:acme/app"):
    lab.edit("kess.toml", "[delivery]\n", f"{LABELS.format(tracker)}[delivery]\nto = {ways}\n")
    lab.git("commit", "-qam", "Use the forge")


def test_an_idle_run_loads_no_client_of_a_forge(lab):
    lab.kess("run")
    loaded = lab.kess("run", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "kess.orchestrator.tick" in loaded and "kess.forges.client" not in loaded and "httpx" not in loaded


def test_doctor_and_a_dry_run_write_nothing(lab, github, hub):
    def faults(**env):
        checks = lab.json("doctor", env=env, code=None)["checks"]
        return {each["name"]: each["detail"] for each in checks if not each["ok"]}

    use(lab, ["pr", "discussion"])
    issue, before = github.repo.add_issue(QUESTION, labels=["decide"]), (lab.state(), hub.head())
    assert faults() == {}
    found = faults(GITHUB_TOKEN=None)
    assert found.keys() == {"tickets", "delivery"} and all("GITHUB_TOKEN" in each for each in found.values())
    assert lab.json("ask", "--ticket", issue.url, "--dry-run")["plan"]["question"] == QUESTION
    assert lab.json("run", "--dry-run")["plan"]["question"] == QUESTION
    assert (lab.state(), hub.head()) == before and hub.claims() == [] and lab.asked() == []
    assert not [each for each in github.requests if each.writes]

    lab.git("config", f"url.{hub.path}.insteadOf", mine := f"{github.url}/me/app.git")
    lab.git("remote", "set-url", "origin", mine)
    lab.edit("kess.toml", '"independent"', '"indepndent"')
    found = faults()
    assert "the label decide" in found["tickets"] and "pushed to github:me/app" in found["delivery"]


@pytest.mark.slow
def test_watch_delivers_and_neither_a_replay_nor_a_fork_does(lab, github, hub):
    use(lab, '"comment"')
    first, second = (github.repo.add_issue(title, labels=["decide"]) for title in (QUESTION, "More lamps?"))
    with watching(lab) as watch:
        watch.reaches("recorded")
        leave_room_for_a_wrong_tick()
    [outcome] = watch.outcomes()
    assert outcome["url"] == first.comments[0].url and lab.asked() == WHOLE_RUN

    github.repo.issues.remove(second)
    assert "kess thread drop app-2-" in lab.kess("run", code=2).stderr and lab.asked() == []
    lab.edit("kess.toml", '"comment"', '"pr"')
    assert lab.json("replay", outcome["conversation"], "--synthesis-only")["url"] is None
    lab.kess("init", "--fork")
    assert "acme" not in lab.read("kess.toml") and not github.repo.pulls


def test_a_schedule_has_the_forges_variables_and_permissions(lab):
    def job():
        text = lab.kess("schedule", "github").stdout
        if shutil.which("actionlint"):
            subprocess.run(["actionlint", "-"], input=text, encoding="utf-8", cwd=lab.root, check=True)
        run = yaml.safe_load(text)["jobs"]["run"]
        assert run["permissions"].pop("pages") == "read"
        return run["permissions"], run["steps"][-1]["env"]

    settings(lab, '\n[sync]\nremote = "origin"\n')
    assert "GITHUB_TOKEN" not in job()[1]
    settings(lab, LABELS.format("github:acme/app"))
    permissions, env = job()
    assert permissions == {"contents": "write", "issues": "read"} and "github.token" in env["GITHUB_TOKEN"]

    lab.edit("kess.toml", "github:acme/app", "jira:APP")
    settings(lab, '[delivery]\nto = ["pr", "discussion"]\nalso = ["gitlab:acme/api"]\n')
    permissions, env = job()
    assert permissions == dict.fromkeys(("contents", "pull-requests", "discussions"), "write")
    assert env["JIRA_API_TOKEN"] == "${{ secrets.JIRA_API_TOKEN }}" and "GITLAB_TOKEN" in env
    lab.git("remote", "add", "origin", "git@github.com:acme/app.git")
    variables = set(lab.json("schedule", "systemd")["variables"])
    assert {"JIRA_URL", "JIRA_API_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN"} <= variables
