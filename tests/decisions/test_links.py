"""The judge's links between decisions, and the rulings that no model can overturn."""

import pytest
from collective import synthesis
from ruled import ADVICE, LTS, PROPOSAL, RULING, decide, in_force, ruled

BACKPORTS = ("ask", "How long do we backport fixes?")
LONGER = "Patch every release for two years."


def open_proposals(record):
    return {
        listed["id"]: listed["title"]
        for listed in record.json("proposal", "list")
        if listed["status"] == "open"
    }


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("supersedes", [LONGER]), ("amends", [LONGER, ADVICE]), ("relies_on", [LONGER, ADVICE])],
)
def test_a_link_is_stored_and_verified(lab, kind, expected):
    first = decide(lab)
    second = decide(lab, LONGER, *BACKPORTS, links={kind: "18 months"})
    assert lab.front(second)[kind] == [first["path"]] and in_force(lab) == expected
    assert not open_proposals(lab)
    lab.kess("verify")
    lab.edit(second["path"], f"{kind}:", "overturns:")
    faults = lab.json("verify", code=1)["faults"]
    assert {fault["place"] for fault in faults if fault["check"] == "front-matter"} == {kind, "overturns"}


def test_a_link_to_no_briefed_decision_is_sent_back_and_then_dropped(lab):
    decide(lab)
    lab.judge(lambda call: synthesis(call, supersedes=["D7"]))
    outcome = lab.json(*BACKPORTS)
    assert "D7: the briefing has no such decision" in lab.calls("repair")[0].text
    assert "supersedes" not in lab.front(outcome) and ADVICE in in_force(lab)
    lab.kess("verify")


@pytest.mark.parametrize(
    ("command", "links", "accepted"),
    [
        (BACKPORTS, {"supersedes": "15 months"}, [LONGER]),
        (BACKPORTS, {"amends": "15 months"}, [LONGER, RULING]),
        (("ask", LTS), {}, [LONGER]),
        (("ask", LTS, "--fresh"), {}, [LONGER]),
        (("replay", "long-term"), {}, [LONGER]),
        (("replay", "long-term", "--synthesis-only"), {}, [LONGER]),
    ],
)
@pytest.mark.slow
def test_what_would_overturn_a_ruling_is_a_proposal_until_it_is_accepted(lab, command, links, accepted):
    first = ruled(lab)
    second = decide(lab, LONGER, *command, links=links)
    assert in_force(lab) == [RULING] and lab.front(second)["overturns"] == [first["path"]]
    verb = "Change" if links else "Compare with"
    assert open_proposals(lab) == {second["conversation"]: f"{verb} a ruling: {LONGER}"}
    proposal = lab.read(f"proposals/{second['conversation']}.md")
    assert f"(../{first['path']})" in proposal and f"> {RULING}" in proposal
    lab.kess("verify")
    told = lab.kess("proposal", "accept", second["conversation"], "Customers insist.").stderr
    assert (f"This ends the ruling on {first['conversation']}: “{RULING}”" in told) == (
        RULING not in accepted
    )
    assert in_force(lab) == accepted


def test_a_plain_acceptance_binds_too_and_a_rejected_challenge_leaves_it(lab):
    first = decide(lab, proposal=PROPOSAL)
    lab.kess("proposal", "accept", first["conversation"], "Agreed.")
    second = decide(lab, LONGER, "replay", "long-term", proposal={"title": "Go longer", "action": "Say so."})
    assert open_proposals(lab) == {second["conversation"]: "Go longer"}
    lab.kess("proposal", "reject", second["conversation"], "No.")
    assert in_force(lab) == [ADVICE]


def test_a_challenge_to_a_ruling_never_hides_behind_an_open_proposal_of_its_title(lab):
    first = decide(lab, proposal=PROPOSAL)
    repeat = decide(lab, "Say it aloud.", "ask", "Do we tell anyone?", proposal=PROPOSAL)
    lab.kess("correct", "long-term", "Less.", "--as", RULING)
    second = decide(lab, LONGER, "replay", "long-term", proposal=PROPOSAL)
    assert set(open_proposals(lab)) == {first["conversation"], second["conversation"]}
    lab.edit(repeat["path"], f"repeats: {first['conversation']}", f"repeats: {second['conversation']}")
    assert "repeats" in [fault["place"] for fault in lab.json("verify", code=1)["faults"]]


