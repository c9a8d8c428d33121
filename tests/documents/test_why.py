import pytest
from revised import HOURS, OPEN, POLICY, REVISED, accept, change, commit, drafted, keep, revise
from ruled import RULING, ruled


@pytest.fixture
def revised(lab):
    """A change that cites a person's ruling and a point of Pip's, accepted."""
    keep(lab)
    lab.git("config", "user.name", "The Librarian")
    lab.git("config", "user.email", "librarian@example.org")
    lab.written = lab.git("rev-parse", "HEAD")
    lab.ruling = ruled(lab)
    outcome = revise(lab, change(decisions=["D1"]))
    accept(lab, outcome)
    return outcome


@pytest.mark.slow
def test_a_line_has_its_decision_argument_dissent_and_who_accepted_it(lab, revised):
    said = lab.kess("why", "POLICY.md:5").stdout
    for words in (
        "POLICY.md:5 Hours",
        f"Nights are open now. ({revised['conversation']})",
        "Pip argued: Stay open, because nurses",
        "Dissent from the revision as a whole, by Vera: Nights cost too much.",
        f"{RULING} ({lab.ruling['conversation']})",
        "Accepted by The Librarian on ",
    ):
        assert words in said
    assert "A person wrote" not in said
    assert (
        lab.kess("why", "POLICY.md:7").stdout.count(
            f"A person wrote this: Operator, in commit {lab.written[:10]}"
        )
        == 1
    )


@pytest.mark.slow
def test_each_section_is_traced_and_a_persons_later_edit_is_theirs(lab, revised):
    assert (
        "Argued by Pip. Dissent from the revision as a whole, by Vera: Nights cost too much."
        in lab.kess("why", "POLICY.md").stdout
    )
    origins = lab.json("why", "POLICY.md")
    assert [(found["heading"], len(found["revisions"]), found["written"]["commit"]) for found in origins] == [
        (heading, int(heading == "Hours"), lab.written) for heading in ("Policy", "Hours", "Loans", "Food")
    ]
    commit(lab, "POLICY.md", REVISED.replace("## Hours", "## Times"))
    assert lab.json("why", "POLICY.md:5")[0]["revisions"][0]["proposal"] == revised["conversation"]

    lab.write("POLICY.md", REVISED.replace("all night", "until two"))
    assert "has not committed it yet" in lab.kess("why", "POLICY.md:5").stdout
    edit = commit(lab, "POLICY.md", lab.read("POLICY.md"))
    [origin] = lab.json("why", "POLICY.md:5")
    assert (origin["revisions"], origin["written"]["commit"]) == ([], edit)


def test_a_change_that_only_deletes_is_behind_its_section(lab):
    keep(lab)
    shorter = HOURS.replace(f"{OPEN}\n\n", "")
    accept(lab, revise(lab, change(text=shorter)))
    assert [len(found["revisions"]) for found in lab.json("why", "POLICY.md")] == [0, 1, 0, 0]


def test_a_place_that_does_not_exist_is_named(lab):
    keep(lab)
    assert "Did you mean POLICY.md?" in lab.kess("why", "POLICY.m", code=2).stderr
    assert (
        f"has {POLICY.count(chr(10))} lines, and no line 99" in lab.kess("why", "POLICY.md:99", code=2).stderr
    )
    assert "no standing document" in lab.kess("why", "kess.toml", code=2).stderr


@pytest.mark.slow
def test_retracting_removes_a_draft_and_lists_the_documents_that_took_its_words(lab, revised):
    for _ in range(2):
        assert lab.json("retract", revised["conversation"])["documents"] == ["POLICY.md"]
    holders = [name for name, data in lab.files().items() if OPEN.encode() in data]
    assert {name for name in holders if not name.startswith(("site/", ".kess/"))} == {"POLICY.md"}
    said = lab.kess("why", "POLICY.md:5").stdout
    assert "from a draft that is retracted" in said and "A person wrote" not in said
    lab.kess("verify")


