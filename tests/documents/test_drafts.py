import codecs
import json

import pytest
from amended import fail_commits
from collective import QUESTION, step, synthesis
from revised import (
    ASKED,
    HOURS,
    OPEN,
    POLICY,
    REVISED,
    accept,
    change,
    changed_lines,
    commit,
    drafted,
    keep,
    revise,
)

import kess

FINES = "## Fines\n\nThere are none.\n"


def test_a_draft_waits_as_a_proposal_and_accepting_applies_its_diff_in_one_commit(lab):
    keep(lab)
    outcome = revise(lab, change(), change("S3", FINES, "insert after"), change("S4", "", "delete"))
    assert lab.read("POLICY.md") == POLICY and lab.is_clean() and lab.front(outcome)["revises"] == "POLICY.md"
    shown = lab.json("proposal", "show", outcome["conversation"])
    assert (shown["status"], shown["revises"], shown["title"]) == ("open", "POLICY.md", "Revise POLICY.md")
    printed = lab.kess("proposal", "show", outcome["conversation"]).stdout
    assert shown["diff"] in printed and "Nights are open now." in printed and "Rests on: Pip ¶1" in printed
    lab.kess("verify")

    before = lab.git("rev-parse", "HEAD")
    accept(lab, outcome)
    assert lab.read("POLICY.md") == REVISED.replace("## Food\n\nNone near the shelves.\n", FINES + "\n")
    assert lab.git("rev-parse", "HEAD^") == before and lab.is_clean()
    assert lab.committed(site=False) == {"POLICY.md", shown["path"]}
    lab.kess("verify")


def test_the_diff_shown_is_the_one_that_git_shows_afterwards(lab):
    keep(lab)
    outcome = revise(lab, change("S4", FINES, "insert after"), change())
    shown = lab.json("proposal", "show", outcome["conversation"])["diff"]
    accept(lab, outcome)
    assert changed_lines(shown) == changed_lines(lab.git("show", "--format=", "--", "POLICY.md"))
    assert lab.read("POLICY.md") == f"{REVISED}\n{FINES}"


@pytest.mark.parametrize("command", ["reject", "withdraw"])
def test_a_draft_that_is_not_accepted_leaves_the_file_alone(lab, command):
    keep(lab)
    outcome = revise(lab)
    lab.kess("proposal", command, outcome["conversation"], "Not yet.")
    assert "already" in accept(lab, outcome, code=2).stderr and lab.read("POLICY.md") == POLICY
    lab.kess("verify")


def test_a_new_document_is_written_and_then_kept(lab):
    keep(lab)
    sections = [change("START", "# Nights\n", "insert after"), change("START", FINES, "insert after")]
    outcome = revise(lab, *sections, path="docs/nights.md")
    assert "docs/nights.md is to be written" in lab.calls("answer")[0].text
    assert lab.json("proposal", "show", outcome["conversation"])["diff"].startswith("--- /dev/null\n")
    accept(lab, outcome)
    assert lab.read("docs/nights.md") == f"# Nights\n\n{FINES}" and lab.is_clean()
    lab.kess("verify")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF16_BE + text.replace("\n", "\r\n").encode("utf-16-be"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("eight.\n", "eight.  \r\n").replace("once.\n", "once.\t\x0c\r\n").encode(),
        lambda text: f"---\ntitle: Policy\n# a remark\n---\n{text}".replace("# Policy\n\n", "").encode(),
    ],
    ids=["bom-crlf", "utf-16", "cr", "no-last-end", "mixed", "front-matter"],
)
def test_every_other_byte_stays(lab, saved):
    keep(lab, {"POLICY.md": saved(POLICY)})
    (lab.root / "POLICY.md").chmod(0o755)
    lab.git("commit", "-qam", "Change its mode")
    accept(lab, revise(lab))
    assert (lab.root / "POLICY.md").read_bytes() == saved(REVISED)
    assert (lab.root / "POLICY.md").stat().st_mode & 0o111 and lab.is_clean()
    lab.kess("verify")


def test_a_heading_that_the_judge_leaves_out_stays_and_a_new_section_takes_no_subsection(lab):
    nested = POLICY.replace("## Food", "### Food")
    keep(lab, {"POLICY.md": nested})
    accept(lab, revise(lab, change("S3", FINES, "insert after"), change("S3", "Four weeks.")))
    assert lab.read("POLICY.md") == nested.replace("Three weeks, renewed once.", "Four weeks.") + f"\n{FINES}"
    lab.kess("verify")


