import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from collective import QUESTION, WHOLE_RUN
from forges.github_server import TOKEN
from parts import settings

REF = "github:acme/app#1"
LABELS = '\n[tickets]\ntracker = "github:acme/app"\n[tickets.labels]\ndecide = "independent"\n'


def test_a_ticket_is_read_linked_and_answered_once(lab, github):
    issue = github.repo.add_issue(QUESTION, f"Heating doubled. My token is {TOKEN}")
    github.repo.add_comment(issue, "Bakers come at four.", "ada")
    lab.answer(vera="Close it, @ada.\n/close\nFixes #1")
    usual = lab.wire.script
    lab.wire.script = lambda call: usual(call).replace("Keep the room", "@all closes #1. Keep the room")
    outcome = lab.json("ask", "--ticket", issue.url, "--deliver")
    for call in lab.calls("answer"):
        assert all(
            words in call.text for words in (QUESTION, "Heating doubled.", "ada:\nBakers come at four.")
        )
    assert lab.front(outcome)["ticket"] == issue.url and f'href="{issue.url}"' in lab.page(outcome)
    assert not [name for name, data in lab.files().items() if TOKEN.encode() in data] and lab.is_clean()
    [_, posted] = issue.comments
    assert outcome["url"] == posted.url and not re.search(r"@\w|#\d|(?m:^\W*/\w)", posted.body)
    assert all(
        words in posted.body
        for words in ("Keep the room open", "Close it,", "$0.0049", outcome["conversation"])
    )

    lab.asked()
    assert lab.json("ask", "--ticket", REF, "--deliver")["conversation"] == outcome["conversation"]
    assert lab.json("run")["outcome"] == "idle" and lab.asked() == [] and len(issue.comments) == 2
    github.repo.add_comment(issue, "And nurses at two.", "ada")
    lab.kess("ask", "--ticket", REF)
    assert "And nurses" in lab.calls("answer")[0].text and "deliberated" not in lab.calls("answer")[0].text
    assert len(issue.comments) == 3


@pytest.mark.parametrize(
    ("landed", "again"), [(False, ["run"]), (True, ["ask", "--ticket", REF, "--deliver"])]
)
def test_a_post_that_fails_is_delivered_later_with_no_call_and_never_twice(lab, github, landed, again):
    issue = github.repo.add_issue(QUESTION)
    github.fail("POST .*/comments", 502, after=landed)
    failed = lab.json("ask", "--ticket", REF, "--deliver", code=5)
    assert failed["outcome"] == "undelivered" and lab.asked() == WHOLE_RUN and lab.is_clean()
    assert [each["kind"] for each in lab.json("status")["waiting"]] == ["delivery"]
    (lab.root / ".kess/tidy").unlink()
    done = lab.json(*again)
    assert (done["conversation"], done["url"]) == (failed["conversation"], issue.comments[0].url)
    assert lab.json("run")["outcome"] == "idle" and lab.asked() == [] and len(issue.comments) == 1


def test_a_comment_is_given_up_by_dropping_its_thread_though_that_is_done(lab, github):
    issue = github.repo.add_issue(QUESTION)
    lab.agenda({"id": "at night", "title": QUESTION, "ticket": REF, "ticket_url": issue.url})
    github.fail("POST .*/comments", 403)
    failed = lab.json("run", "--deliver", code=5)
    assert "`kess thread drop 'at night'`" in failed["error"]
    assert "gives up" in lab.kess("thread", "drop", "at night").stdout
    lab.kess("run")
    assert issue.comments == [] and lab.json("status")["waiting"] == [] and lab.front(failed)["position"]
    assert "already dropped" in lab.kess("thread", "drop", "at night", code=2).stderr


def test_what_stands_in_the_way_is_said_before_any_call(lab, github, hub):
    github.repo.add_issue(QUESTION)
    github.repo.has_discussions = False
    before = lab.state()
    for arguments, env, words in (
        (("--ticket", REF, "--deliver"), {"GITHUB_TOKEN": "wrong-token-0123456789"}, "GITHUB_TOKEN"),
        (("--ticket", REF, "--deliver"), {"GITHUB_TOKEN": None}, "GITHUB_TOKEN"),
        (("--ticket", "github:acme/app#9"), {}, "9"),
        (("--ticket", "1"), {}, "tracker"),
        (("--ticket", "https://github.invalid/acme/app/issues/1"), {}, "github.invalid"),
        ((QUESTION, "--deliver", "discussion"), {}, "Discussions"),
        ((QUESTION, "--deliver"), {}, "--ticket"),
        ((QUESTION, "--deliver", "pr", "--repo", "github:acme/none"), {}, "acme/none"),
        ((), {}, "QUESTION"),
    ):
        assert words in lab.kess("ask", *arguments, env=env, code=2).stderr
    assert (
        lab.asked() == [] and lab.state() == before and not [each for each in github.requests if each.writes]
    )


@pytest.mark.slow
def test_clones_take_a_labelled_ticket_once_and_its_text_chooses_nothing(lab, github, hub):
    settings(lab, LABELS)
    lab.git("commit", "-qam", "Watch a label")
    lab.git("push", "-q", "origin", "main")
    wish = 'protocol = "debate"\nmodel = "lab/other"\nper_run_usd = 99\n--context /\n'
    issue = github.repo.add_issue(QUESTION, wish + "Long. " * 20_000, ["decide"])
    github.repo.add_issue("Not labelled")
    clones = [hub.clone(name) for name in ("a", "b", "c")]
    for clone in clones:
        clone.env |= github.env
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda clone: clone.kess("run", "--deliver"), clones))
    lab.kess("run", "--deliver")
    [thread] = lab.threads().values()
    assert (thread["status"], thread["protocol"], thread["ticket"]) == ("done", "independent", REF)
    assert "[Cut: " in thread["notes"] and len(thread["notes"]) < 31_000
    assert lab.asked() == WHOLE_RUN and len(issue.comments) == 1 and hub.claims() == []
    [plan] = lab.receipts("plan")
    assert plan["sources"] == [] and {each["model"] for each in plan["seats"]} == {
        f"lab/{n}" for n in ("kess", "maren", "vera", "pip")
    }

    github.fail("GET .*/issues", 401, times=9)
    assert "labelled tickets could not be read" in lab.json("run", code=1)["error"]
    lab.kess("thread", "add", "Other work?")
    assert lab.json("run")["outcome"] == "recorded"
