"""One record with every kind of page on it, and the text that is hardest to lay out."""

import json

import revised
import tracked
from amended import commit_with_site
from collective import ANSWERS, QUESTION, synthesis
from parts import ballot, play
from protocols.test_consortium import FRAME, USUAL, sheet
from protocols.test_perspectives import VOICES, judge, voice
from protocols.test_rounds import check
from wire import Fail

LONG_WORD = "Donaudampfschifffahrt" * 12
TABLE = "\n".join("|" + "|".join([cell] * 14) + "|" for cell in ("Visitors", "---", "1,200,000"))
AWKWARD = {
    "maren": f"{ANSWERS['maren']}\n\n**Owls** read too: {LONG_WORD}.\n\n```\n{'hours = open + close; ' * 12}\n```",
    "vera": f"{ANSWERS['vera']}\n\nThe count by hour:\n\n{TABLE}",
    "pip": f"{ANSWERS['pip']}\n\nيجب أن تبقى غرفة القراءة مفتوحة في الليل، لأن الممرضات يأتين متأخرات.",
}
NOTE = f"# האם לפתוח בשבת?\n\nהערה שכתב אדם.\n\n## Costs\n\n**Heating** is dear. {LONG_WORD}\n\n{TABLE}\n"


def fill(record):
    """Deliberate in a record on the lab's models, and give each conversation's outcome by what it shows."""

    def ask(question, protocol="independent", code=0, **replies):
        play(record, **replies)
        return record.json("ask", question, "--protocol", protocol, code=code)

    def answer(call):
        return ANSWERS[call.model]

    def closing(call):
        first = json.loads(synthesis(call))
        return first | {"position": first["position"] | {"claim": "Close the room at midnight."}}

    def waiting(call):
        return synthesis(call, needs_human=True)

    shown = {
        "superseded": ask(QUESTION, synthesis=closing),
        "absent": ask(
            f"Is {LONG_WORD[:84]} too long for the sign?",
            code=3,
            answer=lambda call: Fail(400, "no such model") if call.model == "maren" else None,
            synthesis=waiting,
        ),
        "rounds": ask(
            "Who holds the keys?", "rounds", round=answer, convergence=check("a clear decision", "Close it")
        ),
        "perspectives": ask(
            "A café in the foyer.", "perspectives", voice=lambda call: VOICES[voice(call)], synthesis=judge
        ),
        "consortium": ask(
            "Which opening hours suit the town?",
            "consortium",
            frame=FRAME,
            assessment=answer,
            scores=sheet(USUAL),
            synthesis=lambda call: synthesis(
                call, conditions=[{"claim": "Hire a porter.", "points": ["A.1"]}]
            ),
        ),
        "debate": ask(
            "Should we drop fines for late books?",
            "debate",
            proposal="Drop the fines.\n\nThey keep the poorest readers away.",
            critique="Books will come back later.",
        ),
        "council": ask("What do we tell the neighbours?", "council", ballot=ballot("Close it", "Stay open")),
        "current": ask(QUESTION, answer=lambda call: AWKWARD[call.model]),
    }
    record.kess("correct", shown["current"]["conversation"], "The heating figure is for last winter.")
    record.write("conversations/2026-01-10-saturdays.md", NOTE)
    record.write(
        "state/open-threads.json", json.dumps([*record.threads().values(), {"title": "Do we lend tools?"}])
    )
    commit_with_site(record)
    return shown


def keep_track(record):
    """A scored prediction, one that another record settled, and one that waits. Each conversation is a page to check."""
    served = {"pip": LONG_WORD[:60]}
    front = tracked.foretold(record, 1, tracked.ODDS, tracked.ODDS, dissenter="vera", served=served)
    tracked.came_out(record, front, "no")
    tracked.came_out(record, front, "yes", where="0a0a0a0a")
    commit_with_site(record)


def keep_documents(record):
    """A policy with an accepted change and an open draft, and a guide whose headings skip levels."""
    guide = f"---\nowner: desk\n---\n\n#### Keys\n\nSee [the hours](../POLICY.md#hours).\n\n{NOTE}"
    revised.keep(record, {"POLICY.md": revised.POLICY, "docs/guide.md": guide})
    revised.accept(record, revised.revise(record, revised.change(decisions=["D1"])))
    loans = f"## Loans\n\nFour weeks, renewed twice, unless another reader waits for it. {LONG_WORD}\n\n    <b>שבת</b>\n"
    revised.revise(record, revised.change("S3", loans, reason="Readers need longer."))
