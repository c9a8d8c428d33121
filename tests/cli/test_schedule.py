"""Each unit is run as its scheduler would run it, short of the scheduler itself."""

import json
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

AWKWARD = 'it\'s "50%" $HOME & `id` <夜> \\%\\\\ #;'
KEY = "a-key-with-$-and-%-in-it"
SOURCE = "git+https://example.org/someone/kess@0123abc"


@pytest.fixture
def awkward(lab):
    """A record with a due thread, whose path and home need every kind of quoting."""
    lab.agenda()
    home = lab.root.parent / f"home {AWKWARD}"
    # A package that would shadow the real one, where a scheduler starts.
    (home / "kess").mkdir(parents=True)
    (home / "kess/__init__.py").write_text("raise SystemExit(9)")
    lab.root = lab.root.rename(lab.root.with_name(AWKWARD))
    lab.env |= {"HOME": str(home), "KESS_LAB_KEY": KEY}
    return lab


@pytest.fixture
def synced(record):
    record.write("kess.toml", record.read("kess.toml") + '\n[sync]\nremote = "origin"\n')
    return record


def install_keys(record, scheduler):
    unit = record.json("schedule", scheduler, "--max", 2)
    assert KEY not in str(unit)
    assert unit["variables"] == ["KESS_LAB_KEY", "KESS_LAB_URL", "KESS_NOTIFY", "KESS_HEARTBEAT"]
    follow(record, unit["steps"][0])
    keys = Path(unit["env_file"])
    assert keys.stat().st_mode & 0o777 == 0o600
    assert not keys.is_relative_to(record.root)
    keys.write_text(f"KESS_LAB_KEY='{KEY}'\n")
    return unit


def follow(record, step):
    subprocess.run(["/bin/sh", "-c", step.split("\n")[1]], env=record.env, check=True)


def assert_ticks(record, arguments, **variables):
    home = record.env["HOME"]
    subprocess.run(arguments, cwd=home, env={"HOME": home, "PATH": "/nowhere", **variables}, check=True)
    assert record.threads()["night"]["status"] == "done"
    assert record.is_clean()
    assert KEY in str(record.wire.calls[0].headers)


@pytest.mark.slow
def test_the_cron_line_runs_a_tick(awkward):
    [line] = install_keys(awkward, "cron")["files"]["crontab"].splitlines()
    *times, command = line.split(" ", 5)
    assert times == ["*/30", "*", "*", "*", "*"]
    assert not re.search(r"(?<!\\)%|\\\\", command)
    assert_ticks(awkward, ["/bin/sh", "-c", command.replace("\\%", "%")])


@pytest.mark.slow
def test_the_launchd_agent_runs_a_tick(awkward):
    follow(awkward, install_keys(awkward, "launchd")["steps"][1])
    [file] = Path(awkward.env["HOME"], "Library/LaunchAgents").iterdir()
    agent = plistlib.loads(file.read_bytes())
    assert (agent["Label"], agent["StartInterval"]) == (file.stem, 1800)
    assert_ticks(awkward, agent["ProgramArguments"])


@pytest.mark.slow
def test_the_systemd_service_runs_a_tick(awkward):
    follow(awkward, install_keys(awkward, "systemd")["steps"][1])
    service, timer = sorted(Path(awkward.env["HOME"], ".config/systemd/user").iterdir())
    assert (service.suffix, timer) == (".service", service.with_suffix(".timer"))
    assert "OnUnitInactiveSec=1800s" in timer.read_text()
    text = service.read_text()
    assert not re.search("[%]", text.replace("%%", ""))
    settings = dict(re.findall(r"(?m)^(\w+)=(.*)", text.replace("%%", "%")))
    assert settings["SuccessExitStatus"] == "3 4"
    assert "$" not in settings["ExecStart"].replace("$$", "")
    keys = Path(re.sub(r"\\(.)", r"\1", settings["EnvironmentFile"].removeprefix("-")))
    variables = dict(
        each.split("=", 1) for each in shlex.split(f"{settings['Environment']} {keys.read_text()}")
    )
    assert_ticks(awkward, shlex.split(settings["ExecStart"].replace("$$", "$")), **variables)


