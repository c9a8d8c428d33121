from datetime import UTC, datetime

import pytest
from clones import commit
from ruled import decide

from kess.record import corrections
from kess.record.corrections import Annotation
from kess.record.folder import Folder
from kess.views import topics
from kess.views.standing import Standing


def filed(record):
    return {topic.name: len(topic.members) for topic in topics.every(Standing.of(Folder(record.root)))}


def file(record, question, topic):
    return decide(record, "Yes.", "ask", question, file_under=topic)


def test_the_judge_files_each_decision_and_is_shown_the_topics_as_a_person_has_named_them(lab):
    file(lab, "Open at night?", "Opening hours")
    moved = file(lab, "Open on Sundays?", " opening  HOURS.")
    assert "<topics>\nOpening hours\n</topics>" in lab.calls("synthesis")[-1].text
    file(lab, "Fine the late?", "Fines")
    file(lab, "Lend tools?", None)
    assert filed(lab) == {"Fines": 1, "Opening hours": 2} and len(lab.wire.calls) == 4 * 7

    renamed = (
        f'"Rules" = ["fines", "Times"]\n"Times" = "Opening hours"\nSundays = ["{moved["conversation"]}"]\n'
    )
    commit(lab, {"state/topics.toml": renamed})
    file(lab, "Close at noon?", "Opening hours")
    assert "<topics>\nRules\nSundays\n</topics>" in lab.calls("synthesis")[-1].text
    assert filed(lab) == {"Rules": 3, "Sundays": 1}
    lab.kess("verify")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A = 3", '"New name" = ["Old name"]'),
        ('A = ["Fines"]\nB = ["fines"]', "under two topics"),
        ("[[", "TOML"),
    ],
)
def test_a_broken_file_of_topics_stops_nothing(lab, text, cause):
    file(lab, "Fine the late?", "Fines")
    commit(lab, {"state/topics.toml": text})
    assert cause in lab.kess("ask", "Lend tools?").stderr and filed(lab) == {"Fines": 2}


def test_an_annotations_link_supersedes_but_not_what_a_person_ruled(lab):
    notes = {
        f"conversations/2020-0{n}-01-note.md": f"# Note {n}\n\n## Decision\n\nRule {n}.\n" for n in (1, 2)
    }
    commit(lab, notes)
    first, second = notes
    annotation = Annotation("", "lab/kess", "Rules", "It is rule 2.", "Rule 2.", (("supersedes", first),))
    corrections.write_annotation(Folder(lab.root), second, annotation, datetime.now(UTC))
    assert [held["position"] for held in lab.json("positions")] == ["Rule 2."] and filed(lab) == {"Rules": 1}
    lab.kess("correct", first, "Mine.", "--as", "Rule 0.")
    assert [held["position"] for held in lab.json("positions")] == ["Rule 2.", "Rule 0."]
