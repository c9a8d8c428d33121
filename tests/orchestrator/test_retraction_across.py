"""A retraction meets what another clone or a fork did meanwhile."""

import pytest
from clones import Hub
from collective import synthesis


@pytest.mark.parametrize("fork", [False, True])
def test_a_tombstone_wins_over_a_decision_and_a_correction(lab, fork):
    lab.judge(lambda call: synthesis(call, proposal={"title": "Hire a porter", "action": "Hire Mr Secret."}))
    name = lab.ask()["conversation"]
    other = Hub(lab, sync=False).clone()
    if fork:
        other.kess("init", "--fork")
    other.kess("proposal", "accept", name, "Agreed.")
    other.kess("correct", name, "It was Mrs Secret.")
    lab.kess("retract", name)
    lab.git("push", "-q", "origin", "main")

    other.kess("sync", "origin")

    assert [file for file, data in other.files().items() if b"Secret" in data] == []
    assert [each["status"] for each in other.json("proposal", "list")] == ["withdrawn"]
    assert other.is_clean()
