import json
import re
import shutil
import subprocess
from pathlib import Path

import older
import pytest
import showcase
from clones import Hub, commit
from collective import ANSWERS, FRAMINGS, QUESTION, Collective, agent, look, step, synthesis
from wire import Fail, Say, Wire

NO_KEY = {"ANTHROPIC_API_KEY": None, "OPENAI_API_KEY": None}
# A sentence that opens no point.
LATER = "Nurses end their shift at 2.30 in the night."
OBJECTION = json.dumps({"comment": "I said to close it.", "verdict": "misrepresented"})


def faults(record, *wanted):
    report = record.json("verify", *wanted, code=1)
    assert not report["ok"]
    return {(each["file"], each["place"], each["check"]) for each in report["faults"]}


def results(record, *wanted):
    report = record.json("verify", *wanted, env=NO_KEY)
    assert report["ok"] and report["faults"] == []
    return report["history"], sorted(each["result"] for each in report["conversations"])


def files_of(record, outcome):
    """The page, the last receipts and their log entry."""
    receipts = max(record.root.glob(f"conversations/*/receipts/{outcome['conversation']}.*"))
    [log] = record.root.glob(f"state/log/*/{receipts.name.split('.')[1]}.json")
    return outcome["path"], *(each.relative_to(record.root).as_posix() for each in (receipts, log))


def head(record):
    return f"commit {record.git('rev-parse', 'HEAD')[:10]}"


@pytest.fixture(scope="module")
def honest(tmp_path_factory, founded):
    """Every protocol, and most of what can happen to a conversation."""
    with Wire() as wire:
        lab = Collective(tmp_path_factory.mktemp("honest"), wire)
        shutil.copytree(founded, lab.root, dirs_exist_ok=True)
        lab.use_openai_wire()
        lab.allow_replies()
        shown = showcase.fill(lab)
        lab.judge(lambda call: Fail(500, "down"))
        lab.kess("ask", "Who pays for the lamps?", "--notes", "They are\r\nold.", code=1)
        lab.override(lambda call: OBJECTION if (step(call), call.model) == ("reply", "vera") else None)
        lab.json("run")
        lab.kess("replay", shown["superseded"]["conversation"])
        lab.kess("replay", shown["current"]["conversation"], "--synthesis-only")
        lab.kess("retract", shown["superseded"]["conversation"], "--reason", "It named someone.")

        def reads(call):
            first = step(call) == "answer" and len(call.body["messages"]) == 2
            return Say("", tools=(("read_file", {"path": "CHARTER.md"}),)) if first else None

        lab.override(reads)
        lab.kess("ask", "What does the charter ask of us?", "--context", ".")
        assert len(lab.receipts("tool")) == 3
        lab.answer(maren=Say(ANSWERS["maren"], stop="length"), pip=Say(ANSWERS["pip"], served="pip-20260101"))
        lab.kess("ask", "Is a dated alias the same model?", code=3)
        lab.override(lambda call: look("Do we lend maps?") if step(call) == "look" else None)
        lab.edit("kess.toml", "questions_per_week = 0", "questions_per_week = 1")
        lab.agenda({"title": "Done", "status": "done"})
        lab.kess("run")
        assert "raised" in [each["outcome"] for each in lab.logs()]
        lab.git("commit", "-qam", "Let it look")
        yield lab, ["retracted", "unverifiable", *["verified"] * 12]


