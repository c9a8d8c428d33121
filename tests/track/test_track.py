import json
import random
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from predicted import STATEMENT, day, predict
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss
from tracked import ODDS, came_out, foretold, of_known_skill

from kess.record import corrections, proposals
from kess.record.conversation import Participant
from kess.record.folder import Folder
from kess.views import scores


def by_name(rows):
    return {row["name"]: row for row in rows}


def page(record):
    record.kess("site", "build")
    return record.read("site/track.html")


def test_seats_of_known_skill_are_ranked_rightly_and_scored_as_scikit_learn_scores_them(lab):
    history = of_known_skill(lab, 30, served={"kess": "pip"})
    own = lab.json("track")["own"]
    assert [row["name"] for row in own["seats"]] == ["Pip", "Kess", "Maren", "Vera"]
    assert [row["name"] for row in own["models"]] == ["pip", "maren", "vera"]
    assert (own["outcomes"], own["too_early"]) == (60, False)
    held = {"pip": ["kess", "pip"], "All": [*ODDS]}
    for row in (*own["seats"], *own["models"], own["overall"]):
        seats = held.get(row["name"], [row["name"].lower()])
        truth, said = zip(
            *((true, odds[seat] / 100) for odds, true in history for seat in seats), strict=True
        )
        base = [sum(truth) / len(truth)] * len(truth)
        assert row["settled"] == 60
        for score, given in ((row["brier"], said), (row["base_brier"], base)):
            assert score["value"] == pytest.approx(brier_score_loss(truth, given))
            assert score["interval"][0] < score["value"] < score["interval"][1]
        came_true, means = calibration_curve(truth, said, n_bins=5)
        assert [band["said"] for band in row["calibration"]] == pytest.approx(means)
        shares = [band["came_true"] for band in row["calibration"]]
        assert [share["count"] / share["total"] for share in shares] == pytest.approx(came_true)
    text = page(lab)
    assert text.index(">Pip<") < text.index(">Vera<") and "too early" not in text
    assert f"<td>{own['seats'][0]['brier']['value']:.3f}<" in text and text.count("<svg") == 8
    assert lab.wire.calls == []


def test_under_twenty_outcomes_it_is_too_early_and_void_and_disputed_ones_do_not_count(lab):
    of_known_skill(lab, 9)
    came_out(lab, foretold(lab, 50, ODDS, ODDS), "yes", "void")
    disputed = foretold(lab, 51)
    for outcome in ("yes", "no"):
        came_out(lab, disputed, outcome)
    found = lab.json("track")
    own = found["own"]
    assert (own["outcomes"], own["void"], own["disputed"], own["too_early"]) == (19, 1, 1, True)
    assert [row["name"] for row in own["seats"]] == ["Kess", "Maren", "Pip", "Vera"]
    assert [(item["id"], item["disputed"]) for item in found["unsettled"]] == [
        (f"{disputed.id}#prediction-1", True)
    ]
    assert "too early to rank" in lab.kess("track").stdout and "too early to rank" in page(lab)

    # The twentieth ranks those who have twenty. A new model with one perfect score does not lead.
    came_out(lab, foretold(lab, 52, ODDS | {"vera": 100}, served={"vera": "<b>new"}), "yes")
    models = lab.json("track")["own"]["models"]
    assert [row["name"] for row in models] == ["pip", "kess", "maren", "<b>new", "vera"]
    assert [row["too_early"] for row in models] == [False, False, False, True, True]
    assert '&lt;b&gt;new <span class="tag">too early' in page(lab)
    lines = lab.kess("track").stdout.splitlines()
    assert len(lines) <= 24 and any(re.match(r"  <b>new +1\* ", line) for line in lines)


def test_an_interval_counts_questions_and_covers_the_truth():
    once = [(str(number), number < 7) for number in range(20)]
    # With two of each added it is 9/24, and 1.96 times the root of 9/24 * 15/24 / 23 either way.
    assert scores.interval(once) == pytest.approx((0.17714, 0.57286), abs=1e-4)
    assert scores.interval(once * 2) == scores.interval(once)
    dice, covered = random.Random(1), 0
    for _ in range(400):
        seen = [(str(number), dice.random() < 0.3) for number in range(20)]
        low, high = scores.interval(seen + seen[:8] * 3)
        covered += low <= 0.3 <= high
    assert covered >= 0.92 * 400


def decide(record, front, status, /, **changes):
    folder = Folder(record.root)
    name = proposals.write(folder, title="Roof it", action="Do so.", front=front, record=folder.config().id)
    document = proposals.read(folder, name)
    proposals.save(folder, replace(document, proposal=replace(document.proposal, status=status, **changes)))


def rule(record, front, words, where=None):
    folder = Folder(record.root)
    ruling = corrections.Ruling("", words, "Because.", where or folder.config().id)
    corrections.write_ruling(folder, front.path, ruling, datetime(2025, 7, 1, tzinfo=UTC))


def tally(row):
    dissent = row["dissent_right"]
    return [row[verdict]["count"] for verdict in ("accepted", "changed", "rejected")], (
        dissent["count"],
        dissent["total"],
    )


