"""Asking and watching, over HTTP."""

import re
import signal
import threading

import pytest
from collective import QUESTION, step, until
from filelock import FileLock
from serving import form_in, serving, words
from wire import Fail

KEY = "AKIAIOSFODNN7EXAMPLE"


def hold_answers(lab):
    """Vera's answer waits until the event is set."""
    release = threading.Event()

    def rule(call):
        if call.model == "vera":
            release.wait(120)

    lab.override(rule)
    return release


@pytest.mark.slow
def test_a_question_is_priced_first_and_outlives_its_tab_and_one_ctrl_c(lab, tmp_path):
    typed = {"question": QUESTION, "notes": "Mind <b>the heat</b>."}
    (tmp_path / "private.txt").write_text("Not for the agents.")
    with serving(lab) as visitor:
        uploads = [("files", ("../counts.txt", f"Six come. {KEY}")), ("files", ("photo.png", b"\x89PNG\0"))]
        refused = visitor.post("ask", data=typed, files=uploads)
        assert "photo.png is not text" in words(refused) and form_in(refused)["notes"] == typed["notes"]
        huge = visitor.post("ask", data=typed, files={"files": ("huge.txt", bytes(100_100_000))})
        assert "Attach less" in words(huge) and form_in(huge)["notes"] == typed["notes"]
        assert "outside the record" in words(visitor.post("ask", data=typed | {"revise": "../notes.md"}))

        priced = visitor.post("ask", data=form_in(refused) | {"files": str(tmp_path / "private.txt")})
        assert "at most $2.00" in words(priced) and "Attaching counts.txt" in words(priced)
        assert "or up to $2.00 with retries" in words(priced)
        assert "Nothing has started" in words(visitor.start(priced, protocol="rounds"))
        with FileLock(lab.root / ".kess/run.lock"):
            busy = visitor.start(priced)
        assert "busy" in words(busy) and form_in(busy)["kept"] == form_in(priced)["kept"]
        assert form_in(busy)["question"] == QUESTION and lab.wire.calls == []

        release = hold_answers(lab)
        assert visitor.start(priced).url == visitor.start(priced).url
        until(lambda: "Waiting for Vera." in words(visitor.get("watch")))
        assert "Today $0.00 of" not in words(visitor.get("inbox"))
        assert "Under way" in words(visitor.get("inbox"))
        assert "Paused" in words(visitor.act(visitor.form(kind="pause"), "pause"))
        release.set()
        assert "Keep the room open at night." in words(visitor.ended())
        assert "Today $0.0049" in words(visitor.get("inbox"))
        sent = lab.calls("answer")[0].text
        assert "Six come." in sent and KEY not in sent and "Not for the agents" not in sent
        assert len(lab.calls("synthesis")) == 1 and lab.is_clean()

        follow_up = {"question": "And on Sundays?", "after": "reading-room"}
        assert "paused" in words(visitor.post("ask", data=follow_up))
        visitor.act(visitor.form(kind="pause"), "unpause")
        release = hold_answers(lab)
        visitor.start(visitor.post("ask", data=follow_up))
        visitor.process.send_signal(signal.SIGINT)
        assert any("Finishing the question" in line for line in visitor.process.stderr)
        release.set()
        assert visitor.process.wait() == 0
    assert "Six come." in lab.calls("answer")[-1].text
    assert len(lab.json("positions")) == 2 and lab.is_clean()


def test_a_run_says_that_it_failed_and_shows_nothing_once_it_is_retracted(lab):
    lab.allow_replies()
    lab.override(lambda call: Fail(401, "bad key"))
    with serving(lab) as visitor:
        failed = visitor.start(visitor.post("ask", data={"question": QUESTION})).url
        shown = words(visitor.ended())
        assert "It failed." in shown and "restart kess serve" in shown
        shown = words(visitor.get("inbox"))
        assert "Health Outage" in shown and "Last asked here, and it failed" in shown

        replies = {"answer": "**Yes**, <script>at night</script>.", "synthesis": "No JSON."}
        lab.override(lambda call: replies.get(step(call)))
        finished = visitor.start(visitor.post("ask", data={"question": QUESTION})).url
        page = visitor.ended()
        assert "<strong>Yes</strong>" in page.text and "<script>" not in page.text
        assert "asked to repair it" in words(page) and "Deliberating" not in words(page)
        assert re.findall(r"<h3>(Maren|Vera|Pip)</h3>", page.text)[-6:] == ["Maren", "Vera", "Pip"] * 2

        lab.kess("retract", lab.json("positions")[0]["conversation"])
        key = finished.params["run"]
        for place in (failed, finished, "inbox", f"progress?run={key}", f"ask?again={key}"):
            page = visitor.get(place)
            assert page.status_code == 200 and QUESTION not in page.text and "at night" not in page.text


@pytest.mark.slow
def test_a_second_ctrl_c_stops_at_once_and_the_next_run_pays_for_nothing_twice(lab):
    release = hold_answers(lab)
    with serving(lab) as visitor:
        visitor.start(visitor.post("ask", data={"question": QUESTION}))
        until(lambda: words(visitor.get("watch")).count("answered") == 5)
        visitor.process.send_signal(signal.SIGINT)
        assert any("Finishing the question" in line for line in visitor.process.stderr)
        visitor.process.send_signal(signal.SIGINT)
        visitor.process.wait()
    lab.asked()
    release.set()
    assert lab.json("run")["outcome"] == "recorded" and lab.asked() == ["synthesis", "vera"]
