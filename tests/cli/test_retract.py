import frontmatter
import pytest
from amended import KEY, commit_with_site, dead_links, fail_commits, propose
from collective import ANSWERS, FRAMINGS, QUESTION

import kess
from kess import dates, schemas
from kess.orchestrator import ledger
from kess.record import proposals
from kess.record.folder import Folder

POSITION = "Keep the room open at night."
WORDS = [QUESTION, POSITION, "porter", "Nine people", *FRAMINGS.values()]
WORDS += [line.removeprefix("- ") for answer in ANSWERS.values() for line in answer.splitlines() if line]


def left(record):
    return [(name, each) for name, data in record.files().items() for each in WORDS if each.encode() in data]


def spend(record):
    folder = Folder(record.root)
    return ledger.spend(folder, folder.config().id, dates.now())


@pytest.mark.slow
def test_a_retraction_leaves_the_spend_and_none_of_the_words(lab):
    lab.judge(lambda call: '{"position": "Shift workers have no other hour."}')
    lab.ask(code=1)
    lab.override(lambda call: None)
    outcome = lab.ask()
    name = outcome["conversation"]
    propose(lab, outcome)
    lab.kess("correct", name, "Nine people come.")
    lab.write(".kess/draft-0", lab.read(outcome["path"]))
    spent, before, cost = spend(lab), lab.state(), lab.front(outcome)["cost_usd"]
    assert name in lab.kess("retract", "reading-room", code=2).stderr
    lab.kess("retract", name, "--reason", KEY, env={"KESS_LAB_KEY": KEY}, code=2)
    assert lab.state() == before

    assert "history, other clones and forks" in lab.kess("retract", name, "--reason", "Private.").stdout
    assert lab.git("rev-parse", "HEAD~") == before[0] and lab.is_clean()
    assert left(lab) == [] and spend(lab) == spent and spent.day > 0
    assert [page.name for page in lab.root.glob("site/*/**/*.html")] == ["CHARTER.html"]
    assert kess.open(lab.root).conversations() == proposals.read_all(Folder(lab.root)) == []
    assert [each["status"] for each in lab.json("proposal", "list")] == ["withdrawn"]
    shown = lab.json("show", name)
    assert (shown["status"], shown["reason"], shown["cost_usd"]) == ("retracted", "Private.", cost)
    assert [fault for line in lab.receipts() for fault in schemas.faults(line, schemas.load("receipt"))] == []
    assert "no conversation yet" in lab.kess("show", code=2).stderr
    assert "is retracted" in lab.kess("correct", name, "Late.", code=2).stderr

    lab.asked()
    assert lab.json("run")["outcome"] == "idle" and lab.asked() == []


@pytest.mark.slow
def test_it_names_what_keeps_the_words_and_is_finished_by_running_it_again(lab):
    outcome = lab.ask()
    name = outcome["conversation"]
    documents = {
        "2001-01-01-earlier": POSITION,
        "2999-01-01-link": f"See [that]({outcome['path'].removeprefix('conversations/')}#dissent).",
        "2999-01-02-point": "> Stay open, because nurses\n> and *bakers* come at night.",
        "2999-01-03-position": f"We said: {POSITION}",
        "2999-01-04-chance": "Six people come.",
    }
    for stem, text in documents.items():
        lab.write(f"conversations/{stem}.md", text)
    lab.write("proposals/mine.md", f"# Mine\n\n{POSITION}")
    commit_with_site(lab)
    assert f'href="../conversations/{name[:7]}/{name}.html#dissent"' in lab.read(
        "site/conversations/2999-01-01-link.html"
    )
    lab.agenda(
        {"id": "asked", "title": "A?", "status": "done", "conversation": name},
        {"id": "next", "title": "B?", "source": name},
        {"id": "other", "title": "C?"},
    )
    whole, head = lab.read(outcome["path"]), lab.state()[0]
    with fail_commits(lab):
        lab.kess("retract", name, code=2)
        # As a kill between the receipts and the conversation leaves it.
        lab.write(outcome["path"], whole)
        lab.kess("retract", name, "--reason", "Wrong.", code=2)
    done = lab.json("retract", name)
    assert done["quoted_by"] == list(documents)[1:4] and done["files"] == ["proposals/mine.md"]
    assert (done["threads"], done["reason"]) == (["asked", "next"], "Wrong.")
    assert lab.git("rev-parse", "HEAD~") == head and lab.is_clean() and not dead_links(lab)
    assert lab.json("retract", name) == done | {"commit": None}


def test_a_plain_document_is_retracted_though_the_agenda_is_broken(record):
    record.write("conversations/tea.md", "# Tea\n\nOolong.")
    record.write("conversations/cake.md", "Good with tea. See [the charter](../CHARTER.md), [this](lost.md).")
    record.write("proposals/tea.md", "# Buy tea")
    commit_with_site(record)
    record.write("state/open-threads.json", "[,")
    done = record.json("retract", "tea")
    assert (done["quoted_by"], done["proposal"], record.read("proposals/tea.md")) == ([], None, "# Buy tea")
    assert not any(b"Oolong" in data for data in record.files().values()) and not dead_links(record)
    assert frontmatter.loads(record.read("conversations/tea.md"))["status"] == "retracted"