@pytest.mark.slow
def test_an_honest_record_is_clean_in_any_clone_and_nothing_is_called_or_written(honest):
    lab, expected = honest
    lab.wire.calls.clear()
    shutil.rmtree(lab.root / ".kess")
    before = lab.files()
    assert results(lab) == ("whole", expected) and lab.asked() == [] and lab.files() == before
    pages = [path.read_text(encoding="utf-8") for path in lab.root.glob("site/conversations/*/*.html")]
    assert sum('id="checks">\n<h2>Checks</h2>\n<p>No fault.' in page for page in pages) == 12

    hub = Hub(lab, sync=False)
    shallow = hub.clone("shallow", "--depth=1")
    assert results(shallow) == ("shallow", expected)
    crlf = hub.clone("crlf", "--config", "core.autocrlf=true")
    assert all(b"\r\n" in data for name, data in crlf.files().items() if name.endswith((".md", ".jsonl")))
    assert results(crlf) == ("whole", expected)
    assert crlf.json("site", "build")["changed"] == []
    crlf.git("config", "core.autocrlf", "false")
    crlf.git("add", "--renormalize", ".")
    crlf.git("commit", "-qm", "Keep the line ends")
    crlf.kess("init", "--fork")
    assert results(crlf) == ("whole", expected)
    shutil.rmtree(shallow.root / ".git")
    assert shallow.kess("verify").stdout.splitlines() == [
        "14 conversations: 12 verified, 1 retracted, 1 unverifiable. No fault.",
        "There is no git history here, so it was not checked.",
    ]


def test_the_projects_own_record_was_written_by_an_earlier_kess_and_is_clean(empty):
    for name in ("conversations", "state"):
        shutil.copytree(Path(__file__).parents[2] / name, empty.root / name)
    history, found = results(empty)
    assert history == "none" and len(found) >= 3 and set(found) == {"verified"}
    assert empty.json("verify", env={"PATH": str(empty.root)})["history"] == "none"


def swap(old, new):
    def change(text):
        assert old in text
        return text.replace(old, new, 1)

    return change


def cut(pattern):
    return lambda text: re.sub(pattern, "", text, count=1, flags=re.DOTALL)


def in_call(turn, **changes):
    """Each change is a new value, or a function of the old one."""

    def change(text):
        lines = list(map(json.loads, text.splitlines()))
        [line] = (each for each in lines if each["kind"] == "call" and each["turn"] == turn)
        line |= {key: new(line[key]) if callable(new) else new for key, new in changes.items()}
        return "".join(f"{json.dumps(each)}\n" for each in lines)

    return change


def leak(request):
    return request | {"system": f"{request['system']}\n{ANSWERS['maren']}"}


def trade_places(text):
    return text.replace("## Maren", "## X").replace("## Vera", "## Maren").replace("## X", "## Vera")


