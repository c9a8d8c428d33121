"""The inbox's actions, over HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from collective import AGENDA
from predicted import STATEMENT
from revised import OPEN, REVISED
from ruled import PROPOSAL, RULING, decide, in_force, ruled
from serving import THREADS, WAITS, fill_inbox, form_in, serving, words


@pytest.mark.slow
def test_each_action_makes_its_commands_commit_once_and_only_on_what_was_shown(lab):
    lab.allow_replies()
    proposed, drafted = fill_inbox(lab)
    name, draft = proposed["conversation"], drafted["conversation"]

    def commits(form, action, text="", **more):
        """A double click. Returns the subjects of its commits, and the words of the page."""
        head = lab.git("rev-parse", "HEAD")
        with ThreadPoolExecutor() as pool:
            pages = list(pool.map(lambda _: visitor.act(form, action, text, **more), range(2)))
        assert [page.status_code for page in pages] == [200, 200], words(pages[0])
        assert lab.is_clean()
        return lab.git("log", "--format=%s", f"{head}.."), words(pages[1])

    def refused(form, action, text, status, **more):
        before = lab.state()
        page = visitor.act(form, action, text, **more)
        assert (page.status_code, lab.state()) == (status, before) and text in words(page)
        return page

    with serving(lab) as visitor:
        shown = words(visitor.get("inbox"))
        assert all(part in shown for part in ("Healthy", "of $5.00", "of $50.00", STATEMENT, f"+ {OPEN}"))

        first_tab, second_tab = visitor.form(id="budget"), visitor.form(id="budget")
        assert commits(first_tab, "answer", "Two hundred.\r\nNo more.")[0] == "Answer thread budget"
        assert lab.threads()["budget"]["answers"][0]["text"] == "Two hundred.\nNo more."
        assert "out of date" in words(refused(second_tab, "answer", "Three hundred.", 409))
        assert commits(visitor.form(id="lamps"), "done", "Fitted.")[0] == "Finish thread lamps"

        form = visitor.form(kind="proposal", id=draft)
        lab.edit(f"proposals/{draft}.md", OPEN, "The room is sold.")
        assert "+ The room is sold." in words(refused(form, "accept", "It reads well.", 409))
        lab.git("checkout", "proposals")
        assert commits(form, "accept", "It reads well.")[0].startswith("Accept proposal")
        assert lab.read("POLICY.md") == REVISED
        assert "already been dealt with" in words(refused(form, "reject", "On second thought.", 409))

        form = visitor.form(f"proposals/{name}.html", kind="proposal")
        again = form_in(refused(form, "accept", "", 422, position=RULING))
        assert "Your words are now the position" in commits(again, "accept", "We cannot staff more.")[1]
        assert RULING in in_force(lab)

        subject, said = commits(visitor.form(kind="prediction"), "no", "Six came.")
        assert subject == f"Settle {name}#prediction-1: no" and "To follow it up: `kess ask" in said
        form, both = visitor.form(kind="disagreement", id=name), visitor.form(kind="conversation", id=name)
        assert commits(form, "resolve", "Heat is cheap.")[0].startswith("Resolve a disagreement")
        assert form["id"] not in visitor.get("inbox").text
        assert "out of date" in words(refused(both, "resolve", "Neither matters.", 409))
        form = visitor.form(kind="conversation", id=draft)
        assert commits(form, "resolve", "Neither matters.")[0].startswith("Resolve a disagreement")
        assert draft not in visitor.get("inbox").text.partition('id="disputed"')[2]
        pause = visitor.form(kind="pause")
        assert commits(pause, "pause", "Away.")[0] == "Pause"
        assert commits(visitor.form(kind="pause"), "unpause")[0] == "Unpause"
        # The Back button brings an old form again, and its old report would now be false.
        assert commits(pause, "pause", "Away.")[0] == "Pause"
        assert commits(visitor.form(kind="pause"), "unpause")[0] == "Unpause"
        assert "Nothing waits on you" in words(visitor.get("inbox"))


@pytest.mark.slow
def test_a_card_has_todays_standing_and_a_ruling_mends_a_wrong_accept(lab):
    first = ruled(lab)["conversation"]
    second, third = (
        decide(lab, text, "ask", f"{text}?", links={"supersedes": RULING}, proposal=PROPOSAL)["conversation"]
        for text in ("Patch for two years", "Offer none")
    )
    with serving(lab) as visitor:
        shown = words(visitor.get("inbox"))
        assert "Dissent None is recorded." in shown and "its dissent" not in shown
        assert "Since this was proposed" not in shown
        lab.kess("correct", first, "Fewer staff.", "--as", "Patch for a year.")
        assert "It now reads: Patch for a year." in words(visitor.get("inbox"))
        visitor.act(visitor.form(kind="proposal", id=second), "accept", "A slip.")
        for place in ("inbox", f"proposals/{third}.html"):
            assert f"{first} has already ended" in words(visitor.get(place))
    lab.kess("proposal", "reject", third, "Overtaken.")
    assert "that stands" in lab.kess("proposal", "reject", second, "A slip.", code=2).stderr
    assert "Rule on that one" in lab.kess("correct", first, "A slip.", "--as", RULING, code=2).stderr
    lab.kess("correct", second, "Accepted by mistake.", "--as", RULING)
    assert in_force(lab) == [RULING]


@pytest.mark.slow
def test_a_change_that_comes_with_the_pull_is_seen_and_a_failed_commit_can_be_finished(lab, tmp_path):
    lab.agenda(*THREADS, *({"id": f"old-{number}", "title": "Old", **WAITS} for number in range(20)))
    lab.git("init", "-q", "--bare", tmp_path / "hub")
    lab.git("remote", "add", "origin", tmp_path / "hub")
    lab.write("kess.toml", lab.read("kess.toml") + '\n[sync]\nremote = "origin"\n')
    lab.git("commit", "-qam", "Share it")

    with serving(lab) as visitor:
        assert "Page 2 of 2" in words(visitor.get("inbox?page=7"))
        assert "Dropped old-0." in words(visitor.act(visitor.form(id="old-0"), "drop"))
        assert lab.threads()["old-0"]["status"] == "dropped" and lab.is_clean()
        budget, lamps = visitor.form(id="budget"), visitor.form(id="lamps")
        lab.write(AGENDA, json.dumps([THREADS[0] | {"waiting_for": "Name a sum for a year."}, THREADS[1]]))
        lab.git("commit", "-qam", "Ask otherwise, in another clone")
        lab.git("push", "-q", "origin", "HEAD")
        lab.git("reset", "-q", "--hard", "HEAD^")
        stale = visitor.act(budget, "answer", "Two hundred.")
        assert stale.status_code == 409 and "for a year" in stale.text
        assert form_in(stale)["text"] == "Two hundred." and "answers" not in lab.threads()["budget"]

        lab.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
        (lab.root / ".git/hooks/pre-commit").chmod(0o755)
        failed = visitor.act(lamps, "done", "Fitted.")
        assert "not committed" in words(failed)
        (lab.root / ".git/hooks/pre-commit").unlink()
        assert visitor.post("act", data=form_in(failed) | {"action": "done"}).status_code == 200
        assert (
            lab.git("-C", tmp_path / "hub", "log", "--branches", "-1", "--format=%s") == "Finish thread lamps"
        )
