"""`ask --file` and `ask --after`."""

import io
import os

import pypdf
import pytest
from attached import DESIGN, OTHER, outside, sha
from collective import QUESTION, step
from pypdf.generic import DictionaryObject, NameObject, StreamObject
from wire import Fail

import kess


def pdf(*pages, password=None):
    """A PDF with a line of text on each page. An empty one stands for a scan."""

    def names(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer = pypdf.PdfWriter()
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, stream = writer.add_blank_page(400, 200), StreamObject()
        stream.set_data(f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "the owner's")
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.slow
def test_every_seat_gets_each_file_whole_and_the_record_has_no_path(lab):
    path = outside(lab)
    done = lab.kess("ask", QUESTION, "--file", path, "--file", "-", "--file", path, stdin=OTHER)
    assert "Git keeps the text, and answers may quote it" in done.stderr
    assert "warning" not in done.stderr
    assert len(lab.wire.calls) == 7
    assert all(call.text.count(DESIGN) == call.text.count(OTHER) == 1 for call in lab.wire.calls)
    [front] = kess.open(lab.root).conversations()
    assert [(file.name, file.sha256) for file in front.attachments] == [
        ("design.md", sha(DESIGN)),
        ("stdin", sha(OTHER)),
    ]
    assert not any(b"private-folder" in data for data in lab.files().values())
    lab.kess("verify")


@pytest.mark.slow
def test_secrets_are_masked_and_the_hash_is_of_what_was_sent(lab):
    text = f"Set password = hunter2hunter2 on the keypad.\nThe key is {lab.env['ANTHROPIC_API_KEY']}\n"
    done = lab.kess("ask", QUESTION, "--file", outside(lab, content=text))
    assert "masked in 2 places" in done.stderr
    sent = "Set password = [masked] on the keypad.\nThe key is [key]\n"
    assert all(sent in call.text for call in lab.wire.calls)
    assert lab.receipts("plan")[0]["attachments"][0]["sha256"] == sha(sent)
    assert not any(b"hunter2" in data for data in lab.files().values())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_is_the_same_text(lab, encoding):
    path = outside(lab, content=DESIGN.replace("\n", "\r\n").encode(encoding))
    assert lab.front(lab.json("ask", QUESTION, "--file", path))["attachments"][0]["sha256"] == sha(DESIGN)


def test_a_pdf_gives_its_text_and_names_a_page_that_has_none(lab):
    path = outside(lab, "design.pdf", pdf("A keypad replaces the porter.", "", "It costs little."))
    assert "no text on page 2" in lab.kess("ask", QUESTION, "--file", path).stderr
    for words in ("A keypad replaces the porter.", "[Page 2 has no text", "It costs little."):
        assert all(words in call.text for call in lab.wire.calls)


def test_a_protected_pdf_that_opens_with_no_password_is_read(lab):
    lab.kess("ask", QUESTION, "--file", outside(lab, "design.pdf", pdf("A keypad.", password="")))
    assert all("A keypad." in call.text for call in lab.wire.calls)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not text"),
        (b"\0\1\2\3", "is not text"),
        ("Café".encode("cp1252"), "not UTF-8"),
        (b" \n", "is empty"),
        (pdf("", ""), "a PDF with no text"),
        (pdf("Words.", password="open sesame"), "encrypted"),
        (b"%PDF-1.7\nand no more", "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.slow
def test_what_is_not_text_is_refused_before_any_call(lab, content, cause):
    before = lab.state()
    done = lab.kess("ask", QUESTION, "--file", outside(lab, content=content), code=2)
    assert cause in done.stderr and "design.md" in done.stderr
    assert (lab.wire.calls, lab.state()) == ([], before)


def test_a_folder_a_missing_file_a_link_and_stdin_twice_are_refused(lab):
    (lab.root / "link.md").symlink_to(outside(lab))
    for path, cause in ((".", "is a folder"), ("gone.md", "No such file"), ("link.md", "is a link")):
        assert cause in lab.kess("ask", QUESTION, "--file", path, code=2).stderr
    assert "not both" in lab.kess("ask", "-", "--file", "-", stdin="Words.", code=2).stderr
    assert not lab.wire.calls


def test_a_file_too_long_for_one_seat_is_refused_with_the_limit_and_one_at_the_limit_fits(lab):
    lab.edit("kess.toml", 'model = "lab/vera"', 'model = "lab/vera"\nwindow = 20000')
    error = lab.json("ask", QUESTION, "--file", outside(lab, content="word " * 9000), code=2)["error"]
    assert "too long for Vera (lab/vera): 45,000 bytes" in error and "20,000 tokens" in error
    assert not lab.wire.calls
    limit = int(error.partition("the limit is ")[2].partition(".")[0].replace(",", ""))
    lab.kess("ask", QUESTION, "--file", outside(lab, content="w" * (limit + 1)), code=2)
    lab.kess("ask", QUESTION, "--file", outside(lab, content="w" * limit))
    assert max(len(call.text) for call in lab.wire.calls) < (20_000 - 4096) * 3


@pytest.mark.parametrize(
    ("model", "window"), [("openai/gpt-4o", "128,000"), ("ollama/tiny", "4,096"), ("local/a/b", "8,192")]
)
def test_the_window_comes_from_what_is_known_of_the_model(record, model, window):
    record.wire.model_info = {"general.architecture": "llama", "llama.context_length": 4096}
    path = outside(record, content="word " * 80_000)
    error = record.json("ask", QUESTION, "--file", path, "--agents", f"maren,pip={model}", code=2)["error"]
    assert f"Pip ({model})" in error and f"{window} tokens" in error
    assert not record.wire.calls


def test_asking_again_resumes_only_with_the_same_files(lab):
    lab.judge(lambda call: Fail(401))
    lab.kess("ask", QUESTION, "--file", outside(lab), code=None)
    lab.judge(lambda call: None)
    lab.asked()
    lab.kess("ask", QUESTION, "--file", outside(lab, content=OTHER))
    assert not any(DESIGN in call.text for call in lab.wire.calls)
    assert len(lab.asked()) == 7
    lab.kess("ask", QUESTION, "--file", outside(lab))
    assert lab.asked() == ["synthesis"]


def test_a_run_finishes_a_question_whose_file_is_gone(lab):
    lab.judge(lambda call: Fail(401))
    lab.kess("ask", QUESTION, "--file", outside(lab), "--agents", "maren,pip", code=None)
    outside(lab).unlink()
    lab.judge(lambda call: None)
    lab.asked()
    outcome = lab.json("run", "--now")
    assert [(step(call), DESIGN in call.text) for call in lab.wire.calls] == [("synthesis", True)]
    assert [who["seat"] for who in lab.front(outcome)["participants"]] == ["maren", "pip"]


def test_a_chain_of_follow_ups_has_each_attachment_once(lab):
    first = lab.json("ask", QUESTION, "--file", outside(lab))
    files = ("--file", outside(lab), "--file", outside(lab, "day.md", OTHER))
    second = lab.json("ask", "And by day?", "--after", "reading-room", *files)
    assert lab.front(second)["after"] == first["conversation"]
    lab.asked()
    third = lab.json("ask", "And on Sundays?", "--after", second["conversation"])
    assert [file["name"] for file in lab.front(third)["attachments"]] == ["design.md", "day.md"]
    assert all(call.text.count(DESIGN) == call.text.count(OTHER) == 1 for call in lab.wire.calls)
    lab.kess("verify")


def test_a_follow_up_of_what_is_unknown_or_retracted_is_refused(lab):
    first = lab.ask()["conversation"]
    lab.kess("retract", first)
    lab.asked()
    for wanted, cause in ((first, "is retracted"), ("nowhere", "no conversation nowhere"), ("", "is empty")):
        assert cause in lab.kess("ask", "And then?", "--after", wanted, code=2).stderr
    assert not lab.wire.calls


def test_python_takes_files_after_and_agents(lab):
    first = lab.ask()["conversation"]
    call = f"ask('And then?', files=pathlib.Path({str(outside(lab))!r}), after={first!r}, agents=['Pip', 'Vera'])"
    lab.write("../ask.py", f"import kess, pathlib\nprint(kess.open().{call}.path)")
    front = lab.front({"path": lab.python(lab.root.parent / "ask.py").stdout.strip()})
    assert (front["after"], front["attachments"][0]["name"]) == (first, "design.md")
    assert [who["seat"] for who in front["participants"]] == ["vera", "pip"]


@pytest.mark.parametrize("waiting", [b"a line that a loop will read\n", b""])
def test_a_pipe_with_data_gets_a_warning_and_is_neither_read_nor_waited_for(lab, waiting):
    reading, writing = os.pipe()
    os.write(writing, waiting)
    _, errors = lab.start("ask", QUESTION, "--dry-run", stdin=reading).communicate()
    os.close(writing)
    assert ("--file -" in errors) == bool(waiting)
    assert os.read(reading, 100) == waiting
    os.close(reading)


def test_a_file_on_stdin_gets_the_warning_too(lab):
    assert "--file -" in lab.kess("ask", QUESTION, "--dry-run", stdin=DESIGN).stderr
    assert "--file -" in lab.kess("thread", "add", QUESTION, stdin=DESIGN).stderr
    assert "--file -" not in lab.kess("ask", "-", "--dry-run", stdin=QUESTION).stderr


def test_the_judge_reads_a_name_that_the_attachment_uses_and_no_signature(lab):
    lab.answer(maren="Hire Vera, for her experience.\n\n— Maren", vera="Hire Tom.\n\n— Vera")
    lab.kess("ask", "Whom should we hire?", "--file", outside(lab, content="Vera and Tom have applied.\n"))
    [judged] = lab.calls("synthesis")
    assert "Hire Vera, for her experience." in judged.text and judged.text.count("— [speaker]") == 2


def test_search_finds_an_attachments_name_and_not_its_text(lab):
    outcome = lab.json("ask", QUESTION, "--file", outside(lab, "turnstile-plan.md"))
    for query in ("turnstile-plan.md", "turnstile"):
        assert [found["path"] for found in lab.json("search", query)] == [outcome["path"]]
    assert lab.json("search", "keypad") == []


def test_files_of_one_name_are_numbered_in_order_and_keep_their_numbers(lab):
    lab.write("new/design.md", OTHER)
    first = lab.json("ask", QUESTION, "--file", outside(lab), "--file", "new/design.md")
    lab.write("new/design.md", "A third door.")
    again = ("ask", "And now?", "--after", first["conversation"], "--file", "new/design.md")
    lab.judge(lambda call: Fail(401))
    lab.kess(*again, code=1)
    lab.judge(lambda call: None)
    lab.asked()
    second = lab.json(*again)
    named = {"design.md": DESIGN, "design.md (2)": OTHER, "design.md (3)": "A third door."}
    assert lab.front(second)["attachments"] == [
        {"name": name, "sha256": sha(text)} for name, text in named.items()
    ]
    [call] = lab.wire.calls
    assert all(f"{name}\n\n{text.strip()}" in call.text for name, text in named.items())
    assert "keypad" not in lab.page(second) and "third door" not in lab.page(second)
    lab.kess("verify")


def test_an_experiment_is_briefed_only_to_its_follow_up_and_as_no_decision(lab):
    aside = lab.json("replay", lab.ask()["conversation"], "--aside")["conversation"]
    lab.asked()
    lab.ask("And by day?")
    assert not any("An experiment" in call.text for call in lab.wire.calls)
    lab.asked()
    lab.kess("ask", "And then?", "--after", aside)
    for call in lab.wire.calls:
        followed = call.text.partition("<followed-up>")[2].partition("</followed-up>")[0]
        assert "An experiment and no decision" in followed and "Nights cost too much." in followed
