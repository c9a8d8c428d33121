"""What a repository holds that a record could use, and the lines of kess.toml that would bring it in."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from kess.config import Config
from kess.errors import KessError
from kess.git import tracked
from kess.record import pages
from kess.record.folder import Folder
from kess.site_folder import DEFAULT as SITE

# A briefing has room for only a few documents.
MOST_DOCUMENTS = 5
_ELSEWHERE = re.compile(
    rf"(conversations|proposals|state|prompts|{SITE})/"
    r"|(.*/)?(\.[^/]*|node_modules|vendor|third[-_]party|tests?|testdata|fixtures|examples?|templates?)/",
    re.IGNORECASE,
)
_DECISION_FOLDER = re.compile(r"(.*[-_ ])?(adrs?|decisions?|decision[-_ ]?(records?|log))", re.IGNORECASE)
_NUMBERED = re.compile(r"(adr[-_]?)?\d{3,4}[-_]", re.IGNORECASE)
_DECISION_HEADING = re.compile(r"^#+ *Decision( Outcome)?\s*$", re.IGNORECASE | re.MULTILINE)
_NO_DECISION = re.compile(r"(readme|index)\.|.*template", re.IGNORECASE)
# Words in a file's name, with the likeliest first.
_DOCUMENT_WORDS = (
    "policy policies position roadmap principles governance strategy vision manifesto "
    "guidelines conventions standards handbook protocol architecture"
)
_MAX_BYTES = 200_000


@dataclass(frozen=True)
class Survey:
    """Only what the config does not yet say. `untracked` are those of them that kess reads after a `git add`."""

    decision_folders: tuple[str, ...]
    likely_documents: tuple[str, ...]
    untracked: tuple[str, ...]
    # Where the site could go, if site/ is someone else's.
    site_folder: str | None


def survey(folder: Folder, config: Config) -> Survey:
    known = set(tracked.markdown(folder.root))
    others = [name for name in tracked.listed(folder.root, "--others") if name.lower().endswith(".md")]
    loose = {name for name in others if tracked.is_open(folder.root, name)}
    names = sorted(name for name in known | loose if not _ELSEWHERE.match(name))
    folders = [] if config.folders else _decision_folders(folder, names)
    prefixes = tuple(f"{home}/" for home in (*folders, *config.folders, config.site_folder))
    outside = [name for name in names if not name.startswith(prefixes)]
    documents = [] if config.documents else _likely_documents(outside)
    untracked = [home for home in folders if not any(name.startswith(f"{home}/") for name in known)]
    untracked += [name for name in documents if name in loose]
    return Survey(tuple(folders), tuple(documents), tuple(untracked), other_site(folder, config.site_folder))


def config_lines(found: Survey) -> str:
    settings = (
        ("record", "folders", found.decision_folders),
        ("documents", "paths", found.likely_documents),
        ("site", "folder", found.site_folder),
    )
    tables = [
        f"[{table}]\n{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for table, key, value in settings
        if value
    ]
    return "".join(tables)


def _decision_folders(folder: Folder, names: Sequence[str]) -> list[str]:
    """Those that are called so, or whose numbered files have a section for the decision."""
    by_home = defaultdict(list)
    for name in names:
        home, file = posixpath.split(name)
        if home and not _NO_DECISION.match(file):
            by_home[home].append(name)
    found: list[str] = []
    for home, files in sorted(by_home.items()):
        if any(home.startswith(f"{above}/") for above in found):
            continue
        numbered = [name for name in files if _NUMBERED.match(posixpath.basename(name))]
        is_called_so = _DECISION_FOLDER.fullmatch(posixpath.basename(home))
        if is_called_so or any(_has_decision(folder, name) for name in numbered[:3]):
            found.append(home)
    return found


def _has_decision(folder: Folder, name: str) -> bool:
    with suppress(KessError):
        return bool(_DECISION_HEADING.search(folder.read(name, _MAX_BYTES) or ""))
    return False


def _likely_documents(names: Sequence[str]) -> list[str]:
    """At the top or one folder down, by their names."""
    ranked = []
    for name in names:
        words = re.findall("[a-z]+", posixpath.basename(name).lower())
        ranks = [rank for rank, word in enumerate(_DOCUMENT_WORDS.split()) if word in words]
        if ranks and name.count("/") <= 1:
            ranked.append((name.count("/"), ranks[0], name))
    return [name for *_, name in sorted(ranked)[:MOST_DOCUMENTS]]


def other_site(folder: Folder, present: str = SITE) -> str | None:
    """A free name for the site's folder, if it is site/ and that is someone else's."""
    if present != SITE or all(pages.is_generated(folder, name) for name in folder.walk(SITE)):
        return None
    name, number = "kess-site", 1
    while name in folder.names(""):
        number += 1
        name = f"kess-site-{number}"
    return name
