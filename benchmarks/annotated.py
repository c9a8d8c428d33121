"""Make a record of the PEPs as older documents, and report how far its annotations agree with their authors.

Usage: python benchmarks/annotated.py make FILE RECORD BASE_URL MODEL
       kess -C RECORD annotate
       python benchmarks/annotated.py report FILE RECORD

FILE is as for peps.py, with each one's `topics` too. Those, `replaces` and `requires` stay out of the record.
MODEL is provider/name, at a server in OpenAI's format that bills nothing.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

from kess.record.folder import Folder
from kess.text import slug
from kess.views import topics
from kess.views.standing import Standing

HOME = "peps"
Pep = dict[str, Any]


def path_of(pep: Pep) -> str:
    return f"{HOME}/{pep['id']:04}-{slug(pep['title'].lower())}.md"


def make(peps: list[Pep], root: Path, url: str, model: str) -> None:
    kess = [sys.executable, "-m", "kess"]
    git = ["git", "-C", str(root), "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
    root.mkdir(parents=True)
    subprocess.run([*kess, "init", str(root)], check=True, stdout=subprocess.DEVNULL)
    (root / HOME).mkdir()
    for pep in peps:
        head = f"# PEP {pep['id']}: {pep['title']}\n\nDate: {pep['date']}\n\nStatus: {pep['status']}"
        (root / path_of(pep)).write_text(f"{head}\n\n{pep['abstract']}\n", encoding="utf-8")
    config = (root / "kess.toml").read_text(encoding="utf-8")
    config = re.sub(r'(?m)^name = ".*"', 'name = "Python Enhancement Proposals"', config, count=1)
    config = re.sub(r'(?m)^model = ".*"', f'model = "{model}"\nmax_tokens = 16000', config)
    config += f"""
[record]
folders = ["{HOME}"]

[deliberation]
timeout_seconds = 3000

[providers.{model.partition("/")[0]}]
base_url = "{url}"

[prices."{model}"]
input = 0.0
output = 0.0
"""
    (root / "kess.toml").write_text(config, encoding="utf-8")
    subprocess.run([*git, "add", HOME, "kess.toml"], check=True)
    subprocess.run([*git, "commit", "-qm", "Add the PEPs"], check=True)


def report(peps: list[Pep], root: Path) -> None:
    standing = Standing.of(Folder(root))
    paths = {pep["id"]: path_of(pep) for pep in peps}
    made = {summary.path: summary.front().annotation for summary in standing.summaries}
    annotated = {path: annotation for path, annotation in made.items() if annotation}
    peps = [pep for pep in peps if paths[pep["id"]] in annotated]
    every = topics.every(standing)
    sizes = [len(topic.members) for topic in every] or [0]
    print(f"{len(peps)} of {len(paths)} are annotated, and {sum(sizes)} are filed under {len(every)} topics.")
    print(f"The median topic has {median(sizes):g}, the largest {max(sizes)}, and {sizes.count(1)} have one.")

    links = {(path, other): kind for path, said in annotated.items() for kind, other in said.links}
    print(
        "\n| the authors' links | in all | labelled alike | labelled otherwise | labelled so, and not theirs |"
    )
    print("|---|---:|---:|---:|---:|")
    for key, relation in (("replaces", "supersedes"), ("requires", "relies_on")):
        theirs = {(paths[pep["id"]], paths[other]) for pep in peps for other in pep[key]}
        alike = {pair for pair, kind in links.items() if kind == relation}
        counts = theirs, theirs & alike, (theirs & links.keys()) - alike, alike - theirs
        print(f"| {key} | {' | '.join(str(len(pairs)) for pairs in counts)} |")

    # The file has four wide topics, so each of the record's is matched to the one that most of its members have.
    print("\n| the authors' topic | its PEPs | topics mostly of it | its PEPs in those | others in those |")
    print("|---|---:|---:|---:|---:|")
    for name, count in Counter(name for pep in peps for name in pep["topics"]).most_common():
        own = {paths[pep["id"]] for pep in peps if name in pep["topics"]}
        groups = [{member.path for member in topic.members} for topic in every]
        matched = [group for group in groups if 2 * len(group & own) > len(group)]
        held = set().union(*matched)
        print(f"| {name} | {count} | {len(matched)} | {len(held & own)} | {len(held - own)} |")


def main() -> None:
    action, file, root, *server = sys.argv[1:]
    peps = [json.loads(line) for line in Path(file).read_text(encoding="utf-8").splitlines()]
    if action == "make":
        make(peps, Path(root), *server)
    else:
        report(peps, Path(root))


if __name__ == "__main__":
    main()