def test_a_ruling_that_is_upheld_asks_nothing_of_the_person(lab):
    ruled(lab)
    decide(lab, "Keep to the ruling.", links={"relies_on": "15 months"})
    assert in_force(lab) == [RULING] and not open_proposals(lab)


@pytest.mark.slow
def test_nothing_follows_from_an_aside(lab):
    ruled(lab)
    before = lab.threads()
    steps = {"proposal": PROPOSAL, "needs_human": True, "revisit_in_days": 40}
    aside = decide(lab, LONGER, "replay", "long-term", "--aside", **steps)
    assert in_force(lab) == [RULING] and not open_proposals(lab) and lab.threads() == before
    assert LONGER in lab.kess("compare", aside["conversation"]).stdout
    lab.kess("verify")


@pytest.mark.slow
def test_equal_words_are_one_question_only_with_equal_notes_and_attachments(lab):
    question = ("ask", "Should we approve this design?")
    lab.write("chunks.md", "Store chunks.")
    decide(lab, "Approve the cache.", *question, "--notes", "A cache.")
    decide(lab, "Refuse the queue.", *question, "--notes", "A queue.")
    decide(lab, "Approve the chunks.", *question, "--notes", "A queue.", "--file", "chunks.md")
    decide(lab, "Refuse the cache.", *question, "--notes", "A cache.")
    assert in_force(lab) == ["Refuse the cache.", "Approve the chunks.", "Refuse the queue."]


@pytest.mark.slow
def test_the_memo_of_an_aside_says_only_what_it_would_supersede(lab):
    decide(lab)
    logo = decide(lab, "Blue.", "ask", "What colour is the logo?")
    aside = decide(lab, "Red.", "replay", logo["conversation"], "--aside", links={"supersedes": "long-term"})
    assert "*Would supersede: [Should we offer" in lab.read(aside["path"])
    assert in_force(lab) == ["Blue.", ADVICE]
    lab.kess("verify")


def test_a_plain_acceptance_is_not_called_a_ruling(lab):
    decide(lab, proposal=PROPOSAL)
    lab.kess("proposal", "accept", "long-term", "OK")
    second = decide(lab, LONGER, *BACKPORTS, links={"supersedes": "18 months"})["conversation"]
    briefed = lab.calls("answer")[-1].text.partition("Decided so far")[2].partition("</")[0]
    assert "OK" in briefed and "ruling" not in briefed
    proposal = lab.read(f"proposals/{second}.md")
    assert "Change an accepted decision" in proposal and ADVICE in proposal and "ruling" not in proposal
    assert "This ends the accepted decision" in lab.kess("proposal", "accept", second, "Better.").stderr


def test_a_replay_in_the_words_of_a_ruling_agrees_with_it(lab):
    first = ruled(lab)
    decide(lab, RULING.lower().rstrip("."), "replay", "long-term")
    assert in_force(lab) == [RULING] and not open_proposals(lab)
    for view in (lab.kess("positions").stdout, lab.page(first)):
        assert "Agrees with" in view and "Prevails over" not in view


@pytest.mark.slow
def test_seats_are_told_that_a_decision_relies_on_one_that_is_superseded(lab):
    first = decide(lab)
    decide(lab, LONGER, *BACKPORTS, links={"relies_on": "18 months"})
    decide(lab, "Offer none.")
    assert "Relies on what" not in lab.calls("answer")[-1].text
    decide(lab, "Blue.", "ask", "What colour is the logo?")
    told = f"Relies on what is no longer in force: a decision of {first['conversation'][:10]}."
    assert told in lab.calls("answer")[-1].text


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_of_two_proposals_that_would_end_one_ruling_only_the_last_accepted_is_in_force(lab, order):
    ruled(lab)
    positions = ["Two years.", "Offer none."]
    rivals = [
        decide(lab, position, "ask", f"{position[:-1]}?", links={"supersedes": "15 months"})
        for position in positions
    ]
    for number in order:
        lab.kess("proposal", "accept", rivals[number]["conversation"], "Yes.")
        assert in_force(lab) == [positions[number]]
