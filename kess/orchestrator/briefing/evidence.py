"""What the agents may read: the folders of --context, and with --research the web."""

import hashlib
import json
import logging
import os
import re
from dataclasses import replace
from pathlib import Path

from kess.deliberation.tools import Toolbox
from kess.errors import KessError
from kess.evidence import sources
from kess.evidence.files import Files
from kess.evidence.kit import Kit, open_web, searches_by_itself
from kess.evidence.sources import Source
from kess.orchestrator.options import Options
from kess.record.folder import SCRATCH, Folder
from kess.record.minutes import Plan
from kess.text import listing

log = logging.getLogger("kess")


def gather(folder: Folder, options: Options, plan: Plan, earlier: Plan | None) -> tuple[Plan, Toolbox | None]:
    """The plan with its `sources` and `research` filled in, and the tools for it. Raises KessError."""
    if options.research:
        _searxng(plan)
    if options.dry_run and options.context:
        labels = (
            sources.label_of(g) if sources.is_url(g) else sources.local(g).label for g in options.context
        )
        return replace(plan, sources=tuple(labels), research=options.research), None
    found = list(dict.fromkeys(_source(folder, given) for given in options.context))
    research = options.research
    if earlier and (earlier.sources or earlier.research):
        kept, researched = _remembered(folder, plan)
        found, research = found or kept, research or researched
        if (earlier.sources and not found) or (earlier.research and not research):
            log.warning(
                "%s was begun with --context or --research that this clone does not know or cannot find, "
                "and goes on without. Give them again to have them used.",
                plan.conversation,
            )
    if not (found or research):
        return plan, None
    plan = replace(plan, sources=tuple(source.label for source in found), research=research)
    web = open_web(_searxng(plan)) if research else None
    toolbox = Kit(Files(found) if found else None, web)
    if not options.dry_run:
        note = {"sources": [[source.label, str(source.root)] for source in found], "research": research}
        folder.write(f"{_home(folder)}/{plan.conversation}.json", json.dumps(note))
    return plan, toolbox


def _searxng(plan: Plan) -> str:
    url = os.environ.get("SEARXNG_URL", "").strip()
    if url and not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", url):
        raise KessError("SEARXNG_URL is not a usable address. Write it as http://HOST:PORT, with no query.")
    if not url and (unable := [seat.name for seat in plan.agents if not searches_by_itself(seat)]):
        raise KessError(
            f"--research has no way to search for {listing(unable)}. Set SEARXNG_URL to the address of a "
            "SearXNG server, or seat Anthropic's models, which search by themselves."
        )
    return url


def _source(folder: Folder, given: str) -> Source:
    if sources.is_url(given):
        return sources.cloned(given, folder.path(f"{_home(folder)}/clones"))
    return sources.local(given)


def _remembered(folder: Folder, plan: Plan) -> tuple[list[Source], bool]:
    try:
        note = json.loads(folder.path(f"{_home(folder)}/{plan.conversation}.json").read_bytes())
        found = [Source(label, Path(root)) for label, root in note["sources"]]
        if all(source.root.is_dir() for source in found):
            return found, note["research"] is True
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return [], False


def _home(folder: Folder) -> str:
    """Named after this very folder on this disk, so that a .kess/ that came with a clone opens nothing."""
    # Inodes alone could be guessed, in a fresh container above all.
    made = folder.scratch(".gitignore").stat()
    here = (str(folder.root), folder.root.stat().st_ino, made.st_ino, made.st_ctime_ns)
    return f"{SCRATCH}/context/{hashlib.sha256(ascii(here).encode()).hexdigest()[:16]}"