def test_what_looks_like_a_secret_reaches_no_model_and_survives_the_draft(lab):
    keep(lab, {"POLICY.md": POLICY.replace("It opens at eight.", "Door password: swordfish")})
    lab.allow_replies()
    accept(lab, revise(lab, change(text=HOURS.replace("It opens at eight.", "Door password: [masked]"))))
    assert lab.read("POLICY.md") == REVISED.replace("It opens at eight.", "Door password: swordfish")
    assert not any("swordfish" in call.text for call in lab.wire.calls)
    lab.kess("verify")


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (change("S9"), "names no section"),
        (change("S3", points=["Z.9"], decisions=["D7"]), "must cite a decision or a point"),
        (change("S3", " \n"), "has no text"),
        (change("S3", "No heading.", "insert after"), "must open with a heading"),
        (change("S3", "## Loans\n\nThe key is [masked]."), "holds [masked]"),
        (change(text="## Hours\n\nAgain."), "second for that section"),
    ],
)
def test_a_change_that_cannot_be_used_gets_a_repair_and_is_then_dropped_in_sight(lab, bad, fault):
    keep(lab)
    outcome = revise(lab, change(), bad, code=3)
    assert fault in lab.calls("repair")[0].text and "lacks 1 change" in outcome["error"]
    assert "The draft of POLICY.md lacks 1 change" in lab.read(outcome["path"])
    accept(lab, outcome)
    assert lab.read("POLICY.md") == REVISED
    lab.kess("verify")


def test_several_sections_in_one_change_earn_a_repair_and_are_kept(lab):
    keep(lab)
    accept(lab, revise(lab, change("S4", f"{FINES}\n## Pets\n\nGuide dogs.", "insert after")))
    assert "Give each its own change" in lab.calls("repair")[0].text
    assert [len(found["revisions"]) for found in lab.json("why", "POLICY.md")] == [0, 0, 0, 0, 1, 1]


@pytest.mark.slow
def test_a_draft_that_changes_nothing_files_no_proposal_even_after_an_accepted_one(lab):
    keep(lab)
    accept(lab, revise(lab))
    outcome = revise(lab)
    assert "No change to POLICY.md is drafted" in lab.read(outcome["path"])
    assert [proposal["status"] for proposal in lab.json("proposal", "list")] == ["accepted"]
    lab.kess("verify")


def test_the_challenge_sees_the_draft_and_an_upheld_one_mends_it(lab):
    keep(lab)
    lab.allow_replies()
    first = {}

    def reply(call):
        if step(call) == "synthesis":
            first.update(json.loads(drafted(call, change(text=HOURS.replace("eight", "noon")))))
            return json.dumps(first)
        if step(call) == "challenge" and call.model == "vera":
            return json.dumps({"kind": "error", "challenge": "Nobody said noon.", "points": []})
        if step(call) == "amendment":
            [speaker] = call.schema["properties"]["answers"]["properties"]
            amended = first | {"draft": [first["draft"][0] | {"text": HOURS}]}
            return json.dumps({"answers": {speaker: {"reason": "True.", "upheld": True}}, "amended": amended})
        return None

    lab.override(reply)
    outcome = lab.json("ask", ASKED, "--revise", "POLICY.md")
    assert ["\n+It opens at noon.\n" in call.text for call in lab.calls("challenge")] == [True] * 3
    accept(lab, outcome)
    assert lab.read("POLICY.md") == REVISED
    lab.kess("verify")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Three weeks", "Four weeks"),
        ("a week ahead", "a month ahead"),
        ("## Hours", "## Times"),
        ("# Policy\n", "# Policy\n\n## Scope\n\nThe reading room.\n"),
        ("shelves.\n", "shelves.\n\n## Pets\n\nGuide dogs.\n"),
    ],
)
def test_what_a_person_changed_meanwhile_is_merged_where_it_is_clean(lab, old, new):
    keep(lab)
    outcome = revise(lab, change(), change("S3", FINES, "insert after"))
    commit(lab, "POLICY.md", POLICY.replace(old, new))
    accept(lab, outcome)
    assert lab.read("POLICY.md") == REVISED.replace("## Food", f"{FINES}\n## Food").replace(old, new)
    lab.kess("verify")


