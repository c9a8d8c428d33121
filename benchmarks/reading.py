"""How building the site, verifying, asking, searching, `status` and `track` grow with the record, as ratios within one run.

mkdocs is taken from PATH, or else installed into a temporary environment. Hugo is measured if it is on PATH.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

import corpus
import older_corpus
from bench import KESS, Collective, Cost, Wire, cost, row

PEER_SIZE = 1000


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*((c.cpu, c.wall, c.megabytes) for c in costs), strict=True)))


def report(name: str, costs: Mapping[int, Cost], notes: Mapping[int, str] | None = None) -> None:
    """Ratios are to the smallest record."""
    first = costs[min(costs)]
    for size, each in costs.items():
        times = (
            f"{each.cpu:.2f}",
            f"{each.cpu / first.cpu:.2f}",
            f"{each.wall:.2f}",
            f"{each.wall / first.wall:.2f}",
        )
        row(name, f"{size:,}", *times, f"{each.megabytes:.0f}", (notes or {}).get(size, ""))


def digests(site: Path) -> dict[Path, bytes]:
    files = (path for path in site.rglob("*") if path.is_file())
    return {path.relative_to(site): sha256(path.read_bytes()).digest() for path in files}


def build(lab: Collective, *options: object) -> Cost:
    """From nothing: no cache, and no earlier site."""
    for name in (".kess", "site"):
        shutil.rmtree(lab.root / name, ignore_errors=True)
    return cost(lab, *KESS, "site", "build", *options)


def copy_markdown(lab: Collective, target: Path) -> None:
    shutil.copytree(lab.root / "conversations", target, ignore=shutil.ignore_patterns("receipts"))


def mkdocs(lab: Collective, home: Path) -> Cost:
    if not (program := shutil.which("mkdocs")):
        subprocess.run([sys.executable, "-m", "venv", home / "venv"], check=True)
        subprocess.run([home / "venv/bin/pip", "install", "--quiet", "mkdocs"], check=True)
        program = str(home / "venv/bin/mkdocs")
    copy_markdown(lab, home / "docs")
    (home / "mkdocs.yml").write_text("site_name: Corpus\n")
    return cost(lab, program, "build", "--quiet", "--config-file", home / "mkdocs.yml")


def hugo(lab: Collective, home: Path) -> Cost:
    copy_markdown(lab, home / "content")
    layouts = home / "layouts/_default"
    layouts.mkdir(parents=True)
    (home / "hugo.toml").write_text('title = "Corpus"\ndisableKinds = ["taxonomy", "term"]\n')
    (layouts / "single.html").write_text("<h1>{{ .Title }}</h1>{{ .Content }}")
    (layouts / "list.html").write_text(
        '{{ range .Pages }}<a href="{{ .RelPermalink }}">{{ .Title }}</a>{{ end }}'
    )
    spent = cost(lab, "hugo", "--quiet", "--source", home)
    if len(list(home.glob("public/*/*/index.html"))) != len(list(home.glob("content/*/*.md"))):
        sys.exit("Hugo did not make a page of each conversation, so its time shows nothing.")
    return spent


def full(labs: Mapping[int, Collective], _rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        report(
            "site build --out",
            {size: build(lab, "--out", home / f"out-{size}") for size, lab in labs.items()},
        )
        ours = {size: build(lab) for size, lab in labs.items()}
        report(
            "site build", ours, {size: f"{1000 * each.cpu / size:.2f} ms each" for size, each in ours.items()}
        )
        nearest = min(labs, key=lambda size: abs(size - PEER_SIZE))
        for peer, sizes in ((mkdocs, [nearest]), (hugo, labs if shutil.which("hugo") else ())):
            if costs := {size: peer(labs[size], home / f"{peer.__name__}-{size}") for size in sizes}:
                notes = {
                    size: f"{each.cpu / ours[size].cpu:.2f} times kess's CPU" for size, each in costs.items()
                }
                report(peer.__name__, costs, notes)


def older(labs: Mapping[int, Collective], _rounds: int) -> None:
    """A full build of as many older documents, beside mkdocs."""
    size = min(labs, key=lambda size: abs(size - PEER_SIZE))
    with tempfile.TemporaryDirectory() as scratch:
        lab = Collective(Path(scratch), labs[size].wire)
        older_corpus.make(lab.root, size)
        ours, theirs = build(lab), mkdocs(lab, Path(scratch, "mkdocs"))
    report("site build, older documents", {size: ours})
    report("mkdocs, older documents", {size: theirs}, {size: f"{theirs.cpu / ours.cpu:.2f} times kess's CPU"})


def verify(labs: Mapping[int, Collective], _rounds: int) -> None:
    """It keeps no cache, so once is as good as again. A fault in the record ends the benchmark."""
    costs, notes = {}, {}
    for size, lab in labs.items():
        built = build(lab)
        costs[size] = spent = cost(lab, *KESS, "verify")
        ratios = f"{spent.cpu / built.cpu:.2f} times a full build's CPU, {spent.wall / built.wall:.2f} its wall time"
        notes[size] = f"{1000 * spent.cpu / size:.2f} ms each; {ratios}"
    report("verify", costs, notes)


def add(labs: Mapping[int, Collective], rounds: int) -> None:
    """The sizes take turns, as in `warm`."""
    spent, changed, sites = defaultdict(list), defaultdict(list), {}
    for size, lab in labs.items():
        cost(lab, *KESS, "site", "build")
        sites[size] = digests(lab.root / "site")
    for _ in range(rounds):
        for size, lab in labs.items():
            corpus.add_one(lab.root)
            spent[size].append(cost(lab, *KESS, "site", "build"))
            before, sites[size] = sites[size], digests(lab.root / "site")
            changed[size].append(len({path for path, _ in before.items() ^ sites[size].items()}))
    notes = {}
    for size, lab in labs.items():
        build(lab)
        same = "the same as" if digests(lab.root / "site") == sites[size] else "DIFFERENT from"
        notes[size] = f"at most {max(changed[size])} files changed; {same} a full build"
    report("add one, site build", {size: median(each) for size, each in spent.items()}, notes)


def warm(labs: Mapping[int, Collective], rounds: int, *arguments: str) -> dict[int, Cost]:
    """The sizes take turns, so that a busy moment of the machine falls on all alike."""
    turns = [[cost(lab, *KESS, *arguments) for lab in labs.values()] for _ in range(rounds + 1)]
    return dict(zip(labs, map(median, zip(*turns[1:], strict=True)), strict=True))


def read(labs: Mapping[int, Collective], rounds: int) -> None:
    words = corpus.vocabulary()[0]
    rare = corpus.question(0).split()[2:]
    queries = {
        "a rare word": [max((word.strip("?") for word in rare), key=words.index)],
        "the commonest word": words[:1],
        "eight common words, in part": [*words[:8], "nowhere"],
    }
    report("search, first", {size: cost(lab, *KESS, "search", "first") for size, lab in labs.items()})
    for name, query in queries.items():
        report(f"search, {name}", warm(labs, rounds, "search", *query))
    report("status", warm(labs, rounds, "status"))
    report("status --json", warm(labs, rounds, "status", "--json"))


def track(labs: Mapping[int, Collective], rounds: int) -> None:
    """The two commands take turns, as the sizes do in `warm`."""
    costs, listed, notes = {}, {}, {}
    for size, lab in labs.items():
        turns = [[cost(lab, *KESS, command) for command in ("track", "positions")] for _ in range(rounds + 1)]
        costs[size], listed[size] = ours, theirs = tuple(map(median, zip(*turns[1:], strict=True)))
        ratios = f"{ours.cpu / theirs.cpu:.2f} times the CPU of positions, {ours.wall / theirs.wall:.2f} its wall time"
        notes[size] = f"{lab.json('track')['own']['outcomes']:,} outcomes; {ratios}"
    report("positions", listed)
    report("track", costs, notes)


def ask(labs: Mapping[int, Collective], rounds: int) -> None:
    """The first question is not counted: it also commits the whole site."""
    report("ask", warm(labs, rounds, "ask", "Should the reading room close at night?"))


PARTS = {part.__name__: part for part in (full, older, verify, add, read, track, ask)}


def record(home: Path, wire: Wire, size: int, one_month: bool) -> Collective:
    """One that was kept goes back to what was generated, so that it does not grow from run to run."""
    home.mkdir(parents=True, exist_ok=True)
    lab = Collective(home, wire, "one-month" if one_month else "record")
    if any(lab.root.iterdir()):
        lab.git("reset", "--hard", "refs/tags/generated")
    else:
        corpus.make(lab.root, size, one_month=one_month)
        # Packing in the background would slow whatever is measured next.
        lab.git("config", "gc.auto", "0")
        lab.git("config", "maintenance.auto", "false")
        lab.git("tag", "generated")
    lab.use_openai_wire()
    return lab


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--parts", choices=PARTS, nargs="+", default=[*PARTS])
    parser.add_argument("--rounds", type=int, default=5, help="how many times to take the median of")
    parser.add_argument("--one-month", action="store_true", help="date every conversation in this month")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="generate the records here, once, and reuse them"
    )
    options = parser.parse_args()
    with Wire() as wire, tempfile.TemporaryDirectory() as scratch:
        home = Path(options.keep or scratch).resolve()
        labs = {
            size: record(home / str(size), wire, size, options.one_month) for size in sorted(options.sizes)
        }
        row("what", "conversations", "CPU s", "ratio", "wall s", "ratio", "peak MB", "note")
        print("|---" + "|---:" * 6 + "|---|")
        for name in options.parts:
            PARTS[name](labs, options.rounds)


if __name__ == "__main__":
    main()
