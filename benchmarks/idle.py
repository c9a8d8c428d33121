"""The CPU time of an idle `kess run`, as a multiple of that of `python -c pass`."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench import Collective, Wire, found
from clones import Hub
from collective import AGENDA, step, synthesis
from webhook import webhook

TARGET_MS = 500
PER_DAY = 10
# One conversation in so many has a proposal.
PROPOSING = 4


def use_allowance(lab: Collective) -> None:
    while lab.json("run")["outcome"] != "idle":
        pass
    assert lab.calls("look")


def grow(lab: Collective, size: int) -> None:
    """Copy one real conversation back through time, with its receipts, log entry, thread and proposal."""
    proposal = {"title": "Hire a night porter", "action": "Advertise the post."}
    lab.override(lambda call: synthesis(call, proposal=proposal) if step(call) == "synthesis" else None)
    lab.agenda()
    model = lab.json("run")["conversation"]
    lab.kess("proposal", "accept", model, "Agreed.")
    run = next(entry["run"] for entry in lab.logs() if entry["conversation"] == model)
    files = {name: data.decode() for name, data in lab.files().items() if model in name or run in name}
    threads = [lab.threads()["night"]]
    for number in range(1, size):
        day = datetime.now(UTC) - timedelta(days=1 + number // PER_DAY)
        swaps = {
            model: f"{day:%Y-%m-%d}-night-{number:04x}",
            run: f"{day:%Y%m%d}T000000000Z-{number:04x}",
            f"/{model[:7]}/": f"/{day:%Y-%m}/",
            f"{model[:10]}T": f"{day:%Y-%m-%d}T",
        }
        for name, text in files.items():
            if "proposals/" in name and number % PROPOSING:
                continue
            for old, new in swaps.items():
                name, text = name.replace(old, new), text.replace(old, new)
            lab.write(name, text)
        threads.append(threads[0] | {"id": f"night-{number}", "conversation": swaps[model]})
    lab.write(AGENDA, json.dumps(threads, indent=2))
    lab.git("add", "--force", "conversations", "proposals", "state", "site")
    lab.git("-c", "gc.autoDetach=false", "commit", "-qm", "Grow")


def cpu_ms(lab: Collective, *arguments: str) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    done = subprocess.run([sys.executable, *arguments], cwd=lab.root, env=lab.env, capture_output=True)
    assert not (done.returncode or done.stderr), done
    return (used() - before) * 1000


def report(lab: Collective, name: str, rounds: int) -> float:
    state, calls = lab.state(), len(lab.wire.calls)
    first = cpu_ms(lab, "-m", "kess", "run")
    assert lab.kess("run").stdout == "Idle: nothing is due.\n"
    pairs = [(cpu_ms(lab, "-c", "pass"), cpu_ms(lab, "-m", "kess", "run")) for _ in range(rounds)]
    assert (lab.state(), len(lab.wire.calls)) == (state, calls)
    bare, idle = map(statistics.median, zip(*pairs, strict=True))
    print(f"{name:<32}{bare:>10.1f}{idle:>10.1f}{idle / bare:>8.1f}{first:>15.0f}", flush=True)
    return idle


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=31)
    options = parser.parse_args()
    times = []
    print(f"{'record':<32}{'python ms':>10}{'idle ms':>10}{'ratio':>8}{'first tick ms':>15}")
    for size in (0, options.conversations):
        with tempfile.TemporaryDirectory() as folder, Wire() as wire, webhook() as (address, _):
            lab = found(Path(folder), wire, questions_per_week=2)
            use_allowance(lab)
            if size:
                grow(lab, size)
            # Only with an address does a tick look through the proposals for one to remind of.
            lab.env["KESS_NOTIFY"] = address
            times.append(report(lab, f"{size:,} conversations", options.rounds))
            Hub(lab)
            times.append(report(lab, f"{size:,} conversations, remote", options.rounds))
    print(f"The target of {TARGET_MS} ms is {'met' if max(times) <= TARGET_MS else 'missed'}.")
    return max(times) > TARGET_MS


if __name__ == "__main__":
    sys.exit(main())
