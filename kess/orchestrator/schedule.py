"""Units that have a scheduler run the ticks. They are only printed, and hold no key."""

import json
import os
import plistlib
import re
import shlex
import shutil
import sys
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from importlib.resources import files
from pathlib import Path

from jinja2 import StrictUndefined, Template

from kess.config import FILE, Config, Seat
from kess.errors import KessError
from kess.git import NoGit, Repository
from kess.models.providers import BUILT_IN, is_installed, own_key_variable, pin_variable
from kess.orchestrator import notices
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import forge_needs, permits
from kess.record.folder import Folder
from kess.text import listing, one_line, printable, slug

# Vixie cron and its heirs cut or refuse a longer command.
_MAX_CRON_BYTES = 990
_SHORTEST_ON_GITHUB = timedelta(minutes=5)
# GitHub delays and drops the most runs at the full hour.
_GITHUB_MINUTE = 7
_SOURCE = re.compile(r"(git\+)?https://[\w.-]+(:\d+)?/[\w.~%+/@=#-]+", re.ASCII)


@dataclass(frozen=True)
class Timetable:
    """What a person asked for. `workers` and `source` are GitHub's alone."""

    every: timedelta
    max: int = 1
    local: bool = False
    workers: int = 1
    source: str | None = None

    @property
    def flags(self) -> list[str]:
        flags = ["--max", str(self.max)] if self.max > 1 else []
        if self.local:
            flags.append("--local")
        return flags

    @property
    def seconds(self) -> int:
        return max(1, round(self.every.total_seconds()))


@dataclass(frozen=True)
class Unit:
    """`files` has each text by its file name, and `variables` are what `env_file` or GitHub's secrets may set."""

    scheduler: str
    files: Mapping[str, str]
    steps: tuple[str, ...]
    variables: tuple[str, ...]
    env_file: str | None = None

    def text(self) -> str:
        if len(self.files) == 1:
            return "".join(self.files.values())
        return "\n".join(f"# file: {name}\n{text}" for name, text in self.files.items())


@dataclass(frozen=True)
class _Job:
    """A tick on this machine, spelt out for a scheduler that knows no shell profile."""

    name: str
    kess: tuple[str, ...]
    command: tuple[str, ...]
    path: str
    env_file: str
    log: str
    variables: tuple[str, ...]

    def script(self) -> str:
        keys, log = shlex.quote(self.env_file), Path(self.log)
        return (
            f"export PATH={shlex.quote(self.path)}; mkdir -p {shlex.quote(str(log.parent))}; "
            f"exec >/dev/null 2>>{shlex.quote(self.log)}; "
            f'keys={keys}; set -a; [ ! -e "$keys" ] || . "$keys"; exec {shlex.join(self.command)}'
        )

    def printing(self, scheduler: str, timetable: Timetable) -> str:
        """The command that prints this unit again."""
        return shlex.join([*self.kess, "schedule", scheduler, "--every", _spelt(timetable), *timetable.flags])

    def unit(self, scheduler: str, texts: Mapping[str, str], *steps: str) -> Unit:
        keys, home = shlex.quote(self.env_file), shlex.quote(str(Path(self.env_file).parent))
        first = (
            f"Make the file of keys, and give it a line NAME='value' for what you use of {listing(self.variables)}:\n"
            f"mkdir -p {home} && touch {keys} && chmod 600 {keys}"
        )
        return Unit(scheduler, texts, (first, *steps), self.variables, self.env_file)


def unit(scheduler: str, folder: Folder, timetable: Timetable) -> Unit:
    config = folder.config()
    if scheduler == "github":
        return _github(folder, config, timetable)
    if timetable.workers > 1 or timetable.source:
        raise KessError("--workers and --source are for `kess schedule github`. On one machine, use --max.")
    makers: dict[str, Callable[[_Job, Timetable], Unit]] = {
        "cron": _cron,
        "systemd": _systemd,
        "launchd": _launchd,
    }
    return makers[scheduler](_job(folder, config, timetable), timetable)


def _job(folder: Folder, config: Config, timetable: Timetable) -> _Job:
    if not (git := shutil.which("git")):
        raise NoGit
    root = _usable(folder.root)
    name = "-".join(filter(None, ["kess", slug(Path(root).name, 20), _digest(root)]))
    env_file = _home("XDG_CONFIG_HOME", ".config") / f"{name}.env"
    if env_file.resolve().is_relative_to(folder.root):
        raise KessError(
            f"The keys would lie inside the record, in {env_file}. Set XDG_CONFIG_HOME to a folder outside it."
        )
    # Without -P, a folder named kess where the scheduler starts would be run in place of this one.
    kess = (_usable(sys.executable), "-P", "-m", "kess", "-C", root)
    folders = [_usable(Path(git).absolute().parent), "/usr/local/bin", "/usr/bin", "/bin"]
    return _Job(
        name=name,
        kess=kess,
        command=(*kess, "run", *timetable.flags),
        path=":".join(dict.fromkeys(folders)),
        env_file=_usable(env_file),
        log=_usable(_home("XDG_STATE_HOME", ".local/state") / f"{name}.log"),
        variables=_variables(Clone(folder, config), timetable, on_github=False),
    )


