"""Every command of the tutorials, in order, through a shell."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import pytest
from collective import ANSWERS, script, step

ROOT = Path(__file__).parents[2]


def walk(user, page, folder):
    blocks = re.findall(
        r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs/tutorials" / page).read_text(encoding="utf-8")
    )
    env = user.env | {"PATH": f"{Path(sys.executable).parent}:{user.env['PATH']}"}
    done = subprocess.run(
        ["bash", "-exc", "".join(blocks)], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
    return done.stdout


def with_ines(call):
    if "one colour" in call.text:
        return '{"word": "here", "colours": ["red"]}'
    if "who does the work" not in call.text or step(call) not in ("framing", "answer"):
        return script(call)
    return "Ask who does the work." if step(call) == "framing" else "Stay open, if a porter is paid for it."


@pytest.mark.slow
def test_an_operator_and_then_a_fork(empty):
    home = empty.root.parent
    (home / ".gitconfig").write_text("[user]\nname = Operator\nemail = operator@example.org\n")
    empty.wire.script = with_ines
    said = walk(empty, "operator.md", home)
    assert "Decided: 2" in said and "2 verified" in said and ANSWERS["pip"].partition("\n")[0] in said
    said = walk(empty, "fork.md", home)
    assert "if a porter is paid" in said and "Should we lend tools?" in said and "4 verified" in said
    assert {(call.wire, call.model) for call in empty.wire.calls} == {("ollama", "qwen3.5")}


@pytest.mark.slow
def test_a_researcher(empty):
    empty.git("clone", "--quiet", ROOT, ".")
    empty.git("remote", "set-url", "origin", "https://github.com/acme/kess")
    empty.git("update-ref", "refs/remotes/origin/main", "HEAD")
    said, home = walk(empty, "researcher.md", empty.root), empty.root.parent
    assert "1 verified" in said and "@misc{kess:2026-12-25-should-a-failed-seat" in said
    with (home / "answers.csv").open(encoding="utf-8-sig") as rows:
        assert {row["verified"] for row in csv.DictReader(rows)} == {"true"}
    assert (home / "site/index.html").exists() and empty.is_clean() and empty.wire.calls == []
