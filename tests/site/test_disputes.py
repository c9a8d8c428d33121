import re
from datetime import UTC, datetime

import contested
from amended import dead_links
from collective import QUESTION, script

from kess.record import corrections
from kess.record.folder import Folder

SPLIT = """\
# When should the ferry stop?

Participants: Maren, Vera, Pip

## Maren

Never.

## Vera

In November.

## Pip

In January.

## Synthesis

**Where they diverge:**
- **Maren** would sail all year.
- **Vera** would stop in November.
- **Pip** would stop only for ice.
- Nobody knows who pays.

**Decision:** Stop in January.
"""


def test_an_older_split_is_one_entry_that_leads_to_the_speakers_and_keeps_its_anchors(record):
    record.write("conversations/ferry.md", SPLIT)
    record.kess("site", "build")
    listed = record.read("site/disagreements.html")
    assert listed.count('class="dispute"') == 2 and "<li>Vera would stop in November.</li>" in listed
    anchors = re.findall(r"ferry\.html#([\w-]+)", listed)
    assert anchors == ["tension-1", "maren-1", "vera-1", "pip-1", "tension-4"]
    assert 'id="tension-3"' in record.read("site/conversations/ferry.html") and dead_links(record) == []
    assert "only for ice" in record.kess("show", "ferry#tension-2").stdout

    def standing():
        return [found["anchor"] for found in record.json("positions")[0]["disagreements"]]

    # As stored when each item could be resolved alone.
    then = datetime(2026, 1, 1, tzinfo=UTC)
    corrections.write(Folder(record.root), "conversations/ferry.md", "So.", then, ("tension-1", "tension-4"))
    assert standing() == ["tension-1"]
    record.kess("resolve", "ferry#tension-3", "Ice decides.")
    assert standing() == []


def test_dissent_from_earlier_askings_is_dated_and_shown_once(lab):
    first, second = lab.ask(), lab.ask()
    lab.override(lambda call: script(call).replace("Nights cost too much.", "Nobody comes."))
    lab.ask()
    positions, day = lab.read("site/positions.html"), lab.front(second)["date"][:10]
    now, _, before = positions.split('class="dispute"')[1:]
    assert "Nobody comes." in now and "earlier" not in now
    assert f">earlier, {day}<" in before and positions.count("Nights cost too much.") == 1
    assert f'Also raised earlier: <a href="{first["path"][:-3]}.html#dissent-1">' in before
    assert f">earlier, {day}<" in lab.read("site/index.html")


def test_the_judges_prompts_are_shown_without_attachments_or_retracted_decisions(lab):
    contested.prepare(lab)
    lab.override(contested.reply)
    outcome = lab.json("ask", QUESTION, "--file", *contested.FILES)
    decision, attached = contested.KNOWN

    def prompts():
        return re.findall("<summary>The judge’s exact prompt.*?</details>", lab.page(outcome), re.DOTALL)

    judged, amended = prompts()
    assert "You are the judge of these answers" in judged and "Six people is not many." in amended
    assert decision in judged and "The text of plan.md is left out" in judged
    assert attached in lab.calls("synthesis")[0].text and attached not in lab.page(outcome)
    lab.kess("retract", "2020-01-01-lamps")
    assert "since it has been retracted" in prompts()[0] and decision not in lab.page(outcome)