def test_advice_counts_for_those_who_stood_behind_it_and_a_dissent_once_for_its_decision(lab):
    fronts = [
        foretold(lab, number, ODDS, ODDS, dissenter="vera" if number < 4 else None) for number in range(8)
    ]
    for front, status in zip(fronts, ("accepted", "accepted", "rejected", "open", "withdrawn"), strict=False):
        decide(lab, front, status)
    rule(lab, fronts[1], "Roof half of it.")
    rule(lab, fronts[2], "Pull it down.")
    rule(lab, fronts[5], "Tile it.")
    rule(lab, fronts[6], "Roof it.")
    decide(lab, fronts[7], "accepted", reworded=True)
    for front, outcomes in zip(
        fronts, (["no", "no"], ["yes", "no"], ["yes"], ["void"], ["no"]), strict=False
    ):
        came_out(lab, front, *outcomes)
    own = lab.json("track")["own"]
    seats, models = by_name(own["seats"]), by_name(own["models"])
    assert tally(seats["Kess"]) == tally(seats["Pip"]) == ([2, 3, 1], (0, 0))
    assert tally(seats["Vera"]) == tally(models["vera"]) == ([1, 2, 0], (2, 3))
    assert tally(own["overall"]) == ([2, 3, 1], (2, 3))
    assert re.search(r"Vera .* 1/2/0 +2/3 \(\d+–\d+%\)", lab.kess("track").stdout)
    assert "<td>2 of 3<br>" in page(lab)


def test_a_role_counts_for_the_agent_who_played_it(lab):
    roles = tuple(
        Participant(role, f"{role.title()} (Vera)", "lab/vera", "vera", "answered")
        for role in ("maren", "pip")
    )
    odds = {"kess": 50, "maren": 100, "pip": 0}
    front = foretold(lab, 1, odds, protocol="perspectives", participants=roles, dissenter="pip")
    came_out(lab, front, "no")
    decide(lab, front, "accepted")
    seats = by_name(lab.json("track")["own"]["seats"])
    assert [*seats] == ["Kess", "Vera"] and (seats["Vera"]["settled"], seats["Vera"]["brier"]["value"]) == (
        1,
        0.5,
    )
    assert tally(seats["Vera"]) == ([0, 0, 0], (1, 1))


def test_what_another_record_settled_or_decided_is_kept_apart(lab):
    both, theirs = foretold(lab, 1), foretold(lab, 2)
    came_out(lab, both, "yes")
    for front in (both, theirs):
        came_out(lab, front, "no", where="0a0a0a0a")
    decide(lab, both, "accepted", record="0a0a0a0a")
    rule(lab, both, "Tile it.")
    found = lab.json("track")
    own, elsewhere = (by_name(found[part]["seats"])["Maren"] for part in ("own", "elsewhere"))
    assert (own["settled"], own["brier"]["value"], tally(own)[0]) == (1, 0.04, [0, 1, 0])
    assert (elsewhere["settled"], elsewhere["brier"]["value"], tally(elsewhere)[0]) == (2, 0.64, [1, 0, 0])
    assert "other records' 2 outcomes" in lab.kess("track").stdout
    assert "0.640" in page(lab).partition("In other records")[2]

    (lab.root / "kess.toml").unlink()
    assert lab.json("track")["elsewhere"] is None and "Maren" in lab.kess("track").stdout


def test_from_an_empty_record_to_a_first_outcome(lab):
    empty = lab.json("track")
    assert (empty["own"]["seats"], empty["own"]["overall"]["brier"], empty["unsettled"]) == ([], None, [])
    assert "too early to rank" in lab.kess("track").stdout
    lab.ask("Should we paint the door?")
    before = lab.read("site/method.html")
    assert 'href="track.html"' in before and lab.read("site/index.html").count('"track.html"') == 1

    lab.allow_replies()
    name = f"{predict(lab)['conversation']}#prediction-1"
    assert lab.read("site/method.html") == before and lab.read("site/index.html").count('"track.html"') == 2
    for text in (lab.kess("track").stdout, lab.read("site/track.html")):
        assert name in text and day(30) in text and STATEMENT in text

    away = lab.root.parent
    done = lab.kess("track", "-C", lab.root.name, "--json", "settle", name, "no", cwd=away)
    assert json.loads(done.stdout)["outcome"] == "no" and name not in lab.read("site/track.html")
    seats = by_name(lab.json("track", "-C", lab.root.name, cwd=away)["own"]["seats"])
    assert (seats["Vera"]["brier"]["value"], tally(seats["Vera"])[1]) == (0.0529, (1, 1))


def test_it_fits_one_screen_however_much_there_is(lab):
    for number in range(14):
        front = foretold(lab, number, ODDS, ODDS, served={"pip": f"model-{number}"}, dissenter="vera")
        came_out(lab, front, "yes")
    decide(lab, front, "accepted")
    came_out(lab, front, "no", where="0a0a0a0a")
    lines = lab.kess("track").stdout.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert "Unsettled: 14 (1 shown; --json and the site list more)" in lines
    assert any(line.startswith("By model (4 of 17)") for line in lines)
