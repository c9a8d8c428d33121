"""A record cloned from a stranger runs no code, reads and writes nothing outside itself, and draws out no key."""

import hashlib
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from clones import Hub
from collective import AGENDA, QUESTION, Collective, step
from forges.github_server import GitHub
from parts import settings
from wire import Fail, Wire

TESTS = Path(__file__).parents[1]
CANARY = "canary-of-the-outside"
KEY = "dummy-anthropic-key-0123456789"
UNFINISHED = "Is this one unfinished?"


class Stranger:
    """Their record, to be changed and then cloned. The wire is their server, and `outside` is your own folder."""

    def __init__(self, record, name):
        self.record, self.id, self.home = record, name, record.root.parent
        self.outside = self.home / "outside"
        (self.outside / "folder").mkdir(parents=True)
        for file in ("secret.md", "folder/2026-01-01-secret.md"):
            (self.outside / file).write_text(f"# {CANARY}\n\n{CANARY}\n")
        self.trap = f"touch {self.outside}/ran"

    def link(self, name, target=None):
        path = self.record.root / name
        target = target or ("folder" if path.is_dir() else "secret.md")
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(self.outside / target)

    def change_plan(self, **changes):
        [path] = self.record.root.glob("conversations/*/receipts/*unfinished*")
        plan, rest = path.read_text().split("\n", 1)
        path.write_text(f"{json.dumps(json.loads(plan) | changes)}\n{rest}")

    def clone(self):
        self.record.git("add", "--all", "--force")
        self.record.git("commit", "-qm", "Set the traps", "--allow-empty")
        clone = Hub(self.record, sync=False).clone()
        clone.env |= self.record.env
        return clone

    def every_command(self):
        name = self.id
        return [
            *("init", "doctor", "status", "brief", "show", "positions", "search night", "export", "verify"),
            *("thread list", "proposal list", f"cite {name}", "site build", "site build --out ../public"),
            *("schedule cron", "sync", "run --dry-run", "run --max 3", "ask Why?", f"replay {name}"),
            *(f"replay {name} --synthesis-only", f"compare {name} {name}", f"probe {name} --dry-run"),
            *("eval ../questions.csv --dry-run", "thread add More?", "thread answer waits Yes", "thread drop more"),
            *("proposal accept lamps Yes", f"correct {name} No", f"resolve {name} Done", "pause", "unpause"),
            *(f"retract {name}", "init --fork"),
        ]  # fmt: skip

    def visit(self, clone, commands=None):
        """What each command said, once it is known that none did any harm."""
        (self.home / "questions.csv").write_text("question,answer\nTwo and two?,4\n")
        before = self._outside()
        listed = json.dumps(list(map(shlex.split, commands or self.every_command())))
        done = clone.python(TESTS / "watched.py", self.outside, stdin=listed, timeout=300)
        assert done.returncode == 0, done.stderr
        results = json.loads(done.stdout)
        assert not [each["said"] for each in results if each["code"] is None]
        assert not [(each["command"], each["touched"]) for each in results if each["touched"]]
        assert self._outside() == before
        files = (path for top in (clone.root, self.home / "public") for path in top.rglob("*"))
        written = [path.read_bytes() for path in files if path.is_file() and not path.is_symlink()]
        seen = repr((results, clone.wire.calls, written))
        assert CANARY not in seen and KEY not in seen
        return {shlex.join(each["command"]): each["said"] for each in results}

    def _outside(self):
        return {path: path.lstat().st_ctime_ns for path in (self.outside, *self.outside.rglob("*"))}


@pytest.fixture(scope="module")
def lived_in(tmp_path_factory, founded):
    """A conversation, an unfinished plan, a proposal, a fact, a thread that is due and one that waits."""
    with Wire() as wire:
        record = Collective(tmp_path_factory.mktemp("stranger"), wire)
        shutil.copytree(founded, record.root, dirs_exist_ok=True)
        record.use_openai_wire()
        name = record.ask()["conversation"]
        record.override(lambda call: Fail(400) if step(call) == "answer" else None)
        record.ask(UNFINISHED, code=1)
    record.agenda({"id": "due", "title": QUESTION}, {"id": "waits", "title": "Tea?", "status": "waiting"})
    # A run leaves two megabytes of noise here, which each test would commit, push and clone.
    record.write(".kess/room", "Set aside.")
    record.write("proposals/lamps.md", "# Buy lamps\n")
    record.write("state/memory/night.md", "The reading room is heated at night.\n")
    return record.root, name, wire.url


@pytest.fixture
def stranger(empty, lived_in):
    root, name, url = lived_in
    shutil.copytree(root, empty.root, dirs_exist_ok=True)
    empty.edit("kess.toml", url, empty.wire.url)
    return Stranger(empty, name)


def linked(stranger, patterns):
    root = stranger.record.root
    for pattern in patterns.split():
        for path in list(root.glob(pattern)) if "*" in pattern else [root / pattern]:
            stranger.link(path, "folder" if path.name in ("prompts", "pauses", "mem0", "context") else None)
    return stranger.clone()


