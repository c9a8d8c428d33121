"""`kess init --fork`: make a clone a collective of its own, which names its parent."""

import re
import secrets
from dataclasses import asdict, dataclass

import tomlkit

from kess import config, dates
from kess.errors import KessError
from kess.git import Repository
from kess.orchestrator import site_place
from kess.orchestrator.person.acting import Act
from kess.record import agenda
from kess.record.agenda import Agenda
from kess.record.agenda_merge import Foreign
from kess.record.folder import MAX_CONFIG_BYTES, Folder
from kess.text import one_line

_URL = re.compile(r"(?P<scheme>(?:https?|ssh|git)://)(?:[^/]*@)?(?P<place>[^/@?#]+(?:/[^?#]*)?)(?:[?#].*)?")
# As in git@example.org:a/b. A host of one letter is a drive.
_SCP = re.compile(r"(?:[^/]*@)?(?P<place>[\w.-]{2,}:(?![:/]/|:)[^@?#]+)")


@dataclass(frozen=True)
class Parent:
    id: str
    name: str
    commit: str
    url: str | None


@dataclass(frozen=True)
class Forked:
    """`remote` is the git remote that leads to the parent."""

    root: str
    id: str
    name: str
    parent: Parent
    remote: str | None
    waiting: tuple[str, ...]
    commit: str | None


def fork(folder: Folder, name: str | None) -> Forked:
    # Not `acting`, which would push to the parent.
    old, git = folder.config(), Repository(folder.root)
    with folder.writing():
        git.require_ready()
        site_place.require_usable(folder, old)
        if (head := git.head()) is None:
            raise KessError("This record has no commit to fork from. Commit it first.")
        remotes = git.run("remote").splitlines()
        remote = next((name for name in (old.remote, "origin") if name in remotes), None)
        url = git.ask("config", "--get", f"remote.{remote}.url") if remote else None
        parent = Parent(old.id, old.name, head, _public(url or ""))
        text = _own_config(
            folder.read(config.FILE, MAX_CONFIG_BYTES) or "", parent, one_line(name or "", 200)
        )
        new = config.parse(text)

        current = Agenda.read(folder)
        waiting = tuple(thread.id for thread in current.threads.values() if thread.status == "pending")
        changes = Foreign(old.id, old.name, dates.stamp(dates.now())).waiting()
        for thread_id in waiting:
            current.update(thread_id, changes)
        # The agenda first: killed in between, a second try still finds the parent's id.
        if waiting:
            current.write(folder)
        folder.write(config.FILE, text)
        paths = [config.FILE, *([agenda.FILE] if folder.exists(agenda.FILE) else [])]
        commit = Act(folder, new, git).commit(paths, f"Fork from {one_line(old.name, 60)}", site=True)
    return Forked(str(folder.root), new.id, new.name, parent, remote, waiting, commit)


def _own_config(text: str, parent: Parent, name: str) -> str:
    document = tomlkit.parse(text)
    document["id"] = secrets.token_hex(4)
    if name:
        document["name"] = name
    for table, key in (("sync", "remote"), ("site", "url")):
        if key in document.get(table, {}):
            del document[table][key]
    # Or the fork would answer its parent's tickets, and post in its repositories.
    for table in ("tickets", "delivery"):
        document.pop(table, None)
    document["parent"] = {key: value for key, value in asdict(parent).items() if value}
    return tomlkit.dumps(document)


def _public(url: str) -> str | None:
    """A network URL without its credentials. A path would tell readers only about this machine."""
    if found := _URL.fullmatch(url):
        return found["scheme"] + found["place"]
    if "://" not in url and (found := _SCP.fullmatch(url)):
        return found["place"]
    return None
