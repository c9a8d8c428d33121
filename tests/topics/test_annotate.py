import csv
import json
import re
from contextlib import ExitStack

import pytest
from clones import commit
from collective import until
from ruled import decide
from wire import Fail, Say

from kess.record.folder import Folder

NOTES = {
    "conversations/2020-01-01-fines.md": "# Fines\n\n## Decision\n\nA late book costs **ten pence** a day, for all.\n",
    "conversations/2020-02-01-amnesty.md": "# Amnesty\n\n## Decision\n\nNo late book costs anything from now on.\n",
    "conversations/2020-03-01-index.md": "# Contents\n\nSee the other files.\n",
    "conversations/2020-04-01-keys.md": "# Keys\n\nWe talked for long. Vera keeps the spare key.\n",
}
FINES, AMNESTY, INDEX, KEYS = NOTES
SAID = {
    "Fines": (
        "Lending",
        "Lateness is fined by the day, for every borrower.",
        "a late book costs ten pence a day",
    ),
    "Amnesty": ("Lending", "Fines are <b>abolished</b>.", "No late book costs anything"),
    "Contents": ("", "", ""),
    "Keys": ("Building", "The spare key is with Vera.", "Vera keeps the spare key."),
}


def rows(call, tag):
    block = re.search(rf"<{tag}>\n(.*?)\n</{tag}>", call.text, re.S)
    return {row.split(" | ")[2]: row.split(" | ")[0] for row in block[1].split("\n")} if block else {}


def cataloguer(**changes):
    def reply(call):
        if "You catalogue" not in call.text:
            return None
        asked, items = rows(call, "documents"), []
        labels = rows(call, "earlier") | asked
        for title, label in asked.items():
            topic, decision, passage = SAID.get(title, ("Hours", "Ignored.", ""))
            item = {"id": label, "topic": topic, "decision": decision, "passage": passage}
            if title == "Amnesty" and "Fines" in labels:
                item["supersedes"] = [labels["Fines"]]
            items.append(item | changes.get(title, {}))
        return json.dumps({"documents": items})

    return reply


@pytest.fixture
def notes(lab):
    commit(lab, NOTES)
    lab.override(cataloguer())
    return lab


def configure(record, line):
    commit(
        record, {"kess.toml": record.read("kess.toml").replace('"lab/kess"\n', f'"lab/kess"\n{line}\n', 1)}
    )


def annotation_of(record, path):
    return max(record.root.glob(f"conversations/corrections/{path.split('/')[1][:-3]}.*"))


def test_annotations_are_shown_as_a_models_and_nothing_is_asked_twice(notes):
    own = decide(notes, "Yes.", "ask", "Open at night?")
    notes.override(cataloguer())
    notes.wire.calls.clear()
    before = notes.state()
    assert len(notes.json("annotate", "--dry-run")["plan"]["calls"]) == 1 and notes.state() == before
    assert len(notes.json("annotate")["annotated"]) == 5 and notes.is_clean()
    assert notes.json("annotate")["outcome"] == "idle" and len(notes.wire.calls) == 1
    assert all(notes.read(path) == text for path, text in NOTES.items())

    filed = notes.json("show", own["conversation"])["annotation"]
    assert (filed["topic"], filed["decision"]) == ("Hours", "")
    shown = " ".join(notes.kess("show", "fines").stdout.split())
    assert "Superseded (model-labelled)" in shown and "Model-labelled by kess: Lateness is fined" in shown
    assert "“A late book costs **ten pence** a day,”" in shown
    held = {row["question"]: row for row in notes.json("positions")}
    assert held.keys() == {"Open at night?", "Amnesty", "Keys"} and held["Amnesty"]["links"][0]["labelled"]
    assert (held["Keys"]["position"], held["Keys"]["labelled"]) == ("Vera keeps the spare key.", True)
    assert "It rests on: “No late book costs anything”" in notes.kess("positions", "amnesty").stdout
    table = csv.DictReader(
        notes.kess("export", "--table", "decisions", "--format", "csv").stdout.splitlines()
    )
    assert [row["labelled"].lower() for row in table if row["state"] == "superseded"] == ["true"]
    found = notes.kess("search", "borrower").stdout
    assert "[superseded] [model-labelled]" in found and "The current position, model-labelled" in found
    assert "Fines are &lt;b&gt;abolished" in notes.page({"path": AMNESTY})
    assert "model-labelled</span>" in notes.page({"path": FINES})
    notes.ask("Should a late book cost anything?")
    briefed = notes.calls("answer")[-1].text
    assert "not its own words): Fines are <b>abolished</b>." in briefed
    assert re.search(r"Supersedes [^.]* \(model-labelled\)", briefed)
    notes.kess("verify")