@pytest.mark.parametrize(
    ("every", "times"), [("60m", "0 */1 * * *"), ("1d", "0 6 * * *"), ("7d", "0 6 * * 1")]
)
def test_the_unit_goes_to_stdout_and_the_steps_to_stderr(record, every, times):
    done = record.kess("schedule", "cron", "--every", every, "--local")
    assert re.fullmatch(rf"{re.escape(times)} .* run --local\n", done.stdout)
    assert "crontab -e" in done.stderr and "chmod 600" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("cron --every 45m", "cannot run something every 45m"),
        ("cron --every 30s", "every 30s"),
        ("cron --every 2d", "every 2d"),
        ("systemd --every soon", "not a length of time"),
        ("launchd --workers 2", "are for `kess schedule github`"),
        ("github --every 2m", "every 5 minutes at most"),
        ("github --source kess", "must be an https URL"),
        ("github --source https://me:s3cret@example.org/kess.zip", "no user, password"),
    ],
)
def test_what_cannot_be_scheduled_is_refused(synced, arguments, words):
    done = synced.kess("schedule", *arguments.split(), code=2)
    assert words in done.stderr
    assert not done.stdout and "s3cret" not in done.stderr


def test_a_line_break_in_the_path_is_refused(record):
    record.root = record.root.rename(record.root.with_name("two\nlines"))
    assert "line break" in record.kess("schedule", "cron", code=2).stderr


def test_keys_never_lie_in_the_record(record):
    assert (
        "inside the record" in record.kess("schedule", "cron", env={"HOME": str(record.root)}, code=2).stderr
    )


def test_a_workflow_needs_a_remote(record):
    assert '[sync]\nremote = "origin"' in record.kess("schedule", "github", code=2).stderr


def workflow(record, *arguments):
    flow = yaml.safe_load(record.kess("schedule", "github", *arguments).stdout)
    return flow, {step.get("name"): step for job in reversed(flow["jobs"].values()) for step in job["steps"]}


def run_step(step, folder, **variables):
    env = {"PATH": f"{folder.parent / 'bin'}{os.pathsep}{os.environ['PATH']}", **variables}
    return subprocess.run(
        ["bash", "-e", "-c", step["run"]], cwd=folder, env=env, capture_output=True, text=True
    )


def stand_in(record, program, script):
    path = record.root.parent / "bin" / program
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def move_below(record):
    """Put the record into a subfolder of its repository, and return the repository's top."""
    top, names = record.root, [path for path in record.root.iterdir() if path.name != ".git"]
    record.root = top / "-docs" / AWKWARD
    record.root.mkdir(parents=True)
    for path in names:
        path.rename(record.root / path.name)
    return top


def become_kess(record):
    """Make the record a checkout of kess, and the one that its commands run from."""
    record.env["PYTHONPATH"] = str(record.root)
    shutil.copytree(Path(__file__).parents[2] / "kess", record.root / "kess")
    record.write("requirements.lock", "")


