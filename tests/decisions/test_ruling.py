"""Giving a ruling: `proposal accept --as` and `correct --as`."""

import pytest
from amended import KEY, fail_commits
from ruled import ADVICE, LTS, PROPOSAL, REASON, RULING, decide, in_force, ruled

import kess


def rulings(record):
    return sorted(record.root.glob("conversations/*/corrections/*"))


def test_an_acceptance_on_other_terms_is_one_commit_and_rewrites_no_conversation(lab):
    outcome = decide(lab, proposal=PROPOSAL)
    before = lab.read(outcome["path"])
    accept = ("proposal", "accept", "long-term", REASON, "--as", RULING)
    with fail_commits(lab):
        assert "not committed" in lab.kess(*accept, code=2).stderr
    assert lab.json(*accept)["status"] == "accepted"
    (file,) = rulings(lab)
    proposal = f"proposals/{outcome['conversation']}.md"
    assert lab.committed(site=False) == {proposal, file.relative_to(lab.root).as_posix()} and lab.is_clean()
    assert lab.read(outcome["path"]) == before and RULING in lab.read(proposal)
    assert in_force(lab) == [RULING]
    assert "kess correct" in lab.kess(*accept, code=2).stderr
    lab.kess("verify")


@pytest.mark.slow
def test_the_latest_ruling_holds_even_if_it_goes_back_to_an_earlier_one(lab):
    decide(lab)
    first = ("correct", "long-term", REASON, "--as", RULING)
    assert lab.json(*first)["position"] == RULING
    assert "already has that ruling" in lab.kess(*first, code=2).stderr
    lab.kess("correct", "long-term", "Sales fell.", "--as", "Offer none.")
    assert in_force(lab) == ["Offer none."]
    lab.kess(*first)
    assert in_force(lab) == [RULING] and len(rulings(lab)) == 3


def test_a_ruling_ends_the_wait_for_a_person_and_tells_of_an_open_proposal(lab):
    outcome = decide(lab, needs_human=True, proposal=PROPOSAL)
    assert lab.threads()[outcome["conversation"]]["status"] == "waiting"
    assert "proposal is still open" in lab.kess("correct", "long-term", REASON, "--as", RULING).stderr
    assert lab.threads()[outcome["conversation"]]["status"] == "done" and lab.is_clean()


@pytest.mark.slow
def test_python_rules_as_the_command_does(lab, monkeypatch):
    decide(lab, proposal=PROPOSAL)
    decide(lab, "Paint it.", "ask", "Do we paint the shed?", proposal={"title": "Paint", "action": "Paint."})
    for name, value in lab.env.items():
        monkeypatch.setenv(name, value)
    record = kess.open(lab.root)
    record.accept("long-term", REASON, position=RULING)
    record.reject("shed", "Not this year.")
    assert in_force(lab) == [RULING]
    record.correct("shed", "The wood rots.", position="Oil it.")
    record.correct("shed", "It is a barn.")
    shed, release = record.conversations()
    assert (release.position, release.advice, release.ruling.reason) == (RULING, ADVICE, REASON)
    assert (shed.position, shed.corrections[0].text) == ("Oil it.", "It is a barn.") and lab.is_clean()
    with pytest.raises(kess.KessError, match="The position is empty"):
        record.correct("shed", "Why not.", position="")


def test_a_bad_ruling_changes_nothing(lab):
    decide(lab, proposal=PROPOSAL)
    aside = decide(lab, "Offer two.", "replay", "long-term", "--aside")["conversation"]
    lab.write("proposals/005-shelves.md", "# Shelves\n")
    (proposal,) = (listed["id"] for listed in lab.json("proposal", "list") if listed["conversation"])
    before = lab.state()
    for command, message in (
        (("proposal", "accept", proposal, REASON, "--as", " "), "The position is empty"),
        (("proposal", "accept", proposal, REASON, "--as", f"Use {KEY}."), "API keys"),
        (("proposal", "accept", "shelves", REASON, "--as", RULING), "comes from no conversation"),
        (("correct", proposal, "--as", RULING), "needs your reason"),
        (("correct", proposal), "Missing argument 'TEXT'"),
        (("correct", proposal, "", "--as", RULING), "The reason is empty"),
        (("correct", proposal, REASON, "--as", "x" * 100_001), "limit is 100,000"),
        (("correct", aside, REASON, "--as", RULING), "is an experiment"),
    ):
        assert message in lab.kess(*command, env={"KESS_LAB_KEY": KEY}, code=2).stderr
    assert lab.state() == before


