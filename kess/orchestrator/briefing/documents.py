"""The standing documents in a briefing: whole while they fit, or else the sections that bear on the question."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kess.config import Config
from kess.errors import KessError
from kess.evidence.masking import masked
from kess.models.providers import refuse_key
from kess.orchestrator.briefing.bounds import bounds_of
from kess.orchestrator.briefing.recall import leaving_out
from kess.record import receipts, sections
from kess.record.folder import CHARTER, Folder
from kess.record.minutes import Excerpt, Kept, Plan
from kess.text import counted, listing, stem
from kess.views import documents
from kess.views.search import terms
from kess.views.standing import Standing

# What a section's label and tags, or a document's, take in a prompt.
_FRAME_CHARS = 40
# How many of the documents that are left out a briefing names.
_MOST_NAMED = 5


def briefed(folder: Folder, config: Config, plan: Plan) -> Plan:
    """The plan with the document that it revises, and then the others. Raises KessError."""
    # A document of today may have taken the words of what a replay must not see.
    texts = _as_first_told(folder, plan.replays) if plan.replays else documents.read_all(folder, config)
    if not (texts or plan.revises):
        return plan
    bounds, asked = bounds_of(plan), terms.stems(f"{plan.question}\n{plan.notes}")
    revised = []
    if plan.revises:
        text = documents.read(folder, plan.revises)
        refuse_key(text, plan.revises)
        subjects = [asked, _lately_decided(folder, config, plan)]
        revised = fitted({plan.revises: text}, subjects, bounds.revised, is_revised=True)
        if not revised:
            raise KessError(
                f"No section of {plan.revises} fits in the {bounds.revised:,} characters that this roster is "
                "given. Break its long lines, or add headings."
            )
    others = {name: text for name, text in texts.items() if name not in (plan.revises, CHARTER) and text}
    plan = replace(plan, documents=(*revised, *fitted(others, [asked], bounds.documents)))

    shown = {document.path for document in plan.documents}
    missing = [name for name in others if name not in shown]
    if missing:
        named = listing(missing) if len(missing) <= _MOST_NAMED else counted(len(missing), "document")
        plan = leaving_out(plan, f"Left out, as bearing less on this question: {named}.")
    if any(len(document.sections) < document.total for document in plan.documents):
        plan = leaving_out(plan, "Of a document that is shown in part, other sections bear less on it.")
    return plan


def _as_first_told(folder: Folder, original: str) -> dict[str, str]:
    attempts = receipts.attempts_at(folder, original)
    told = attempts[-1].plan.documents if attempts else ()
    return {kept.path: "".join(section.text for section in kept.sections) for kept in told}


def _lately_decided(folder: Folder, config: Config, plan: Plan) -> set[str]:
    """“Bring it up to date” names no subject, so the decision that it follows and the latest ones do."""
    current = Standing(folder, config).current()
    followed = [summary for summary in current if stem(summary.path) == plan.after]
    latest = sorted(current, key=lambda summary: summary.date)[-bounds_of(plan).found :]
    fronts = [summary.front() for summary in followed or latest]
    return _stems("\n".join(f"{front.title} {front.position}" for front in fronts))


def fitted(
    texts: Mapping[str, str], subjects: Sequence[set[str]], room: int, *, is_revised: bool = False
) -> list[Kept]:
    """What fits in `room` characters. `subjects` are the stems to look for, the most telling first."""
    excerpts = {name: _excerpts(text, is_revised) for name, text in texts.items()}
    places = [(name, excerpt) for name in texts for excerpt in excerpts[name]]
    size = sum(len(excerpt.text) + _FRAME_CHARS for _, excerpt in places) + sum(map(len, texts))
    if size > room:
        places = _best(places, subjects, room, fill=is_revised)

    chosen: dict[str, list[Excerpt]] = {}
    for name, excerpt in places:
        chosen.setdefault(name, []).append(excerpt)
    kept = []
    for name, text in texts.items():
        if name in chosen or not text:
            in_order = sorted(chosen.get(name, ()), key=lambda excerpt: excerpt.number)
            kept.append(
                Kept(name, sections.digest(text) if text else "", len(excerpts[name]), tuple(in_order))
            )
    return kept


def _excerpts(text: str, is_revised: bool) -> list[Excerpt]:
    # It is masked whole, since a secret may span two sections. Every line keeps its number.
    shown = sections.rows(masked(text))
    found = []
    for number, section in enumerate(sections.split(text), 1):
        words = "".join(f"{line}\n" for line in shown[section.line - 1 : section.end - 1])
        exact = section.text if is_revised and words != section.text else ""
        # Only a draft needs the heading, to find its section again.
        heading = section.heading if is_revised else ""
        found.append(Excerpt(number, heading, section.level, section.line, words, exact))
    return found


def _best(
    places: Sequence[tuple[str, Excerpt]], subjects: Sequence[set[str]], room: int, *, fill: bool
) -> list[tuple[str, Excerpt]]:
    """A word counts for more the fewer sections have it. With `fill`, those that share none take the room that is left."""
    wanted = set().union(*subjects)
    shared = [wanted & _stems(f"{name}\n{excerpt.text}") for name, excerpt in places]
    counts = Counter(stem for stems in shared for stem in stems)

    def score(index: int) -> float:
        total = 0.0
        for rank, subject in enumerate(subjects, 1):
            rarity = [math.log(1 + len(places) / counts[stem]) for stem in shared[index] & subject]
            total += math.fsum(rarity) / rank**2
        return total

    best, named = [], set()
    for index in sorted(range(len(places)), key=score, reverse=True):
        name, excerpt = places[index]
        size = len(excerpt.text) + _FRAME_CHARS + (0 if name in named else len(name))
        if size <= room and (fill or shared[index]):
            best.append(places[index])
            named.add(name)
            room -= size
    return best


def _stems(text: str) -> set[str]:
    found = set()
    for start in range(0, len(text), terms.MAX_CHARS):
        found |= terms.stems(text[start : start + terms.MAX_CHARS])
    return found
