"""A plan's briefing, as the text with which every prompt begins."""

from kess.deliberation import drafting
from kess.deliberation.prompts import material
from kess.record.minutes import Kept, Plan, Recalled

_HOW_TO_READ = (
    "A current decision stands unless your answer says plainly that it changes it. A person's ruling binds: "
    "you can only propose to change it. In prose, name a decision by what it says, not by its label."
)
_GAP = "[…]\n\n"


def text_of(plan: Plan) -> str:
    """Empty for a plan that has no briefing, such as a look's. Every call pays for each word here."""
    parts = []
    if plan.today:
        parts.append(f"Today is {plan.today}.")
    if plan.charter_text:
        parts.append(f"Our charter binds:\n{material(plan.charter_text, 'charter')}")
    if standing := [document(kept) for kept in plan.documents if kept.path != plan.revises]:
        texts = "\n".join(material(text, "document") for text in standing)
        parts.append(f"Our standing documents hold, unless a later decision says otherwise:\n{texts}")
    decisions = [item for item in plan.recalled if item.label]
    if earlier := [entry(item) for item in decisions if item != plan.followed_up]:
        parts.append("Decided so far:\n" + material("\n\n".join(earlier), "decisions"))
    if plan.followed_up:
        parts.append("The question follows up this:\n" + material(entry(plan.followed_up), "followed-up"))
    if decisions:
        parts.append(_HOW_TO_READ)
    if facts := [f"- {item.title} {item.text}" for item in plan.recalled if not item.label]:
        parts.append("From the record, which may be out of date:\n" + material("\n".join(facts), "facts"))
    if plan.left_out:
        parts.append(plan.left_out)
    for file in plan.attachments:
        parts.append("Attached:\n" + material(f"{file.name}\n\n{file.text}", "attachment"))
    if plan.revised:
        parts.append(_to_revise(plan.revised))
    return "\n\n".join(parts)


def document(kept: Kept) -> str:
    """Its path and its text, with a mark wherever sections are left out."""
    texts, last = [f"{kept.path}\n\n"], 0
    for section in kept.sections:
        if section.number != last + 1:
            texts.append(_GAP)
        texts.append(section.text)
        last = section.number
    return "".join(texts) + (_GAP if last < kept.total else "")


def _to_revise(kept: Kept) -> str:
    if not kept.total:
        return (
            f"{kept.path} is to be written. The judge drafts it from the answers, so say what it should hold."
        )
    lead = (
        f"{kept.path} is to be revised. The judge drafts the change from the answers, so say what should change, "
        "in what words, and what should stay. In prose, name a section by its heading."
    )
    if len(kept.sections) < kept.total:
        lead += f" Of its {kept.total:,} sections, only these can be changed."
    shown = [f"{drafting.label(section)}:\n{material(section.text, 'section')}" for section in kept.sections]
    return "\n".join([lead, *shown])


def entry(decision: Recalled) -> str:
    return f"[{decision.label}] {decision.title}\n{decision.text}"
