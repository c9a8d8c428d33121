import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from older import FERRY

from kess import legacy, markdown
from kess.markdown import Block


def read(text, name="notes.md"):
    return legacy.read(text, f"conversations/{name}")


def claims(sections, *names):
    return [split.claim for split in legacy.disagreements(sections, names)]


def answers(text):
    turns = (each for each in read(text).sections if each.turn)
    return {each.turn: [block.text for block in each.blocks if block.kind == "point"] for each in turns}


def test_a_conversation_in_the_older_shape_is_read_whole():
    reading = read(FERRY)
    assert (reading.title, reading.date) == ("The Winter Ferry", "2026-03-03")
    assert [(each.name, each.model) for each in (reading.orchestrator, *reading.speakers)] == [
        ("Kess", "Claude Sonnet 4.6"),
        ("Maren", ""),
        ("Vera", "Qwen 3.5 9B (local)"),
    ]
    assert [(each.heading, each.turn) for each in reading.sections] == [
        ("", ""),
        ("Context", ""),
        ("Maren — On Islands", "maren-1"),
        ("Vera (Qwen)", "vera-1"),
        ("Vera, round 2", "vera-2"),
        ("Synthesis (Kess)", ""),
    ]
    assert answers(FERRY)["maren-1"][1:] == [
        "### Pip",
        "```\n## Vera\n\nnot a speaker\n```",
        "1. Teachers\n\n2. Vets\n\n   And their vans.",
        "| day | boats |\n|---|---|\n| Monday | 2 |",
    ]
    assert reading.sections[3].blocks == (
        Block("prose", "**Framing**"),
        Block("quote", 'What does a crossing cost — *really*, in "fuel"?'),
        Block("prose", "**Answer**"),
        Block("point", "=SUM(A1:A9) is all the argument I need; 冬 is dear.", "vera-1-1"),
    )
    assert reading.position == "Sail on Mondays only."
    assert legacy.question(reading.sections) == "Should the ferry run in January?"
    assert claims(reading.sections) == [
        "Vera counts fuel, and Maren counts people.",
        "Nobody agrees about February.",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Participants: Vera, Pip\n## Vera\nYes.\n## Pip\nNo.",
        "Participants:\n-\xa0Vera\n-\xa0Pip\n##\xa0Vera\nYes.\n##\xa0Pip\nNo.",
        "# Vera and Pip\n**Participants**: vera & PIP\n\n## **Vera:**\nYes.\n---\n## Pip's answer ##\nNo.",
        "---\ntitle: Hours\nparticipants: [Vera, Pip]\n---\n# Vera\nYes.\n# Pip\nNo.\n\n---\n*Typed up later.*",
        "---\nparticipants:\n  - Vera\n  - Pip\n---\n## Vera\nYes.\n## Pip\nNo.",
        "# T\n## Participants\n\n* Vera\n* Pip\n## Round 1\n### Vera\nYes.\n### Pip\nNo.\n## Synthesis\n### Vera\nX",
        "Present:\n\n| Vera | gpt-5 |\n| Pip | gpt-5 |\n\n## 1. Vera\nYes.\n## 2. Pip\nNo.\n## Notes\nMore.",
        "---\n\nParticipants: Vera, Pip\n\n---\n\n## Vera\nYes.\n## Pip\nNo.",
        "Participants: Vera, Pip\nFacilitator: Kess\n\n**Vera:** Yes.\nKess: And you?\nPip: No.\n\n---\nThe end.",
    ],
)
def test_a_conversation_gives_its_answers_however_it_is_typed(text):
    assert answers(text) == {"vera-1": ["Yes."], "pip-1": ["No."]}


@pytest.mark.parametrize(
    "turns",
    ["Ana: Yes.\n\nJosé: No.\n\n", "**Ana:** Yes.\n**José:** No.\n", "## Ana\nYes.\n## José\nNo.\n\n"],
)
def test_the_decision_and_the_dissent_in_minutes_are_not_the_last_speakers(turns):
    text = f"Attendees: Ana, José\n\n{turns}Decision: Go.\nDissent: José would wait."
    assert answers(text) == {"ana-1": ["Yes."], "jose-1": ["No."]}
    assert (read(text).position, claims(read(text).sections)) == ("Go.", ["José would wait."])


