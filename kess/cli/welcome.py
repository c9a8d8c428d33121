"""What `init` prints: on one screen, what it made, what it found, and what to do next."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from kess.cli import output
from kess.config import FILE, Config
from kess.orchestrator.person import rosters
from kess.orchestrator.person.founding import Founded, Listed
from kess.record.folder import Folder
from kess.text import counted, listing, one_line

_MOST_THREADS = 3


def say(founded: Founded) -> None:
    config = Folder(Path(founded.root)).config()
    _files(founded, f"{config.site_folder}/")
    _threads("Would run, in this order:", founded.would_run)
    _threads("Waiting on a person:", founded.waiting, founded.found.open_proposals)
    if founded.found.proposals and FILE in founded.created:
        output.say(
            "\nAll Markdown in proposals/ counts as kess's proposals, and is on its site. "
            "If it is something else,\nmove it to another folder, and run `kess site build` before you publish."
        )
    for cause in founded.quiet:
        output.say(f"\n{cause}")
    _config_lines(founded)
    _steps(founded, config)


def _files(founded: Founded, site: str) -> None:
    created = [path.removesuffix(".gitkeep") for path in founded.created if not path.startswith(site)]
    if pages := len(founded.created) - len(created):
        created.append(f"{site} ({counted(pages, 'file')})")
    counts = {
        "conversation": founded.found.conversations,
        "proposal": founded.found.proposals,
        "open thread": founded.found.open_threads,
        "decision folder": len(founded.suggested.decision_folders),
        "likely document": len(founded.suggested.likely_documents),
    }
    found = [counted(count, noun) for noun, count in counts.items() if count]
    if founded.suggested.site_folder:
        found.append("a site of your own")
    rows = {"created": ", ".join(created), "kept": ", ".join(founded.kept), "found": ", ".join(found)}
    if founded.committed:
        rows["committed"] = f"{counted(len(founded.committed), 'file')} of the record that it found"
    output.labelled(rows)


def _threads(heading: str, threads: Sequence[Listed], proposals: int = 0) -> None:
    if not (threads or proposals):
        return
    output.say(f"\n{heading}")
    shown = threads[:_MOST_THREADS]
    output.columns([(f"  {one_line(thread.id, 60)}", one_line(thread.title, 80)) for thread in shown])
    rest = []
    if len(threads) > len(shown):
        rest.append(f"{counted(len(threads) - len(shown), 'more thread')} (`kess thread list`)")
    if proposals:
        rest.append(f"{counted(proposals, 'proposal')} (`kess proposal list`)")
    if rest:
        output.say(f"  {listing(rest)}")


def _config_lines(founded: Founded) -> None:
    suggested = founded.suggested
    purposes = {
        "brief your decision records": suggested.decision_folders,
        "keep your documents": suggested.likely_documents,
        "move kess's pages out of your site": suggested.site_folder,
    }
    if wanted := [purpose for purpose, found in purposes.items() if found]:
        output.say(f"\nTo {listing(wanted)}, add to kess.toml:")
        for line in founded.add_to_config.splitlines():
            output.say(f"  {line}")


def _steps(founded: Founded, config: Config) -> None:
    output.say(f"\nThe record is {founded.root}. There, say what it is for in CHARTER.md, then:")
    suggested, steps = founded.suggested, []
    if suggested.untracked:
        steps.append(
            (shlex.join(["git", "add", "--", *suggested.untracked]), "kess reads only tracked files")
        )
    steps += rosters.preparations(config)
    steps.append(("kess doctor --call", "tries each seat with tiny requests, and says the cost first"))
    if founded.would_run:
        steps.append(("kess run", ""))
    elif founded.found.conversations or suggested.decision_folders or suggested.likely_documents:
        steps.append(('kess ask "A question of yours?"', "the agents are briefed with your notes"))
    else:
        steps += [('kess thread add "A question worth asking?"', ""), ("kess run", "")]
    output.columns([(f"  {command}", f"# {why}" if why else "") for command, why in steps])
