"""Write a record with all that was added to format 1: python tests/release/freeze_loop.py DIR

It has rulings, attachments, challenges, documents, decision records, work, predictions, topics and annotations. Its replies
are scripted, and it is never written again.
"""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from clones import commit
from collective import Collective, script, step, synthesis
from deliberation.test_challenge import challenge, ruling
from predicted import predict, prediction, settle
from revised import accept, change, keep, revise
from ruled import PROPOSAL, decide, ruled
from topics.test_annotate import NOTES, cataloguer
from wire import Fail, Wire

TEAM = Path(__file__).parents[1] / "documents/team"


def take_over(record):
    record.kess("init", "--name", "The reading room")
    record.use_openai_wire()
    shutil.copytree(TEAM / "docs", record.root / "docs")
    more = '\n[record]\nfolders = ["docs/decisions"]\n\n[site]\nfolder = "pages"\n'
    record.write("kess.toml", record.read("kess.toml") + more)
    keep(record, paths='["POLICY.md"]')
    commit(record, NOTES)
    record.override(cataloguer())
    record.kess("annotate", code=None)


def decide_things(record):
    first = ruled(record)
    design = record.root.parent / "design.md"
    design.write_text("# A night bell\n\nIt rings at the desk.\n")
    asked = ("ask", "Is this design sound?", "--file", design, "--after", first["conversation"])
    decide(record, "Fit the bell.", *asked, links={"relies_on": "15 months"}, file_under="Building")
    record.kess("replay", "is-this-design", "--aside")
    stale = decide(record, "Paint it green.", "ask", "Which colour?", proposal=PROPOSAL, file_under="Paint")
    record.kess("proposal", "withdraw", stale["conversation"])
    commit(record, {"state/topics.toml": '"Building" = ["Paint"]\n'})

    def contested(call):
        if step(call) == "challenge" and call.model == "vera":
            return challenge("Six people is not many.")
        return ruling(call, upheld=True) if step(call) == "amendment" else script(call)

    record.override(contested)
    record.ask("Do we heat the room at night?")
    record.kess("thread", "add", "Build the shelves", "--id", "shelves", "--work")
    record.judge(synthesis)
    record.kess("run")
    record.kess("thread", "done", "shelves", "They are of oak.")


def revise_and_predict(record):
    accept(record, revise(record, change(decisions=["D1"])))
    revise(record, change("S3", "## Loans\n\nFour weeks."), more=("--notes", "Only the loans."))
    far = {"due": "2099-01-01"}
    made = predict(record, prediction(**far), prediction(statement="Heating doubles.", needs="no", **far))
    name = {"conversation": f"{made['conversation']}#prediction-1"}
    settle(record, name, "no")
    settle(record, name, "yes", "The counter was misread.")


def fill(record):
    take_over(record)
    decide_things(record)
    revise_and_predict(record)
    # One revision is left half-way, with its answers paid for.
    record.kess("thread", "add", "May we eat?", "--id", "food", "--priority", "high", "--revise", "POLICY.md")
    record.judge(lambda call: Fail(400, "no"))
    record.kess("run", code=1)
    record.kess("verify")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Wire() as wire:
        fill(record := Collective(home, wire))
        record.edit("kess.toml", wire.url, "http://127.0.0.1:1")
        left_out = shutil.ignore_patterns(".git", ".kess", "site", "pages")
        shutil.copytree(record.root, sys.argv[1], ignore=left_out)