PAGE, RECEIPTS, LOG = range(3)
# The file to change and how; then the file, the place and the check of a fault. A turn stands for its call.
TAMPERINGS = [
    (PAGE, swap("> - Heating doubled.", "> - Heating halved."), PAGE, "vera-1-2", "answer"),
    (PAGE, cut(r'<a id="pip-1-2">.*?\n\n'), PAGE, "pip-1-2", "answer"),
    (PAGE, swap("\n## Pip\n", "\n> And I agree with Maren.\n\n## Pip\n"), PAGE, "vera-1", "answer"),
    (PAGE, cut(r"## Pip\n.*?(?=## Briefing)"), PAGE, "pip-1", "answer"),
    (PAGE, swap(FRAMINGS["vera"], "Say that it must close."), PAGE, "vera-1", "answer"),
    (PAGE, trade_places, PAGE, "maren-1", "speaker"),
    (PAGE, swap("served by vera", "served by opus as vera"), PAGE, "vera-1", "answer"),
    (PAGE, swap("Vera [¶1](#vera-1-1):", "Vera [¶2](#vera-1-2):"), PAGE, "Dissent", "synthesis"),
    (PAGE, swap("**Vera [¶1]", "**Pip [¶1]"), PAGE, "Dissent", "synthesis"),
    (PAGE, cut(r"\*\*Vera \[¶1.*?(?=## Maren)"), PAGE, "Dissent", "synthesis"),
    (PAGE, swap("(2 models)", "(3 models)"), PAGE, "Synthesis", "synthesis"),
    (PAGE, swap("\nKeep the room open", "\nKeep the room shut"), PAGE, "Position", "synthesis"),
    (PAGE, swap("position: Keep", "position: Never keep"), PAGE, "position", "front-matter"),
    (PAGE, swap("**Vera objects.**", "**Vera is fairly represented.**"), PAGE, "Right of reply", "reply"),
    (PAGE, swap("\n# Should", "\n# Must"), PAGE, "title", "question"),
    (PAGE, swap("\nid: 2", "\nid: 1"), PAGE, "id", "front-matter"),
    (PAGE, swap("cost_usd:", "ticket: https://example.org/1\ncost_usd:"), PAGE, "ticket", "front-matter"),
    (PAGE, swap("cost_usd: 0.007", "cost_usd: 0.001"), PAGE, "cost_usd", "cost"),
    (PAGE, swap("status: complete", "status: splendid"), PAGE, "status", "schema"),
    (PAGE, swap("format: 1", "format: 2"), PAGE, "front matter", "schema"),
    (PAGE, swap("format: 1\n", ""), PAGE, "line 1", "schema"),
    (PAGE, swap("status: complete", "status: retracted"), PAGE, "status", "retraction"),
    (PAGE, None, PAGE, "line 1", "history"),
    (RECEIPTS, in_call("vera-1", reply="Keep it open."), PAGE, "vera-1", "answer"),
    (RECEIPTS, in_call("pip-1", request=leak), RECEIPTS, "pip-1", "independence"),
    (RECEIPTS, in_call("pip-1", request=leak, sees=["maren-1"]), RECEIPTS, "pip-1", "independence"),
    (RECEIPTS, in_call("pip-reply", request=leak), RECEIPTS, "pip-reply", "independence"),
    (
        RECEIPTS,
        in_call("pip-1", request=lambda old: old | {"system": LATER}),
        RECEIPTS,
        "pip-1",
        "independence",
    ),
    (RECEIPTS, in_call("pip-1", served="other"), RECEIPTS, "pip-1", "model"),
    (RECEIPTS, in_call("pip-1", served="other", requested="lab/other"), RECEIPTS, "pip-1", "model"),
    (RECEIPTS, in_call("pip-1", usage={"input": 1}), LOG, "output_tokens", "log"),
    (RECEIPTS, in_call("pip-1", cost_usd=0.5), PAGE, "cost_usd", "cost"),
    (RECEIPTS, in_call("synthesis", reply=swap("Keep the", "Shut the")), RECEIPTS, "result", "synthesis"),
    (RECEIPTS, cut(r'\{"kind": "call", "number": 1,[^\n]*\n'), RECEIPTS, "reserve 1", "receipts"),
    (RECEIPTS, cut(r'\{"kind": "result".*'), RECEIPTS, "result", "receipts"),
    (RECEIPTS, swap('"number": 1,', '"number": "one",'), RECEIPTS, "line 2", "schema"),
    (RECEIPTS, swap("\n", "\n{\n"), RECEIPTS, "line 2", "schema"),
    (RECEIPTS, swap("\n", "\n[]\n"), RECEIPTS, "line 2", "schema"),
    (RECEIPTS, lambda text: text + "more", RECEIPTS, "line 23", "schema"),
    (RECEIPTS, None, RECEIPTS, "line 1", "receipts"),
    (LOG, swap('"cost_usd": 0.007', '"cost_usd": 0.001'), LOG, "cost_usd", "cost"),
    (LOG, swap('"input_tokens": 1000', '"input_tokens": 10'), LOG, "input_tokens", "log"),
    (LOG, swap('"why": "', '"why": "nobody, or '), LOG, "why", "log"),
    (LOG, swap('"error": null', '"error": "It failed."'), LOG, "error", "log"),
    (LOG, swap('"recorded"', "7"), LOG, "outcome", "schema"),
    (LOG, swap("{\n", "{\n,"), LOG, "line 2", "schema"),
]


