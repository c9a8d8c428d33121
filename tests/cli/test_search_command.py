import shutil
from dataclasses import FrozenInstanceError

import pytest
from collective import QUESTION, agent, step, synthesis
from remembered import brief, decided

import kess


def test_a_hit_names_its_point_and_marks_its_matches(lab):
    proposing = {"title": "Hire a porter", "action": "Advertise it."}
    answer = "Stay open.\n\n- **Nurses** and [bakers](https://example.org) come `late`."

    @lab.override
    def reply(call):
        if step(call) == "synthesis":
            return synthesis(call, proposal=proposing)
        return answer if step(call) == "answer" and agent(call) == "pip" else None

    asked = lab.ask()
    [hit] = lab.json("search", "baker", "NURSES")
    assert hit.pop("rank") > 0
    assert hit == {
        "conversation": asked["conversation"],
        "path": asked["path"],
        "title": QUESTION,
        "date": lab.front(asked)["date"],
        "position": "Keep the room open at night.",
        "snippet": "Nurses and bakers come late.",
        "matches": [[0, 6], [11, 17]],
        "point": "pip-1-2",
        "section": None,
        "annotation": None,
        "successor_labelled": False,
        "partial": False,
        "superseded_by": None,
        "corrected": False,
        "proposal": None,
        "marks": [],
        "decision": None,
    }
    shown = lab.kess("search", "nurses", "-march").stdout
    assert shown.startswith("Nothing holds every word.") and "«Nurses» and bakers" in shown
    assert f"{asked['path']}#pip-1-2" in shown
    assert lab.kess("search", "receipts", "framing").stdout == "Nothing found for: receipts framing\n"
    assert lab.json("search", "?!") == []
    assert "empty" in lab.kess("search", " ", code=2).stderr

    [proposal] = kess.open(lab.root).search("advertise")
    assert (proposal.proposal, proposal.conversation) == ("open", asked["conversation"])
    assert isinstance(proposal, kess.SearchResult)
    assert [item.path for item in brief(lab, "Hire a porter")] == [asked["path"]]
    with pytest.raises(FrozenInstanceError):
        proposal.title = ""
    with pytest.raises(kess.KessError, match="limit"):
        kess.open(lab.root).search("porter", limit=0)

    lab.kess("retract", asked["conversation"], "--reason", "Private.")
    assert kess.open(lab.root).search("bakers porter advertise") == []
    assert not [name for name, data in lab.files().items() if b"bakers" in data]


def test_a_position_that_no_longer_stands_is_marked(lab):
    lab.write("state/memory/private.md", "The boiler code is 1234.")
    old = decided(lab, "Replace the boiler?", "No.", "2026-01-01", "Soot is cheap.")
    search = kess.open(lab.root).search
    assert [(each.path, each.superseded_by) for each in search("boiler")] == [(old, None)]
    new = decided(lab, "replace the boiler", "Yes.", "2026-02-01")
    decided(lab, "Replace the boiler?", None, "2026-03-01")
    lab.git("add", "conversations")
    lab.git("commit", "-qm", "Decide")
    assert not any(each.corrected for each in search("boiler"))
    lab.kess("correct", new, "The estimate was doubled.")
    [corrected] = search("estimate")
    assert (corrected.path, corrected.corrected, corrected.superseded_by) == (new, True, None)
    shown = lab.kess("search", "boiler").stdout
    assert "[superseded] Replace" in shown and "[corrected] replace" in shown and "Position:" not in shown
    assert f"The current position: kess show {corrected.conversation}" in shown
    assert len(lab.json("search", "boiler", "--limit", "2")) == 2


def test_nothing_is_written_in_a_read_only_record(empty):
    shutil.rmtree(empty.root)
    empty.write("conversations/notes.md", "# Notes\n\n**Oolong** is good.")
    done = empty.kess("search", "oolong")
    assert "«Oolong» is good." in done.stdout and done.stderr == ""
    assert [path.name for path in empty.root.rglob("*")] == ["conversations", "notes.md"]


def test_a_phrase_comes_first_and_the_point_that_became_the_position_is_shown(lab):
    position = "Keep the room open at night."
    lab.answer(maren="At night, keep no room open. It isn't the cost of heat.", pip=position)
    asked = lab.ask()
    lab.write("conversations/2026-03-01-heat.md", "# The cost of heat\n\nIt isn't small: heat is the cost.\n")
    assert lab.json("search", "open room night keep")[0]["point"] == "pip-1-1"
    first, second = lab.json("search", "isn’t the cost of heat")
    assert first["path"] == asked["path"] and first["rank"] > second["rank"]
    assert [first["snippet"][start:end] for start, end in first["matches"]] == ["isn't the cost of heat"]