def _cron(job: _Job, timetable: Timetable) -> Unit:
    # Cron ends a command at a bare %, and crons differ on a backslash before another: '' keeps those apart.
    command = job.script().replace("\\", "\\''").replace("%", "\\%")
    if len(command.encode()) > _MAX_CRON_BYTES:
        raise KessError("These paths are too long for a line of cron. Shorten them, or use systemd.")
    return job.unit(
        "cron",
        {"crontab": f"{_cron_times(timetable, 0)} {command}\n"},
        "Paste the line into your table:\ncrontab -e",
        f"Faults go to a log:\ntail {shlex.quote(job.log)}",
    )


def _systemd(job: _Job, timetable: Timetable) -> Unit:
    command = job.command
    if re.search(r"""['"\\$]""", command[0]):
        # systemd takes these characters in an argument, but not in the program's own path.
        command = ("/bin/sh", "-c", 'exec "$@"', "sh", *command)
    values = {
        "name": job.name,
        "seconds": timetable.seconds,
        "path": _systemd_word(f"PATH={job.path}"),
        # This one setting takes no quotes, and is a glob.
        "keys": re.sub(r"[\\*?\[{]", r"\\\g<0>", job.env_file).replace("%", "%%"),
        "command": " ".join(_systemd_word(word).replace("$", "$$") for word in command),
    }
    units = shlex.quote(str(Path(job.env_file).parent.parent / "systemd" / "user"))
    return job.unit(
        "systemd",
        {f"{job.name}.{kind}": _render(f"systemd.{kind}", values) for kind in ("service", "timer")},
        f"Write both files:\nmkdir -p {units} && {job.printing('systemd', timetable)} | "
        f"(cd {units} && awk '/^# file: / {{ file = $3 }} {{ print > file }}')",
        "Start the timer, and keep it going while you are logged out:\n"
        f"systemctl --user daemon-reload && systemctl --user enable --now {job.name}.timer && loginctl enable-linger",
        f"Output goes to the journal:\njournalctl --user -u {job.name}",
    )


def _launchd(job: _Job, timetable: Timetable) -> Unit:
    agent = {
        "Label": job.name,
        # launchd reads no file of variables, so a shell does.
        "ProgramArguments": ["/bin/sh", "-c", job.script()],
        "StartInterval": timetable.seconds,
        "RunAtLoad": True,
    }
    target = f"~/Library/LaunchAgents/{job.name}.plist"
    return job.unit(
        "launchd",
        {f"{job.name}.plist": plistlib.dumps(agent).decode()},
        f"Write the file:\nmkdir -p ~/Library/LaunchAgents && {job.printing('launchd', timetable)} > {target}",
        f'Start it:\nlaunchctl bootstrap "gui/$(id -u)" {target}',
        f"Faults go to a log:\ntail {shlex.quote(job.log)}",
    )


def _github(folder: Folder, config: Config, timetable: Timetable) -> Unit:
    if config.remote != "origin":
        raise KessError(
            "A workflow that pushes nothing would forget every conversation, and what it spent. "
            f'Have these lines in {FILE}, and commit them:\n\n[sync]\nremote = "origin"'
        )
    if timetable.every < _SHORTEST_ON_GITHUB:
        raise KessError("GitHub runs a workflow every 5 minutes at most. Give a longer --every.")
    if timetable.source and not _SOURCE.fullmatch(timetable.source):
        raise KessError(
            "--source must be an https URL with no user, password or query, since the workflow is committed. "
            "Write it as git+https://HOST/OWNER/kess@COMMIT."
        )
    top = Path(Repository(folder.root).run("rev-parse", "--show-toplevel")).resolve()
    below = _usable(folder.root.relative_to(top).as_posix())
    if "${{" in below:
        raise KessError(
            "GitHub would take the ${{ in the record's path for an expression. Rename the folder."
        )
    name = "kess" if below == "." else f"kess-{slug(below, 20) or _digest(below)}"
    seats = _seats(config, timetable)
    embedded = ["--local"] if timetable.local else sorted(s.model for s in seats if s.provider == "local")
    source = json.dumps(timetable.source) if timetable.source else None
    from_variable = not source and not _holds_kess(top)
    secrets = _variables(Clone(folder, config), timetable, on_github=True)
    permissions = forge_needs.github_permissions(config)
    values = {
        "name": name,
        "cron": _cron_times(timetable, _GITHUB_MINUTE),
        "record": json.dumps("." if below == "." else f"./{below}", ensure_ascii=False),
        "workers": timetable.workers,
        "source": "${{ vars.KESS_SOURCE }}" if from_variable else source,
        "extra": "[local]" if embedded else "",
        "models": embedded and _digest(" ".join(embedded)),
        "secrets": secrets,
        "permissions": permissions,
        "projects": list(map(shlex.quote, permits.allowed(Repository(top)))),
        "arguments": " ".join(["run", *timetable.flags]),
    }
    steps = [
        f"Save the workflow as .github/workflows/{name}.yml at the repository's top, on the default branch.",
        f"Under Settings, Secrets and variables, Actions, add secrets for what you use of {listing(secrets)}.",
    ]
    if from_variable:
        steps.append("There too, add the variable KESS_SOURCE: git+https://HOST/OWNER/kess@COMMIT.")
    if permissions:
        steps.append(
            "The workflow's token reaches only its own repository. For tickets or pull requests in another, "
            "add a token of yours as the secret KESS_GITHUB_TOKEN."
        )
    if "pull-requests" in permissions:
        steps.append("Under Settings, Actions, General, allow GitHub Actions to create pull requests.")
    if any(seat.provider == "ollama" for seat in seats):
        steps.append("A runner has no Ollama of its own: OLLAMA_HOST must name a server that it can reach.")
    steps.append(
        "Under Settings, Pages, choose GitHub Actions as the source. "
        "The conversations and their receipts become public, even from a private repository."
    )
    texts = {f".github/workflows/{name}.yml": _render("github.yml", values)}
    return Unit("github", texts, tuple(steps), secrets)


