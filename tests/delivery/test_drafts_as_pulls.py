import codecs

import pytest
from revised import ASKED, POLICY, REVISED, commit, keep, revise

AS_PULL = ("--deliver", "pr")


def windows(text):
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


@pytest.fixture
def drafted(lab, github, hub):
    keep(lab, {"POLICY.md": windows(POLICY)})
    lab.git("push", "-q", "origin", "main")
    outcome = revise(lab, more=AS_PULL)
    assert (lab.root / "POLICY.md").read_bytes() == windows(POLICY) and lab.is_clean()
    return outcome


def test_the_draft_is_the_pull_request_and_merging_accepts_it(lab, github, hub, drafted):
    [pull] = github.repo.pulls
    assert "M\tPOLICY.md" in hub.git("diff", "--name-status", "main", pull.branch)
    assert pull.title.startswith("Revise POLICY.md: ") and "Merging accepts" in pull.body
    github.repo.merge(pull)
    lab.kess("run")
    assert (lab.root / "POLICY.md").read_bytes() == windows(REVISED) and lab.is_clean()
    [proposal] = lab.json("proposal", "list")
    assert (proposal["status"], proposal["reworded"]) == ("accepted", False) and pull.url in proposal[
        "reason"
    ]
    assert lab.json("why", "POLICY.md:5")[0]["revisions"][0]["proposal"] == drafted["conversation"]
    lab.kess("verify")


@pytest.mark.slow
def test_a_reviewer_may_reword_it_and_the_merger_is_named(lab, github, hub, drafted):
    reviewer, branch = hub.clone(), github.repo.pulls[0].branch
    reviewer.git("switch", "-q", branch)
    commit(reviewer, "POLICY.md", windows(REVISED.replace("all night", "until two")))
    reviewer.git("switch", "-q", "main")
    reviewer.git("merge", "-q", "--no-ff", "-m", "Merge it", branch)
    reviewer.git("push", "-q", "origin", "main")
    lab.kess("run")
    [proposal] = lab.json("proposal", "list")
    assert (proposal["status"], proposal["reworded"], proposal["accepted_by"]) == (
        "accepted",
        True,
        "Operator",
    )
    assert "A person wrote this" in lab.kess("why", "POLICY.md:5").stdout
    lab.kess("verify")


def test_closing_it_leaves_the_file_alone(lab, github, drafted):
    github.repo.pulls[0].state = "closed"
    lab.kess("run")
    assert (lab.root / "POLICY.md").read_bytes() == windows(POLICY) and lab.json("proposal", "list") == []


def test_a_document_with_unpushed_edits_is_refused_before_any_call(lab, github, hub):
    keep(lab)
    lab.git("push", "-q", "origin", "main")
    lab.write("POLICY.md", POLICY + "\nA thought.\n")
    refusal = lab.kess("ask", ASKED, "--revise", "POLICY.md", *AS_PULL, code=2).stderr
    assert "not the same here as on origin/main" in refusal and lab.asked() == []


@pytest.mark.slow
def test_the_merged_section_is_traced_on_a_site_in_another_folder(lab, github, hub):
    lab.write("kess.toml", lab.read("kess.toml") + '\n[site]\nfolder = "web/record"\n')
    keep(lab)
    lab.git("push", "-q", "origin", "main")
    outcome = revise(lab, more=AS_PULL)
    github.repo.merge(github.repo.pulls[0])
    lab.kess("run")
    assert f'{outcome["conversation"]}.html">Accepted' in lab.read("web/record/documents/POLICY.html")
    assert lab.is_clean() and not lab.git("ls-files", "site") and not lab.json("site", "build")["changed"]


@pytest.mark.parametrize("way", ["--no-ff", "--squash"])
@pytest.mark.slow
def test_an_edit_after_the_merge_is_no_rewording(lab, github, hub, drafted, way):
    person, [pull] = hub.clone(), github.repo.pulls
    person.git("merge", "-q", "--no-commit", way, f"origin/{pull.branch}")
    person.git("commit", "-qm", "Merge it")
    commit(person, "POLICY.md", windows(REVISED.replace("all night", "until two")))
    person.git("push", "-q", "origin", "main")
    pull.state = "merged"
    lab.kess("run")
    [proposal] = lab.json("proposal", "list")
    assert (proposal["status"], proposal["reworded"]) == ("accepted", False)
    lab.kess("verify")


@pytest.mark.parametrize("way", ["--no-ff", "--ff-only"])
def test_a_change_that_a_reviewer_undid_is_not_accepted(lab, github, hub, drafted, way):
    reviewer, [pull] = hub.clone(), github.repo.pulls
    reviewer.git("switch", "-q", pull.branch)
    commit(reviewer, "POLICY.md", windows(POLICY))
    reviewer.git("switch", "-q", "main")
    reviewer.git("merge", "-q", way, "-m", "Merge it", pull.branch)
    reviewer.git("push", "-q", "origin", "main")
    pull.state = "merged"
    lab.kess("run")
    assert [proposal["status"] for proposal in lab.json("proposal", "list")] == ["open"]
    lab.kess("verify")
