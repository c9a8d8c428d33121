"""The workflow's step that takes a person's inputs, run as its real script on a fresh clone."""

import json
import re
import shlex
import sys

import pytest
from cli.test_schedule import run_step, stand_in, workflow
from clones import Hub
from collective import synthesis

TEXT = '--json "it\'s" $(touch ran) `touch ran` $HOME *\n::error::typed\n-h'


@pytest.fixture
def hub(lab):
    return Hub(lab)


def dispatcher(lab, hub):
    """A function that starts the workflow with these inputs, and the runner's clone. It is given no key."""
    stand_in(lab, "kess", f'exec {shlex.quote(sys.executable)} -P -m kess "$@"')
    flow, steps = workflow(lab)
    step, runner = steps["Steer"], hub.clone("runner")
    declared = flow[True]["workflow_dispatch"]["inputs"]
    assert "${{" not in step["run"] and all(
        f"inputs.{name}" in flow["jobs"]["steer"]["if"] for name in declared
    )
    assert "concurrency" not in flow and "concurrency" not in flow["jobs"]["steer"]
    assert flow["jobs"]["run"]["needs"] == "steer" and flow["jobs"]["run"]["concurrency"]["group"] == "kess"

    def dispatch(**given):
        inputs = {
            f"${{{{ inputs.{name} }}}}": given.get(name, declared[name].get("default", ""))
            for name in declared
        }
        variables = {name: inputs[expression] for name, expression in step["env"].items()}
        person = {"GITHUB_ACTOR": "ada", "GITHUB_ACTOR_ID": "7", "HOME": lab.env["HOME"]}
        return run_step(step, runner.root, **flow["env"], **person, **variables)

    return dispatch, runner


def commands(done):
    """The workflow commands that a runner would obey."""
    heeded = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", done.stdout)
    return re.findall(r"(?m)^ *::.*", heeded + done.stderr)


@pytest.mark.slow
def test_inputs_stay_text_and_are_pushed_as_the_person_while_the_record_moves_on(lab, hub):
    lab.judge(lambda call: synthesis(call, proposal={"title": "Hire a guard", "action": "Hire one."}))
    lab.ask()
    dispatch, runner = dispatcher(lab, hub)
    lab.kess("thread", "add", "--id", "lamps", "More lamps?")
    [proposal] = lab.root.glob("proposals/**/*.md")

    for inputs in (
        {"question": TEXT, "notes": TEXT},
        {"thread": "lamps", "answer": TEXT},
        {"proposal": proposal.stem, "decision": "accept", "reason": TEXT, "terms": "-h $(touch ran)"},
    ):
        before, done = hub.head(), dispatch(**inputs)
        assert (done.returncode, commands(done)) == (0, []), done.stdout + done.stderr
        assert (
            hub.git("log", "--format=%an <%ae>", f"{before}..main") == "ada <7+ada@users.noreply.github.com>"
        )

    lamps, asked = runner.threads().values()
    assert (asked["title"], asked["notes"], asked["priority"]) == (TEXT, TEXT, "high")
    assert lamps["answers"][0]["text"] == TEXT
    decided = runner.read(proposal.relative_to(lab.root))
    assert "accepted" in decided and "::error::typed" in decided
    assert "-h $(touch ran)" in json.dumps(runner.json("positions"))
    assert runner.is_clean() and not list(runner.root.rglob("ran"))


def test_a_wrong_set_of_inputs_fails_the_job_and_changes_nothing(lab, hub):
    dispatch, runner = dispatcher(lab, hub)
    before = hub.head(), runner.state()
    for inputs, words in (
        ({"notes": "Some.", "question": " "}, "give the question"),
        ({"thread": "night"}, "give your answer"),
        ({"answer": "Yes."}, "give the thread's id"),
        ({"question": "Why?", "decision": "accept"}, "one of them in each run"),
        ({"decision": "reject", "reason": "No."}, "give the proposal's id"),
        ({"proposal": "a", "decision": "accept"}, "give your reason"),
        ({"proposal": "a", "reason": "So."}, "choose accept or reject"),
        ({"proposal": "a", "decision": "reject", "reason": "No.", "terms": "Less."}, "only with accept"),
        ({"proposal": TEXT, "decision": "reject", "reason": "No."}, "says why above"),
    ):
        done = dispatch(**inputs)
        [error] = commands(done)
        assert done.returncode == 1 and error.startswith("::error::") and words in error
    assert "no proposal" in done.stdout.lower() and (hub.head(), runner.state()) == before
