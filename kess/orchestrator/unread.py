"""For `kess doctor`: what `[record] folders` and `[documents] paths` bring in, and what they pass over."""

from collections.abc import Iterator, Sequence

from kess.config import Config
from kess.errors import KessError
from kess.git import tracked
from kess.record import folders
from kess.record.folder import Folder
from kess.record.front_matter import is_markdown
from kess.text import counted, listing, one_line
from kess.views import documents, references
from kess.views.standing import Standing

_OTHER_FORMATS = (".adoc", ".asciidoc", ".rst", ".org", ".txt", ".textile", ".docx")
_MOST_NAMED = 5


def of_folders(folder: Folder, config: Config) -> str:
    """Raises KessError where the agents would be briefed wrongly: for an empty folder, or a link that is dropped."""
    read = folders.files(folder)
    below = tuple(f"{home}/" for home in config.folders)
    known, loose = (
        [name for name in tracked.listed(folder.root, which) if name.startswith(below)]
        for which in ("--cached", "--others")
    )
    empty = [home for home in config.folders if not any(name.startswith(f"{home}/") for name in read)]
    faults = _named("No Markdown is read in", empty, "Check the name, and `git add` its files.")
    faults += list(_ambiguous(Standing(folder, config)))[:_MOST_NAMED]
    others = [name for name in (*known, *loose) if name.lower().endswith(_OTHER_FORMATS)]
    said = [f"{counted(len(read), 'file')} read.", *faults, *_untracked(loose)]
    said += _named("Only Markdown is read, and not", others, "Convert what the agents should know.")
    if faults:
        raise KessError(" ".join(said))
    return " ".join(said).removesuffix(".")


def of_documents(folder: Folder, config: Config) -> str:
    """A pattern that matches nothing is no fault, since a draft may be about to write its file."""
    kept = documents.listed(folder, config)
    idle = [path for path in config.documents if not any(tracked.matches(name, path) for name in kept)]
    loose = [name for name in tracked.listed(folder.root, "--others") if not documents.bar(config, name)]
    said = [f"{counted(len(kept), 'document')}."]
    said += _named("No document matches", idle, "Check the name, unless it is still to be written.")
    return " ".join(said + _untracked(loose)).removesuffix(".")


def _ambiguous(standing: Standing) -> Iterator[str]:
    for source, _, named, others in references.links_in(standing.summaries):
        if len(others) > 1:
            yield one_line(
                f"The link to {named} in {source} is dropped, as it may mean {listing(others[:_MOST_NAMED], 'or')}. "
                "Link to the file, or renumber one."
            )


def _untracked(names: Sequence[str]) -> list[str]:
    markdown = [name for name in names if is_markdown(name)]
    return _named("Git does not track", markdown, "Only what you `git add` is read.")


def _named(opening: str, names: Sequence[str], advice: str) -> list[str]:
    shown = [one_line(name, 200) for name in sorted(names)[:_MOST_NAMED]]
    if len(names) > len(shown):
        shown.append(f"{len(names) - len(shown):,} more")
    return [f"{opening} {listing(shown)}. {advice}"] if names else []