def test_a_decision_that_each_answer_has_is_its_speakers():
    assert (
        read("Present: Ana, Bo\n## Ana\nSo.\n\nDecision: Go.\n## Bo\nHm.\n\nDecision: Stay.").position is None
    )


def test_saying_that_there_is_no_disagreement_is_none():
    def listed(text):
        return claims(read(f"## Decision\nGo.\n## Disagreements\n{text}").sections)

    for text in (
        "None were raised.",
        "*No objections.*",
        "There was no real disagreement.",
        "Nobody objected.",
    ):
        assert listed(text) == []
    for text in ("None of us agreed on cost.", "No agreement on cost.", "Nobody agrees about February."):
        assert listed(text) == [text]


def test_headings_lose_their_markup_and_a_header_keeps_its_lines():
    text = "# a \\<b &amp; *c*\nDate: 2026-01-01\n**Participants:** Ana\n\nIt was\nthus: long.\n## `x` \\#1\n## [y](z)"
    reading = read(text)
    assert [reading.title, *(each.heading for each in reading.sections)] == ["a <b & c", "", "x #1", "[y](z)"]
    for body in (reading.sections[0].blocks[0].text, legacy.read_whole(text, "x.md")[2]):
        assert "2026-01-01<br />" in markdown.to_html(body) and markdown.to_html(body).count("<br") == 1


def test_nobody_gets_words_that_are_not_theirs():
    assert answers("Participants: Vera, Pip\n## Vera\n```\nopen\n## Pip\nNo.") == {
        "vera-1": ["```\nopen"],
        "pip-1": ["No."],
    }
    assert answers("## Vera\nYes.\n## Synthesis\nYes.") == {}
    assert answers("Present: Vera, Pip\n\nVera: send the minutes\n## Vera's budget\nSmall.") == {}
    assert list(answers("Participants: 甲, 乙, A, A 1\n## 甲\nx\n## 乙\nx\n## A\nx\n## A 1\nx")) == [
        "speaker-1",
        "speaker--s2-1",
        "a-1",
        "a1-1",
    ]


@pytest.mark.parametrize(
    ("text", "name", "title", "date"),
    [
        ("Just words.", "2026-02-01-x.md", "2026-02-01-x", "2026-02-01"),
        ("Hours\n---\n\nDate: 2026/2/3 14:30", "x.md", "Hours", "2026-02-03T14:30:00Z"),
        ('---\ntitle: "a: b"\ndate: 2026-02-04\n---\nWords.', "x.md", "a: b", "2026-02-04"),
        ("```\n# Code\n```\n# Hours\n- Date: Friday, 6th March 2026 (late)", "x.md", "Hours", "2026-03-06"),
        ("# Hours\n\nLook again on 2027-05-01.", "x.md", "Hours", ""),
        ("# Hours\nDate: 03/04/2026", "x.md", "Hours", ""),
    ],
)
def test_the_title_and_the_date_of_notes(text, name, title, date):
    reading = read(text, name)
    assert (reading.title, reading.date, reading.position) == (title, date, None)


