import json
from dataclasses import asdict

import pytest
from collective import AGENDA, QUESTION, step, synthesis

from kess.record.folder import Folder
from kess.views import brief
from kess.views.search import search
from kess.views.standing import Standing

LONG = "Close early " + "whenever the street is quiet " * 30 + "but never in winter."


def note(title, date, decision, body="Words."):
    return (
        f"# {title}\n\n**Date:** {date}\n**Participants:**\n- **Vera** — Claude Haiku 4.5\n\n"
        f"## Vera\n\n{body}\n\n## Kess Synthesis\n\n**Decision:** {decision}\n"
    )


def holding(claim):
    def reply(call):
        data = json.loads(synthesis(call))
        return json.dumps(data | {"position": data["position"] | {"claim": claim}})

    return reply


@pytest.mark.slow
def test_a_position_comes_with_its_dissent_corrections_history_and_date_to_revisit(lab):
    assert "no position yet" in lab.kess("positions").stdout
    lab.judge(holding("Keep it open for the zeppelin crews."))
    old = lab.ask()["conversation"]
    lab.judge(synthesis)
    new = lab.json("ask", QUESTION, "--fresh")["conversation"]
    lab.kess("correct", new, "The bill was \x1b[31mmisread.")
    lab.agenda({"title": QUESTION, "not_before": "2999-05-01"})

    text = lab.kess("positions", "zeppelin").stdout
    assert text.startswith(f"{QUESTION}\n  Position: Keep the room open at night.\n  From: {new}, ")
    assert "[disputed, corrected]" in text and "misread" in text and "\x1b" not in text
    assert f"Dissent by Vera: Nights cost too much. (#dissent-1; also {old}#dissent-1)\n" in text
    assert "  | Close it: nights are a third of the budget. (#vera-1-1)\n" in text
    assert text.count("Dissent by") == text.count("Tension of") == 1 and "more disagreement" not in text
    assert f"Superseded: Keep it open for the zeppelin crews. ({old}, " in text
    assert "Revisit: 2999-05-01" in text
    (only,) = lab.json("positions")
    assert only["conversation"] == new and [each["conversation"] for each in only["history"]] == [old]

    made = lab.json("brief")
    assert f"- [disputed, corrected] {QUESTION} → Keep the room open at night. ({new})" in made["text"]
    assert "zeppelin" not in made["text"] and "(from 2999-05-01)" in made["text"]
    assert made["parts"]["disagreements"]["total"] == 4
    assert f"Dissent by Vera: Nights cost too much. ({new}#" in made["text"]
    cited = lab.json("cite", old)
    assert cited["cautions"] == [f"Superseded by {new}."] and f"Superseded by {new}." in cited["bibtex"]

    shown = lab.kess("show", "reading-room#vera-1-2")
    assert "fits 2 conversations on one question" in shown.stderr and new in shown.stdout
    assert "Vera\n  vera-1-2\n  | - Heating doubled." in shown.stdout and "Six people" not in shown.stdout
    assert "Did you mean vera-1-" in lab.kess("show", f"{new}#vera-1-9", code=2).stderr


@pytest.mark.slow
def test_an_objection_is_told_in_its_own_words_until_it_is_resolved_and_a_verdict_is_kept(lab):
    lab.keep_replies()
    comments = {"vera": "I spoke of kerosene.", "pip": ""}
    lab.override(
        lambda call: (
            json.dumps({"comment": comments[call.model], "verdict": "misrepresented"})
            if step(call) == "reply" and call.model in comments
            else None
        )
    )
    made = lab.ask()
    id, path = made["conversation"], made["path"]
    text = lab.kess("positions").stdout
    assert "Objection to the synthesis by Vera (#objection-1):\n  | I spoke of kerosene.\n" in text
    assert "by Pip: It gave no reason. (#objection-2)" in text
    assert f"And 1 more disagreement. See `kess show {id}`." in text
    cited = lab.json("cite", f"{id}#objection-1")
    assert (cited["point"]["speaker"], cited["point"]["text"]) == ("Vera", comments["vera"])
    assert lab.read(path).split("\n")[cited["point"]["line"] - 1] == "> I spoke of kerosene."
    assert cited["cautions"][0] == "Objection to the synthesis by Vera: objection-1."

    lab.edit(path, "verdict: null", "verdict: insufficient-information")
    standing = Standing.of(Folder(lab.root))
    text = brief.within(standing, 300).text
    assert "- [verdict: insufficient-information, disputed] " in text and "“I spoke of kerosene.”" in text

    lab.kess("resolve", f"{id}#objection-1", "We buy paraffin.")
    text = lab.kess("positions", "paraffin").stdout
    assert "Resolved by a person on " in text and "  | We buy paraffin. (the person's reason)" in text
    assert [each["anchor"] for each in lab.json("positions")[0]["resolved"]] == ["objection-1"]


