"""Which prompts a record uses: its own, then its catalog's, then the packaged ones."""

from collections.abc import Iterator

from kess.config import Config
from kess.deliberation.prompts import Prompt, Prompts, name_of, packaged
from kess.deliberation.protocols import installed
from kess.errors import KessError, file_faults
from kess.models.providers import scrub
from kess.orchestrator.calling import catalog
from kess.record.folder import Folder
from kess.text import decode, did_you_mean, listing, one_line, refuse_conflict

FOLDER = "prompts"
MAX_BYTES = 64_000
_SHIPPED = Prompts(brought=installed.brought)


def load(folder: Folder, config: Config) -> Prompts:
    """Raises KessError for a template or a catalog that is wrong."""
    with file_faults():
        own = dict(_own(folder))
    return Prompts((own, dict(_pinned(config))), installed.brought)


def _own(folder: Folder) -> Iterator[tuple[str, Prompt]]:
    for file in sorted(filter(_is_template, folder.names(FOLDER))):
        path = folder.path(f"{FOLDER}/{file}")
        place = f"{FOLDER}/{one_line(file)}"
        form = _form(file, place)
        # Opening a named pipe would wait for ever.
        if not path.is_file():
            raise KessError(f"{place} is not a plain file. Put a template in its place.")
        yield form, _checked(form, folder.read_bytes(place, MAX_BYTES) or b"", place)


def _pinned(config: Config) -> Iterator[tuple[str, Prompt]]:
    if not (config.catalog or config.catalog_commit):
        return
    for file in catalog.read(config.catalog, config.catalog_commit, MAX_BYTES):
        if not _is_template(file.name):
            continue
        place = f"The catalog's {FOLDER}/{file.name}"
        if file.is_link:
            raise KessError(f"{place} is a link, and kess follows none. Pin a commit that has the real file.")
        form = _form(file.name, place)
        yield form, _checked(form, file.data, place)


def _is_template(file: str) -> bool:
    """False for a README, and for what editors and file managers leave behind."""
    lowered = file.lower()
    return not (
        lowered.partition(".")[0] == "readme"
        or lowered.startswith((".", "#"))
        or lowered.endswith(("~", ".bak", ".orig"))
        or lowered in ("thumbs.db", "desktop.ini")
    )


def _form(file: str, place: str) -> str:
    """The file's name without `.md`. A misnamed one is refused, since its author would think that it was used."""
    form = file.removesuffix(".md")
    if form != file and _SHIPPED.originals(name_of(form)):
        return form
    names = sorted({*map(name_of, packaged()), *map(name_of, installed.brought(name_of(form)))})
    endings = (".brief.md", ".md") if "brie" in file.lower() else (".md",)
    nearest = did_you_mean(file, (name + ending for name in names for ending in endings), 0.7)
    hint = nearest or f" The prompts are {listing(names)}."
    raise KessError(
        f"{place} is not the name of a prompt.{hint} "
        "Name it NAME.md or NAME.brief.md, or move it out of that folder."
    )


def _checked(form: str, data: bytes, place: str) -> Prompt:
    text = decode(data, place)
    refuse_conflict(text, place)
    # First, since the message for any other fault might quote the key.
    if scrub(text) != text:
        number = next((n for n, line in enumerate(text.split("\n"), 1) if scrub(line) != line), 1)
        raise KessError(
            f"{place}, line {number}: this holds one of your API keys, which would be sent and committed. "
            "Take the key out."
        )
    prompt = Prompt(place, text)
    _SHIPPED.require_fit(form, prompt)
    return prompt
