"""A chain of decisions laid out as rows on a rail, with a loop at the side for a link that skips a row."""

from dataclasses import dataclass, field

from kess.views.chains import Chain, Change
from kess.views.summaries import Summary

# The most rows of one chain, and the most loops side by side, which is how many kess.css has places for.
ROWS, LANES = 12, 3


@dataclass
class Row:
    """`changes` are those that the decision made. `lines` are the classes of the pieces that kess.css draws."""

    decision: Summary
    changes: list[Change] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


def rows(chain: Chain) -> list[Row]:
    """The latest of a chain. Every link is also in words, so one that finds no free lane loses nothing."""
    laid = [Row(decision) for decision in chain.decisions[-ROWS:]]
    places = {row.decision.path: place for place, row in enumerate(laid)}
    spans = []
    for change in chain.changes:
        if change.later.path not in places:
            continue
        end = places[change.later.path]
        laid[end].changes.append(change)
        if change.earlier.path in places:
            spans.append((places[change.earlier.path], end, change.relation))
    # For each lane, the row at which its last loop ended.
    ends = [0] * LANES
    for start, end, relation in sorted(spans):
        free = [lane for lane in range(LANES) if ends[lane] <= start]
        if end == start + 1:
            laid[start].lines.append(f"rail opens {relation}")
            laid[end].lines.append(f"rail closes {relation}")
        elif free and start < end:
            ends[free[0]] = end
            parts = ["opens", *["passes"] * (end - start - 1), "closes"]
            for row, part in zip(laid[start:], parts, strict=False):
                row.lines.append(f"lane{free[0]} {part} {relation}")
    return laid