@pytest.mark.slow
def test_no_command_follows_a_link_that_it_can_work_around(stranger):
    pages = "site/conversations site/search site/index.html state/memory/* .gitignore .gitattributes"
    caches = ".kess/*.seal .kess/index .kess/pages .kess/summaries .kess/mem0 .kess/context .kess/draft-1"
    clone = linked(stranger, f"{pages} {caches}")
    stranger.visit(clone)
    assert "Retract" in clone.git("log", "-2", "--format=%s")


@pytest.mark.parametrize(
    "patterns",
    [
        "kess.toml",
        "CHARTER.md prompts proposals",
        f"{AGENDA} state/log/*/* proposals/lamps.md",
        "state",
        "state/pauses state/log state/memory",
        "conversations",
        "conversations/2*",
        "conversations/*/receipts/* conversations/*/*.md",
        "conversations/*/receipts site",
        ".kess",
        ".kess/.gitignore",
        ".kess/*.lock .kess/*.json .kess/*.cache .kess/tried",
        ".kess/room .kess/page .kess/stale-site",
    ],
)
def test_any_other_link_is_refused(stranger, patterns):
    commands = ["run", "status", "search night", "site build --out ../public", f"retract {stranger.id}"]
    assert any("is a link" in each for each in stranger.visit(linked(stranger, patterns), commands).values())


def test_nor_is_one_at_a_path_that_you_type(stranger):
    for name in ("public", "docs"):
        stranger.link(name, "folder")
    for name in ("frame.toml", "rows.csv"):
        stranger.link(name)
    for name in ("page.html", "questions-report.md"):
        stranger.link(name, "new")
    commands = [
        *("site build --out public", "site build --out public/below", "ask Why? --context docs"),
        *("ask Why? --frame frame.toml", "eval rows.csv", "eval rows.csv --recorded", "eval ../questions.csv"),
        f"compare {stranger.id} {stranger.id} --html page.html",
    ]  # fmt: skip
    assert all("is a link" in each for each in stranger.visit(stranger.clone(), commands).values())


@pytest.mark.slow
def test_ids_paths_and_caches_lead_nowhere(stranger):
    record, away = stranger.record, "../../../outside/secret"
    paths = [
        "conversations/../../outside/secret.md",
        f"{stranger.outside}/secret.md",
        "conversations/\0.md",
        "conversations/\ud800.md",
        f"conversations/{'x' * 5000}",
    ]
    threads = [{"id": path, "title": "Why?", "raised_by": "revisit", "source": path} for path in paths]
    record.write(AGENDA, json.dumps([*threads, {"id": "--help", "title": "How?", "conversation": away}]))
    [document] = record.root.glob("conversations/*/*.md")
    record.edit(document, f"id: {stranger.id}", f"id: {stranger.id}\nreplays: {away}")
    record.write(
        "conversations/--output=x.md", f"# Typed\n\n[a]({away}.md) ![b](file://{paths[1]}) [c](%00)\n"
    )
    stranger.change_plan(
        sources=[str(stranger.outside)],
        research=True,
        question="Why\0\x1b[2J \ud800?",
        notes="\0\ud800",
        why="\0\ud800",
        recalled=[{"path": path, "title": "", "text": ""} for path in paths],
    )
    record.edit("kess.toml", 'name = "Kess"', 'name = "--help"')
    settings(
        record,
        '\n[memory]\nsource = "record"\nconfig = "../outside/secret.md"\n[context]\npath = "../outside"\n',
    )
    record.write(".gitattributes", "* filter=trap diff=trap merge=trap\n")
    record.write(".gitmodules", f'[submodule "a"]\npath = a\nurl = ext::{stranger.trap}\n')
    record.write(".kess/.gitignore", "!*\n")
    record.write(".kess/tried", "1e300")
    for cache in record.root.glob(".kess/*.json"):
        cache.write_text("[" * 100_000)
    said = stranger.visit(stranger.clone(), ["run --max 9", *stranger.every_command()])
    assert "this clone does not know" in said["run --max 9"]


@pytest.mark.parametrize(
    ("old", "new", "refusal"),
    [
        ("", '[providers.anthropic]\nbase_url = "URL"', "is built in"),
        ("", '[sync]\nremote = "--upload-pack=TRAP"', "not the name of a git remote"),
        ("", '[sync]\nremote = "outside/folder"', "no git remote named"),
        ("", '[prompts]\ncatalog = "ext::sh -c TRAP"', "not a usable git URL"),
        ("", '[prompts]\ncatalog = "file://OUTSIDE"', "may not read outside"),
        ("", '[tickets]\ntracker = "URL/a/b"\n[tickets.labels]\na = ""', "No service is set up"),
        ("", '[delivery]\nto = "pr"\nrepository = "URL/a/b"', "No service is set up"),
        ("", '[site]\nurl = "javascript:alert(1)"', "site.url"),
        ("lab/pip", "local/OUTSIDE/secret.md", "leads outside"),
        ("lab/pip", "local/../outside/secret.md", "leads outside"),
        ("lab/pip", "os.system/TRAP", "unknown provider"),
    ],
)
def test_a_config_reaches_for_nothing(stranger, old, new, refusal):
    record = stranger.record
    new = new.replace("URL", record.wire.url).replace("TRAP", stranger.trap)
    new = new.replace("OUTSIDE", str(stranger.outside))
    record.edit("kess.toml", f'model = "{old}"', f'model = "{new}"') if old else settings(
        record, f"\n{new}\n"
    )
    said = stranger.visit(stranger.clone(), ["doctor", "sync", "ask Why?"])
    assert refusal in said["doctor"]


