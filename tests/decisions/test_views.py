"""Every view tells what is in force, and whose word it is."""

import json
import re
from html import unescape

import pytest
from clones import Hub
from collective import look
from ruled import ADVICE, LTS, PROPOSAL, REASON, RULING, decide, in_force, ruled

TERMS = "For 15 months, not 18."
LONGER = "Patch every release for two years."
BACKPORTS = ("ask", "How long do we backport fixes?")


def lists(record):
    """What each view that lists positions says, by its name."""
    views = {name: record.kess(name).stdout for name in ("positions", "brief", "status")}
    views["search"] = record.kess("search", "offer").stdout
    for name in ("index.html", "positions.html", "feed.xml", "llms.txt"):
        views[name] = unescape(record.read(f"site/{name}"))
    for folder in ("archive", "search"):
        (file,) = record.root.glob(f"site/{folder}/2*")
        views[f"site/{folder}"] = unescape(file.read_text())
    return views


def lacking(views, *words):
    return [name for name, text in views.items() if not all(word.lower() in text.lower() for word in words)]


def exported(record, outcome):
    rows = map(json.loads, record.kess("export").stdout.splitlines())
    return next(row for row in rows if row["conversation"] == outcome["conversation"])


def links(record, outcome):
    shown = record.json("show", outcome["conversation"])
    return [(link["relation"], link["conversation"]) for link in shown["links"]]


def assert_the_site_is_as_if_built_anew(record):
    record.git("rm", "-rq", "site")
    assert "warning" not in record.kess("site", "build").stderr
    record.git("add", "site")
    assert record.git("diff", "--cached") == ""


def next_look(record):
    record.edit("kess.toml", "questions_per_week = 0", "questions_per_week = 3")
    record.answer(look=look())
    record.kess("run")
    return record.calls("look")[-1].text


def test_a_ruling_is_the_position_everywhere_with_the_advice_under_it(lab):
    outcome = decide(lab, proposal=PROPOSAL, needs_human=True)
    assert not lacking(lists(lab), ADVICE)
    lab.kess("proposal", "accept", "long-term", REASON, "--as", RULING)
    views = lists(lab)
    assert not lacking(views, RULING, "a person's ruling")
    assert lacking(views, "left to a person") == list(views)
    for name in ("positions", "status", "index.html", "positions.html"):
        assert re.search(f"(?s){RULING}.*collective.s advice: {ADVICE}", views[name]), name
    for whole in (lab.kess("show").stdout, lab.page(outcome)):
        assert re.search(
            f"(?s)person.s ruling.*{RULING}.*{REASON}.*collective.{{1,5}}s advice.*{ADVICE}", whole
        )
        assert "\nPosition\n" not in whole and "<h2>Position" not in whole
    (position,) = lab.json("positions")
    assert (position["advice"], position["ruling"]["reason"]) == (ADVICE, REASON)
    row = exported(lab, outcome)
    assert (row["position"], row["ruled"], row["advice"], row["state"]) == (RULING, True, ADVICE, "current")
    assert row["decision"] == f"A person ruled on it: “{REASON}”"
    assert f"(on other terms: {RULING})" in lab.kess("proposal", "list", "--all").stdout
    assert "ruling" in lab.json("cite", "long-term")["cautions"][0]
    assert outcome["path"] in [hit["path"] for hit in lab.json("search", "staff")]
    assert_the_site_is_as_if_built_anew(lab)


def test_the_words_of_a_plain_acceptance_stand_beside_the_position(lab):
    outcome = decide(lab, proposal=PROPOSAL)
    lists(lab)
    lab.kess("proposal", "accept", "long-term", TERMS)
    views = lists(lab) | {"page": lab.page(outcome), "export": str(exported(lab, outcome))}
    views |= {"show": lab.kess("show").stdout, "look": next_look(lab)}
    assert not lacking(views, ADVICE, TERMS, "accepted")
    assert TERMS in lab.kess("cite", "long-term").stdout
    lab.kess("correct", "long-term", REASON, "--as", "Offer none.")
    assert TERMS not in lab.kess("positions").stdout and "Offer none." in lab.page(outcome)
    assert "Offer none." in lab.read(f"site/proposals/{outcome['conversation']}.html")


