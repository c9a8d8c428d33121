import json
import re
import tomllib
from importlib.resources import files

import frontmatter
import jsonschema
import pytest
from collective import ANSWERS
from wire import Fail

from kess.record import conversation
from kess.record.conversation import Conversation, Document, Participant
from kess.record.folder import Folder
from kess.text import slug

TITLES = [
    "no",
    "3.10",
    "a: b",
    "../x",
    "CON",
    "🌙🌙",
    "图书馆",
    "why " * 499 + "why?",
    "---",
    "*a &b",
    "2026-12-25",
]


def validate(value, name):
    jsonschema.validate(value, json.loads((files("kess") / "schemas" / f"{name}.json").read_bytes()))


@pytest.mark.slow
def test_all_that_is_written_fits_its_schema(lab):
    lab.answer(vera=Fail(400), pip=Fail(401))
    lab.ask(code=1)
    lab.answer(maren="Open.", vera="Close it.\r\n\r\nNow\u2028or never.", pip=Fail(401))
    outcome = lab.json("run", code=3)
    validate(tomllib.loads(lab.read("kess.toml")), "config")
    validate(lab.front(outcome), "conversation")
    assert [log["outcome"] for log in lab.logs()] == ["failed", "partial"]
    for log in lab.logs():
        validate(log, "log")
    for line in lab.receipts():
        validate(line, "receipt")
    record = {name: data for name, data in lab.files().items() if not name.startswith(".kess/")}
    assert not [name for name, data in record.items() if "\r" in data.decode("utf-8")]

    first, second = lab.receipts("plan")
    assert lab.receipts()[0] == first
    assert first.keys() >= {
        "format",
        "question",
        "thread",
        "protocol",
        "seats",
        "seed",
        "sources",
        "record",
        "kess",
    }
    assert first["seed"] == second["seed"]
    named = {
        "turn",
        "step",
        "seat",
        "sees",
        "requested",
        "served",
        "request",
        "reply",
        "stop",
        "usage",
        "cost_usd",
    }
    assert all(line.keys() >= named for line in lab.receipts("call"))
    [points] = [line["points"] for line in lab.receipts("call") if line["seat"] == "maren"]
    assert [point["text"] for point in points] == ANSWERS["maren"].split("\n\n")
    assert [point["id"] for point in points] == ["maren-1-1", "maren-1-2"]
    headings = re.findall("(?m)^## (.*)", lab.read(outcome["path"]))
    assert headings == ["Position", "Dissent", "Maren", "Vera", "Pip", "Briefing", "Synthesis"]


@pytest.mark.parametrize("title", TITLES, ids=lambda title: title[:10])
def test_a_title_comes_back_as_typed(tmp_path, title):
    seat = Participant("no", "null", "lab/1.0", "1.0", "answered")
    front = Conversation(
        *("2026-12-25-x-0000", "conversations/2026-12-25-x-0000.md", title, "2026-12-25T08:00:00Z"),
        *("independent", None, "complete"),
        position=title,
        participants=(seat, seat),
        orchestrator=seat,
    )
    text = conversation.write(Document(front, []))
    Folder(tmp_path).write(front.path, text)
    assert conversation.read(Folder(tmp_path), front.path).conversation == front
    assert frontmatter.loads(text)["title"] == title
    assert re.fullmatch("[a-z0-9-]{0,40}", slug(title))


@pytest.mark.parametrize("title", ["../CON", "图书馆" * 700], ids=["path", "long"])
def test_any_title_makes_a_safe_short_file_name(lab, title):
    lab.kess("thread", "add", title)
    outcome = lab.json("run")
    assert re.fullmatch(r"conversations/\d{4}-\d\d/\d{4}-\d\d-\d\d-[a-z0-9-]{1,50}\.md", outcome["path"])
    assert lab.front(outcome)["title"] == title
