"""What the benchmarks share: a record whose models are the tests' loopback server."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from collective import Collective
from wire import Wire


def found(home: Path, wire: Wire, questions_per_week: int = 0) -> Collective:
    home.mkdir(exist_ok=True)
    lab = Collective(home, wire)
    lab.kess("init")
    lab.edit("kess.toml", "questions_per_week = 2", f"questions_per_week = {questions_per_week}")
    lab.use_openai_wire()
    return lab
