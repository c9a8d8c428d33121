"""The learned arm beside the best agent and the majority, in each file's own order and in shuffled ones.

Usage: python benchmarks/learned.py FILE...

Each FILE is one that `kess eval --recorded` reads.
"""

import argparse
import random
from pathlib import Path
from statistics import fmean

from kess.scrutiny.evaluation import recorded, rows
from kess.scrutiny.evaluation.rows import Row

ORDERS = 20
HEADINGS = (
    "file",
    "best agent",
    "`majority`",
    "`learned`",
    "shuffled: mean (range)",
    "orders at most a point below the best agent",
    "orders not below `majority`",
)


def scores(questions: list[Row]) -> tuple[int, int, int]:
    """How many the best agent, the majority and the learned arm get right."""
    arms, _ = recorded.score(questions)
    *agents, majority, learned = (sum(arm.right(questions)) for arm in arms)
    return max(agents), majority, learned


def measure(path: Path) -> list[str]:
    questions = rows.read(path)
    point = len(questions) / 100
    best, majority, learned = scores(questions)
    shuffled = []
    for seed in range(ORDERS):
        order = list(questions)
        random.Random(seed).shuffle(order)
        shuffled.append(scores(order)[-1])

    def percent(right: float) -> str:
        return f"{right / len(questions):.1%}"

    return [
        path.stem,
        *map(percent, (best, majority, learned)),
        f"{percent(fmean(shuffled))} ({percent(min(shuffled))} to {percent(max(shuffled))})",
        f"{sum(right >= best - point for right in shuffled)} of {ORDERS}",
        f"{sum(right >= majority for right in shuffled)} of {ORDERS}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    measured = [measure(path) for path in parser.parse_args().files]
    for cells in (HEADINGS, ["---"] * len(HEADINGS), *measured):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