@pytest.mark.parametrize(
    ("prepare", "arguments"),
    [(id, []), (move_below, ["--workers", 3, "--max", 2, "--source", SOURCE]), (become_kess, ["--local"])],
)
def test_the_workflow_passes_actionlint(synced, prepare, arguments):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH")
    prepare(synced)
    text = synced.kess("schedule", "github", *arguments).stdout
    done = subprocess.run(
        ["actionlint", "-"], input=text, capture_output=True, encoding="utf-8", cwd=synced.root
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_workflow_gives_the_rosters_secrets_to_the_run_alone(synced):
    synced.edit("kess.toml", "anthropic/claude-opus-5-6", "my-lab/big")
    synced.write(
        "kess.toml", synced.read("kess.toml") + '[providers.my-lab]\nbase_url = "http://127.0.0.1:1"\n'
    )
    flow, steps = workflow(synced, "--workers", 3)
    secrets = steps["Run"].pop("env")
    assert {"ANTHROPIC_API_KEY", "KESS_MY_LAB_KEY", "OLLAMA_HOST", "KESS_NOTIFY"} <= secrets.keys()
    for name in ("KESS_HEARTBEAT", "ANTHROPIC_WORKSPACE_ID"):
        assert secrets[name] == f"${{{{ secrets.{name} }}}}"
    assert "OPENAI_API_KEY" not in secrets and "secrets." not in str(flow)
    assert flow["permissions"] == {}
    assert flow["jobs"]["run"]["strategy"] == {"fail-fast": False, "matrix": {"worker": [1, 2, 3]}}
    assert "actions/cache" not in str(flow)


@pytest.mark.slow
def test_the_workflow_never_installs_kess_by_name(synced):
    stand_in(synced, "pip", 'echo "$@"')
    install = workflow(synced)[1]["Install kess"]
    for unusable in ("", "kess"):
        done = run_step(install, synced.root, KESS_SOURCE=unusable)
        assert done.returncode == 1 and "Set the repository variable KESS_SOURCE" in done.stdout
    assert run_step(install, synced.root, KESS_SOURCE=SOURCE).stdout == f"install kess @ {SOURCE}\n"
    become_kess(synced)
    flow, steps = workflow(synced, "--local")
    assert run_step(steps["Install kess"], synced.root).stdout.endswith(" .[local]\n")
    assert "actions/cache" in str(flow) and "API_KEY" not in str(flow)


@pytest.mark.parametrize("scheduler", ["cron", "systemd", "launchd"])
def test_a_unit_names_the_variables_of_its_seats(synced, scheduler):
    variables = synced.json("schedule", scheduler)["variables"]
    assert {"ANTHROPIC_WORKSPACE_ID", "KESS_HEARTBEAT"} <= set(variables)
    assert "KESS_CLAUDE_CODE" not in variables
    synced.write("kess.toml", synced.read("kess.toml").replace("anthropic/", "claude-code/"))
    variables = synced.json("schedule", scheduler)["variables"]
    assert "KESS_CLAUDE_CODE" in variables and "ANTHROPIC" not in str(variables)


def test_a_workflow_takes_no_seat_on_a_subscription(synced):
    synced.edit("kess.toml", "anthropic/", "claude-code/")
    assert "a GitHub runner has none" in synced.kess("schedule", "github", code=2).stderr
    synced.write(
        "kess.toml", synced.read("kess.toml") + '[providers.claude-code]\nbase_url = "http://127.0.0.1:1"\n'
    )
    assert "KESS_CLAUDE_CODE_KEY" in synced.json("schedule", "github")["variables"]


@pytest.mark.parametrize(
    ("arguments", "least", "worst", "fits"),
    [
        ("", "744", "1,488", True),
        ("--every 30m", "1,488", "2,976", False),
        ("--workers 2", "1,488", "2,232", False),
        ("--every 1w --workers 3", "15", "20", True),
    ],
)
def test_the_workflows_minutes_are_told(synced, arguments, least, worst, fits):
    told = synced.kess("schedule", "github", *arguments.split()).stderr
    assert f"takes {least} of the free plan's 2,000, and {worst} at worst" in told
    assert ("Give a longer --every" not in told) == fits
    assert "60 days" in told


@pytest.mark.parametrize(
    ("source", "status", "publishes"),
    [
        ("", "", False),
        ("legacy", "", False),
        ("workflow", "succeed", False),
        ("workflow", "", True),
        ("workflow", "deployment_failed", True),
    ],
)
def test_a_commit_is_published_once_and_only_if_pages_is_on(synced, tmp_path, source, status, publishes):
    # For a 404, gh prints the error's body and fails.
    stand_in(
        synced,
        "gh",
        """case "$*" in
          "api repos/a/b/pages --jq .build_type") found=$SOURCE ;;
          "api repos/a/b/pages/deployments/0123abc --jq .status") found=$STATUS ;;
        esac
        echo "${found:-Not Found}"; [ "$found" ]""",
    )
    flow, steps = workflow(synced)
    output = tmp_path / "output"
    output.touch()
    given = {"GITHUB_REPOSITORY": "a/b", "GITHUB_SHA": "0123abc", "GITHUB_OUTPUT": str(output)}
    done = run_step(steps["Ask whether to publish"], synced.root, SOURCE=source, STATUS=status, **given)
    assert (done.returncode, output.read_text()) == (0, "publish=true\n" * publishes)
    assert "needs.run.outputs.publish == 'true'" in flow["jobs"]["publish"]["if"]


def add_plugin(record, package, group, name, origin=None):
    info = record.root.parent / "packages" / f"{package}-1.2.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
    (info / "entry_points.txt").write_text(f"[kess.{group}]\n{name} = {package}:plugin\n")
    if origin:
        (info / "direct_url.json").write_text(json.dumps(origin))
    record.env["PYTHONPATH"] = str(info.parent)


@pytest.mark.slow
def test_the_workflow_installs_what_is_in_use_from_where_this_machine_got_it(synced, tmp_path):
    checkout = {"url": "https://example.org/a/b", "vcs_info": {"vcs": "git", "commit_id": "0123abc"}}
    add_plugin(synced, "indexed", "providers", "lab")
    add_plugin(synced, "cloned", "protocols", "premortem", checkout | {"subdirectory": "plugin"})
    add_plugin(synced, "inside", "protocols", "vote", {"url": (synced.root / "my plugin").as_uri()})
    add_plugin(synced, "outside", "protocols", "poll", {"url": (tmp_path / "elsewhere").as_uri()})
    add_plugin(synced, "private", "protocols", "duel", {"url": "https://me:s3cret@example.org/a.zip"})
    add_plugin(synced, "unused", "protocols", "jury")
    add_plugin(synced, "shadow", "protocols", "debate")
    synced.edit("kess.toml", "anthropic/", "lab/")
    synced.write("kess.toml", synced.read("kess.toml") + '[memory]\nsource = "mem0"\n')
    named = ("premortem", "vote", "poll", "duel", "debate", "a-strangers-package")
    synced.write("state/open-threads.json", json.dumps([{"title": name, "protocol": name} for name in named]))

    done = synced.kess("schedule", "github")
    assert re.findall(r"lacks the plugin (\w+)", done.stderr) == ["outside", "private"]
    assert "s3cret" not in done.stdout + done.stderr
    stand_in(synced, "pip", 'printf "%s\\n" "$@"')
    steps = workflow(synced)[1]
    assert run_step(steps["Install kess"], synced.root, KESS_SOURCE=SOURCE).stdout.splitlines() == [
        "install",
        f"kess[mem0] @ {SOURCE}",
        "cloned @ git+https://example.org/a/b@0123abc#subdirectory=plugin",
        "indexed==1.2",
        "./my plugin",
    ]
    assert {"KESS_LAB_KEY", "KESS_MEM0_CONFIG"} <= steps["Run"]["env"].keys()


def test_the_job_fails_only_where_the_run_did(synced):
    stand_in(synced, "kess", 'echo "$3"; [ "$3" = sync ] || exit "$CODE"')
    step = workflow(synced)[1]["Run"]
    runs = [run_step(step, synced.root, RECORD=".", CODE=str(code)) for code in range(6)]
    assert [done.returncode for done in runs] == [0, 1, 2, 0, 0, 0]
    assert re.fullmatch(
        r"::stop-commands::(\w{32})\nrun\n::\1::\n::warning::A push or a post failed.\nsync\n", runs[5].stdout
    )


@pytest.mark.slow
def test_the_workflow_runs_a_record_in_a_subfolder_and_publishes_no_link(lab, tmp_path):
    lab.agenda()
    lab.write("kess.toml", lab.read("kess.toml") + '\n[sync]\nremote = "origin"\n')
    stand_in(lab, "kess", f'exec {shlex.quote(sys.executable)} -P -m kess "$@"')
    top = move_below(lab)
    lab.git("add", "-A", top)
    lab.git("commit", "-qm", "Move the record")
    lab.git("clone", "-q", "--bare", top, tmp_path / "remote.git")
    lab.git("clone", "-q", tmp_path / "remote.git", runner := tmp_path / "runner")
    flow, steps = workflow(lab)
    variables = {name: value for name, value in lab.env.items() if name != "PATH"} | flow["env"]
    assert (done := run_step(steps["Run"], runner, **variables)).returncode == 0, done.stderr

    lab.git("clone", "-q", tmp_path / "remote.git", publisher := tmp_path / "publisher")
    there = publisher / flow["env"]["RECORD"]
    (there / "site/leak").symlink_to(there / "kess.toml")
    (there / "conversations/leak.md").symlink_to(there / "kess.toml")
    variables |= {"RUNNER_TEMP": str(tmp_path), "URL": "https://example.org/record"}
    done = run_step(steps["Build the site"], publisher, **variables)
    assert done.returncode == 0, done.stderr
    pages = tmp_path / "pages"
    assert not list(pages.rglob("leak*")) and (pages / "words").is_dir()
    assert "https://example.org/record/conversations/" in (pages / "feed.xml").read_text()
    [page] = pages.glob("conversations/*/*.html")
    links = re.findall(r'href="(\.\./[^"#]*)', page.read_text())
    assert any(link.endswith(".md") for link in links)
    assert all((page.parent / link).is_file() for link in links)
