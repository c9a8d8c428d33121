"""Help, completion and colour, and the docs that are made from them."""

import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import reference

from kess.cli import kess

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def parse(words):
    """As far as the command's own options, without running it."""
    command, context = kess, None
    while True:
        context = command.make_context(command.name, words, context)
        words = [*context._protected_args, *context.args]
        if not hasattr(command, "resolve_command") or (command.invoke_without_command and not words):
            return context
        _, command, words = command.resolve_command(context, words)


def test_every_command_has_an_example_that_parses():
    for context in reference.contexts():
        [example] = re.findall(r"Example: (kess [^\n>]*)", context.command.help)
        assert parse(shlex.split(example)[1:]).command_path.startswith(context.command_path)


def test_every_command_in_the_docs_parses():
    blocks = (
        each for page in PAGES for each in re.findall(r"(?ms)^```(?:sh|console)\n(.*?)^```", page.read_text())
    )
    lines = [
        line
        for block in blocks
        for line in re.findall(r"(?m)^(?:\$ )?kess ([^\n]*?)(?: +(?:#|>>?|&&|\|) .*)?$", block)
    ]
    assert len(lines) > 80
    for line in lines:
        parse(shlex.split(line))


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text() == reference.page(), reference.__doc__


def test_every_link_in_the_docs_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", page.read_text()))
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    dead = []
    for page in PAGES:
        for name, anchor in re.findall(
            r"\]\(([^):#]*)(?:#([^)]*))?\)", re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text())
        ):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append(f"{page.name}: {name}#{anchor}")
    assert dead == []


@pytest.mark.slow
def test_bash_completes_commands_protocols_and_ids_that_are_safe_to_type(lab):
    lab.agenda({"id": "night", "title": "A?"}, {"id": "nobody;ls", "title": "B?"})
    lab.write("conversations/2026-01-10-saturdays.md", "# Saturdays\n")
    script = (
        lab.kess("completion", "bash").stdout
        + 'offer() { COMP_WORDS=(kess "$@"); COMP_CWORD=$#; COMPREPLY=()\n'
    )
    script += '_kess_completion kess; echo "${COMPREPLY[*]}"; }\n'
    script += "offer rep; offer ask --protocol cou; offer thread drop n; cd /; offer show 2; offer -C $OLDPWD show 2"
    env = lab.env | {"PATH": f"{Path(sys.executable).parent}:{lab.env['PATH']}"}
    done = subprocess.run(["bash", "-c", script], cwd=lab.root, env=env, capture_output=True, text=True)
    assert (done.stdout.splitlines(), done.stderr) == (
        ["replay", "council", "night", "", "2026-01-10-saturdays"],
        "",
    )


def test_no_color_leaves_a_terminal_plain(lab):
    lab.write("conversations/2026-01-10-saturdays.md", "# Saturdays\n\nOpen at noon.\n")

    def on_a_terminal(**env):
        ours, theirs = pty.openpty()
        lab.kess("search", "noon", env=env, stdout=theirs)
        shown = os.read(ours, 10_000).decode()
        os.close(ours), os.close(theirs)
        return shown

    assert "\x1b[1m" in on_a_terminal(NO_COLOR="")
    assert "«noon»" in (plain := on_a_terminal(NO_COLOR="1")) and "\x1b" not in plain