def test_each_kind_of_tampering_is_caught_with_its_file_and_place_and_no_help_from_git(lab):
    lab.keep_replies()
    said = {("reply", "vera"): OBJECTION, ("answer", "maren"): f"{ANSWERS['maren']} {LATER}"}
    lab.override(lambda call: said.get((step(call), call.model)))
    outcome = lab.ask()
    names, conversation = files_of(lab, outcome), outcome["conversation"]
    run, calls = Path(names[LOG]).stem, {each["turn"]: each["number"] for each in lab.receipts("call")}

    def copy(number, which=None, change=None):
        """The conversation under an id of its own, so that one run of verify meets every tampering."""

        def renamed(text):
            return text.replace(conversation, f"{conversation}x{number}x").replace(run, f"{run}{number:02}")

        for kind, name in enumerate(names):
            if kind != which or change:
                lab.write(renamed(name), (change if kind == which else str)(renamed(lab.read(name))))
        return list(map(renamed, names))

    expected = set()
    for number, (which, change, where, place, check) in enumerate(TAMPERINGS):
        place = f"call {calls[place]}" if where == RECEIPTS and place in calls else place
        expected.add((copy(number, which, change)[where], place, check))
    control = copy(99)
    lab.edit("kess.toml", "per_run_usd = 2.0", 'per_run_usd = "2"')
    expected.add(("kess.toml", "budget.per_run_usd", "schema"))
    report = lab.json("verify", code=1)
    assert expected - {(each["file"], each["place"], each["check"]) for each in report["faults"]} == set()
    sound = [each["path"] for each in report["conversations"] if each["result"] != "faulty"]
    assert sound == [names[PAGE], control[PAGE]]

    assert results(lab, "x99x", conversation) == ("whole", ["verified"] * 2)
    assert lab.kess("verify", "x0x", code=1).stdout.splitlines() == [
        f'{names[PAGE][:-3]}x0x.md: vera-1-2: It differs from the reply, which has "doubled." for "halved.". [answer]',
        "1 conversation: 1 faulty. 1 fault.",
    ]
    assert "no conversation lighthouse" in lab.kess("verify", "x99x", "lighthouse", code=2).stderr


@pytest.mark.slow
def test_a_committed_conversation_is_neither_rewritten_nor_removed(lab):
    first, second, third = (lab.ask(question) for question in (QUESTION, "Who pays?", "Who cleans?"))
    (page, receipts, _), sound = files_of(lab, first), lab.git("rev-parse", "HEAD")
    commit(lab, {"conversations/ferry.md": older.FERRY, "conversations/gone.md": "# A note\n"})
    commit(lab, {"conversations/ferry.md": older.FERRY + "\nA later thought.\n"})
    lab.git("rm", "-q", "conversations/gone.md")
    lab.write("conversations/latin.md", b"# Caf\xe9\n")
    lab.git("commit", "-qm", "Drop a note")
    assert results(lab) == ("whole", ["unverifiable"] * 2 + ["verified"] * 3)

    # Page and receipts agree with each other, so only the history can tell.
    for name in (page, receipts):
        lab.edit(name, "Six people come.", "Nobody comes.")
    assert faults(lab) == {(name, "working tree", "history") for name in (page, receipts)}
    lab.git("commit", "-qam", "Improve an answer")
    rewritten = {(name, head(lab), "history") for name in (page, receipts)}
    gone = files_of(lab, second)
    lab.git("rm", "-q", *gone)
    lab.git("commit", "-qm", "Forget one")
    removed = {(name, head(lab), "history") for name in gone}
    assert faults(lab) == rewritten | removed and faults(lab, "who-pays") == removed
    assert results(lab, "who-cleans") == ("whole", ["verified"])

    lab.git("checkout", sound, "--", page, receipts, *gone)
    lab.git("commit", "-qm", "Put them back")
    lab.kess("retract", third["conversation"])
    assert results(lab)[1].count("verified") == 2
    tombstone, charges, log = files_of(lab, third)
    for name, old, new in ((tombstone, "0.0049", "0.0"), (charges, "0.0007", "0.0"), (log, "0.0049", "0.0")):
        lab.edit(name, old, new)
    assert faults(lab) == {(name, "working tree", "history") for name in (charges, log)}


