import json
import shutil
from pathlib import Path

import pytest
from chromium import axe_source, chromium, tab, violations  # noqa: F401
from collective import QUESTION, Collective, point, step, synthesis

FROZEN = Path(__file__).parents[1] / "release/format-1"
CLOSE = "Close at ten. <script>x</script> \x1b[2J"


def closing(call):
    """Vera now carries the position, Maren dissents, and Pip is not cited."""
    if "ranking" in call.text:
        return json.dumps({"reason": "Clearer.", "scores": {"A": 9, "B": 8}, "ranking": ["A", "B"]})
    if step(call) != "synthesis":
        return None
    position = {"claim": CLOSE, "reasons": "Heat.", "points": [point(call, "Close it")]}
    dissent = [{"claim": "Readers lose.", "points": [point(call, "Keep it open")]}]
    return synthesis(call, position=position, dissent=dissent, agreements=[], tensions=[])


def counts(groups, measure):
    return {(group["first"], group["second"]): tuple(group[measure].values()) for group in groups}


def ids(found):
    return [(pair["first"]["conversation"], pair["second"]["conversation"]) for pair in found["pairs"]]


def test_each_replay_is_counted_by_model_and_protocol(lab, tmp_path):
    assert "nothing to compare" in lab.kess("compare", "--all").stdout
    first = lab.ask()["conversation"]
    same = lab.json("replay", first, "--synthesis-only", "--judge", "lab/pip")["conversation"]
    lab.edit("kess.toml", 'model = "lab/vera"', 'model = "lab/pip"')
    lab.override(closing)
    other = lab.json("replay", first, "--protocol", "council")["conversation"]
    lab.wire.calls.clear()

    found = lab.json("compare", "--all")
    assert ids(found) == [(first, same), (first, other)]
    assert [pair["changed"] for pair in found["pairs"]] == [
        {
            "position": moved,
            "verdict": None,
            "dissent": moved,
            "stances": dict.fromkeys(("maren", "vera", "pip"), moved),
        }
        for moved in (False, True)
    ]
    assert [seat["stance"] for seat in found["pairs"][1]["second"]["seats"]] == [
        "dissents",
        "backs",
        "neither",
    ]
    assert counts(found["by_protocol"], "stances") == {
        ("independent", "independent"): (0, 3),
        ("independent", "council"): (3, 3),
    }
    assert counts(found["by_judge"], "position") == {("kess", "pip"): (0, 1), ("kess", "kess"): (1, 1)}
    assert counts(found["by_model"], "stances") == dict.fromkeys(
        [("maren", "maren"), ("vera", "pip"), ("pip", "pip")], (1, 1)
    )
    said = lab.kess("compare", "--all").stdout
    assert "by wording alone" in said and "vera pip 1 1 of 1 - 1 of 1 1 of 1" in " ".join(said.split())
    lab.kess("compare", "--all", "--html", tmp_path / "all.html")
    page = (tmp_path / "all.html").read_text(encoding="utf-8")
    assert (
        "Close at ten." in page
        and "by wording alone" in page
        and "<script" not in page
        and "\x1b" not in page
    )
    assert lab.wire.calls == []

    lab.kess("retract", first)
    found = lab.json("compare", "--all")
    assert (found["pairs"], found["left_out"]["no_original"]) == ([], 2)


@pytest.mark.slow
def test_a_fork_is_set_beside_its_parent_only_where_they_have_parted(lab, tmp_path):
    first = lab.ask()["conversation"]
    lab.ask("Do we hire a porter?")
    lab.git("clone", "--quiet", "--origin", "upstream", lab.root, tmp_path / "fork")
    fork = Collective(tmp_path, lab.wire, "fork")
    fork.kess("init", "--fork")
    found = fork.json("compare", "--all", "upstream")
    assert (found["pairs"], found["left_out"]["shared"]) == ([], 2)

    theirs = lab.ask("Open on Sundays?")["conversation"]
    lab.json("ask", "Is this plan sound?", "--notes", "A lift.")
    fork.json("ask", "Is this plan sound?", "--notes", "A ramp.")
    ours = fork.ask("open on sundays")["conversation"]
    replay = fork.json("replay", first)["conversation"]
    fork.git("fetch", "upstream")
    before = lab.state(), fork.state()
    for place in ("upstream", lab.root):
        found = fork.json("compare", "--all", place)
        assert ids(found) == [(first, replay), (theirs, ours)]
        assert [pair["matched"] for pair in found["pairs"]] == ["replay", "wording"]
        assert found["pairs"][1]["changed"]["stances"] == {"maren": False, "vera": False, "pip": False}
        assert found["left_out"] == {"no_original": 0, "shared": 1, "other_notes": 1}
    assert "wording of the question alone" in fork.kess("compare", "--all", "upstream").stdout
    assert (lab.state(), fork.state()) == before

    # The parent still has what the fork retracts.
    fork.kess("retract", first)
    assert QUESTION not in fork.kess("compare", "--all", "upstream", "--json").stdout


def test_a_strangers_damaged_record_and_wrong_arguments_get_clear_words(empty, tmp_path):
    shutil.copytree(FROZEN, empty.root, dirs_exist_ok=True)
    empty.git("init", "--quiet")
    other = shutil.copytree(FROZEN, tmp_path / "other")
    next(empty.root.glob("conversations/*/*-8f8e.md")).unlink()
    next(other.glob("conversations/*/receipts/*-8f8e.*")).write_text("{\n{}\n")
    (other / "kess.toml").write_text("[")
    (tmp_path / "private.md").write_text("# Who holds the keys?\n\n## Decision\n\nThe password.\n")
    (other / "conversations/link.md").symlink_to(tmp_path / "private.md")
    done = empty.kess("compare", "--all", other, "--json")
    assert "link" in done.stderr and "not a receipt" in done.stderr and "password" not in done.stdout
    assert '"stances": {"vera": false}' in done.stdout
    for arguments, words in {
        (): "give --all",
        ("--all", "a", "b"): "one REMOTE or DIR",
        ("--all", "."): "is this record",
        ("--all", "nowhere"): "git fetch nowhere",
    }.items():
        assert words in empty.kess("compare", *arguments, code=2).stderr


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_fits_and_is_accessible(empty, browser, tmp_path, width):
    shutil.copytree(FROZEN, empty.root, dirs_exist_ok=True)
    empty.kess("compare", "--all", "--html", tmp_path / "all.html")
    with tab(browser, tmp_path.as_uri(), viewport={"width": width, "height": 800}) as page:
        page.add_init_script(axe_source())
        page.goto((tmp_path / "all.html").as_uri())
        assert page.locator("h3").count() == 2
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert violations(page) == []