def test_a_bad_item_is_named_and_a_changed_document_is_read_again(notes):
    notes.override(cataloguer(Keys={"passage": "Pip keeps the spare key."}, Fines={"amends": ["D2"]}))
    done = notes.json("annotate", code=3)
    assert "not in the document" in done["faults"]["2020-04-01-keys"] and done["left"] == 1
    assert "link to D2" in done["faults"]["2020-01-01-fines"] and len(done["annotated"]) == 3

    commit(notes, {AMNESTY: NOTES[AMNESTY].replace("from now on", "in June")})
    stale = notes.json("show", "amnesty")["annotation"]
    assert (stale["outdated"], stale["decision"], stale["topic"]) == (True, "", "Lending")
    notes.override(cataloguer())
    assert notes.json("annotate")["annotated"] == ["2020-02-01-amnesty", "2020-04-01-keys"]
    assert notes.json("show", "fines")["state"] == "superseded"
    notes.kess("verify")


def test_verify_holds_an_annotation_to_its_receipts_and_lets_a_person_delete_it(notes):
    notes.kess("annotate")
    file = annotation_of(notes, AMNESTY)
    file.write_text(file.read_text().replace("abolished", "doubled"))
    faults = notes.json("verify", code=1)["faults"]
    assert ("decision", "receipts") in [(fault["place"], fault["check"]) for fault in faults]
    notes.git("rm", "-qf", file)
    notes.git("commit", "-qm", "It was wrong")
    notes.kess("verify")
    assert notes.json("show", "fines")["state"] == "current"


@pytest.mark.parametrize("limit", ["1", "4"])
def test_retract_takes_its_words_out_of_every_batch(notes, limit):
    notes.override(lambda call: Say(cataloguer()(call), reasoning="Hm, ten pence."))
    notes.kess("annotate", "--limit", limit)
    notes.kess("annotate")
    assert "Its path stays" in notes.kess("retract", "2020-01-01-fines").stderr and notes.is_clean()
    assert [
        name for name, data in notes.files().items() if re.search(b"ten pence|every borrower", data)
    ] == []
    notes.kess("verify")
    batch = max(notes.root.glob("conversations/*/receipts/*"), key=lambda path: path.suffixes[-2])
    batch.write_text(batch.read_text().replace("See the other files", "See nothing"))
    notes.kess("verify", code=1)


@pytest.mark.slow
def test_it_goes_on_after_a_cap_a_failure_and_a_kill(notes):
    configure(notes, "max_tokens = 320")
    usual = notes.read("kess.toml")
    commit(notes, {"kess.toml": re.sub("per_run_usd = .*", "per_run_usd = 0.05", usual)})
    notes.override(lambda call: Say(cataloguer()(call), usage=(24_000, 50)))
    assert notes.json("annotate", code=4)["annotated"] == ["2020-01-01-fines"]
    commit(notes, {"kess.toml": usual})
    notes.override(lambda call: Fail(401, "No."))
    assert notes.json("annotate", code=1)["left"] == 3

    # With the record's lock held, the reply is on disk and its annotation is not.
    notes.wire.calls.clear()
    with ExitStack() as held:
        notes.override(lambda call: held.enter_context(Folder(notes.root).writing()) or cataloguer()(call))
        with notes.start("annotate") as process:
            until(lambda: len(notes.receipts("result")) == 3)
            process.kill()
    notes.override(cataloguer())
    assert notes.json("annotate")["left"] == 0 and notes.is_clean()
    assert [list(rows(call, "documents")) for call in notes.wire.calls] == [
        ["Amnesty"],
        ["Contents"],
        ["Keys"],
    ]
    assert notes.json("show", "fines")["state"] == "superseded"
    notes.kess("verify")


def test_a_pause_stops_it_after_the_batch_under_way(notes):
    configure(notes, "max_tokens = 320")
    notes.override(lambda call: notes.kess("pause") and cataloguer()(call))
    said = notes.kess("annotate")
    assert len(notes.wire.calls) == 1 and notes.is_clean()
    assert "Still to do: 3" in said.stdout and "paused this record" in said.stdout + said.stderr


def test_a_small_model_is_told_apart_before_any_call(notes):
    configure(notes, "window = 2000")
    assert "cannot annotate" in notes.kess("annotate", code=2).stderr and not notes.wire.calls
    commit(notes, {"kess.toml": notes.read("kess.toml").replace("window = 2000", "window = 12000")})
    assert "too small to link" in notes.kess("annotate", "--limit", "2").stderr
    assert len(notes.wire.calls) == 2 and "supersedes" not in notes.wire.calls[1].text


@pytest.mark.slow
def test_a_prompt_is_bounded_and_a_teams_folder_is_left_alone(lab):
    files = {
        f"docs/adr/{number:04}-rule.md": f"# Rule {number}\n\nStatus: accepted\n\n## Decision\n\n{'规则 ' * 4000}\n"
        for number in range(1, 13)
    }
    commit(lab, files | {"kess.toml": lab.read("kess.toml") + '\n[record]\nfolders = ["docs/adr"]\n'})
    lab.override(cataloguer(**{f"Rule {number}": {"passage": "规则 规则"} for number in range(1, 13)}))
    assert len(lab.json("annotate")["annotated"]) == 12 and len(lab.wire.calls) == 3
    assert all(len(call.text.encode()) < 86_000 and " [cut] " in call.text for call in lab.wire.calls)
    assert {name for name in lab.files() if name.startswith("docs/")} == files.keys()
    lab.kess("verify")
