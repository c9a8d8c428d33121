"""The words of each turn as they come: to a listener, and on a terminal."""

import fcntl
import json
import os
import pty
import re
import struct
import termios
import threading
from contextlib import suppress

import pytest
from collective import ANSWERS, QUESTION, agent, script, step, synthesis, until
from wire import Fail, Say

from kess.deliberation.readable import Reading

LISTEN = """
import json, sys, time
from dataclasses import asdict
from pathlib import Path
from kess.orchestrator import asking
from kess.orchestrator.options import Options
from kess.record.folder import Folder

def listener(event):
    with open("../events", "a") as file:
        file.write(json.dumps(asdict(event)) + "\\n")
    if "troubled" in sys.argv:
        while not list(Path("conversations").glob("*/*.md")):
            time.sleep(0.02)
        raise RuntimeError

print(asking.ask(Folder(Path.cwd()), sys.argv[1], "", Options(listener=listener)).outcome)
"""


def listen(record, *arguments):
    record.write("../listen.py", LISTEN)
    record.write("../events", "")
    return record.python("../listen.py", QUESTION, *arguments)


def events(record, turn):
    whole_lines = record.read("../events").split("\n")[:-1]
    return [event for event in map(json.loads, whole_lines) if event["turn"] == turn]


def words(record, turn):
    return [event["words"] for event in events(record, turn)]


def held(record, turn, text, **how):
    """A reply whose second half waits until the listener has had words of the first."""
    before = set(words(record, turn)) | {""}
    return Say(text, midway=lambda: until(lambda: set(words(record, turn)) - before), **how)


def test_a_listener_reads_each_turn_as_prose_while_it_is_written(lab):
    lab.allow_replies()
    long_answer = "<think>Secretly unsure.</think>Keep it open, " + "since it is needed, " * 4 + "for good."

    def reply(call):
        if step(call) == "answer" and agent(call) == "maren":
            if not any(words(lab, "maren-1")):
                return held(lab, "maren-1", "A false start, which breaks off here.", cut=True)
            return held(lab, "maren-1", long_answer, reasoning="Private.")
        if step(call) == "synthesis":
            data = json.loads(synthesis(call))
            position = data.pop("position") | {"reasons": "Speakers A, B and C were heard."}
            return held(lab, "synthesis", json.dumps({"position": position} | data))
        if step(call) == "challenge" and call.model == "vera":
            return '{"challenge": "It skips the bill.", "points": [], "kind": "error", "probabilities": {"P1": 73}}'
        if step(call) == "amendment":
            [speaker] = call.schema["properties"]["answers"]["properties"]
            return json.dumps({"answers": {speaker: {"reason": "It is weighed.", "upheld": False}}})
        return None

    lab.override(reply)
    assert listen(lab).stdout == "recorded\n"
    assert words(lab, "maren-1") == [
        *("", "A false start,", "", "Keep it open, since it is needed,"),
        long_answer.partition("</think>")[2],
    ]
    assert [event["done"] for event in events(lab, "maren-1")] == [False] * 4 + [True]
    _, partial, final = words(lab, "synthesis")
    assert partial == final and final.startswith("Position: Keep the room open at night.\n\nWhy: ")
    assert sorted(re.findall("Maren|Vera|Pip|Speaker", final)) == ["Maren", "Pip", "Vera"]
    assert words(lab, "pip-challenge")[-1] == "Passes."
    assert words(lab, "vera-challenge")[-1] == "It skips the bill."
    assert words(lab, "amendment")[-1] == "To Vera (not upheld): It is weighed."
    lab.kess("verify")


def test_a_stored_reply_appears_at_once_and_a_stuck_or_failing_listener_loses_nothing(lab):
    lab.judge(lambda call: Fail(401, "No."))
    assert listen(lab).stdout == "failed\n"
    lab.wire.script, _ = script, lab.asked()
    done = listen(lab, "troubled")
    assert done.stdout == "recorded\n" and done.stderr.count("Progress could not be shown") == 1
    assert lab.asked() == ["synthesis"] and words(lab, "vera-1") == [ANSWERS["vera"]]


@pytest.mark.parametrize(
    ("is_json", "reply", "last"),
    [
        (False, "<think> so, hush then</think>\nUse sk-hush-0123456789 now. ", "Use [key] now."),
        (
            False,
            "Yes.\n<think>Or hush not</think>\nA <think> tag is text. ",
            "Yes.\n\nA <think> tag is text.",
        ),
        (
            True,
            '```json\n{"position": {"claim": "Use \\(x\\) with\nsk-hush-0123456789 \\u591c", "reasons": "So."}, '
            '"predictions": [{"probability": 73}]} ',
            "Position: Use \\(x\\) with [key] 夜\n\nWhy: So.",
        ),
    ],
)
def test_wherever_a_reply_has_got_to_no_trace_key_or_json_shows(monkeypatch, is_json, reply, last):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hush-0123456789")
    shown = [Reading("synthesis", is_json, ()).so_far(reply[:end]) for end in range(len(reply) + 1)]
    assert not [text for text in shown if re.search(r'hush|sk-|73|[{"]', text)]
    assert shown[-1] == last


class Terminal:
    """A command whose stdout and stderr are a terminal of this size."""

    def __init__(self, record, *arguments, rows=24, columns=80):
        self._ours, theirs = pty.openpty()
        self._shown = bytearray()
        self.resize(rows, columns)
        self._process = record.start(*arguments, stdout=theirs, stderr=theirs, env={"TERM": "xterm"})
        os.close(theirs)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with suppress(OSError):
            while chunk := os.read(self._ours, 65536):
                self._shown += chunk

    def resize(self, rows, columns):
        fcntl.ioctl(self._ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    @property
    def shown(self):
        return self._shown.decode(errors="replace")

    def end(self):
        self._process.communicate()
        self._reader.join()
        os.close(self._ours)
        assert self._process.returncode == 0, self.shown
        return self.shown


@pytest.mark.slow
def test_a_small_terminal_shows_three_seats_writing_as_text_and_then_the_memo(lab):
    def midway():
        until(lambda: all(f"{name} begins" in terminal.shown for name in ANSWERS))
        terminal.resize(3, 30)
        until(lambda: "2 more are writing" in terminal.shown)

    def answer(name):
        opening = "Line.\n" * 20 + f"[red]{name} begins \x1b]0;title\x07 "
        return Say(opening + f"and {name} ends.".ljust(len(opening)), midway=midway)

    lab.answer(**{name: answer(name) for name in ANSWERS})
    terminal = Terminal(lab, "ask", QUESTION, rows=8, columns=50)
    shown = terminal.end()
    assert "[red]pip begins ␛]0;title␇" in shown and "\x1b]" not in shown
    # It never goes up by more lines than the window has.
    assert max(climb.count("A") for climb in re.findall(r"(?:\x1b\[1A\x1b\[2K)+", shown)) < 8
    assert shown.index("vera ends.") < shown.index("Position: Keep") < shown.rindex("Cost")
    assert "\x1b[?25h" in shown and "\x1b[2K" not in shown[shown.rindex(QUESTION) :]


@pytest.mark.slow
def test_off_a_terminal_or_with_json_no_words_are_shown_or_streamed(lab):
    assert "Shift workers" not in lab.kess("ask", QUESTION).stderr
    shown = Terminal(lab, "ask", "Should it open on Sundays?", "--json").end()
    assert "answered" in shown and "Shift workers" not in shown
    assert not any("stream" in call.body for call in lab.wire.calls)
