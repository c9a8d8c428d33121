"""Architecture decision records, in MADR's form and in Nygard's: their status, their outcome and their links."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from kess.legacy import header, outline, relations, synthesis
from kess.legacy.outline import ITEM, Line, bare
from kess.text import one_line

# The words for each status. Of several that a record lists without dates, the lowest here holds.
_STATUSES = {
    "proposed": "proposed|proposal|draft|pending|open|(in|under) (review|discussion)|wip|deferred|on hold",
    "accepted": "accepted|approved|adopted|agreed|decided|active|implemented|done|completed?|final|amended",
    "rejected": "rejected|declined|not accepted",
    "deprecated": "deprecated|obsoleted?|retired|withdrawn|abandoned|reverted|revoked|cancell?ed",
    "superseded": "super[sc]eded|replaced",
}
# Far more than a briefing takes of one section.
_GROUND_CHARS = 20_000
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# What may follow a status that is not the first, where a sentence could begin with the same word.
_AFTER_STATUS = re.compile(r" ?($|[^\w ]|\d)| (by|on|in|as|at|since)\b", re.I)
_OUTCOMES = (
    re.compile(r"(\d+\.? )?decision outcome:?", re.I),
    re.compile(r"(\d+\.? )?(the |our |final |proposed )?(decisions?|outcome)(:| (and|&) .+| \(.+\))?", re.I),
)
_AFTER_OUTCOME = re.compile(r".*\b(consequences|confirmation|validation|rationale|alternatives)\b", re.I)
_GROUNDS = re.compile(
    r"(?:\d+\.? )?(context|(?:positive |negative )?consequences)(?: (?:and|&) problem statement)?:?", re.I
)
_LINK_SECTIONS = re.compile(r"links|more information|related( \w+)?|references", re.I)
_LINK_KEY = re.compile(r"super[sc]edes|replaces|amends|(super[sc]eded|replaced|amended)[ _-]?by", re.I)
_NO_DECISION = re.compile(
    r"_?(readme|index|toc|summary)"
    r"|((\d+|x+|n+|m?adr|decisions?|records?)[-_ .]?)*+_?template([-_ .](m?adr|bare|minimal|short|long|full))*",
    re.I,
)
_PLACEHOLDER = re.compile(
    r"((adr)?[-\dxn.: ]*+)(\{.*\}|\[[^\]]*title[^\]]*\]|<.*>|title)|number\. title", re.I
)

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Claims:
    """What a decision record says of itself.

    `status` is a key of `_STATUSES`, or empty. Each of `links` is a relation, such as `amends` or `amended_by`, with
    the path and the number by which it names the other record. Either of those may be empty.
    """

    status: str = ""
    links: tuple[tuple[str, str, str], ...] = ()


def read(keys: Sequence[Line], lines: Sequence[Line], name: str) -> tuple[Claims, str | None] | None:
    """Its claims and its outcome, or None if it is no decision record. `lines` are without the title."""
    lines = _without_comments(lines)
    opening = list(takewhile(lambda line: not line.level, lines))
    fields = [*_unfolded(keys), *_fields(opening)]
    stated = _statements(fields, lines)
    status = _status(stated)
    is_madr = any(_OUTCOMES[0].fullmatch(bare(line.heading)) for line in lines if line.level)
    outcome = _outcome(lines)
    signs = [bool(status), bool(relations.number_of(name)), bool(outcome)]
    if not is_madr and sum(signs) < 2:
        return None
    if not outcome and len(opening) == len(lines):
        # The shortest records are a title and a paragraph.
        outcome = synthesis.gist([line for line in lines if not header.field([line], r"\S+( \S+)?")])
    links = tuple(dict.fromkeys(_links(stated, fields, lines, name)))
    if stated and not (status or links or is_no_decision(name, "")):
        log.warning(
            '%s: its status "%s" is not known, so it counts as accepted.', name, one_line(stated[0], 60)
        )
    return Claims(status, links), outcome or None


def grounds(text: str) -> dict[str, str]:
    """A record's context and consequences in plain words, by those names."""
    lines = _without_comments(outline.scan(outline.split_front_matter(text)[1]))
    found: dict[str, str] = {}
    for index, line in enumerate(lines):
        named = _GROUNDS.fullmatch(bare(line.heading)) if line.level else None
        if named and named[1].lower() not in found:
            prose = [below for below in _section(lines[index + 1 :], line.level) if not below.fenced]
            found[named[1].lower()] = outline.plain(outline.joined(prose)[:_GROUND_CHARS])
    return found


def is_no_decision(name: str, title: str) -> bool:
    """Whether it is a template or an index. A record may be the README of a folder that has its number."""
    *_, home, file = f"/{name}".split("/")
    if _PLACEHOLDER.fullmatch(title[: outline.SHORT]) or home.lower() in ("template", "templates"):
        return True
    return bool(_NO_DECISION.fullmatch(file.rpartition(".")[0])) and not relations.number_of(home)


