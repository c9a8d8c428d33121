"""`kess init`: make a folder a record, adding what it lacks and overwriting nothing."""

import json
import logging
import secrets
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from kess import config, dates
from kess.errors import KessError
from kess.git import GitError, Repository
from kess.orchestrator import queue, site_place
from kess.orchestrator.person import rosters, survey
from kess.orchestrator.site import rebuild_site
from kess.orchestrator.situation import why_held_back
from kess.record import agenda, conversation, pauses, proposals, waiting
from kess.record.folder import CHARTER, Folder
from kess.text import counted, one_line

_HOMES = ("conversations", "proposals", "state")

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Listed:
    id: str
    title: str


@dataclass(frozen=True)
class Counts:
    conversations: int
    proposals: int
    open_proposals: int
    open_threads: int


@dataclass(frozen=True)
class Founded:
    """Of an agenda that was there, `would_run` is in the order of the runs, and `waiting` waits on a person.

    `committed` are the record's files that were there before init made its repository. `quiet` says what
    would keep Kess quiet, and `add_to_config` has the lines of kess.toml for what is `suggested`.
    """

    root: str
    created: tuple[str, ...]
    kept: tuple[str, ...]
    commit: str | None
    committed: tuple[str, ...]
    found: Counts
    would_run: tuple[Listed, ...]
    waiting: tuple[Listed, ...]
    quiet: tuple[str, ...]
    suggested: survey.Survey
    add_to_config: str


def found(root: Path, name: str | None, model: str | None = None, roster: str | None = None) -> Founded:
    """`model` takes every seat, or else the models of the named `roster` do."""
    settings = _settings(root, model, roster)
    if root.exists() and not root.is_dir():
        raise KessError(f"{root} is a file. Name a folder.")
    root.mkdir(parents=True, exist_ok=True)
    folder = Folder(root.resolve())
    git = Repository(folder.root)
    is_new = git.ask("rev-parse", "--git-dir") is None or _is_ignored(git)
    if is_new:
        branch = [] if git.ask("config", "init.defaultBranch") else ["--initial-branch=main"]
        git.run("init", "--quiet", *branch)
    git.require_ready()

    # Or else kess's first pages would go into someone's own site.
    if elsewhere := survey.other_site(folder):
        settings += f'\n[site]\nfolder = "{elsewhere}" # since site/ is taken\n'
    quoted = json.dumps(one_line(name or folder.root.name, 200), ensure_ascii=False)
    starters = {
        config.FILE: settings.replace("@ID@", secrets.token_hex(4)).replace("@NAME@", quoted),
        CHARTER: _starter("CHARTER.md"),
        agenda.FILE: "[]\n",
    }
    for home in ("conversations", "proposals"):
        if folder.names(home) in ([], [".gitkeep"]):
            starters[f"{home}/.gitkeep"] = ""
    kept = tuple(file for file in starters if folder.exists(file))
    if config.FILE in kept:
        site_place.require_usable(folder, folder.config())
    created = [file for file in starters if file not in kept]
    with folder.writing():
        untracked = _untracked(folder, git)
        # In a repository that was there, what is committed is the person's choice.
        committed = untracked if is_new else []
        for file in created:
            folder.write(file, starters[file])
        if created:
            # Where the site's folder is someone's own, this also warns of that.
            created += rebuild_site(folder, folder.config()).changed
        try:
            commit = git.commit([*created, *committed], "Start a kess record")
        except GitError as error:
            raise KessError(f"The record's files are written, but not committed. {error}") from None
    if not is_new and (documents := list(filter(_is_conversation, untracked))):
        log.warning(
            "`kess cite` needs a commit, and %s had none. Run: git add conversations && git commit",
            counted(len(documents), "conversation"),
        )
    return _report(folder, tuple(created), kept, commit, tuple(committed))


def _report(
    folder: Folder,
    created: tuple[str, ...],
    kept: tuple[str, ...],
    commit: str | None,
    committed: tuple[str, ...],
) -> Founded:
    settings, now = folder.config(), dates.now()
    orchestrator = settings.orchestrator.name
    threads, undecided = _open_threads(folder), proposals.undecided(folder, settings.id)
    due = queue.due(threads, orchestrator, now)
    quiet = ["The record is paused, until `kess unpause`."] if pauses.current(folder, settings.id) else []
    if settings.questions_per_week and (held_back := why_held_back(len(undecided), 0, now)):
        quiet.append(held_back)
    suggested = survey.survey(folder, settings)
    return Founded(
        root=str(folder.root),
        created=created,
        kept=kept,
        commit=commit,
        committed=committed,
        found=Counts(
            conversations=len(conversation.files(folder)),
            proposals=len(proposals.files(folder)),
            open_proposals=len(undecided),
            open_threads=len(threads),
        ),
        would_run=tuple(Listed(thread.id, one_line(thread.title, 200)) for thread in due),
        waiting=tuple(Listed(item.id, item.title) for item in waiting.on_a_person(threads, (), orchestrator)),
        quiet=tuple(quiet),
        suggested=suggested,
        add_to_config=survey.config_lines(suggested),
    )


def _settings(root: Path, model: str | None, roster: str | None) -> str:
    text = _starter(config.FILE)
    if (roster or model is not None) and (root / config.FILE).exists():
        flag = "--roster" if roster else "--model"
        raise KessError(f"There is a {config.FILE} already. Change its models there, and leave out {flag}.")
    if roster:
        return rosters.with_roster(text, roster)
    if model is not None:
        text = rosters.with_model(text, config.model_named(model, "--model"))
        config.parse(text.replace("@ID@", "0" * 8).replace("@NAME@", '"Trial"'))
    return text


def _untracked(folder: Folder, git: Repository) -> list[str]:
    """The record's own files that git does not know, without those that are hidden or that it ignores."""
    own = {config.FILE, CHARTER, *(name for home in _HOMES for name in folder.walk(home))}
    listed = git.run("ls-files", "-z", "--others", "--exclude-standard", "--", config.FILE, CHARTER, *_HOMES)
    return [name for name in listed.split("\0") if name in own]


def _is_conversation(name: str) -> bool:
    return name.startswith("conversations/") and conversation.is_document(name)


def _open_threads(folder: Folder) -> list[agenda.Thread]:
    try:
        every = agenda.Agenda.read(folder).threads.values()
    except KessError as error:
        # The record is made all the same, and nothing in it can be lost to an agenda that was not read.
        log.warning("No run can start until the agenda is mended. %s", error)
        return []
    threads = [thread for thread in every if thread.status not in agenda.CLOSED]
    for doubt in filter(None, (thread.doubt() for thread in threads)):
        log.warning("%s", doubt)
    return threads


def _is_ignored(git: Repository) -> bool:
    """A folder that the repository around it ignores gets a repository of its own."""
    # check-ignore takes no pathspec options, literal ones included.
    return git.ask("--no-literal-pathspecs", "check-ignore", "--quiet", ".") is not None


def _starter(name: str) -> str:
    return (files("kess") / "starter" / name).read_text(encoding="utf-8")
