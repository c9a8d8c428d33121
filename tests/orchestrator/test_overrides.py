"""A record's own prompts. Faults are tried on the loader, which is quick, and each way in through the CLI."""

import re
from importlib.resources import files
from pathlib import Path

import pytest
from collective import QUESTION

from kess import KessError
from kess.deliberation.table import Seen
from kess.orchestrator.calling import overrides
from kess.record.folder import Folder

SOUND = "Be a librarian.\n=====\n{{ question }}\n{{ seen[0].text }}\n"
VALUES = {"question": "q" * 20_000, "notes": "", "lens": "", "seen": [Seen("A", "Said.", 1)]}
DOCS = (Path(__file__).parents[2] / "docs/extending.md").read_text(encoding="utf-8")


@pytest.fixture
def load(tmp_path, founded):
    def load(templates):
        (tmp_path / "prompts").mkdir(exist_ok=True)
        for name, text in templates.items():
            (tmp_path / "prompts" / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return overrides.load(Folder(tmp_path), Folder(founded).config())

    return load


def test_the_documented_override_reaches_the_models(lab):
    lab.write("prompts/answer.md", re.search("```jinja\n(.*?)```", DOCS, re.DOTALL)[1])
    assert lab.ask()["outcome"] == "recorded"
    answers = lab.calls("answer")
    assert len(answers) == 3
    assert all("a public library" in call.text and QUESTION in call.text for call in answers)


def test_a_wrong_override_stops_everything_before_any_call(lab):
    lab.write("prompts/synthesis.md", SOUND + "{{ qestion }}")
    before = lab.state()
    assert "prompts/synthesis.md, line 5" in lab.ask(code=2)["error"]
    assert (lab.asked(), lab.state()) == ([], before)
    assert "Did you mean question?" in lab.kess("doctor", code=2).stdout


def test_a_fault_in_rendering_loses_no_reply(lab):
    lab.write("prompts/synthesis.md", SOUND + "{{ seen[7].text }}")
    assert "prompts/synthesis.md, line 5" in lab.ask(code=1)["error"]
    lab.asked()
    (lab.root / "prompts/synthesis.md").unlink()
    assert lab.json("run")["outcome"] == "recorded"
    assert lab.asked() == ["synthesis"]


def test_every_packaged_prompt_can_be_copied(load):
    packaged = {each.name: each.read_bytes() for each in (files("kess") / "prompts").iterdir()}
    assert len(load(packaged).overrides[0]) == len(packaged)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_files_as_people_save_them(load, encoding):
    text = SOUND.replace("=====", "===== ").replace("\n", "\r\n").encode(encoding)
    prompts = load({"answer.md": text, "README.md": "{{", ".DS_Store": b"\xff", "answer.md~": ""})
    assert prompts.render("answer", VALUES | {"question": "Why?"}) == ("Be a librarian.", "Why?\nSaid.")


def test_a_brief_seat_takes_the_nearest_override(load):
    assert load({"answer.md": "{{ brief }}" + SOUND}).render("answer", VALUES, brief=True)[0][:4] == "True"
    prompts = load({"answer.brief.md": "Short. " + SOUND})
    assert prompts.render("answer", VALUES, brief=True)[0].startswith("Short.")
    assert prompts.render("answer", VALUES)[0].startswith("False")


def test_what_the_docs_allow(load):
    text = (
        "{% set all = [lens | default('x'), ' b ' | trim | upper] %}"
        "{% for turn in seen if turn.text is defined %}{{ loop.index + 1 }}{{ turn['label'] ~ '!' }}{% endfor %}"
        "{{ all | join('-') }}{{ question[:2] }}{{ seen[-1].text | length }}{% raw %}{{{% endraw %}"
    )
    assert load({"answer.md": f"{text}\n{SOUND}"}).render("answer", VALUES)[0].startswith("2A!-Bqq5{{")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("{% if %}", "Mend the tag"),
        ("{% include 'kess.toml' %}", "may not use include"),
        ("{% extends 'answer.md' %}", "may not use extends"),
        ("{% from 'a' import b %}", "may not use import"),
        ("{% macro m() %}{% endmacro %}", "may not use macro"),
        ("{% for x in seen recursive %}{% endfor %}", "a recursive loop"),
        ("{% for x in range(9) %}{% endfor %}", "a call"),
        ("{{ question.upper() }}", "a call"),
        ("{{ question.__class__ }}", "may not use .__class__"),
        ("{{ self }}", "may not use self"),
        ("{{ 'a' * 99999999999 }}", "may not use *"),
        ("{{ 9 ** 99999999999 }}", "may not use **"),
        ("{{ '%99999999999s' % 1 }}", "may not use %"),
        ("{{ 'a' | center(99999999999) }}", "no filter center"),
        ("{{ lens | materail('x') }}", "Did you mean material?"),
        ("{{ lens is sameas 1 }}", "no test sameas"),
        ("{{ '\\ud800' }}", "surrogate"),
        ("{{ cycler }}", "no variable cycler"),
        ("{{ charter }}", "no variable charter"),
        ("{{ seen[0].lable }}", "Did you mean label?"),
        ("{% set a = 1 %}" * 101, "Set fewer"),
        ("=====", "a second ====="),
        ("<<<<<<< HEAD", "conflict"),
        ("{{ sesame-open-1234 }}", "API keys"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named_with_its_line(load, monkeypatch, line, said):
    monkeypatch.setenv("KESS_LAB_KEY", "sesame-open-1234")
    with pytest.raises(KessError, match=rf"^prompts/answer\.md, line 5: .*{re.escape(said)}"):
        load({"answer.md": SOUND + line})


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("answer.md", "{{ question }}{{ seen }}", "no ===== line"),
        ("answer.md", "{{ question }}{{ seen }}\n=====\n", "nothing follows"),
        ("answer.md", "=====\n{{ seen }}{% if question %}Well?{% endif %}", "leaves out the question"),
        ("synthesis.brief.md", "=====\n{{ question }}", "leaves out the earlier turns"),
        ("repair.md", SOUND, "no variable question"),
        ("anwser.md", SOUND, "Did you mean answer.md?"),
        ("answer.md.txt", SOUND, "Did you mean answer.md?"),
        ("answer-brief.md", SOUND, "Did you mean answer.brief.md?"),
        ("x.md", SOUND, "The prompts are amendment, annotate"),
        ("answer.md", SOUND + "{{ " + "(" * 9000 + "1" + ")" * 9000 + " }}", "Simplify"),
        ("answer.md", SOUND + "{% for x in seen %}" * 40 + "{% endfor %}" * 40, "Simplify"),
        ("answer.md", SOUND + "x" * 64_000, "the limit is 64,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_file_is_named(load, name, text, said):
    with pytest.raises(KessError, match=rf"^prompts/{name}.*{re.escape(said)}"):
        load({name: text})


def test_a_link_is_not_followed(load, tmp_path):
    load({})
    (tmp_path / "elsewhere").write_text(SOUND)
    (tmp_path / "prompts/answer.md").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(KessError, match="is a link"):
        load({})


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("{% for a in question %}" * 3 + "{% endfor %}" * 3, "too much"),
        ("{% for a in question %}{{ question }}{% endfor %}", "too much"),
        ("{% for a in question %}" + "x" * 9000 + "{% endfor %}", "too much"),
        ("{% set a = question %}" + "{% set a = a ~ a %}" * 60, "too much"),
        ("{% set a = [question] %}" + "{% set a = [a, a] %}" * 60, "too much"),
        ("{{ question | join(question) }}", "too much"),
        ("{{ question['__cla' ~ 'ss__'] }}", "no attribute"),
        ("{{ question['upper'] }}", "no attribute"),
        ("{{ question + 1 }}", "Mend the template"),
    ],
    ids=lambda value: value[:30],
)
def test_rendering_is_bounded_and_reaches_only_data(load, line, said):
    prompts = load({"answer.md": SOUND + line})
    with pytest.raises(KessError, match=rf"^prompts/answer\.md, line 5: .*{said}"):
        prompts.render("answer", VALUES)
