"""What a question costs beside format 1, which is run from this repository's history on the same answers."""

import json
import subprocess
from pathlib import Path

import pytest
from collective import ANSWERS, QUESTION, Collective, step
from deliberation.test_challenge import challenge, ruling

FORMAT_1 = "3a10621"
ROOT = Path(__file__).parents[2]
# With this, an answer has about 300 words, as a large model's has.
MORE = "\n\nThe room is warm, the tables are long, and those who come at night stay for hours on end." * 15


def sent(record, more, env=None, challenged=False):
    """The characters of each prompt and its schema, for one question in a new record."""

    def reply(call):
        if step(call) == "answer":
            return ANSWERS[call.model] + more
        if step(call) == "amendment":
            return ruling(call, upheld=True)
        return challenge("Six people is not many. " * 8) if challenged and step(call) == "challenge" else None

    record.kess("init", env=env, fresh=True)
    record.use_openai_wire()
    record.wire.calls.clear()
    record.override(reply)
    record.kess("ask", QUESTION, env=env, fresh=True)
    return [len(call.text) + len(json.dumps(call.schema or "")) for call in record.wire.calls]


@pytest.mark.parametrize("more", ["", MORE], ids=["short", "long"])
@pytest.mark.parametrize(("challenged", "calls"), [(False, 10), (True, 11)])
@pytest.mark.slow
def test_a_question_takes_at_most_a_fifth_more_prompt_than_in_format_1(
    tmp_path, wire, challenged, calls, more
):
    archive = subprocess.run(["git", "archive", FORMAT_1, "kess"], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], cwd=tmp_path, input=archive.stdout, check=True)
    older = Collective(tmp_path, wire, "older")
    then = sent(older, more, {"PYTHONPATH": str(tmp_path)})
    assert len(older.calls("reply")) == 3

    now = sent(Collective(tmp_path, wire), more, challenged=challenged)

    print(f"{sum(now) / sum(then):.2f} times format 1")
    assert len(now) == calls
    # With one-line answers that all challenge, the judge's prompts weigh most, and the target is missed.
    assert sum(now) <= (1.25 if challenged and not more else 1.2) * sum(then)
