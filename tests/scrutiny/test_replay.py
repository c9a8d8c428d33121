import json
import shutil

import pytest
from amended import dead_links
from collective import ANSWERS, FRAMINGS, QUESTION, script, step, synthesis
from parts import ballot, play
from protocols.test_consortium import FRAME, USUAL, sheet
from protocols.test_rounds import check
from wire import Fail, Say


def closing(call):
    return synthesis(call).replace("Keep the room open at night.", "Close at midnight.")


@pytest.mark.slow
def test_a_replay_is_blind_and_seats_todays_roster_under_the_stored_framings(lab):
    lab.write("state/memory/facts.md", "The reading room will close at night in winter.")
    first = lab.json("ask", QUESTION, "--notes", "It is cold.")
    before = lab.read(first["path"])
    lab.write("state/memory/later.md", "The reading room will not close at night in summer.")
    lab.edit("kess.toml", 'name = "Pip"\nmodel = "lab/pip"', 'name = "Ida"\nmodel = "lab/vera"')
    lab.asked()
    planned = lab.json("replay", "reading-room", "--dry-run")["plan"]["calls"]
    assert [each["step"] for each in planned] == ["answer"] * 3 + ["synthesis"] and lab.asked() == []

    lab.judge(lambda call: Fail(500, "down"))
    lab.kess("replay", "reading-room", code=1)
    for call in lab.calls("answer"):
        assert "It is cold." in call.text and sum(each in call.text for each in FRAMINGS.values()) == 1
        assert not [old for old in ("Keep the room open", "summer", *ANSWERS.values()) if old in call.text]
        assert "in winter" in call.text
    assert [call.model for call in lab.calls("answer") if FRAMINGS["pip"] in call.text] == ["vera"]
    assert "framing" not in lab.asked()
    lab.judge(closing)
    second = lab.json("run")
    assert lab.asked() == ["synthesis"] and lab.read(first["path"]) == before
    assert lab.front(second)["replays"] == first["conversation"] and "Superseded" in lab.page(first)
    assert f'{first["conversation"]}.html">{first["conversation"]}</a>' in lab.page(second)

    page = lab.read(f"site/compare/{second['path'].removeprefix('conversations/')[:-3]}.html")
    assert "Keep the room open at night." in page and "Close at midnight." in page and not dead_links(lab)
    rows = {
        (each["part"].strip(), each["label"]): each
        for each in lab.json("compare", second["conversation"])["rows"]
    }
    assert rows["Pip | Ida", "Framing"]["same"] and not rows["Result", "Position"]["same"]
    assert (rows["Pip | Ida", "Model"]["first"], rows["Pip | Ida", "Model"]["second"]) == ("pip", "vera")
    shown = lab.kess("compare", first["conversation"], second["conversation"]).stdout
    assert any("Keep the room open" in line and "| Close at midnight." in line for line in shown.splitlines())


@pytest.mark.parametrize("protocol", ["independent", "rounds", "council", "consortium"])
def test_synthesis_only_keeps_every_turn_and_pays_for_one_call(lab, protocol):
    def answer(call):
        return ANSWERS[call.model]

    def judge(reply):
        conditions = {"conditions": []}
        return lambda call: json.loads(reply(call)) | conditions

    parts = {"round": answer, "assessment": answer, "frame": FRAME, "scores": sheet(USUAL)}
    parts |= {"convergence": check("a clear decision", "Close it"), "ballot": ballot("Close it")}
    lab.allow_replies()
    play(lab, synthesis=judge(synthesis), **parts)
    first = lab.json("ask", QUESTION, "--protocol", protocol)
    lab.wire.calls.clear()
    play(lab, synthesis=judge(closing))
    second = lab.json("replay", first["conversation"], "--synthesis-only", "--judge", "lab/pip")
    assert [call.model for call in lab.wire.calls] == ["pip"] and second["position"] == "Close at midnight."
    front = lab.front(second)
    assert front["synthesis_only"] and front["orchestrator"]["served"] == "pip"
    assert (
        front["participants"] == lab.front(first)["participants"] and front["cost_usd"] == second["cost_usd"]
    )
    assert "for 1 call." in lab.read(second["path"])
    rows = lab.json("compare", second["conversation"])["rows"]
    assert {each["same"] for each in rows if each["label"] in ("Answer", "Framing", "Model")} == {True}


