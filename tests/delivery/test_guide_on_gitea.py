"""The guide's page on documents, from `kess init` to a merged revision, against a real Gitea."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from collective import step
from revised import change, drafted
from ruled import label_of
from test_guide import examples, fits

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/guide/documents.md"
DATA = "## Data\n\nEvery service has a schema in one PostgreSQL cluster."
BACKUPS = "## Backups\n\nThe cluster is backed up each night."
ON_CALL = "# On call\n\nNobody is woken at night."

pytestmark = pytest.mark.xdist_group("gitea")


def judge(call):
    if step(call) != "synthesis" or "You also draft" not in call.text:
        return None
    if "on-call guide.\n</question>" in call.text:
        return drafted(call, change("", ON_CALL, "insert after"))
    if "about backups?\n</question>" in call.text:
        return drafted(call, change("S2", BACKUPS, "insert after"))
    return drafted(call, change("S2", DATA, decisions=[label_of(call, "One PostgreSQL cluster")]))


@pytest.fixture
def permitted():
    """A team's own repository needs no leave."""


def test_a_code_repository_gets_from_init_to_a_merged_revision(empty, gitea):
    shutil.copytree(ROOT / "tests/documents/team", empty.root, dirs_exist_ok=True)
    (empty.root.parent / ".gitconfig").write_text("[user]\nname = Operator\nemail = operator@example.org\n")
    repo = gitea.add_repository(empty=True)
    empty.git("init", "-qb", "main")
    empty.git("add", ".")
    empty.git("commit", "-qm", "Start")
    empty.git("remote", "add", "origin", gitea.remote(repo))
    empty.env |= gitea.env | {"PATH": f"{Path(sys.executable).parent}:{empty.env['PATH']}"}
    empty.override(judge)

    shown = dict(examples(PAGE))
    for block in re.findall(r"(?ms)^```sh\n(.*?)^```", PAGE.read_text(encoding="utf-8")):
        if block.startswith("git pull"):
            [pull] = gitea.pulls(repo)
            gitea.merge(repo, pull["number"])
        done = subprocess.run(
            ["bash", "-ec", block], cwd=empty.root, env=empty.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert fits(shown.get(block, "…"), done.stdout), done.stdout

    first = empty.calls("answer")[0].text
    assert "One PostgreSQL cluster" in first and "Every service keeps its data in MySQL." in first
    assert f"{DATA}\n\n{BACKUPS}\n\n## Reviews" in gitea.file(repo, "POLICY.md")
    assert "Accepted by Operator" in done.stdout and "Accepted by acme" in done.stdout
    assert "0002-use-one-postgresql-cluster" in done.stdout and "A person wrote this: Operator" in done.stdout
    assert (
        empty.git(
            "diff", "--name-only", empty.git("rev-list", "--max-parents=0", "HEAD"), "--", "docs", "site"
        )
        == ""
    )
    assert "backed up each night" in empty.read("kess-site/documents/POLICY.html") and empty.is_clean()
    assert gitea.file(repo, "ON-CALL.md").strip() == ON_CALL
    empty.kess("verify")
