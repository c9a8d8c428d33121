import re

import pytest
from collective import synthesis
from mapped import follow, note, page_of, path_of, section, text_of
from ruled import ADVICE, PROPOSAL, decide

from kess.orchestrator.site import sources
from kess.record.folder import Folder


def build(record):
    """The files that a build wrote or removed."""
    built = record.json("site", "build")
    assert not built["warnings"]
    return [*built["changed"], *built["removed"]]


def test_a_topics_page_says_what_stands_what_it_replaced_and_how_it_got_there(lab):
    note(lab, 0)
    build(lab)
    assert "kess annotate" in lab.read("site/index.html") and 'id="topics"' not in lab.read("site/index.html")
    note(lab, 1, "Fines")
    note(lab, 2, "Hours", supersedes=[1])
    note(lab, 3, "Hours")
    note(lab, 4, "Hours", amends=[2])
    lab.kess("correct", path_of(3), "Mine.", "--as", "Rule three.")
    build(lab)
    assert "Hours 3 in force Note 2 Note 4 Note 3 Not filed under a topic: 1 conversation." in section(
        lab, "index.html", "topics"
    )
    hours = follow(lab, "index.html", "Hours")
    stands = section(lab, hours, "stands")
    assert "Note 3 Rule three. 2020-01-04 a person's ruling" in stands
    assert (
        "Note 2 It is rule 2. 2020-01-03 model-labelled sentence amended "
        "Replaced Note 1, 2020-01-02 · filed under Fines model-labelled link"
    ) in stands
    assert section(lab, hours, "history").endswith(
        "Note 1 2020-01-02 · filed under Fines · superseded "
        "Note 2 2020-01-03 · in force Supersedes the one above model-labelled link "
        "Note 4 2020-01-05 · in force Amends the one above model-labelled link"
    )
    assert "None of its decisions is in force" in section(lab, follow(lab, hours, "Fines"), "stands")

    rows = lab.json("positions")
    assert [row["topic"] for row in rows] == ["Hours"] * 3 + [None]
    assert lab.json("positions", "--topic", "hour") == rows[:3]
    assert [row["question"] for row in lab.json("positions", "--topic", "Hours", "rule", "4")] == ["Note 4"]
    assert "Fines has no position in force" in lab.kess("positions", "--topic", "Fines", "rule").stdout
    assert "Did you mean Hours" in lab.kess("positions", "--topic", "Huors", code=2).stderr.replace("`", "")
    assert "- Hours (3)\n- Fines (0)\n" in lab.json("brief")["text"]
    assert f"[Hours]({hours}): 3 in force" in lab.read("site/llms.txt")
    assert f'["{hours}", "Hours"' in lab.read("site/search/topics.js")


def test_a_topics_page_follows_what_is_disputed_and_what_waits(lab):
    keys = {"file_under": "Nights", "needs_human": True, "question_for_human": "Who pays?"}
    lab.judge(lambda call: synthesis(call, **keys))
    disputed = lab.ask()
    proposed = decide(lab, proposal=PROPOSAL, file_under="Releases")
    nights, releases = (follow(lab, "index.html", name) for name in ("Nights", "Releases"))
    assert "Nights cost too much" in section(lab, nights, "disputed")
    assert "Who pays?" in section(lab, nights, "waits") and "Announce" not in section(lab, nights, "waits")
    assert ADVICE in section(lab, releases, "stands") and "model-labelled" not in lab.read(f"site/{releases}")
    assert PROPOSAL["title"] in section(lab, releases, "waits")
    lab.kess("resolve", disputed["conversation"], "Settled.")
    lab.kess("proposal", "reject", proposed["conversation"], "No.")
    assert 'id="disputed"' not in lab.read(f"site/{nights}")
    assert 'id="waits"' not in lab.read(f"site/{releases}") and "rejected" in section(lab, releases, "others")


def test_any_name_has_an_address_of_its_own_and_stays_text(lab):
    names = ["C++", "C#", "a/../../x", "<b>&\"'", "営業時間", "ساعات", "index", "?"]
    for number, name in enumerate(names):
        note(lab, number, name)
    build(lab)
    pages = [follow(lab, "index.html", name) for name in names]
    assert len(set(pages)) == len(names) and "<b>" not in lab.read("site/index.html")
    for number, (name, page) in enumerate(zip(names, pages, strict=True)):
        assert re.fullmatch(r"topics/[a-z0-9-]+\.html", page) and follow(lab, page_of(number), name) == page
        assert text_of(re.search("<h1.*</h1>", lab.read(f"site/{page}"))[0]) == name


@pytest.mark.slow
def test_no_change_to_topics_or_to_a_long_chain_rewrites_many_pages(lab):
    for number in range(300, 340):
        note(lab, number)
    build(lab)
    note(lab, 0, "Hours")
    assert len(build(lab)) <= 15
    for number in range(1, 210):
        note(lab, number, "Hours", supersedes=[number - 1] if number > 150 else [])
    build(lab)
    note(lab, 210, "Hours", supersedes=[209])
    assert len(build(lab)) <= 25
    assert follow(lab, page_of(150), "Go to the decision that is in force today") == page_of(210)
    assert "In force today: Note 210" in text_of(lab.read(f"site/{page_of(207)}"))
    note(lab, 341, "Fines")
    assert len(build(lab)) <= 15

    before = sources(Folder(lab.root))
    lab.write("state/topics.toml", 'Times = ["Hours"]\n')
    assert sources(Folder(lab.root)) != before
    assert len(build(lab)) <= 10
    times = follow(lab, "index.html", "Times")
    assert follow(lab, page_of(5), "Hours") == times
    assert "Note 5 It is rule 5." in section(
        lab, follow(lab, times, "From 2020-01-01 to 2020-04-09"), "stands"
    )
    # No page that was kept differs from one that is made anew.
    for cache in (lab.root / ".kess").rglob("*"):
        if cache.is_file():
            cache.unlink()
    assert build(lab) == []
