"""Stored values into dataclasses.

The annotations are the check. The JSON Schemas describe all that kess writes, and require keys that a reader can
do without.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from kess.text import printable

# Past this a count or a sum of money is no longer exact, and soon no longer finite.
_LARGEST = 2**53

T = TypeVar("T")
Fits = Callable[[Any], bool]


def build(kind: type[T], values: Mapping[str, Any], **typed: Any) -> T:
    """An instance from `values`, whose unknown keys are passed over, and from `typed`, which take their place.

    Raises TypeError for a value that is missing or of another type than its field.
    """
    given = dict(typed)
    for name, fits in _checks(kind):  # type: ignore[arg-type]
        if name not in given and name in values:
            given[name] = values[name]
        if name in given and not fits(given[name]):
            raise TypeError(name)
    return kind(**given)


def known(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that are fields of this dataclass, without the control characters that an escape can spell."""
    kept = {name: values[name] for name in field_names(kind) if name in values}
    return {name: printable(value) if isinstance(value, str) else value for name, value in kept.items()}


@cache
def field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))


@cache
def _checks(kind: type) -> list[tuple[str, Fits]]:
    return [(name, _check_for(hint)) for name, hint in get_type_hints(kind).items()]


def _check_for(hint: Any) -> Fits:
    """A function that says whether a value fits this annotation."""
    origin = get_origin(hint)
    inner = [_check_for(argument) for argument in get_args(hint) if argument is not ...]
    if hint is Any:
        return lambda value: True
    if hint in (int, float):
        return lambda value: type(value) in (int, hint) and -_LARGEST < value < _LARGEST
    if origin is UnionType:
        first, second = inner
        return lambda value: first(value) or second(value)
    if origin in (tuple, Sequence):
        return lambda value: isinstance(value, list | tuple) and all(map(inner[0], value))
    if origin is Mapping:
        return lambda value: isinstance(value, dict) and all(map(inner[1], value.values()))
    return lambda value: isinstance(value, hint)