def date_fields(lines: Sequence[Line]) -> list[Line]:
    """As `Date:` lines, what a record has in a table, under a heading of its own, or beside its status."""
    opening = list(_fields(takewhile(lambda line: not line.level, lines)))
    status = _under(lines, re.compile("status", re.I))
    texts = [line.text for line in _under(lines, re.compile("date", re.I))]
    texts += _DAY.findall(header.field(opening, "status") + outline.joined(status))[:1]
    return [*opening, *status, *(Line(f"Date: {text}") for text in texts)]


def _without_comments(lines: Sequence[Line]) -> list[Line]:
    """Templates leave their advice in HTML comments."""
    kept, inside = [], False
    for line in lines:
        if line.fenced or not (inside or "<!--" in line.text):
            kept.append(line)
            continue
        words = ""
        for piece in re.split("(<!--|-->)", line.text):
            if piece in ("<!--", "-->"):
                inside = piece == "<!--"
            elif not inside:
                words += piece
        kept += outline.scan(words)
    return kept


def _unfolded(keys: Sequence[Line]) -> list[Line]:
    """Front matter with each key's list on the key's own line."""
    rows: list[list[str]] = []
    for line in keys:
        if rows and line.text.startswith((" ", "-")):
            rows[-1].append(line.text.strip())
        else:
            rows.append([line.text])
    texts = [" ".join(row).partition(" # ")[0].rstrip() for row in rows]
    # The bracket of a list is not that of a link.
    return [Line(text.replace(": [", ": ", 1) if text.endswith("]") else text) for text in texts]


def _fields(opening: Iterable[Line]) -> Iterator[Line]:
    """One to a line, also from a table, and from a line that has several."""
    for line in opening:
        if line.fenced:
            continue
        cells = [cell.strip() for cell in line.text.strip().strip("|").split("|")]
        if line.text.startswith("|") and len(cells) == 2:
            yield Line(f"{bare(cells[0]).rstrip(':')}: {cells[1]}")
        else:
            yield from map(
                Line, re.split(r" [·•|] (?=[*_]{0,2}\w[\w ]{0,20}[*_]{0,2}:)", line.text.removeprefix("> "))
            )


def _under(lines: Sequence[Line], heading: re.Pattern[str]) -> list[Line]:
    """The lines right below each such heading."""
    found, inside = [], False
    for line in lines:
        if line.level:
            inside = bool(heading.fullmatch(bare(line.heading).rstrip(":")))
        elif inside and not line.fenced:
            found.append(line)
    return found


def _statements(fields: Sequence[Line], lines: Sequence[Line]) -> list[str]:
    """Each line that may give the status, less what is struck out."""
    texts = [header.field(fields, "status")]
    texts += [header.field([Line(line.heading)], "status") for line in lines if line.level][:1]
    texts += [line.text for line in _under(lines, re.compile(r"(\d+\.? )?status", re.I))]
    texts = [re.sub("~~[^~]*+~~", "", text).strip() for text in texts]
    return [text for text in texts if re.search(r"\w", text)]


def _status(statements: Sequence[str]) -> str:
    """The latest, if each has a day, and otherwise the one that comes last in a record's life."""
    found: list[tuple[str, int]] = []
    for text in statements:
        words = re.sub(r"^[\W\d_]*+(status:\W*+)?", "", bare(text), flags=re.I)
        day = _DAY.search(text)
        for rank, pattern in enumerate(_STATUSES.values()):
            said = re.match(rf"({pattern})\b(?! \|)", words, re.I)
            if not said or (found and not _AFTER_STATUS.match(words, said.end())):
                continue
            is_partial = pattern == _STATUSES["superseded"] and relations.is_partial(text)
            found.append((day[0] if day else "", 1 if is_partial else rank))
    if not found:
        return ""
    is_dated = all(day for day, _ in found)
    return list(_STATUSES)[max(found)[1] if is_dated else max(rank for _, rank in found)]


def _outcome(lines: Sequence[Line]) -> str:
    for heading in _OUTCOMES:
        for index, line in enumerate(lines):
            if line.level and heading.fullmatch(bare(line.heading)):
                return synthesis.gist(list(_section(lines[index + 1 :], line.level)))
    return ""


def _section(lines: Sequence[Line], level: int) -> Iterator[Line]:
    for line in lines:
        if line.level and (line.level <= level or _AFTER_OUTCOME.match(bare(line.heading))):
            return
        yield line


def _links(
    statements: Sequence[str], fields: Sequence[Line], lines: Sequence[Line], name: str
) -> Iterator[tuple[str, str, str]]:
    """Anywhere in the status. In the header and among the links, only where a line opens with the relation."""
    texts = [" ".join(statements)]
    for line in (*fields, *_under(lines, _LINK_SECTIONS)):
        text = re.sub(r"^[\W_]*+(this (adr|decision|record) (is |was )?)?", "", line.text, flags=re.I)
        if not line.fenced and relations.RELATION.match(text):
            texts.append(text)
    for index, line in enumerate(lines):
        if line.level and _LINK_KEY.fullmatch(bare(line.heading)):
            below = takewhile(lambda other: not other.level, lines[index + 1 : index + 30])
            texts.append(" ".join([line.heading, *(ITEM.sub("", other.text, 1) for other in below)]))
    for text in texts:
        yield from relations.stated(text[:5000], name)