def test_a_rejected_position_is_current_nowhere_and_the_one_before_it_returns(lab):
    first = decide(lab, "Offer none.")
    second = decide(lab, ADVICE, "replay", "long-term", proposal=PROPOSAL)
    assert "Superseded" in lab.page(first)
    lab.kess("proposal", "reject", second["conversation"], REASON)
    views = lists(lab)
    for name in ("positions", "brief", "positions.html", "llms.txt"):
        assert ADVICE not in views[name] and "Offer none." in views.pop(name)
    shown = lab.kess("show", second["conversation"]).stdout
    assert not lacking(views | {"show": shown, "page": lab.page(second), "look": next_look(lab)}, "rejected")
    assert "Position\n" not in shown and REASON in shown and "Current position" not in lab.page(second)
    assert "Current position" in lab.page(first) and "Position: " + ADVICE not in views["search"]
    assert lab.json("show", "long-term")["id"] == first["conversation"]
    assert [position["position"] for position in lab.json("positions", "patched")] == ["Offer none."]
    assert exported(lab, second)["state"] == "rejected"
    assert lab.json("brief")["parts"]["positions"]["total"] == 1
    assert_the_site_is_as_if_built_anew(lab)


def test_an_aside_says_so_when_it_ends_and_supersedes_nothing(lab):
    first = decide(lab, "Offer none.")
    aside = decide(lab, ADVICE, "replay", "long-term", "--aside")
    for view in (lab.page(aside), lab.kess("show", aside["conversation"]).stdout):
        assert view.count("An experiment") == 1
    assert "never the position" in lab.page(aside) and "Current position" in lab.page(first)
    assert [hit["superseded_by"] for hit in lab.json("search", "offer")] == [None, None]
    assert ADVICE not in lab.kess("status").stdout and lab.json("status")["decided"] == 1
    assert ADVICE not in lab.read("site/positions.html")
    printed = lab.kess("replay", first["conversation"], "--aside").stdout
    assert "never the position" in printed and "Position\n" not in printed


@pytest.mark.parametrize(
    ("kind", "inverse"),
    [("supersedes", "superseded_by"), ("amends", "amended_by"), ("relies_on", "relied_on_by")],
)
def test_a_link_is_shown_from_both_ends_until_one_is_retracted(lab, kind, inverse):
    first = decide(lab)
    second = decide(lab, LONGER, *BACKPORTS, links={kind: "18 months"})
    for here, relation, there in ((second, kind, first), (first, inverse, second)):
        label, other = relation.replace("_", " ").capitalize(), there["conversation"]
        assert links(lab, here) == [(relation, other)]
        assert f"{label} {other}" in lab.kess("show", here["conversation"]).stdout
        assert re.search(f'{label}</strong> <a href="[^"]*{other}.html"', lab.page(here))
        assert exported(lab, here)["links"] == f"{relation} {other}"
    assert f"{kind.replace('_', ' ').capitalize()}: {ADVICE}" in lab.kess("positions").stdout
    found = lab.json("positions", "long-term")[0]
    assert found["position"] == (LONGER if kind == "supersedes" else ADVICE)
    assert found["amended"] == (kind == "amends")
    (hit,) = (hit for hit in lab.json("search", "offer") if hit["path"] == first["path"])
    assert hit["superseded_by"] == (second["conversation"] if kind == "supersedes" else None)
    lab.kess("retract", second["conversation"])
    assert in_force(lab) == [ADVICE] and links(lab, first) == []
    assert [name for name, data in lab.files().items() if LONGER.encode() in data] == []


@pytest.mark.slow
def test_advice_against_a_ruling_is_shown_as_that_until_it_is_accepted(lab):
    first = ruled(lab)
    second = decide(lab, LONGER, *BACKPORTS, links={"amends": "15 months"})
    assert links(lab, first) == [("would_be_amended_by", second["conversation"])]
    assert "Advice only" in lab.page(second) and "Current position" in lab.page(first)
    assert [position["position"] for position in lab.json("positions", "backport")] == [RULING]
    lab.kess("proposal", "accept", second["conversation"], "Customers insist.")
    assert links(lab, first) == [("amended_by", second["conversation"])]
    assert "Advice only" not in lab.page(second) and "as amended" in lab.page(first)
    assert_the_site_is_as_if_built_anew(lab)