@pytest.mark.slow
def test_retracting_an_open_draft_or_a_cited_decision(lab, revised):
    other = revise(lab, change("S3", "## Loans\n\nA year and a day."))
    assert lab.json("retract", other["conversation"])["documents"] == []
    assert not any(b"A year and a day" in data for data in lab.files().values())
    assert "already withdrawn" in accept(lab, other, code=2).stderr

    assert lab.json("retract", lab.ruling["conversation"])["documents"] == ["POLICY.md"]
    said = lab.kess("why", "POLICY.md:5").stdout
    assert "which is retracted" in said and RULING not in said
    lab.kess("verify")


@pytest.mark.slow
def test_a_renamed_document_keeps_its_drafts(lab):
    keep(lab, {"docs/ö.md": POLICY})
    outcome = revise(lab, path="docs/ö.md")
    accept(lab, outcome)
    lab.git("mv", "docs/ö.md", "POLICY.md")
    assert "A person wrote" not in lab.kess("why", "POLICY.md:5").stdout
    lab.git("commit", "-qm", "Rename it")
    [origin] = lab.json("why", "POLICY.md:5")
    assert (origin["revisions"][0]["proposal"], origin["written"]) == (outcome["conversation"], None)
    lab.kess("site", "build")
    assert f'{outcome["conversation"]}.html">Accepted' in lab.read("site/documents/POLICY.html")
    assert lab.json("retract", outcome["conversation"])["documents"] == ["POLICY.md"]
    assert "from a draft that is retracted" in lab.read("site/documents/POLICY.html")


def test_of_commits_in_one_second_the_last_is_named(lab):
    keep(lab)
    for number in range(6):
        lab.write("POLICY.md", lab.read("POLICY.md") + f"Rule {number}.\n")
        lab.git("commit", "-qam", "Add a rule", "--date=2090-01-01T00:00:00Z")
        assert lab.json("why", "POLICY.md")[-1]["written"]["commit"] == lab.git("rev-parse", "HEAD")


def test_a_decision_record_and_an_unwritten_document_get_their_own_advice(lab):
    lab.write("kess.toml", lab.read("kess.toml") + '\n[record]\nfolders = ["adr"]\n')
    keep(lab, {"adr/0001-tea.md": "# Tea\n\n## Decision\n\nWe serve tea.\n"})
    assert "`kess show adr/0001-tea`" in lab.kess("why", "adr/0001-tea.md", code=2).stderr
    outcome = revise(lab, change("", "# New\n\nWords.", "insert after"), path="docs/new.md")
    said = lab.kess("why", "docs/new.md", code=2).stderr
    assert f"kess proposal show {outcome['conversation']}" in said and "ommit" not in said
    assert "--reason" in lab.kess("retract", outcome["conversation"], "Some reason", code=2).stderr


@pytest.mark.slow
def test_show_has_the_dissent_and_says_when_a_draft_no_longer_applies(lab):
    keep(lab)
    name = revise(lab)["conversation"]
    shown = lab.kess("proposal", "show", name)
    assert "Nights cost too much." in shown.stdout and "Read its dissent" not in shown.stdout
    assert shown.stderr == ""
    commit(lab, "POLICY.md", POLICY.replace("at ten", "at nine"))
    assert "no longer applies cleanly" in lab.kess("proposal", "show", name).stderr
    assert "Read [its dissent]" in lab.read(f"proposals/{name}.md")
    assert "still stands" in lab.kess("proposal", "withdraw", name).stdout
    assert lab.kess("proposal", "show", name).stderr == ""

    lab.judge(lambda call: drafted(call, change(), dissent=[]))
    agreed = lab.json("ask", "Open at night, then?", "--revise", "POLICY.md")["conversation"]
    assert "Dissent\nNone is recorded." in lab.kess("proposal", "show", agreed).stdout