def _cron_times(timetable: Timetable, minute: int) -> str:
    """Cron counts anew each hour and day, so only their divisors give even gaps."""
    minutes, rest = divmod(timetable.every, timedelta(minutes=1))
    hours = minutes // 60
    if not rest and minutes < 60 and 60 % minutes == 0:
        first = minute % minutes
        return f"{first}-59/{minutes} * * * *" if first else f"*/{minutes} * * * *"
    if not rest and minutes % 60 == 0:
        if hours < 24 and 24 % hours == 0:
            return f"{minute} */{hours} * * *"
        if hours in (24, 168):
            return f"{minute} 6 * * {'*' if hours == 24 else '1'}"
    raise KessError(
        f"Cron cannot run something every {_spelt(timetable)}. Give --every minutes that divide an hour (20m), "
        "hours that divide a day (6h), 1d or 1w. systemd, launchd and `kess watch` take any interval."
    )


def _spelt(timetable: Timetable) -> str:
    units = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
    return next(
        f"{timetable.seconds // size}{unit}" for unit, size in units.items() if not timetable.seconds % size
    )


def _seats(config: Config, timetable: Timetable) -> tuple[Seat, ...]:
    return () if timetable.local else (config.orchestrator, *config.agents)


def _variables(clone: Clone, timetable: Timetable, *, on_github: bool) -> tuple[str, ...]:
    config, names = clone.config, []
    for seat in _seats(config, timetable):
        if known := BUILT_IN.get(seat.provider):
            names += [known.key_variable, known.url_variable]
        elif re.fullmatch("[a-z0-9_-]+", seat.provider) and (
            seat.provider in config.servers or is_installed(seat.provider)
        ):
            names.append(own_key_variable(seat.provider))
            names += [pin_variable(seat.provider)] if seat.provider in config.servers else []
        else:
            raise KessError(
                f"{FILE}: the model of {seat.name} names an unknown provider. Use one of "
                f"{listing(BUILT_IN, 'or')}, or add [providers.{seat.provider}] with a base_url."
            )
    names += forge_needs.variables(clone, on_github=on_github)
    return tuple(dict.fromkeys(filter(None, [*names, notices.VARIABLE])))


def _holds_kess(top: Path) -> bool:
    """Only the checkout that is running counts, or a stranger's could have its code installed beside your secrets."""
    return Path(__file__).resolve().parents[2] == top and (top / "requirements.lock").exists()


def _usable(path: Path | str) -> str:
    text = os.fsencode(path).decode("utf-8", "surrogateescape")
    if printable(text) != text or re.search("[\t\n\u2028\u2029]", text):
        raise KessError(
            f"The path {one_line(repr(text))} holds a line break, a control character or bytes that are not "
            "UTF-8, which a unit cannot carry. Rename it."
        )
    return text


def _home(variable: str, usual: str) -> Path:
    given = Path(os.environ.get(variable, ""))
    return (given if given.is_absolute() else Path.home() / usual) / "kess"


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"[:6]


def _systemd_word(word: str) -> str:
    if re.fullmatch(r"[\w/.:=-]+", word, re.ASCII):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _render(name: str, values: Mapping[str, object]) -> str:
    # Jinja's own braces are GitHub's too.
    template = Template(
        (files("kess") / "starter" / "units" / name).read_text(encoding="utf-8"),
        block_start_string="[%",
        block_end_string="%]",
        variable_start_string="[[",
        variable_end_string="]]",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    return str(template.render(values))
