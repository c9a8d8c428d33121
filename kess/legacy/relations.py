"""How one decision record names another, in words such as "Superseded by ADR-0005"."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from kess.legacy.outline import SHORT, bare

RELATION = re.compile(
    r"(?<![\w/.-])(?P<verb>super[sc]ede|replace|amend|refine|clarif)(?:i?e?s|(?P<by>i?e?d"
    r"(?: in part| partly| partially)?(?: \(?(?:on )?\d{4}-\d\d-\d\d\)?)?[ _-]by))(?![^\W_])",
    re.I,
)
_IN_PART = re.compile(r"§|['’]s |\b(partly|partial(ly)?|in part|parts? of|only|section|phase|clause)\b", re.I)
_DENIED = re.compile(r"\b(not|never|neither|nor|may|might|will|would)( be)? $", re.I)
# One record that is named after a relation: by a link, by its file or by its number.
_REFERENCE = re.compile(
    # What stands between two, ids of other kinds such as D103 included.
    r"(?:[\s:,&*_`\"'{-]|/ |\b(?:and|parts? of|the|(?!ADR)[A-Z]{1,3}\d++)\b|\[(?=\[|[\"']))*+(?:"
    r"(?:ADR[ -]?)?\[(?P<words>[^\]]{0,300}+)\](?:\( *+<?(?P<target>[^()<>]{0,300}+)>?\))?"
    r"|(?P<file>[\w./-]{1,200}\.md)\b"
    # Neither a day, nor a count such as "3 scripts".
    r"|(?!\d{4}-\d\d-\d\d|[1-9]\d*+ (?!and\b|on\b)(?-i:[a-z]))"
    r"(?:(?:ADR|MADR|decision|record)s?[ _-]?)?#?(?P<number>\d{1,5})\b(?:-[\w-]++)?"
    r")(?: \([^()]{0,200}+\))?",
    re.I,
)
_NUMBER = re.compile(r"(?!\d{4}[-_.]\d\d(?!\w))(?:[a-z]{0,3}dr[-_ ]?)?#?(\d{1,5})(?![^\W_])", re.I)


def stated(text: str, name: str) -> Iterator[tuple[str, str, str]]:
    """Each relation with a path and a number, in the file `name`. To supersede a part is to amend."""
    for said in RELATION.finditer(text):
        before = text[max(0, said.start() - 12) : said.start()]
        if _DENIED.search(before):
            continue
        replaces = said["verb"].lower().startswith(("super", "replace"))
        is_whole = replaces and not is_partial(text[said.start() :]) and "part" not in before.lower()
        active, passive = ("supersedes", "superseded_by") if is_whole else ("amends", "amended_by")
        end = said.end()
        while reference := _REFERENCE.match(text, end):
            end = reference.end()
            yield passive if said["by"] else active, *_named(reference, name)


def is_partial(text: str) -> bool:
    """Whether its first clause limits a relation to a part. The words of a link are a title, and say nothing."""
    without_links = re.sub(r"\[[^\]]*+\]?(\([^()]*+\))?", "", text[: SHORT * 2])
    clause = re.split(r"[.;] | [—–] |\(\d{4}-", without_links)[0]
    following = RELATION.search(clause, 12)
    return bool(_IN_PART.search(clause[: following.start()] if following else clause))


def number_of(name: str) -> str:
    """`5` for `docs/0005-use-git.md`, or nothing."""
    *_, home, file = f"/{name}".split("/")
    found = _NUMBER.match(home if file.lower() in ("readme.md", "index.md") else file)
    return str(int(found[1])) if found else ""


def _named(reference: re.Match[str], name: str) -> tuple[str, str]:
    """A path and a number. An address may be another project's, so it names only a file of that very name."""
    target = (reference["target"] or reference["file"] or "").partition("#")[0].partition(' "')[0].strip()
    home = posixpath.dirname(name)
    if ":" in target:
        return posixpath.join(home, posixpath.basename(unquote(target))), ""
    in_words = _NUMBER.match(bare(reference["words"] or reference["number"] or ""))
    number = number_of(target) or (str(int(in_words[1])) if in_words else "")
    path = posixpath.normpath(posixpath.join(home, unquote(target))) if target else ""
    return path.lstrip("/"), number