def test_a_retraction_takes_the_ruling_with_its_conversation(lab):
    outcome = ruled(lab)
    lab.kess("search", "patched")
    lab.kess("retract", outcome["conversation"])
    assert not rulings(lab) and in_force(lab) == [] and lab.is_clean()
    words = (b"15 months", REASON.encode(), LTS.encode())
    assert [name for name, data in lab.files().items() if any(word in data for word in words)] == []
    lab.kess("verify")


def test_a_ruling_of_several_paragraphs_is_briefed_word_for_word(lab):
    lab.kess("correct", decide(lab)["conversation"], REASON, "--as", f"{RULING}\n\n---\n\nThen stop.")
    decide(lab, "Blue.", "ask", "What colour is the logo?")
    assert f"which binds: {RULING} --- Then stop.\n" in lab.wire.calls[-1].text


def test_a_superseded_conversation_takes_no_ruling_and_names_the_current_one(lab):
    first = decide(lab, proposal=PROPOSAL)["conversation"]
    second = decide(lab, "Two years.", "ask", "How long do we backport?", links={"supersedes": "18 months"})
    lab.kess("correct", second["conversation"], "Less.", "--as", "One year.")
    before = lab.state()
    for command in (("correct",), ("proposal", "accept")):
        refusal = lab.kess(*command, first, REASON, "--as", RULING, code=2).stderr
        assert f"kess correct {second['conversation']}" in refusal
    assert lab.state() == before
    assert "This ends the ruling" in lab.kess("proposal", "accept", first, "After all.").stderr
    assert in_force(lab) == [ADVICE]


def test_a_proposal_that_a_replay_repeats_is_still_accepted_on_other_terms(lab):
    first = decide(lab, proposal=PROPOSAL)["conversation"]
    decide(lab, "Offer two.", "replay", first, proposal=PROPOSAL)
    lab.kess("proposal", "accept", first, REASON, "--as", RULING)
    assert in_force(lab) == [RULING]


def test_a_rejection_says_that_a_ruling_stays_and_is_not_taken_for_its_reason(lab):
    decide(lab, proposal=PROPOSAL)
    lab.kess("correct", "long-term", REASON, "--as", RULING)
    assert f"stays in force: “{RULING}”" in lab.kess("proposal", "reject", "long-term", "Too loud.").stderr
    assert f"{RULING} → proposal rejected: Too loud." in lab.kess("brief").stdout
    assert "rejected its proposal: “Too loud.”" in lab.kess("status").stdout
    lab.kess("correct", "long-term", "Sales fell.", "--as", "Offer none.")
    for view in ("brief", "status", "positions"):
        assert "Too loud" not in lab.kess(view).stdout


def test_rulings_in_quick_succession_never_share_a_second(lab, monkeypatch):
    decide(lab)
    for name, value in lab.env.items():
        monkeypatch.setenv(name, value)
    record = kess.open(lab.root)
    for months in range(3):
        record.correct("long-term", REASON, position=f"For {months} months.")
    assert len({ruling.date for ruling in record.conversations()[0].rulings}) == 3


def test_a_retraction_asks_once_to_retract_those_that_keep_its_files(lab):
    lab.write("a.md", "Store chunks.")
    lab.write("b.md", "Store rows.")
    first = decide(lab, ADVICE, "ask", LTS, "--file", "a.md", "--file", "b.md")["conversation"]
    decide(lab, "Offer none.", "replay", first)
    told = lab.kess("retract", first).stderr
    assert told.count("is still attached") == 2 and told.count("Retract each too") == 1