@pytest.mark.parametrize(
    ("synthesis", "position", "disagreements"),
    [
        ("*On hours.*\n\nPut simply:\n\nStay [open](x.md).\n\nMore.", "Stay open.", []),
        ("Two answers came in.\n\nVera would close.\n\nWe stay open.", "We stay open.", []),
        ("Vera is right.\n\nThat is all.", "Vera is right.", []),
        (
            "Hm.\n\nWhere they disagree: on cost.\nDecision: 2027. Not before.",
            "2027. Not before.",
            ["on cost."],
        ),
        (
            "### Tensions\n\nCost.\n\nReach.\n\n### Recommendation\n\n1. Wait.\n2. Count.",
            "Wait.",
            ["Cost.", "Reach."],
        ),
        ("**Tensions**\n- Cost\n\nStay open.\n\n**Dissent:** None.", "Stay open.", ["Cost"]),
        (
            "Stay.\n\n**Differences:**\n\n**Cost:** high.\n\n**Reach:** low.",
            "Stay.",
            ["Cost: high.", "Reach: low."],
        ),
        ("Stay open. " + "Long " * 200, "Stay open.", []),
    ],
)
def test_the_position_and_the_disagreements_are_the_synthesis_own_words(synthesis, position, disagreements):
    reading = read(f"Participants: Vera\n## Vera\n**Decision:** Mine.\n## Synthesis\n{synthesis}")
    assert (reading.position, claims(reading.sections)) == (position, disagreements)


def test_which_headings_are_a_synthesis():
    for heading in ("Kess — Synthesis", "Synthesis - Kess", "Kess Synthesis — So", "Orchestrator’s Decision"):
        assert legacy.is_synthesis(heading)
    for heading in ("Why Answers Come Before Synthesis", "Vera — On Synthesis", "A Hard Decision", ""):
        assert not legacy.is_synthesis(heading)


STARTS = [
    *("", "", "# ", "## ", "### ", "- ", "1. ", "    ", "> ", "| ", "```", "~~~", "*", "title: ", "Date: "),
    *("## Vera — ", "### Pip (", "**Vera:** ", "Pip: ", "Kess: ", "- **Vera** — ", "**Decision:** "),
]
WHOLE = [
    *("", "", "---", "===", "+++", "```", "## Vera", "## Pip", "# Pip", "Vera", "## Synthesis", "*A note.*"),
    *("Participants: Vera, Pip", "Participants:", "Facilitator: Kess", "- Pip — m — asked: *Why?*"),
]
PHRASES = st.lists(st.text("abé字7*_#:-`(", min_size=1, max_size=5), max_size=3).map(" ".join)
LINES = st.sampled_from(WHOLE) | st.builds(str.__add__, st.sampled_from(STARTS), PHRASES)


@given(st.sampled_from(["", "Participants: Vera, Pip\n", "---\na: b\n"]), st.lists(LINES, max_size=30))
def test_every_word_of_a_source_is_in_the_title_a_heading_or_a_block(opening, lines):
    def words(*texts):
        return Counter(re.findall(r"[^\W_]+", " ".join(texts)))

    source = opening + "\n".join(lines)
    reading = read(source)
    blocks = [block for section in reading.sections for block in section.blocks]
    headings = (section.heading for section in reading.sections)
    assert words(source) <= words(reading.title, *headings, *(block.text for block in blocks))
    title, _, body = legacy.read_whole(source, "x.md")
    assert words(source) <= words(title, body)
    ids = [each for each in (*(b.point for b in blocks), *(s.turn for s in reading.sections)) if each]
    assert len(ids) == len(set(ids)) and all(re.fullmatch("[a-z0-9-]+", each) for each in ids)


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ("- **Vera** would go\n- Bo and Pip would not.", ["Vera would go;\nBo and Pip would not."]),
        (
            "**Vera:** go.\n\n**Pip:** stay.\n\n**Vera:** by boat.",
            ["Vera: go.\nPip: stay.", "Vera: by boat."],
        ),
        ("On cost:\n\n1. high\n2. low\n\n**Dissent:** Bo.", ["On cost:\nhigh;\nlow", "Bo."]),
        ("- Cost:\n  - Vera: high\n  - Pip: low\n- Reach", ["Cost:\nVera: high;\nPip: low", "Reach"]),
        ("- Vera and Pip differ on cost.\n- Bo waits.", ["Vera and Pip differ on cost.", "Bo waits."]),
    ],
)
def test_a_split_is_one_disagreement_with_a_line_for_each_side(listed, expected):
    sections = read(f"## Synthesis\nGo.\n\n**Where they diverge:**\n\n{listed}").sections
    assert claims(sections, "Vera", "Pip", "Bo Lind") == expected