@pytest.mark.slow
def test_a_fork_keeps_its_position_and_shows_its_parents_as_the_parents(lab):
    first = decide(lab)
    fork = Hub(lab, sync=False).clone()
    fork.kess("init", "--fork")
    assert "[the parent's]" in fork.kess("positions").stdout and "parent" in fork.page(first)
    own = decide(fork, "Offer none.", "replay", "long-term")
    theirs = decide(lab, LONGER, "replay", "long-term")
    lab.git("push", "-q", "origin", "main")
    fork.kess("sync", "origin")
    assert in_force(fork) == ["Offer none."] and in_force(lab) == [LONGER]
    assert re.search(f"Prevails over: {LONGER} .*the parent's", fork.kess("positions").stdout)
    for view in (unescape(fork.page(theirs)), fork.kess("show", theirs["conversation"]).stdout):
        assert "Not in force here" in view and "is the parent's" in view
    assert "Current position" in fork.page(own)
    assert exported(fork, theirs)["origin"] == "the parent's"


def test_a_persons_words_stay_text(lab):
    outcome = decide(lab, proposal=PROPOSAL)
    words = "<script>alert(1)</script>\n\n# Position\n\n\x1b[2J"
    lab.kess("proposal", "accept", "long-term", f"Why {words}", "--as", f"Offer {words}")
    lab.kess("proposal", "accept", decide(lab, LONGER, *BACKPORTS, proposal=PROPOSAL)["conversation"], words)
    pages = [data for name, data in lab.files().items() if name.endswith((".html", ".xml"))]
    assert not any(b"<script>alert" in page for page in pages) and "&lt;script&gt;" in lab.page(outcome)
    for command in (("show", "long-term"), ("show",), ("positions",), ("status",), ("brief",)):
        printed = lab.kess(*command).stdout
        assert "alert(1)" in printed and "\x1b" not in printed and "\n# Position" not in printed


def test_an_action_keeps_its_heading_and_its_table(lab):
    action = "## Steps\n\n| who | what |\n|---|---|\n| Ops | Announce |"
    outcome = decide(lab, proposal={"title": "Announce", "action": action})
    lab.kess("proposal", "accept", "long-term", REASON)
    assert "> | Ops | Announce |\n" in lab.read(f"proposals/{outcome['conversation']}.md")
    assert "<td>Ops</td>" in lab.read(f"site/proposals/{outcome['conversation']}.html")


def test_a_broken_config_stops_no_reader(lab):
    ruled(lab)
    lab.write("kess.toml", "name = ")
    for command in (("show",), ("search", LTS), ("export",)):
        assert RULING in lab.kess(*command).stdout


@pytest.mark.slow
def test_a_persons_terms_stand_beside_a_position_that_repeated_the_proposal(lab):
    first = decide(lab, proposal=PROPOSAL)
    second = decide(lab, "For 18 months.", *BACKPORTS, proposal=PROPOSAL)
    lab.kess("proposal", "accept", first["conversation"], REASON, "--as", RULING)
    assert RULING in lab.kess("show", second["conversation"]).stdout and RULING in lab.page(second)
    decide(lab, "Blue.", "ask", "What colour is the logo?")
    assert f"The person's reason (any terms in it prevail): {RULING} {REASON}" in lab.wire.calls[-1].text
    lab.kess("correct", first["conversation"], "We have hired.", "--as", LONGER)
    assert LONGER in lab.page(second) and RULING not in lab.page(second)


def test_a_retracted_ruling_leaves_the_pages_of_those_who_were_briefed_with_it(lab):
    first = ruled(lab)
    later = decide(lab, "Blue.", "ask", "What colour is the logo?")
    assert RULING in lab.page(later)
    assert later["conversation"] in lab.json("retract", first["conversation"])["quoted_by"]
    page = lab.page(later)
    assert not any(words in page for words in (RULING, REASON, ADVICE))
    assert "[D1] [Left out, since it has been retracted.]" in page and "fails its checks" not in page


def test_decisions_with_one_wording_show_what_tells_them_apart_and_the_ruled_one_leads(lab):
    decide(lab, ADVICE, "ask", LTS, "--notes", "For the server.")
    lab.kess("correct", "long-term", REASON, "--as", RULING)
    assert "For the server" not in lab.kess("positions").stdout
    decide(lab, "Offer none.", "ask", LTS, "--notes", "For the client.")
    views = lists(lab)
    for name in ("positions", "brief", "index.html", "positions.html"):
        assert "Notes: For the server." in views[name] and "Notes: For the client." in views[name], name
    for name in ("brief", "index.html", "llms.txt"):
        assert views[name].index(RULING) < views[name].index("Offer none."), name
    assert_the_site_is_as_if_built_anew(lab)
