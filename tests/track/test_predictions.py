import json

import pytest
from amended import dead_links
from collective import QUESTION, step, synthesis
from deliberation.test_challenge import ruling
from predicted import ODDS, STATEMENT, day, predict, prediction


def forecasts(lab, outcome):
    [made] = lab.front(outcome)["predictions"]
    return {forecast["seat"]: forecast["probability"] for forecast in made["forecasts"]}


def test_each_seat_gives_its_own_probability_unseen_by_the_others_in_no_extra_call(lab):
    lab.allow_replies()
    outcome = predict(lab)
    assert len(lab.wire.calls) == 10 and forecasts(lab, outcome) == {"kess": 77, **ODDS}
    for call in lab.calls("challenge"):
        assert STATEMENT in call.text and "P1" in call.schema["properties"]["probabilities"]["properties"]
        assert not any(str(odds) in call.text for odds in (77, *ODDS.values()))
    memo = lab.read(outcome["path"]).partition("## Predictions\n\n")[2].partition("\n")[0]
    assert memo.startswith(f"**Due {day(30)}:** {STATEMENT} *Kess 77%, ") and "Vera 23%" in memo
    assert 'id="prediction-1"' in lab.page(outcome) and "Read the door" in lab.page(outcome)
    assert STATEMENT in lab.kess("show", f"{outcome['conversation']}#prediction-1").stdout
    assert dead_links(lab) == []
    lab.kess("verify")


def test_with_the_challenge_off_there_is_only_the_judges_and_most_decisions_have_none(lab):
    assert forecasts(lab, predict(lab)) == {"kess": 77}
    lab.allow_replies()
    lab.override(lambda call: None)
    lab.wire.calls.clear()
    plain = lab.ask("Should it open on Sundays?")
    assert "predictions" not in lab.front(plain) and "## Predictions" not in lab.read(plain["path"])
    assert not any("probabilities" in call.text + json.dumps(call.schema) for call in lab.calls("challenge"))
    lab.kess("verify")


def test_an_amendment_cannot_reword_a_prediction_and_its_judge_sees_no_agents_odds(lab):
    lab.allow_replies()

    def reply(call):
        if step(call) == "synthesis":
            return synthesis(call, predictions=[prediction()])
        if step(call) == "challenge":
            return json.dumps(
                {"challenge": "Wrong.", "kind": "error", "probabilities": {"P1": ODDS[call.model]}}
            )
        if step(call) == "amendment":
            answer = json.loads(ruling(call, upheld=True))
            answer["amended"]["predictions"] = [prediction(statement="Somebody comes.", probability=99)]
            return json.dumps(answer)
        return None

    lab.override(reply)
    outcome = lab.ask()
    [amendment] = lab.calls("amendment")
    assert (
        not any(f"{odds}}}" in amendment.text for odds in ODDS.values())
        and "probabilities" not in amendment.text
    )
    assert "Amended after" in lab.read(outcome["path"]) and forecasts(lab, outcome) == {"kess": 77, **ODDS}
    assert lab.front(outcome)["predictions"][0]["statement"] == STATEMENT
    lab.kess("verify")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (prediction(due="2020-01-01"), "has the date 2020-01-01, which is not after"),
        (prediction(due=day(0)), "which is not after"),
        (prediction(due="next spring"), "no day in the form YYYY-MM-DD"),
        (prediction(due="2099-02-30"), "no day in the form"),
        (prediction(probability=140), "has the probability 140, which is no whole number from 0 to 100"),
        (prediction(probability=0.7), "has the probability 0.7"),
        (prediction(probability=True), "has the probability True"),
        (prediction(check=" "), "needs a check"),
        (prediction(needs="maybe"), "a yes or a no"),
        ("It will work.", "is not an object"),
    ],
)
def test_a_bad_prediction_gets_a_repair_and_is_then_left_out_with_its_cause(lab, bad, cause):
    outcome = predict(lab, bad, prediction())
    assert cause in lab.calls("repair")[0].text and cause in lab.read(outcome["path"])
    assert forecasts(lab, outcome) == {"kess": 77}
    lab.kess("verify")


def test_a_third_prediction_and_an_agents_140_are_left_out_in_sight(lab):
    lab.allow_replies()
    three = [prediction(statement=f"{count} people come.") for count in (10, 20, 30)]
    outcome = predict(lab, *three, odds=ODDS | {"vera": 140})
    text = lab.read(outcome["path"])
    assert "2 predictions at most" in text and text.count("*Vera gave no probability from 0 to 100.*") == 2
    assert "*Vera passes.*" in text and len(lab.calls("challenge")) == 3
    assert [len(made["forecasts"]) for made in lab.front(outcome)["predictions"]] == [3, 3]
    lab.kess("verify")


@pytest.mark.parametrize("flags", [["--aside"], ["--synthesis-only"]])
def test_an_experiment_and_a_second_judge_predict_nothing(lab, flags):
    again = lab.json("replay", predict(lab)["conversation"], *flags)
    assert '"predictions"' not in lab.calls("synthesis")[-1].text and "predictions" not in lab.front(again)
    lab.kess("verify")


def test_roles_give_probabilities_too(lab):
    lab.allow_replies()
    words = {"strongest": [], "next_steps": [], "topic": "Nights", "verdict": "proceed"}

    def reply(call):
        if step(call) == "synthesis":
            return synthesis(call, predictions=[prediction()], **words)
        return '{"kind": "pass", "probabilities": {"P1": 40}}' if step(call) == "challenge" else "Stay open."

    lab.override(reply)
    outcome = lab.json("ask", QUESTION, "--protocol", "perspectives")
    assert len(forecasts(lab, outcome)) == 1 + len(lab.front(outcome)["participants"])
    lab.kess("verify")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Vera 23%", "Vera 93%"),
        ("probability: 23", "probability: 93"),
        ("door's counter.\n\n###", "weather.\n\n###"),
    ],
)
def test_verify_finds_an_altered_prediction(lab, old, new):
    lab.allow_replies()
    outcome = predict(lab)
    lab.edit(outcome["path"], old, new)
    lab.git("commit", "-qa", "--amend", "--no-edit")
    assert {fault["check"] for fault in lab.json("verify", code=1)["faults"]} <= {"synthesis", "front-matter"}


@pytest.mark.parametrize(("odds", "flaw"), [(23, "the probability of vera differs"), (77, "did not predict")])
def test_verify_finds_odds_that_are_altered_on_the_page_and_in_the_result_alike(lab, odds, flaw):
    lab.allow_replies()
    outcome = predict(lab)
    lab.edit(outcome["path"], f" {odds}%", " 93%")
    lab.edit(outcome["path"], f"probability: {odds}", "probability: 93")
    [receipts] = lab.root.glob("conversations/*/receipts/*")
    lab.edit(receipts, f'"probability": {odds}', '"probability": 93')
    lab.git("commit", "-qa", "--amend", "--no-edit")
    [fault] = lab.json("verify", code=1)["faults"]
    assert flaw in fault["message"]


def test_a_stored_probability_with_a_decimal_point_is_read(lab):
    outcome = predict(lab)
    lab.edit(outcome["path"], "probability: 77", "probability: 77.0")
    assert len(lab.json("track")["unsettled"]) == 1
