import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from clones import Hub, commit

from kess.git import Repository
from kess.git.remote import Unreachable
from kess.orchestrator.exchange import Sync
from kess.record.folder import Folder

KEY = "any text: ../x ~^ 夜"


def sync(clone):
    folder = Folder(clone.root)
    return Sync(folder, Repository(clone.root), folder.config(), "origin")


def later(**length):
    return time_machine.travel(datetime.now(UTC) + timedelta(**length))


@pytest.fixture
def hub(record, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    for name in ("HOME", "GIT_CONFIG_SYSTEM"):
        monkeypatch.setenv(name, record.env[name])
    return Hub(record)


@pytest.mark.slow
def test_one_of_eight_racers_wins_a_free_claim_and_an_expired_one(hub):
    racers = [sync(hub.clone(f"clone{number}")) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        for hours in (0, 2, 4):
            with later(hours=hours):
                won = list(pool.map(lambda racer: racer.claim(KEY), racers))
                assert sum(won) == 1
                assert [not racer.taken(KEY) for racer in racers] == won


def test_threads_of_one_clone_claim_side_by_side(hub):
    one, keys = sync(hub.first), list("abcd")
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(one.claim, keys))
        assert len(hub.claims()) == 4
        list(pool.map(one.release, keys))
    assert not hub.claims()


def test_a_claim_is_known_after_a_crash_and_can_be_renewed(hub):
    other = sync(hub.clone())
    assert sync(hub.first).claim(KEY)
    with later(minutes=50):
        restarted = sync(hub.first)
        assert not restarted.taken(KEY)
        assert restarted.claim(KEY)
    with later(minutes=70):
        assert not other.taken(KEY)
        other.pull()
        assert other.taken(KEY)
        assert not other.claim(KEY)
    sync(hub.first).release(KEY)
    assert other.claim(KEY)


def test_a_release_leaves_the_claim_of_whoever_took_over(hub):
    one, two = sync(hub.first), sync(hub.clone())
    assert one.claim(KEY)
    with later(minutes=61):
        assert two.claim(KEY)
        one.release(KEY)
        assert not one.claim(KEY)
        two.release(KEY)
    assert not hub.claims()


def test_an_unreadable_claim_or_one_from_a_wrong_clock_is_taken_over(hub):
    one, two = sync(hub.first), sync(hub.clone())
    with later(days=400):
        assert one.claim(KEY)
    assert two.claim(KEY)
    hub.git("update-ref", hub.claims()[0], hub.head())
    assert one.claim(KEY)


def test_a_refused_claim_is_an_error_and_a_refused_renewal_keeps_it_ours(hub):
    one = sync(hub.first)
    assert one.claim(KEY)
    hook = hub.hook("echo no such refs here >&2; exit 1")
    for key in (KEY, "another"):
        with later(minutes=1), pytest.raises(Unreachable, match="no such refs here"):
            one.claim(key)
    one.release(KEY)
    assert not one.taken(KEY)
    hook.unlink()
    one.release(KEY)
    assert not hub.claims()


def test_nothing_is_claimed_on_another_collective_s_remote(hub):
    two = hub.clone()
    commit(two, {"kess.toml": two.read("kess.toml").replace('id = "', 'id = "x', 1)})
    with pytest.raises(Unreachable, match="another collective"):
        sync(two).claim(KEY)
    assert not hub.claims()
