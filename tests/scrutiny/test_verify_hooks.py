"""Commit hooks that strip trailing spaces and mend the last line end."""

import pytest
from collective import ANSWERS, synthesis

FILES = "git diff --cached --name-only --diff-filter=AM"
STRIP = rf"{FILES} | xargs perl -0777 -pi -e 's/[ \t]+$//mg; s/\n*\z/\n/'"
HOOKS = {
    "stages what it mends": f"{STRIP}\n{FILES} | xargs git add -f",
    "fails if it mends anything": f"{STRIP}\n{FILES} | xargs git diff --quiet --",
    "mends only the working tree": STRIP,
}


@pytest.mark.parametrize("hook", HOOKS)
@pytest.mark.slow
def test_a_hook_that_strips_spaces_leaves_a_clean_record_that_verifies(lab, hook):
    lab.write(".git/hooks/pre-commit", f"#!/bin/sh\n{HOOKS[hook]}\n")
    (lab.root / ".git/hooks/pre-commit").chmod(0o755)
    lab.git("config", "core.autocrlf", "input")
    lab.kess(
        "thread", "add", "Who pays?", "--notes", "Lamps  \n \nare old.", "--file", "-", stdin="A  \nplan"
    )
    proposal = {"title": "Buy lamps", "action": "Spend  \n50 pounds."}
    spaced = f"{ANSWERS['vera']}\n\nA hard  \nbreak.\n\n```\ncode\t\n  \nmore\n```"
    lab.answer(vera=spaced)
    answers = lab.wire.script
    lab.judge(lambda call: synthesis(call, proposal=proposal))
    judge = lab.wire.script
    lab.wire.script = lambda call: (judge if "Speaker A:" in call.text else answers)(call)
    outcome = lab.json("run")
    assert "> A hard\n> break." in lab.read(outcome["path"]) and lab.state()[1] == ""
    lab.kess("proposal", "accept", "who-pays", "Worth  \nit.", "--as", "Spend  \nless.")
    lab.kess("correct", "who-pays", "It was  \neuros.")
    assert lab.state()[1] == ""
    # A page is made before the hook takes a hard break out of its source, so it follows one commit later.
    lab.kess("resolve", "who-pays", "Settled.")
    assert lab.json("verify")["faults"] == [] and "No fault." in lab.page(outcome)
    assert lab.json("site", "build")["changed"] == []
    before = lab.state()
    assert lab.json("run")["outcome"] == "idle" and lab.state() == before and before[1] == ""

    lab.edit(outcome["path"], "A hard", "A soft")
    assert {fault["check"] for fault in lab.json("verify", code=1)["faults"]} == {"answer", "history"}
