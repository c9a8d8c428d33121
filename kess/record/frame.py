"""A decision frame: what is to be chosen among, by which weighted criteria, and who scores."""

import json
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kess import schemas
from kess.errors import KessError
from kess.text import decode, one_line, refuse_conflict

MAX_BYTES = 100_000


@dataclass(frozen=True)
class Frame:
    """`criteria` maps each name to its weight, and `experts` each name to its focus."""

    question: str
    context: str
    candidates: tuple[str, ...]
    criteria: Mapping[str, float]
    non_negotiables: tuple[str, ...]
    experts: Mapping[str, str]

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> "Frame":
        """From data that has no faults."""
        return cls(
            question=one_line(data.get("question", "")),
            context=one_line(data.get("context", "")),
            candidates=tuple(map(_name, data["candidates"])),
            criteria={_name(each["name"]): each["weight"] for each in data["criteria"]},
            non_negotiables=tuple(filter(None, map(_name, data.get("non_negotiables", ())))),
            experts={_name(each["name"]): one_line(each["focus"]) for each in data["experts"]},
        )


def faults(data: Mapping[str, Any]) -> list[str]:
    if found := schemas.faults(data, schemas.load("frame")):
        return found
    names = {"candidates": data["candidates"]} | {
        key: [each["name"] for each in data[key]] for key in ("criteria", "experts")
    }
    found = [
        f"{key}: each needs a name of its own"
        for key, each in names.items()
        if len({_name(name).casefold() for name in each} - {""}) < len(each)
    ]
    finite = all(each["weight"] < math.inf for each in data["criteria"])
    return found if finite else [*found, "criteria: each weight must be a plain number"]


def read(path: Path) -> dict[str, Any]:
    """A file that a person names on the command line, in TOML, JSON or YAML by its ending."""
    import yaml

    with path.expanduser().open("rb") as file:
        if len(raw := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise KessError(f"{path.name} is past the limit of {MAX_BYTES:,} bytes for a frame.")
    refuse_conflict(text := decode(raw, path.name), path.name)
    parse: Any = {".toml": tomllib.loads, ".json": json.loads}.get(path.suffix.lower(), yaml.safe_load)
    try:
        data = parse(text)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise KessError(f"{path.name} cannot be read: {one_line(str(error), 300)}.") from None
    if found := faults(data):
        raise KessError(
            f"{path.name} is no decision frame: {'; '.join(found[:3])}. Put names in quotes if in doubt."
        )
    return dict(data)


def _name(text: str) -> str:
    # Names become keys and choices of a schema, where some services take no quotation mark or backslash.
    return one_line(text, 200).replace('"', "'").replace("\\", "/")
