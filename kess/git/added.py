"""The day on which each file of a folder was first committed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from kess.git.repository import Repository

# A person's own git config must change neither what is listed nor how. Only exact renames are followed, since the
# others would have a partial clone fetch files.
_LOG = (
    *("-c", "log.follow=false", "log", "--no-show-signature", "--no-color", "--topo-order", "--root"),
    *("--relative", "--full-diff", "-M100%", "--diff-filter=AR", "--name-status", "-z"),
    "--format=%x00%at %P",
)


def days(git: Repository, folders: Sequence[str]) -> dict[str, str]:
    """By path, the author's date in UTC. A file that is older than a shallow clone's history has none."""
    shallow = is_shallow(git)
    places = set(folders)
    while True:
        found, origins = _traced(git, sorted(places), shallow)
        below = tuple(f"{place}/" for place in places)
        # A file that was moved in has the rest of its history in another place.
        elsewhere = {name for name in origins if not f"{name}/".startswith(below)}
        if not elsewhere:
            return found
        places |= {name.rpartition("/")[0] or name for name in elsewhere}


def is_shallow(git: Repository) -> bool:
    return git.ask("rev-parse", "--is-shallow-repository") == "true"


def history_key(git: Repository) -> str:
    """A text that changes with a commit, and when a shallow clone is deepened. Empty before the first commit."""
    said = git.ask("rev-parse", "--git-path", "shallow", "--verify", "--quiet", "HEAD") or ""
    place, _, head = said.rpartition("\n")
    boundary = git.root / place
    return head + boundary.read_text() if boundary.is_file() else head


def _traced(git: Repository, places: Sequence[str], shallow: bool) -> tuple[dict[str, str], set[str]]:
    """The days of the files in these places, and the names that they had before."""
    below = tuple(f"{place}/" for place in places)
    found: dict[str, str] = {}
    origins = set()
    for header, old, new in reversed(list(_arrivals(git.run(*_LOG, "HEAD", "--", *places)))):
        if not f"{new}/".startswith(below):
            continue
        seconds, _, parents = header.partition(" ")
        if old:
            origins.add(old)
            found[new] = found.get(old, "")
        elif parents or not shallow:
            with suppress(ValueError, OverflowError, OSError):
                found[new] = datetime.fromtimestamp(int(seconds), UTC).date().isoformat()
    return {name: day for name, day in found.items() if day}, origins


def _arrivals(output: str) -> Iterator[tuple[str, str, str]]:
    """Newest first: a commit's time and parents, a file's old name if it had one, and its new name."""
    fields, header = iter(output.split("\0")), ""
    for field in fields:
        status = field.strip()
        if status == "A":
            yield header, "", next(fields)
        elif status == "R100":
            yield header, next(fields), next(fields)
        elif status:
            header = status