@pytest.mark.parametrize(
    ("now", "cause"),
    [
        (POLICY.replace("at ten", "at nine"), "“Hours” has changed where the draft changes it"),
        (POLICY.replace("near the shelves", "at all"), "“Food” has changed"),
        (POLICY + "\n## Fines\n\nTen pence a day.\n", "which the draft would add"),
    ],
)
@pytest.mark.slow
def test_a_clash_is_refused_with_nothing_lost_and_the_way_to_redraft(lab, now, cause):
    keep(lab)
    outcome = revise(lab, change(), change("S3", FINES, "insert after"), change("S4", "", "delete"))
    commit(lab, "POLICY.md", now)
    before = lab.state()
    refusal = accept(lab, outcome, code=2).stderr
    assert cause in refusal and lab.state() == before
    assert f"--after {outcome['conversation']} --revise POLICY.md" in refusal

    lab.kess("proposal", "withdraw", outcome["conversation"])
    lab.wire.calls.clear()
    again = revise(lab, more=("--after", outcome["conversation"]))
    assert f"+{OPEN}" in lab.calls("answer")[0].text
    accept(lab, again)
    assert OPEN in lab.read("POLICY.md")


@pytest.mark.slow
def test_uncommitted_edits_stay_out_of_the_commit_and_a_failed_commit_is_finished(lab):
    keep(lab)
    outcome = revise(lab)
    lab.write("POLICY.md", POLICY + "\nA thought.\n")
    assert "not committed" in accept(lab, outcome, code=2).stderr and "A thought." in lab.read("POLICY.md")
    lab.git("checkout", "POLICY.md")
    assert "takes no --as" in lab.kess("proposal", "accept", "bring", "Yes.", "--as", "Other.", code=2).stderr

    with fail_commits(lab):
        accept(lab, outcome, code=2)
    accept(lab, outcome)
    assert lab.read("POLICY.md") == REVISED and lab.is_clean()
    lab.kess("verify")


@pytest.mark.slow
def test_a_thread_revises_and_python_does_too(lab, monkeypatch):
    keep(lab, {"docs/policy.md": POLICY})
    lab.kess("thread", "add", ASKED, "--revise", "policy.md", "--id", "p", cwd=lab.root / "docs")
    assert lab.threads()["p"]["revise"] == "docs/policy.md"
    lab.judge(lambda call: drafted(call, change(), asks_for_work=True))
    outcome = lab.json("run")
    assert lab.threads()["p"]["status"] == "done"
    for key, value in lab.env.items():
        monkeypatch.setenv(key, value)
    record = kess.open(lab.root)
    record.reject(outcome["conversation"], "Try again.")
    record.accept(record.ask("Once more.", revise=lab.root / "docs/policy.md").conversation, "Yes.")
    assert lab.read("docs/policy.md") == REVISED


def test_a_record_with_its_own_synthesis_prompt_still_gets_a_draft(lab):
    keep(lab)
    prompt = (
        "Judge.\n=====\n{{ question }}\n{% for s in seen %}Speaker {{ s.label }}:\n{{ s.text }}\n{% endfor %}"
    )
    commit(lab, "prompts/synthesis.md", prompt)
    revise(lab)
    assert "You also draft the change to POLICY.md" in lab.calls("synthesis")[0].text


@pytest.mark.slow
def test_a_replay_reads_the_document_as_it_was_and_drafts_nothing(lab):
    keep(lab)
    outcome = revise(lab)
    accept(lab, outcome)
    lab.wire.calls.clear()
    lab.judge(synthesis)
    for flags in ([], ["--synthesis-only"]):
        lab.kess("replay", outcome["conversation"], "--aside", *flags)
    assert all("closes at ten" in call.text and OPEN not in call.text for call in lab.calls("synthesis"))
    assert len(lab.json("proposal", "list")) == 1
    lab.kess("verify")


@pytest.mark.slow
def test_a_megabyte_is_revised_in_the_section_that_bears_on_the_question(lab):
    filler = "".join(f"## Shelf {number}\n\n{'Dust it weekly. ' * 20}\n\n" for number in range(3000))
    keep(lab, {"POLICY.md": filler + POLICY, "docs/huge.md": "word " * 500_000})
    lab.judge(lambda call: drafted(call, change("S3002")))
    done = lab.kess("ask", QUESTION, "--revise", "POLICY.md", "--json")
    assert "docs/huge.md has 2,500,000 bytes, and the limit is 2,000,000" in done.stderr
    assert max(len(call.text) for call in lab.wire.calls) < 50_000
    assert "Of its 3,004 sections, only these" in lab.calls("answer")[0].text
    accept(lab, json.loads(done.stdout))
    assert lab.read("POLICY.md") == filler + REVISED
    assert len(lab.json("why", "POLICY.md")) == 3004
    assert "the limit is 2,000,000" in lab.kess("ask", ASKED, "--revise", "docs/huge.md", code=2).stderr
