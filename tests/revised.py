"""What the tests of standing documents share: a policy, and a judge that drafts what it is told to."""

import re

from collective import point, synthesis

ASKED = "Bring the policy up to date."
POLICY = """# Policy

## Hours

The room closes at ten.

It opens at eight.

Holidays are announced a week ahead.

## Loans

Three weeks, renewed once.

## Food

None near the shelves.
"""
OPEN = "The room stays open all night."
HOURS = POLICY[POLICY.index("## Hours") : POLICY.index("\n## Loans")].replace("The room closes at ten.", OPEN)
REVISED = POLICY.replace("The room closes at ten.", OPEN)


def keep(record, files=None, paths='["POLICY.md", "docs/*.md"]'):
    """Commit these documents, or else the policy, and list them."""
    for name, content in (files or {"POLICY.md": POLICY}).items():
        record.write(name, content)
    record.write("kess.toml", f"{record.read('kess.toml')}\n[documents]\npaths = {paths}\n")
    record.git("add", "-A")
    record.git("commit", "-qm", "Keep documents")


def change(section="S2", text=HOURS, action="replace", **keys):
    grounds = {"reason": "Nights are open now.", "decisions": [], "points": None}
    return {"section": section, "action": action, "text": text} | grounds | keys


def drafted(call, *changes, **keys):
    """A synthesis with these changes. One without points cites Pip's first."""
    cited = [point(call, "Stay open")]
    draft = [item | {"points": cited if item["points"] is None else item["points"]} for item in changes]
    return synthesis(call, draft=draft, **keys)


def revise(record, *changes, path="POLICY.md", more=(), **options):
    """Ask for a revision, and return its outcome. With no changes, the draft opens the room at night."""
    record.judge(lambda call: drafted(call, *changes or [change()]))
    return record.json("ask", ASKED, "--revise", path, *more, **options)


def accept(record, outcome, **options):
    return record.kess("proposal", "accept", outcome["conversation"], "It reads well.", **options)


def commit(record, name, content):
    record.write(name, content)
    record.git("add", name)
    record.git("commit", "-qm", f"Edit {name}")
    return record.git("rev-parse", "HEAD")


def changed_lines(diff):
    return re.findall(r"(?m)^[-+](?![-+]{2} ).*", diff)
