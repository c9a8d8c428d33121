"""A probe as a study of the record: paid for under its caps, journalled, and resumed."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import asdict, replace

from kess.orchestrator.briefing import recall
from kess.orchestrator.briefing.replaying import Original
from kess.orchestrator.calling import overrides
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Outcome
from kess.record.folder import Folder
from kess.scrutiny import study
from kess.scrutiny.probe import findings, subject, trials
from kess.scrutiny.probe.findings import Findings
from kess.scrutiny.probe.subject import Subject
from kess.scrutiny.study import Design, Study
from kess.text import counted, dollars

log = logging.getLogger("kess")


def probe(folder: Folder, wanted: str, repeats: int, options: Options) -> tuple[Findings | None, Outcome]:
    """Probe a conversation. A dry run gives no findings, and an outcome with a plan."""
    original = Original.read(folder, wanted)
    subject.require_probeable(original)
    settings = {"probed": original.id, "repeats": repeats}
    design = Design(
        "probe", f"{original.id}\n{options.local}", f"A probe of {original.id}", settings, anew=True
    )
    if options.dry_run:
        unstarted = study.for_dry_run(folder, options, design)
        estimate = trials.estimate(unstarted, _subject(folder, original, unstarted), repeats)
        return None, Outcome("idle", why=unstarted.plan.why, plan=estimate)

    def prepare(begun: Study) -> Callable[[], Awaitable[Findings]]:
        probed = _subject(folder, original, begun)
        plan = probed.plan
        begun.reach(plan.seats)
        # The receipts must name the seats that are called, which need not be today's.
        begun.journal.attempt.plan = replace(begun.plan, orchestrator=plan.orchestrator, agents=plan.agents)
        worst = trials.estimate(begun, probed, repeats)
        log.info(
            "%s, for up to %s before retries and repairs. The caps allow this run %s.",
            counted(len(worst.calls), "call"),
            dollars(worst.max_usd),
            dollars(worst.allowed_usd),
        )

        async def work() -> Findings:
            results = await trials.run(begun, probed, repeats)
            return findings.of(probed, results, list(_prompt_cautions(begun, probed)))

        return work

    found, outcome = study.conduct(folder, options, design, prepare, asdict)
    if found and not found.whole and outcome.outcome == "recorded":
        outcome = replace(outcome, outcome="partial")
    return found, outcome


def _subject(folder: Folder, original: Original, begun: Study) -> Subject:
    """What is probed, without anything that has been retracted since. Its cautions are logged."""
    probed = subject.of(original, begun.plan, begun.config)
    recalled = recall.unretracted(folder, probed.plan.recalled)
    if recalled != probed.plan.recalled:
        caution = "Something that the conversation recalled has since been retracted, and is left out."
        plan = replace(probed.plan, recalled=recalled)
        probed = replace(probed, plan=plan, cautions=(*probed.cautions, caution))
    for caution in probed.cautions:
        log.info("%s", caution)
    return probed


def _prompt_cautions(begun: Study, probed: Subject) -> Iterator[str]:
    """Cautions for prompts that differ in more than the probe meant to change."""
    again = {call.turn: call.request for call in begun.calls(trials.Trial(trials.REPEAT).name)}
    if any(again.get(turn, call.request) != call.request for turn, call in probed.calls.items()):
        yield "The answer prompt has changed since the conversation, and every count includes that change."
    overridden = set()
    for layer in overrides.load(begun.folder, begun.config).overrides:
        overridden |= {name.removesuffix(".brief") for name in layer}
    if "answer" in overridden and "unframed" not in overridden:
        yield "The record has its own answer prompt but no prompts/unframed.md, so more than the framing was taken away."
