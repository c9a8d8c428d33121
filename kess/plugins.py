"""Entry points: what installed packages add. Only a name that is not built in is ever looked up here."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from traceback import walk_tb

from kess.errors import KessError
from kess.text import listing, one_line

PROTOCOLS = "kess.protocols"
PROVIDERS = "kess.providers"


def names(group: str) -> list[str]:
    """The names that installed packages add to a group, found without running any plugin's code."""
    return sorted({point.name for point in _points(group)})


def load(group: str, name: str) -> object:
    """What an installed name points at."""
    points = _named(group, name)
    if len(points) > 1:
        packages = listing(sorted(_package(point) for point in points))
        raise KessError(f"The packages {packages} each add {name} to {group}. Keep only one of them.")
    try:
        return points[0].load()
    except (Exception, SystemExit) as error:
        raise broken(group, name, f"failed to load ({type(error).__name__}: {error})") from error


def broken(group: str, name: str, fault: str) -> KessError:
    """The error for a plugin at fault, naming its package. `fault` ends the sentence "The plugin …"."""
    package = _package(_named(group, name)[0])
    return KessError(
        f"The plugin {name} in {group} {one_line(fault, 600)}. Mend or reinstall the package {package}."
    )


def traced(error: Exception) -> str:
    """An error's type and line. Its own words stay out of the record, since they may hold an address."""
    frame, line = list(walk_tb(error.__traceback__))[-1]
    return f"{type(error).__name__} in {frame.f_globals.get('__name__')}, line {line}"


def _named(group: str, name: str) -> list[EntryPoint]:
    return [point for point in _points(group) if point.name == name]


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


@cache
def _points(group: str) -> tuple[EntryPoint, ...]:
    try:
        return tuple(entry_points(group=group))
    except (TypeError, ValueError) as error:
        raise KessError(
            f"An installed package has a damaged entry_points.txt ({one_line(str(error), 200)}). Reinstall it."
        ) from error
