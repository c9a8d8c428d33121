"""Each file that a person writes, as people save it: the clean file's result, or a message that names the cause."""

import re
from dataclasses import replace

import pytest

from kess import KessError, legacy
from kess.record import frame
from kess.record.agenda import Agenda
from kess.record.folder import Folder
from kess.scrutiny.evaluation import recorded, rows
from kess.text import decode

AGENDA, CONFIG, CHARTER, NOTES = "open-threads.json", "kess.toml", "CHARTER.md", "notes.md"
TOML, JSON, YAML, CSV, JSONL, STORED = "f.toml", "f.json", "f.yaml", "q.csv", "q.jsonl", "stored.csv"
CLEAN = {
    AGENDA: '[\n  {"id": "tea", "title": "Thé?", "status": "pending", "not_before": "2027-09-01"}\n]\n',
    CONFIG: """format = 1
[orchestrator]
model = "lab/k"
[[agents]]
name = "Zoë"
model = "lab/a"
effort = "high"
[[agents]]
name = "Pip"
model = "lab/b"
[budget]
per_run_usd = 0.5
[delivery]
to = ["pr"]
[prices."lab/a"]
input = 1
output = 2
""",
    CHARTER: "# Charter\n\nWe run the café.\n",
    NOTES: """# Open the café?

Date: 2027-09-01
Participants:
- Vera (Qwen 3.5)
- Zoë

## Vera

Too dear.

## Zoë

People need it.

## Synthesis

Open on Mondays.
""",
    TOML: """candidates = ["Café", "no"]
non_negotiables = ["Warmth"]
criteria = [{name = "cost", weight = 1.5}]
experts = [{name = "A", focus = "x"}, {name = "B", focus = "y"}]
""",
    JSON: """{"candidates": ["Café", "no"], "non_negotiables": ["Warmth"],
"criteria": [{"name": "cost", "weight": 1.5}],
"experts": [{"name": "A", "focus": "x"}, {"name": "B", "focus": "y"}]}
""",
    YAML: """candidates: [Café, "no"]
non_negotiables:
  - Warmth
criteria: [{name: cost, weight: 1.5}]
experts: [{name: A, focus: x}, {name: B, focus: y}]
""",
    CSV: """id,question,answer,choices
a,Is the café open?,yes,
b,Debt?,-1234.5,
c,Share?,0.125,
d,When?,2027-09-01,
e,Densest?,lead,iron|lead
""",
    JSONL: """{"id": "a", "question": "Café?", "answer": 1.5}
{"id": "b", "question": "Densest?", "answer": "lead", "choices": ["iron", "lead"]}
""",
    STORED: "id,question,answer,recorded.1,recorded.1.correct,recorded.2\na,Cafés?,7,A: 7,false,A: 8\n",
}


@pytest.fixture
def read(tmp_path, caplog):
    """What kess makes of a file, or else what it says about it."""

    def meaning(path):
        if path.name in (CONFIG, CHARTER):
            return Folder(tmp_path).config() if path.name == CONFIG else Folder(tmp_path).charter().strip()
        if path.name == AGENDA:
            threads = Agenda(decode(path.read_bytes(), AGENDA)).threads.values()
            return [replace(each, not_before=each.time("not_before")) for each in threads]
        if path.name == NOTES:
            notes = legacy.read(decode(path.read_bytes(), NOTES), NOTES)
            said = {each.turn: [block.text.strip() for block in each.blocks] for each in notes.sections}
            return notes.title, notes.date, notes.speakers, notes.position, said | {"": None}
        if path.name in (TOML, JSON, YAML):
            return frame.Frame.of(frame.read(path))
        found = rows.read(path)
        return recorded.score(found) if path.name == STORED else [(r.id, r.question, r.key) for r in found]

    def read(name, content):
        caplog.clear()
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            found = meaning(tmp_path / name)
        except KessError as error:
            return f"refused: {error}"
        return f"warned: {caplog.text}" if caplog.messages else found

    return read


def changed(name, pattern, new):
    text, count = re.subn(pattern, new, CLEAN[name], flags=re.M)
    assert count
    return text


def upper(match):
    return match[0].upper()