@pytest.mark.parametrize("way", ["recalled", "read"])
def test_synthesis_only_brings_back_nothing_that_was_retracted(lab, way):
    def reading(call):
        if step(call) == "answer" and not call.results:
            return Say("Looking.", tools=[("read_file", {"path": old["path"]})])
        return None

    lab.judge(lambda call: synthesis(call).replace("Keep the room open", "Let Mr Secret keep the room open"))
    old = lab.ask("Should the reading room close on Sundays at night?")
    if way == "read":
        lab.override(reading)
    else:
        lab.override(
            lambda call: Say(script(call), reasoning="Mr Secret?") if step(call) == "answer" else None
        )
    first = lab.json("ask", QUESTION, *(("--fresh", "--context", ".") if way == "read" else ()))
    lab.kess("retract", old["conversation"])
    before = lab.files()
    assert [name for name in before if first["conversation"] in name and b"Secret" in before[name]]
    lab.wire.calls.clear()
    second = lab.json("replay", first["conversation"], "--synthesis-only")
    new = {name: data for name, data in lab.files().items() if second["conversation"] in name}
    assert len(new) == 4 and "Secret" not in lab.wire.calls[0].text
    assert [name for name, data in new.items() if b"Secret" in data and "/compare/" not in name] == []
    lab.kess("verify")


def test_a_revisit_is_a_replay_and_an_older_document_can_be_replayed(lab):
    lab.judge(lambda call: synthesis(call, revisit_in_days=60))
    first = lab.ask()
    lab.agenda(*({**each, "not_before": None} for each in lab.threads().values()))
    lab.asked()
    assert lab.front(lab.json("run"))["replays"] == first["conversation"] and "framing" not in lab.asked()

    lab.write("conversations/old.md", "# Open on Sundays?\n\nWe talked.")
    assert "no receipts" in lab.kess("replay", "old", "--synthesis-only", code=2).stderr
    assert "goes with --synthesis-only" in lab.kess("replay", "old", "--judge", "lab/pip", code=2).stderr
    assert "no conversation nothing" in lab.kess("replay", "nothing", code=2).stderr
    again = lab.json("replay", "old")
    assert lab.front(again)["title"] == "Open on Sundays?" and "../../conversations/old.html" in lab.page(
        again
    )


def test_a_fork_compares_with_its_parent_by_folder_file_or_remote(lab, tmp_path):
    shutil.copytree(lab.root, parent := tmp_path / "parent")
    lab.wire.script = lambda call: closing(call) if step(call) == "synthesis" else script(call)
    theirs = lab.json("-C", parent, "ask", QUESTION)
    lab.answer(vera="Close it. \x1b[2J<script>x</script> 夜は閉める。")
    ours = lab.ask()
    lab.git("remote", "add", "upstream", parent)
    assert "git fetch upstream" in lab.kess("compare", "upstream:reading", "reading", code=2).stderr
    lab.git("fetch", "upstream")
    for name in (f"{parent}:reading", parent / theirs["path"], "upstream:reading"):
        found = lab.json("compare", name, ours["conversation"])
        assert (found["first"]["position"], found["same_question"]) == ("Close at midnight.", True)
    assert "\x1b" not in lab.kess("compare", "upstream:reading", "reading").stdout
    lab.kess("compare", "upstream:reading", "reading", "--html", tmp_path / "both.html")
    page = (tmp_path / "both.html").read_text(encoding="utf-8")
    assert (
        "Close at midnight." in page and "夜は閉める" in page and "<script" not in page and "href" not in page
    )
    assert (
        "not written by kess"
        in lab.kess("compare", "reading", "reading", "--html", "kess.toml", code=2).stderr
    )
    assert "no replay" in lab.kess("compare", "reading", code=2).stderr and lab.is_clean()


def test_a_path_that_is_a_link_or_cannot_be_one_is_refused_in_words(record, tmp_path):
    record.write("conversations/tea.md", "# Tea")
    (tmp_path / "outside.md").write_text("# Private")
    (record.root / "conversations/link.md").symlink_to(tmp_path / "outside.md")
    for name in ("conversations/link.md", "~no-such-person/a.md", "~no-such-person:tea", f"a/{'b' * 300}"):
        done = record.kess("compare", name, "tea", code=2)
        assert "Private" not in done.stdout + done.stderr