def test_notes_are_on_one_question_only_if_they_ask_it(empty):
    notes = {
        "Budget meeting #2": "# Meeting notes\n\nDecision: Buy tea.\nDissent: Tea is dear.",
        "b": "# Meeting notes\n\nDecision: Buy mugs for tea.",
        "c": "# Monday\n\n**Question:** Which tea?\n\nDecision: Green.",
        "d": "# Which tea?\n\nDate: 2026-01-01\n\nUndecided.",
        "e": "# Which tea?\n\nDate: 2026-02-01\n\nDecision: Black.",
    }
    for name, text in notes.items():
        empty.write(f"conversations/{name}.md", text)
    held = {each["position"]: len(each["history"]) for each in empty.json("positions")}
    assert held == {"Buy tea.": 0, "Buy mugs for tea.": 0, "Black.": 1}
    found = search(Folder(empty.root), "tea")
    assert len(found) == 5 and [each.conversation for each in found if each.superseded_by] == ["c"]

    empty.kess("init")
    assert empty.json("cite", "Budget meeting #2#tension-1")["point"]["line"] == 4
    assert "nothing after its #" in empty.kess("resolve", "Budget meeting #2#", "No.", code=2).stderr
    assert empty.json("resolve", "Budget meeting #2", "It is cheap.")["resolves"] == ["tension-1"]


def test_positions_are_bounded_ranked_and_read_in_place(empty):
    for day in range(1, 8):
        body = "A lantern." if day == 6 else "Words."
        title = "Lantern or lamp?" if day == 2 else f"Question {day}?"
        empty.write(f"conversations/{day}.md", note(title, f"2026-01-0{day}", f"Do thing {day}.", body))
    before = empty.files()

    text = empty.kess("positions").stdout
    assert text.startswith("Question 7?") and text.count("[unverifiable]") == 5
    assert "And 2 more positions." in text
    assert len(empty.json("positions")) == 7
    text = empty.kess("positions", "lantern").stdout
    assert text.startswith("Lantern or lamp?") and "Question 6" not in text and "1 other position" in text
    assert len(empty.json("positions", "words")) == 6
    closest = empty.kess("positions", "lantern", "zebra", "--limit", 1, "--json")
    assert len(json.loads(closest.stdout)) == 1 and "These come closest" in closest.stderr
    assert "No conversation that took a position" in empty.kess("positions", "don't", '"(*').stdout
    assert len(empty.kess("brief", "--words", 40).stdout.split()) <= 40
    assert "--words" in empty.kess("brief", "--words", 0, code=2).stderr
    assert empty.files() == before and not (empty.root / ".kess").exists()


@pytest.mark.slow
def test_a_brief_of_any_length_keeps_its_bounds_its_marks_and_its_counts(lab):
    lab.judge(holding(LONG))
    disputed = lab.ask()["conversation"]
    for number in range(12):
        decision = "夜間は閉めない" * 300 if number % 2 else f"Do thing {number}."
        lab.write(f"conversations/n{number}.md", note(f"Question {number}?", "2020-01-01", decision))
    threads = [{"title": f"Who\u2003decides\nitem {n}?", "status": "waiting"} for n in range(30)]
    lab.write(AGENDA, json.dumps([*threads, *({"title": f"{n}" + "問" * 900} for n in range(9))]))
    standing = Standing.of(Folder(lab.root))

    for words in (*range(1, 330), 1000, 10**9):
        made = brief.within(standing, words)
        assert 0 < made.words == len(made.text.split()) <= words
        assert len(made.text) <= words * 10
        shown = [len(part.items) for part in made.parts.values()]
        assert min(shown) > 0 or max(shown) <= 1, "a part had more before another was heard"
        assert min(shown) > 0 or words < 120
        assert [part.total for part in made.parts.values()] == [1, 30, 13, 2, 9]
        for part in made.parts.values():
            assert all(
                f"\n{item.text}" in made.text and item.cut == ("[…]" in item.text) for item in part.items
            )
            if part.total > 1 and part.left_out and "Open questions" in made.text:
                count = f"({len(part.items)} of {part.total}):" if part.items else f"{part.total} omitted."
                assert count in made.text
        assert "Open questions" in made.text or made.text.endswith("[…]")
        for item in made.parts["positions"].items[:1]:
            assert item.text.startswith("- [disputed] ") and item.text.endswith(f"({disputed})")
            assert item.text.endswith(f"[…] ({disputed})") or "but never in winter." in item.text
    assert not any(part.left_out or any(item.cut for item in part.items) for part in made.parts.values())
    assert lab.json("brief") == json.loads(json.dumps(asdict(brief.within(standing, 300))))