def test_the_clean_files(read):
    found = {name: read(name, text) for name, text in CLEAN.items()}
    assert str(found[AGENDA][0].not_before) == "2027-09-01 00:00:00+00:00"
    assert (found[CONFIG].agents[0].effort, found[CONFIG].deliver) == ("high", ("pr",))
    assert [each.model for each in found[NOTES][2]] == ["Qwen 3.5", ""] and found[NOTES][
        3
    ] == "Open on Mondays."
    assert found[TOML] == found[JSON] == found[YAML] and found[TOML].criteria == {"cost": 1.5}
    assert [key.right for *_, key in found[CSV]] == ["yes", "-1234.5", "0.125", "2027-09-01", "lead"]
    assert [key.kind for *_, key in found[JSONL]] == ["number", "choice"]
    arms, regraded = found[STORED]
    assert [arm.marks[0].answer for arm in arms[:2]] == ["7", "8"] and len(regraded) == 1


@pytest.mark.parametrize("name", CLEAN)
def test_encodings_line_ends_and_blank_lines(read, name):
    clean = read(name, text := CLEAN[name])
    for saved in (
        *(text.encode(each) for each in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(text.replace("\n", each) for each in ("\r\n", "\r")),
        *(f"\ufeff\ufeff{text}", f"{text}\x1a", f"\n\n{text}\n\n", text.rstrip()),
    ):
        assert read(name, saved) == clean, saved
    assert re.search(rf"{name}, line \d+: .*UTF-8", read(name, text.encode("cp1252")))
    assert "Save it as plain text" in read(name, "{\\rtf1\\ansi " + text + "}")


@pytest.mark.parametrize("name", [AGENDA, NOTES, CSV])
def test_dates(read, name):
    def spelt(day):
        return read(name, changed(name, "2027-09-01", f'"{day}"' if name == CSV else day))

    for day in (
        *("2027/9/1", "2027–09–01", "2027. 9. 1.", "2027年9月1日", "1-Sep-2027", "1\xa0SEPT\xa02027"),
        *("Sep. 1st, 2027", "Wednesday, 1st of September 2027", "Wed, 01 Sep 2027 00:00:00 GMT"),
        *("2027/09/01 12:00:00 AM", "2027-08-31t19:00-05:00"),
    ):
        assert spelt(day) == read(name, CLEAN[name]), day
    assert "01.09.2027" in spelt("01.09.2027") and "is ambiguous" in spelt("01.09.2027")


@pytest.mark.parametrize(
    ("name", "pattern", "new"),
    [
        (AGENDA, r'"\w+":', upper),
        (AGENDA, "not_before", "not\xa0before"),
        (CONFIG, '"(high|pr)"', lambda found: f'" {found[1].upper()} "'),
        (CONFIG, "lab/a", "Lab / a"),
        (CONFIG, "ë", "e\u0308"),
        (NOTES, "^", " "),
        (NOTES, "^## ", "##"),
        (NOTES, "^## (.*)", r"**\1**"),
        (NOTES, "## Zoë", "## ZOE:"),
        (NOTES, "Participants:", "PARTICIPANTS"),
        (NOTES, ": ", "："),
        (NOTES, "^- ", ""),
        (NOTES, "^- ", "– "),
        (NOTES, "09-01", "09-01 10:00-11:00"),
        (TOML, r"\w+ =", upper),
        (TOML, "non_negotiables", "non-negotiables"),
        (JSON, "1.5", '"1.5"'),
        (JSON, '"candidates"', '"context": null, "candidates"'),
        (YAML, '"no"', "no"),
        (YAML, "^  - ", "\xa0\xa0-\xa0"),
        (YAML, "^criteria", "Context:\nCriteria"),
        (CSV, "^id,.*", "Our quiz\n,,,\nID,Question:,Correct  answer,Options"),
        (CSV, "[,.]", lambda found: ";" if found[0] == "," else ","),
        (CSV, "[,.]", lambda found: "\t" if found[0] == "," else ","),
        (CSV, "-1234.5", '"–1.234,50 €"'),
        (CSV, "-1234.5", "'-1234.5"),
        (CSV, "0.125", '="0.125"'),
        (CSV, "yes", "WAHR"),
        (CSV, r"iron\|lead", "\"['iron', 'lead']\""),
        (CSV, r"(?s)choices(.*)lead,iron\|lead", r"A,B,C\1B,iron,lead,"),
        (CSV, r"(?s)choices(.*)iron\|lead", r"Option 2,Option 1\1lead,iron"),
        (JSONL, r'"\w+":', upper),
        (STORED, "^id.*", upper),
        (STORED, r"recorded\.1\.correct,recorded\.", "recorded_1_is_correct,responses-"),
        (STORED, "false", "FALSCH"),
    ],
)
def test_what_has_one_meaning_reads_as_the_clean_file(read, name, pattern, new):
    assert read(name, changed(name, pattern, new)) == read(name, CLEAN[name])


@pytest.mark.parametrize("name", [AGENDA, CONFIG, TOML, JSON, JSONL])
def test_slips_of_syntax_are_named_with_their_line(read, name):
    for pattern, new, cause in (
        ('"([^"]*)"', r"“\1”", "straight double quotes"),
        ("([=:]) ", "\\1\xa0", "no-break space"),
        (r'(?<=[=:] )([01]\.5|"pending")', "0,5", "a comma in a number"),
        ('(?<=[=:] ")', r"C:\\users", "a backslash"),
    ):
        assert re.search(
            rf"^refused: \S*{name}, line \d+: .*{cause}", read(name, changed(name, pattern, new))
        )


@pytest.mark.parametrize(
    ("name", "pattern", "new", "said"),
    [
        (AGENDA, '"status"', '"Status": "done", "status"', 'refused: .*"status" stands twice near "tea"'),
        (AGENDA, r"(?s)\A.*\]", r'{"open": [], "waiting": \g<0>}', 'refused: .*no list "waiting"'),
        (AGENDA, r"\A", "```json\n", "refused: .*line 1: a code fence"),
        (AGENDA, "09-01", "09-01+02:00", "refused: .*not a date"),
        (CONFIG, "budget", "limits", r"refused: .*unknown key limits. Caps go under \[budget\]"),
        (CONFIG, r"\A", "daily_budget = 1\n", "refused: .*cap in doubt"),
        (CONFIG, r"0\.5", "$5", "refused: .*line 12: .*numbers such as 0.5"),
        (CONFIG, "delivery", "Delivery", "warned: .*Did you mean delivery"),
        (CHARTER, "^We", "<<<<<<< HEAD\nWe", "refused: .*line 3: git conflict markers"),
        (NOTES, "2027-09-01", "1. März 2027", "warned: .*März 2027.* is not a date"),
        (TOML, "candidates", "canddates", "refused: .*Did you mean candidates"),
        (JSON, '"criteria"', '"Candidates": [], "criteria"', 'refused: .*"Candidates" stands twice'),
        (YAML, "^criteria", "candidates: [a, b]\ncriteria", 'refused: .*"candidates" stands twice'),
        (YAML, r"1\.5", "1:30", 'refused: .*"1:30" is no weight'),
        (YAML, "^  ", "\t", "refused: .*line 3: .*Indent with spaces"),
        (CSV, "choices", "choises", "warned: .*passes over choises. Did you mean choices"),
        (CSV, r"\A", "z,Sorted up?,no,\n", "warned: .*line 1 stands above the heading row"),
        (CSV, "-1234.5", '"1,234",\nf,Half?,"0,5"', "refused: .*line 3: .*thousands or a fraction"),
        (CSV, "-1234.5", "(1234.5)", "refused: .*line 3: .*negative"),
        (CSV, "-1234.5", "N/A", "refused: .*line 3: .*stands for none"),
        (CSV, "-1234.5", "=B2*2", "refused: .*line 3: .*a formula"),
        (CSV, "-1234.5", "######", "refused: .*line 3: .*spreadsheet's error"),
        (CSV, "yes", "Y", "refused: .*line 2: .*yes or no"),
        (CSV, r"iron\|lead", '"[“iron”, “lead”]"', "refused: .*line 6: choices must be"),
        (JSONL, '"answer": "lead"', '"answer": "lead", "Answer": 1', "refused: .*line 2: .* stands twice"),
        (STORED, "recorded.2", "recoded.2", "warned: .*passes over recoded.2. Did you mean recorded"),
        (STORED, "false", "maybe", "refused: .*line 2: the grade of 1 is “maybe”"),
    ],
)
def test_what_is_in_doubt_is_named(read, name, pattern, new, said):
    assert re.match(said, read(name, changed(name, pattern, new)))


def test_a_run_takes_the_files_as_windows_saves_them_and_stops_at_a_misspelt_cap(lab):
    lab.agenda()
    lab.write(CHARTER, "We run the café.\nBe frank.")
    sound = lab.read(CONFIG)
    lab.edit(CONFIG, "per_day_usd", "per_dya_usd")
    assert "Did you mean per_day_usd" in lab.json("run", code=2)["error"] and not lab.wire.calls
    lab.write(CONFIG, sound)
    for name in (CONFIG, CHARTER, f"state/{AGENDA}"):
        lab.write(name, lab.read(name).replace("\n", "\r\n").encode("utf-16"))
    lab.json("run")
    assert lab.threads()["night"]["status"] == "done"
    assert "We run the café.\nBe frank." in lab.calls("framing")[0].text