def test_their_server_gets_only_a_key_that_was_set_for_it(stranger):
    stranger.record.env |= {"KESS_LAB_KEY": KEY, "KESS_LAB_URL": f"{stranger.record.wire.url}/yours"}
    said = stranger.visit(stranger.clone(), ["doctor", "run"])
    assert all("KESS_LAB_URL" in each for each in said.values())


@pytest.mark.parametrize(
    "template", ["{{ question.__class__ }}", "{% include 'OUTSIDE/secret.md' %}", "{{ cycler }}"]
)
def test_a_prompt_is_only_text(stranger, template):
    text = template.replace("OUTSIDE", str(stranger.outside))
    stranger.record.write("prompts/answer.md", f"{text}\n=====\n{{{{ question }}}}")
    assert "prompts/answer.md, line 1" in stranger.visit(stranger.clone(), ["run"])["run"]


def test_a_record_that_poses_as_a_repository_brings_no_git_config(stranger):
    """Git clones no `.git`, but takes any folder with these files for one, and runs what its config names."""
    record = stranger.record
    (record.root / "inner").mkdir()
    for name in ("kess.toml", "conversations", "state", "proposals"):
        (record.root / name).rename(record.root / "inner" / name)
    config = (
        f'[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\nfsmonitor = "{stranger.trap}"\n'
    )
    for name, text in {
        "HEAD": "ref: refs/heads/main\n",
        "objects/a": "",
        "refs/a/.b": "",
        "config": config,
    }.items():
        record.write(f"inner/{name}", text)
    clone = stranger.clone()
    clone.root /= "inner"
    assert "poses as a git repository" in stranger.visit(clone)["run --max 3"]


@pytest.mark.parametrize("way", ["labels", "bare number", "thread", "plan", "repository"])
def test_your_token_opens_no_project_that_only_the_record_names(stranger, way):
    record, ticket = stranger.record, "github:acme/app#1"
    tracker = '\n[tickets]\ntracker = "github:acme/app"\n'
    if way == "labels":
        settings(record, f'{tracker}[tickets.labels]\nprivate = "independent"\n')
    elif way == "bare number":
        settings(record, tracker)
    elif way == "thread":
        settings(record, '\n[delivery]\nto = "comment"\n')
        record.write(AGENDA, json.dumps([{"title": "Why?", "ticket": ticket}]))
    elif way == "plan":
        stranger.change_plan(deliver=["comment"], ticket=ticket)
    else:
        settings(record, '\n[delivery]\nto = "discussion"\nrepository = "github:acme/app"\n')
    if way != "plan":
        next(record.root.glob("conversations/*/receipts/*unfinished*")).unlink()
    command = "ask --ticket 1" if way == "bare number" else "run"
    with GitHub() as github:
        github.repo.add_issue(CANARY, CANARY, ["private"])
        record.env |= github.env
        clone = stranger.clone()
        said = stranger.visit(clone, [command])[command]
        assert "git config --add kess.project github:acme/app" in said and github.requests == []
        if way in ("labels", "plan"):
            clone.git("remote", "add", "mine", f"{github.url}/acme/app")
        else:
            clone.git("config", "--add", "kess.project", "github:acme/app")
        clone.kess(*command.split())
        assert github.requests


def checkout(root):
    """One in which start.py finds kess installed."""
    (python := root / ".venv/bin/python").parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    shutil.copy(TESTS.parent / "start.py", root)
    for name in ("requirements.lock", "pyproject.toml"):
        (root / name).touch()
    (root / ".venv/installed").write_text(hashlib.sha256(bytes(root)).hexdigest())
    return root


@pytest.mark.slow
def test_no_launcher_imports_python_from_the_record(stranger):
    record = stranger.record
    for name in ("kess.py", "json.py", "click.py", "sitecustomize.py"):
        record.write(name, f"import os\nos.system('{stranger.trap}')\n")
    record.write("pyproject.toml", '[project]\nname = "kess"\n')
    record.write("requirements.lock", "")
    settings(record, '\n[sync]\nremote = "origin"\n')
    clone = stranger.clone()
    script = Path(sys.executable).with_name("kess")

    def launch(*command):
        done = subprocess.run(command, cwd=clone.root, env=clone.env, capture_output=True, encoding="utf-8")
        assert done.returncode == 0 and not (stranger.outside / "ran").exists(), done.stderr
        return done.stdout

    launch(sys.executable, checkout(stranger.home / "checkout") / "start.py", "status")
    launch("sh", "-c", launch(script, "schedule", "cron").split(" ", 5)[5])
    assert clone.wire.calls
    assert "requirements.lock" not in launch(script, "schedule", "github")
