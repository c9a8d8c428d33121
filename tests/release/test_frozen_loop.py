"""A record with all that was added to format 1 is read whole, verifies, and goes on."""

import shutil
from collections import Counter
from pathlib import Path

import pytest
from collective import synthesis
from revised import OPEN, accept, change, drafted


@pytest.fixture
def loop(empty):
    shutil.copytree(Path(__file__).with_name("format-1-loop"), empty.root, dirs_exist_ok=True)
    empty.edit("kess.toml", "http://127.0.0.1:1", empty.wire.url)
    empty.git("init", "--quiet")
    empty.git("add", ".")
    empty.git("commit", "-qm", "Thaw the record")
    return empty


def test_it_is_read_and_verified(loop):
    report = loop.json("verify")
    results = Counter(checked["result"] for checked in report["conversations"])
    assert (report["faults"], results) == ([], {"verified": 9, "unverifiable": 7})
    statuses = Counter(proposal["status"] for proposal in loop.json("proposal", "list"))
    assert statuses == {"accepted": 2, "open": 1, "withdrawn": 1}

    in_force = [held["position"] for held in loop.json("positions")]
    assert (
        "Offer one, patched for 15 months." in in_force
        and "No late book costs anything from now on." in in_force
    )
    assert not any("ten pence" in position or "MySQL" in position for position in in_force)
    building = {held["position"] for held in loop.json("positions", "--topic", "Building")}
    assert building >= {"Fit the bell.", "Paint it green."}
    assert OPEN in loop.read("POLICY.md") and "Pip argued" in loop.kess("why", "POLICY.md:5").stdout
    outcomes = loop.json("show", "should-the-reading-room")["outcomes"]
    assert [settled["outcome"] for settled in outcomes] == ["no", "yes"]
    assert "Heating doubles." in loop.kess("track").stdout and loop.json("search", "oak")
    assert loop.json("site", "build")["warnings"] == [] and (loop.root / "pages/index.html").exists()


def test_it_goes_on_and_nothing_stored_changes(loop):
    before = {name: data for name, data in loop.files().items() if name.startswith("conversations/")}
    loop.judge(lambda call: drafted(call, change("S4", "## Food\n\nOnly apples.")))
    outcome = loop.json("run")
    assert loop.front(outcome)["thread"] == "food"
    for proposal in loop.json("proposal", "list"):
        if proposal["status"] == "open":
            accept(loop, proposal)
    assert "Four weeks." in loop.read("POLICY.md") and "Only apples." in loop.read("POLICY.md")
    loop.kess("track", "settle", "should-the-reading-room#prediction-2", "void")
    loop.judge(synthesis)
    loop.kess("replay", "do-we-heat")
    assert before.items() <= loop.files().items() and loop.is_clean()
    loop.kess("verify")
