"""Each output that the guide shows is what its command prints, and the README's result is a real one."""

import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import frontmatter
import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("docs/guide/*.md"), *ROOT.glob("docs/tutorials/*.md")])
# It needs a forge, and `delivery/test_guide_on_gitea.py` runs it.
PAGES.remove(ROOT / "docs/guide/documents.md")
# Its command never ends, and `serve/test_guards.py` runs it.
PAGES.remove(ROOT / "docs/guide/browser.md")
LATEST = "conversations/2026-12/2026-12-25-should-a-failed-seat-on-a-panel-of-ab13.md"
NEXT = "=== next example ==="


def examples(page):
    """Each command whose output the page shows, with that output.

    In a `console` block, a command follows `$ ` and goes on after `>`. A tutorial's commands are in `sh` blocks,
    where the release test finds them, and an output is the `text` block that comes straight after.
    """
    text = page.read_text(encoding="utf-8")
    found = re.findall(r"```sh\n([^`]*)```\n\n```text\n((?s:.*?))```", text)
    for block in re.findall(r"(?ms)^```console\n(.*?)^```", text):
        for command, output in re.findall(r"(?m)^\$ (.*\n(?:>.*\n)*)((?:(?!\$ ).*\n)*)", block):
            found.append((re.sub(r"(?m)^> ?", "", command), output))
    return found


def fits(shown, printed):
    """`…` stands for any lines where it is alone on one, and elsewhere for any part of its line."""
    pattern = ""
    for line in shown.splitlines():
        if line == "…":
            pattern += r"(?:.*\n)*"
        else:
            pattern += ".*".join(re.escape(part) for part in line.split("…")) + r"\n"
    return re.fullmatch(pattern + r"\n*", printed) is not None


@pytest.fixture
def reader(empty):
    """A clone with the record as the guide shows it, whatever has been deliberated in this checkout since."""
    (empty.root.parent / ".gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.org\n")
    empty.git("clone", "--quiet", "--no-checkout", ROOT, ".")
    empty.git("checkout", "--quiet", "-B", "main", empty.git("log", "-1", "--format=%H", "--", LATEST))
    empty.git("remote", "set-url", "origin", "https://github.com/acme/kess")
    empty.git("update-ref", "refs/remotes/origin/main", "HEAD")
    return empty


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_a_page_opens_with_a_command_and_shows_what_it_prints(reader, page):
    commands, outputs = zip(*examples(page), strict=True)
    opening = page.read_text(encoding="utf-8").split("```")[1]
    assert commands[0].splitlines()[0] in opening
    if page.name == "fork.md":
        reader.kess("init", reader.root.parent / "collective")

    env = {name: value for name, value in reader.env.items() if not name.endswith("_KEY")}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    script = "exec 2>&1\n" + f"echo {NEXT}\n".join(commands)
    done = subprocess.run(
        ["bash", "-c", script], cwd=reader.root, env=env, capture_output=True, encoding="utf-8"
    )
    for command, shown, printed in zip(commands, outputs, done.stdout.split(f"{NEXT}\n"), strict=True):
        assert fits(shown, printed), f"{command}{printed}"
    assert reader.wire.calls == []


@pytest.mark.plot
def test_the_export_becomes_a_plot_of_dissent_by_model(empty):
    page = (ROOT / "docs/guide/exporting.md").read_text(encoding="utf-8")
    section = page.partition("## Into a plot")[2].partition("\n## ")[0]
    commands, program = re.findall(r"(?ms)^```\w+\n(.*?)^```", section)
    shutil.copytree(ROOT / "examples/skerry", empty.root, dirs_exist_ok=True)
    empty.write("plot.py", program)
    env = empty.env | {"PATH": f"{Path(sys.executable).parent}:{empty.env['PATH']}"}
    script = f"{commands}python plot.py"
    done = subprocess.run(["bash", "-ec", script], cwd=empty.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (empty.root / "dissent.png").read_bytes().startswith(b"\x89PNG")

    sat, dissented = Counter(), Counter()
    for front in map(frontmatter.load, empty.root.glob("conversations/*/*.md")):
        dissents = [stated["seats"] for stated in front["disagreements"] if stated["type"] == "dissent"]
        for who in front["participants"]:
            if who["outcome"] == "answered" and front["protocol"] != "debate":
                sat[who["served"]] += 1
                dissented[who["served"]] += any(who["seat"] in seats for seats in dissents)
    printed = [line.split() for line in done.stdout.splitlines()[2:]]
    assert printed == [[model, str(dissented[model]), str(sat[model])] for model in sorted(sat)]
    assert len(sat) > 1 and dissented.total() > 0


def test_the_readme_quotes_a_committed_conversation():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    quotes = re.findall(r"(?m)^> \*\*[\w ]+:\*\* (.*)", readme)
    source = re.search(r"\[a memo\]\((.*?)\)", readme)[1]
    conversation = (ROOT / source).read_text(encoding="utf-8")
    assert len(quotes) == 5 and all(f"{quote}\n" in conversation for quote in quotes)