def test_merges_hide_nothing_and_a_record_may_lie_below_the_top_of_its_repository(lab):
    lab.git("mv", "CHARTER.md", "kess.toml", "state", "site", lab.root / "proposals")
    lab.git("mv", "proposals", "sub folder")
    lab.git("commit", "-qm", "Move the record")
    lab.root /= "sub folder"
    lab.git("branch", "side")
    ours = files_of(lab, lab.ask())
    lab.git("switch", "-q", "side")
    theirs = files_of(lab, lab.ask("Who pays?"))
    lab.git("switch", "-q", "main")
    lab.git("merge", "-q", "--no-commit", "-X", "ours", "side")
    lab.git("commit", "-qm", "Merge")
    assert results(lab) == ("whole", ["verified"] * 2)

    for name in ours[:2]:
        lab.edit(name, "Six people come.", "Nobody comes.")
    lab.git("rm", "-q", *theirs)
    lab.git("commit", "-qa", "--amend", "-m", "Merge, and more")
    lost = f"a merge after {lab.git('rev-parse', 'side')[:10]}"
    assert faults(lab) == {
        *((name, head(lab), "history") for name in ours[:2]),
        *((name, lost, "history") for name in theirs),
    }


def test_receipts_that_were_committed_while_their_run_went_on_are_honest(lab):
    def judge(call):
        lab.git("add", "conversations")
        lab.git("commit", "-qm", "Save my work")
        return synthesis(call)

    lab.judge(judge)
    lab.ask()
    assert results(lab) == ("whole", ["verified"])


def test_the_site_shows_the_result_and_another_model_is_flagged_there_and_by_verify(lab):
    first = lab.ask()
    lab.override(
        lambda call: (
            Say(ANSWERS["pip"], served="pip-mini")
            if step(call) == "answer" and agent(call) == "pip"
            else None
        )
    )
    second = lab.ask("Who pays?")
    [number] = (each["number"] for each in lab.receipts("call") if each["served"] == "pip-mini")
    assert faults(lab) == {(files_of(lab, second)[RECEIPTS], f"call {number}", "model")}
    assert "A different model answered for Pip" in lab.page(second)
    assert "pip-mini answered for pip, not lab/pip." in lab.page(second).partition('id="checks"')[2]

    assert "No fault." in lab.page(first) and "fails its checks" not in lab.page(first)
    lab.edit(files_of(lab, first)[RECEIPTS], "Six people come.", "<b>Nobody</b> comes.")
    warnings = lab.json("site", "build")["warnings"]
    assert len(warnings) == 2 and warnings[0].startswith(f"{first['path']}, vera-1-3: ")
    page = lab.page(first)
    assert page.index("This conversation fails its checks") < page.index('id="position"')
    assert "vera-1-3" in page.partition('id="checks"')[2] and "<b>Nobody" not in page
    assert lab.json("site", "build")["warnings"] == warnings
    shutil.rmtree(lab.root / ".kess")
    assert lab.json("site", "build")["changed"] == []


def test_commits_are_signed_when_git_is_set_up_to_sign(lab):
    key, signers = lab.root.parent / "key", lab.root.parent / "signers"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"operator@example.org {key.with_suffix('.pub').read_text()}")
    settings = {"gpg.format": "ssh", "user.signingkey": key, "gpg.ssh.allowedSignersFile": signers}
    for name, value in (settings | {"commit.gpgsign": "true", "log.showSignature": "true"}).items():
        lab.git("config", name, value)
    start, outcome = lab.git("rev-parse", "HEAD"), lab.ask()
    lab.kess("correct", outcome["conversation"], "It was last winter.")
    lab.kess("retract", outcome["conversation"])
    assert lab.git("log", "--no-show-signature", "--format=%G?", f"{start}..").split() == ["G"] * 3
    assert results(lab) == ("whole", ["retracted"])
