from collective import ANSWERS, FRAMINGS, QUESTION


def test_show_gives_the_whole_conversation_as_text_or_json(lab):
    outcome = lab.ask()
    shown = lab.kess("show").stdout
    for text in (QUESTION, *FRAMINGS.values(), *"\n".join(ANSWERS.values()).splitlines()):
        assert text in shown
    data = lab.json("show", "reading-room")
    assert (data["id"], data["position"]) == (outcome["conversation"], "Keep the room open at night.")


def test_a_folder_of_plain_documents_is_a_read_only_record(empty):
    empty.write("conversations/2026-01-01-tea.md", "# Tea\n\nGreen \x1b[2J.")
    empty.write("conversations/2026-02-01-coffee.md", "# Coffee\n\nBlack.")
    latest = empty.json("show")
    assert (latest["title"], latest["status"]) == ("Coffee", "unverifiable")
    shown = empty.kess("show", "tea").stdout
    assert "Green" in shown and "\x1b" not in shown
    assert "Give more of the id" in empty.kess("show", "2026", code=2).stderr
    assert "no conversation milk" in empty.kess("show", "milk", code=2).stderr
    assert "read-only" in empty.kess("ask", "Why?", code=2).stderr


def test_with_nothing_to_show_it_says_how_to_begin(record):
    assert "kess ask" in record.kess("show", code=2).stderr
