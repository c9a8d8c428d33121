import pytest
from amended import KEY, commit_with_site, dead_links, propose
from collective import ASCII_LOCALE, QUESTION
from remembered import brief, decided, recalled
from wire import Fail

from kess.orchestrator.briefing import recall

RELATED = "Who should staff the reading room at night?"


def paths(record, question):
    return [each.path for each in brief(record, question)]


def test_a_decision_and_a_fact_reach_the_prompts_and_the_page_until_retracted(lab):
    first = lab.ask()
    name = first["conversation"]
    propose(lab, first)
    lab.kess("proposal", "reject", name, "No money.")
    lab.kess("correct", name, "Vera miscounted.")
    lab.write("state/memory/房 间.md", f"# House\n- The reading room's door code is {KEY}.\n- Tea is free.")
    lab.asked()
    second = lab.ask(RELATED, env={"KESS_LAB_KEY": KEY, **ASCII_LOCALE})
    text = (
        f"(Position of {name[:10]}, with dissent) Keep the room open at night. "
        "A person corrected it: [speaker] miscounted. A person rejected its proposal: No money."
    )
    assert [tuple(each.values()) for each in recalled(lab, second)] == [
        (first["path"], QUESTION, text),
        ("state/memory/房 间.md", "House", "(Recorded fact) The reading room's door code is [key]."),
    ]
    assert all(text in call.text and KEY not in call.text for call in lab.wire.calls)
    page = lab.page(second)
    assert f'{name}.html"' in page and "state/memory/%E6%88%BF%20%E9%97%B4.md" in page and not dead_links(lab)

    assert lab.json("retract", name)["quoted_by"] == [second["conversation"]]
    assert first["path"] not in paths(lab, QUESTION)
    scratch = [data for file, data in lab.files().items() if file.startswith(".kess/")]
    assert not any(b"miscounted" in data or QUESTION.encode() in data for data in scratch)


def test_fresh_and_off_recall_nothing(lab):
    decided(lab, QUESTION, "Shut it at ten.")
    assert recalled(lab, lab.json("ask", QUESTION, "--fresh")) == []
    lab.write("kess.toml", lab.read("kess.toml") + '\n[memory]\nsource = "off"\n')
    assert brief(lab, QUESTION) == ()


@pytest.mark.parametrize(
    ("title", "related", "unrelated"),
    [
        (QUESTION, "What do nights in the reading rooms cost?", "Should we close the bank account?"),
        ("Should we use Postgres?", "Postgres?", "Should we use Rust?"),
        ("阅览室应该在夜间关闭吗？", "夜间谁来管理阅览室？", "我们应该在春天买咖啡吗？"),
        ("Faut-il fermer la salle de lecture ?", "Qui garde la salle de lecture ?", "Faut-il de la bière ?"),
        ("🌙🔒?", "🌙🔒?", "☕?"),
    ],
)
def test_only_what_is_related_is_recalled(record, title, related, unrelated):
    path = decided(record, title, "Yes.", body=unrelated)
    assert (paths(record, related), paths(record, unrelated)) == ([path], [])


def test_the_newest_position_stands(record):
    decided(record, QUESTION, "Shut it, and staff the reading room by day.", "2026-01-01")
    newest = decided(record, "should reading rooms close at night", "No.", "2026-03-01")
    decided(record, QUESTION, None, "2026-04-01")
    other = decided(record, RELATED, "A porter.", "2026-02-01")
    assert (paths(record, QUESTION), paths(record, RELATED)) == ([newest, other], [other, newest])


def test_an_unfinished_conversation_is_not_recalled(lab):
    lab.judge(lambda call: "No JSON.")
    lab.ask(code=1)
    assert brief(lab, RELATED) == ()


def test_nobody_who_sat_then_or_sits_now_is_named(record):
    decided(record, QUESTION, "Open, as Odile (heron-7b-0314) and Maren on claude-opus-5-6 argued.")
    [only] = brief(record, QUESTION)
    assert only.text.endswith("no dissent) Open, as [speaker] ([speaker]) and [speaker] on [speaker] argued.")


def test_the_brief_is_bounded_and_far_smaller_for_a_small_model(record):
    for number in range(12):
        decided(record, f"Should reading room {number} close at night? {'Truly? ' * 99}", "Yes. " * 999)
    record.write("state/memory/a.md", "".join(f"- Reading room {n} {'is big ' * 99}\n" for n in range(500)))
    for bounds in (recall.FULL, recall.BRIEF):
        kept = brief(record, QUESTION)
        assert 1 < len(kept) <= bounds.decisions + bounds.facts
        assert bounds.chars / 2 < sum(len(each.title + each.text) for each in kept) <= bounds.chars
        record.edit("kess.toml", 'name = "Pip"', 'name = "Pip"' + "\nbrief = true" * (bounds is recall.FULL))


def test_facts_that_are_ignored_linked_or_in_conflict_stay_out(record, tmp_path, caplog):
    fact = "The reading room is cold at night"
    (tmp_path / "outside.md").write_text(f"{fact}, outside.")
    record.write("state/memory/good.md", fact)
    commit_with_site(record)
    record.write(".git/info/exclude", "private.md\n")
    record.write("state/memory/private.md", f"{fact}, privately.")
    record.write("state/memory/merged.md", f"<<<<<<< HEAD\n{fact}, once.\n=======\n>>>>>>> theirs\n")
    (record.root / "state/memory/link.md").symlink_to(tmp_path / "outside.md")
    assert paths(record, QUESTION) == ["state/memory/good.md"]
    assert "conflict markers" in caplog.text and "is a link" in caplog.text


def test_a_secret_that_is_no_key_of_ours_is_masked(record):
    record.write("state/memory/wifi.md", "The reading room has password=hunter22")
    assert [each.text for each in brief(record, QUESTION)] == [
        "(Recorded fact) The reading room has password=[masked]"
    ]


def test_a_resumed_plan_forgets_what_was_retracted_meanwhile(lab):
    path = decided(lab, "Should the reading room close at night in winter?", "Ask Mr Secret.")
    lab.git("add", "-A")
    lab.git("commit", "-qm", "An earlier conversation")
    lab.answer(vera=Fail(401), pip=Fail(401))
    lab.ask(code=1)
    assert "Mr Secret" in lab.calls("answer")[0].text
    lab.kess("retract", path)
    lab.answer()
    lab.asked()
    assert "Mr Secret" not in lab.read(lab.json("run")["path"])
    assert not any("Mr Secret" in call.text for call in lab.wire.calls)
