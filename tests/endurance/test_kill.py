import sys

import pytest


@pytest.mark.endurance
@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_runs_that_are_killed_at_random_moments_lose_and_repeat_nothing(
    lab, tmp_path, monkeypatch, pytestconfig
):
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "benchmarks")
    from kill import measure

    hits, stored, faults = measure(lab, tmp_path, kills=6, seed=1)
    assert faults == []
    assert stored and hits["calls"] and hits["publishing"] + hits["commit"]
