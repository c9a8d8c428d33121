"""`track_record = true`: what the judge is told of each speaker."""

import re

import pytest
from collective import point, step
from predicted import predict, settle
from tracked import ODDS, came_out, foretold, of_known_skill
from wire import Fail


@pytest.fixture
def known(lab):
    """Each seat has just enough outcomes."""
    of_known_skill(lab, 10)
    lab.edit("kess.toml", "[deliberation]\n", "[deliberation]\ntrack_record = true\n")
    lab.git("add", "-A")
    lab.git("commit", "-qm", "Tell the judge")
    return lab


def told(record):
    """By a word of each speaker's answer, what the last judge was told of it."""
    call = record.calls("synthesis")[-1]
    said = dict(re.findall(r"Speaker (\w)'s past predictions were (.*) guessing", call.text))
    labels = {words: point(call, words)[0] for words in ("Keep it open", "Close it", "Stay open")}
    return {words: said[label] for words, label in labels.items() if said}


GRADES = {"Keep it open": "about as good as", "Close it": "worse than", "Stay open": "better than"}


def test_the_judge_alone_is_told_and_of_no_name_or_figure(known):
    name = known.ask()["conversation"]
    assert told(known) == GRADES
    assert [step(call) for call in known.wire.calls if "past predictions" in call.text] == ["synthesis"]
    facts = known.calls("synthesis")[0].text.partition("Worked out by")[2].partition("Reply with")[0]
    assert not re.search(r"(?i)\d|maren|vera|pip", facts)
    known.kess("verify", name)

    known.edit("kess.toml", "track_record = true", "track_record = false")
    known.ask()
    assert "Worked out by" not in known.calls("synthesis")[-1].text


@pytest.mark.parametrize(
    "old, new",
    [
        ('model = "lab/pip"', 'model = "lab/vera"'),
        ('model = "lab/kess"', 'model = "lab/kess"\nbrief = true'),
        ('\nid = "', '\nid = "0a0a0a0a" # '),
    ],
    ids=["another model", "a small judge", "another record's outcomes"],
)
def test_nothing_is_told(known, old, new):
    known.edit("kess.toml", old, new)
    known.ask(code=None)
    assert known.calls("synthesis") and not any("past predictions" in call.text for call in known.wire.calls)


def test_a_model_that_is_now_served_under_the_same_name_starts_again(known):
    came_out(known, foretold(known, 90, ODDS, served={"pip": "pip-2"}), "yes")
    known.ask()
    assert told(known) == {}


def test_a_resumed_run_sends_the_same_request_whatever_was_settled_since(known):
    known.agenda()
    known.judge(lambda call: Fail(503, headers={"Retry-After": "86400"}))
    known.kess("run", code=1)
    first = known.calls("synthesis")[0].text
    for path in known.root.glob("conversations/2025-06/corrections/*"):
        path.unlink()
    known.override(lambda call: None)
    known.kess("run")
    assert known.calls("synthesis")[-1].text == first and told(known) == GRADES


def test_a_replay_is_not_told_of_its_own_outcome(known):
    min(known.root.glob("conversations/2025-06/corrections/*")).unlink()
    known.allow_replies()
    twentieth = predict(known)
    settle(known, twentieth, "yes")
    known.override(lambda call: None)
    known.kess("replay", twentieth["conversation"])
    assert told(known) == {}
    known.ask("Should the cellar close at night?")
    assert told(known) == GRADES
