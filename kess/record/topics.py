"""The names of topics, and the file in which a person renames and merges them."""

from collections.abc import Mapping

from kess import syntax
from kess.errors import KessError
from kess.record.folder import Folder
from kess.text import folded, one_line

FILE = "state/topics.toml"
MAX_BYTES = 1_000_000
NAME_CHARS = 60


def tidied(name: str) -> str:
    return one_line(name, NAME_CHARS).strip(" .")


def key_of(name: str) -> str:
    """Names that differ only in case, accents or spacing are one topic."""
    return folded(tidied(name))


def read(folder: Folder) -> dict[str, str]:
    """By the key of a former name, or by a conversation's id, the topic that a person has put it under. Raises KessError."""
    text = folder.read(FILE, MAX_BYTES)
    if text is None:
        return {}
    moved: dict[str, str] = {}
    for typed, members in syntax.from_toml(text, FILE).items():
        listed = [members] if isinstance(members, str) else members
        if not (tidied(typed) and isinstance(listed, list) and all(isinstance(item, str) for item in listed)):
            raise KessError(
                f'{FILE}: write each line as "New name" = ["Old name"]. "{one_line(typed, 60)}" is not so.'
            )
        for member in listed:
            # An id is longer than any name, and is kept whole.
            for key in {key_of(member), member.strip()} if len(member) <= NAME_CHARS else {member.strip()}:
                if moved.setdefault(key, tidied(typed)) != tidied(typed):
                    raise KessError(f'{FILE}: "{one_line(member, 80)}" is under two topics. Keep one.')
        moved.setdefault(key_of(typed), tidied(typed))
    return moved


def current(name: str, moved: Mapping[str, str]) -> str:
    """What a topic is called today, through any number of renamings."""
    seen = set()
    while key_of(name) in moved and key_of(name) not in seen:
        seen.add(key_of(name))
        name = moved[key_of(name)]
    return name
