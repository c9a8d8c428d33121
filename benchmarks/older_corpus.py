"""Make a committed record of N older documents of about 10 KB: typed Markdown, with no front matter or receipts."""

from datetime import datetime, timedelta
from pathlib import Path

import corpus
from corpus import Prose

SPEAKERS = {"Maren": "Claude Opus 4.6", "Vera": "Claude Sonnet 4.6", "Pip": "Qwen 3.5 9B (local)"}


def document(number: int, day: datetime) -> str:
    prose = Prose(number)
    listed = [f"- **{name}** — {model} — asked: *{prose.sentence('?')}*" for name, model in SPEAKERS.items()]
    head = [f"**Date:** {day:%Y-%m-%d}", "**Facilitated by:** Kess (Claude Sonnet 4.6)", "**Participants:**"]
    parts = [f"# {corpus.question(number)}", "\n".join(head + listed), "---", "## Context", prose.paragraph()]
    for name in SPEAKERS:
        parts += ["---", f"## {name}", prose.answer(), *(prose.paragraph() for _ in range(4))]
    first, second = prose.sample([*SPEAKERS], 2)
    parts += ["---", "## Synthesis (Kess)", prose.paragraph()]
    parts += ["**Where they agree:**", f"- {prose.sentence()}\n- {prose.sentence()}"]
    parts += ["**Where they diverge:**", f"- {first} {prose.words(9, 18)}.\n- {second} {prose.words(9, 18)}."]
    parts += [f"**Decision:** {prose.sentence()} {prose.sentence()}"]
    return "\n\n".join(parts) + "\n"


def make(root: Path, size: int) -> None:
    """The documents are spread over three years, and the record has no site yet."""
    corpus.make(root, 0)
    (root / "conversations").mkdir()
    span = timedelta(days=365 * corpus.YEARS)
    for number in range(size):
        day = corpus.today() - span * (size - 1 - number) / size
        path = root / f"conversations/{day:%Y-%m-%d}-meeting-{number}.md"
        path.write_text(document(number, day), encoding="utf-8")
    corpus.commit(root, f"Hold {size} older documents")
