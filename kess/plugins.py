"""Entry points: what installed packages add. Only a name that is not built in is ever looked up here."""

from functools import cache
from typing import TYPE_CHECKING

from kess.errors import KessError
from kess.text import listing, one_line

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

PROTOCOLS = "kess.protocols"
PROVIDERS = "kess.providers"


def names(group: str) -> list[str]:
    """Found without running any plugin's code."""
    return sorted({point.name for point in _points(group)})


def load(group: str, name: str) -> object:
    """What an installed name points at."""
    point, *rivals = (point for point in _points(group) if point.name == name)
    if rivals:
        packages = listing(sorted(map(_package, (point, *rivals))))
        raise KessError(f"The packages {packages} each add {name} to {group}. Keep only one of them.")
    try:
        return point.load()
    except (Exception, SystemExit) as error:
        raise broken(group, name, f"failed to load ({type(error).__name__}: {error})") from error


def broken(group: str, name: str, fault: str) -> KessError:
    package = next(_package(point) for point in _points(group) if point.name == name)
    return KessError(
        f"The plugin {name} in {group} {one_line(fault, 600)}. Mend or reinstall the package {package}."
    )


def traced(error: Exception) -> str:
    """An error's type and line. Its own words stay out of the record, since they may hold an address."""
    from traceback import walk_tb

    *_, (frame, line) = walk_tb(error.__traceback__)
    return f"{type(error).__name__} in {frame.f_globals.get('__name__')}, line {line}"


def _package(point: "EntryPoint") -> str:
    return point.dist.name if point.dist else point.module


@cache
def _points(group: str) -> tuple["EntryPoint", ...]:
    # Imported late, like the scan itself: a record that uses only what is built in pays for neither.
    from importlib.metadata import entry_points

    try:
        return tuple(entry_points(group=group))
    except (TypeError, ValueError) as error:
        raise KessError(
            f"An installed package has a damaged entry_points.txt ({one_line(str(error), 200)}). Reinstall it."
        ) from error
