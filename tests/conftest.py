import gc
import os
import shutil
import sys
from pathlib import Path

import pytest
from collective import Collective
from forges.gitea_server import real_gitea  # noqa: F401
from forks import Forks
from hypothesis import settings
from wire import Wire

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("quick")

# The marks of the tests that wait for `--all`.
HEAVY = ("slow", "live", "browser", "gitea", "endurance", "plot")
MEMORY = "/dev/shm"


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help=f"also run the tests marked {', '.join(HEAVY)}")
    parser.addoption("--rest", action="store_true", help="run only the tests that --all adds")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    seen = set()
    for item in items:
        for name in ("browser", "gitea"):
            if name in item.fixturenames:
                item.add_marker(name)
        # Of a test that runs commands on several inputs, the first stands for the rest in a quick run.
        test = item.nodeid.partition("[")[0]
        if test in seen and "forks" in item.fixturenames:
            item.add_marker("slow")
        seen.add(test)
    if not config.option.all:
        heavy = [item for item in items if any(map(item.get_closest_marker, HEAVY))]
        light = [item for item in items if item not in heavy]
        items[:], left_out = (heavy, light) if config.option.rest else (light, heavy)
        config.hook.pytest_deselected(items=left_out)


def pytest_configure(config):
    # Most objects here are code that lives to the end, and looking for cycles in it is wasted.
    gc.set_threshold(100_000)
    Collective.shortcuts = {
        "GIT_CONFIG_NOSYSTEM": "false",
        "GIT_CONFIG_SYSTEM": str(Path(__file__).with_name("gitconfig")),
        # The tests' servers speak plain HTTP, and reading the machine's certificates would slow every client.
        "SSL_CERT_DIR": os.devnull,
    }
    # Git and kess write and sync many small files, which is quickest in memory.
    if has_room_for_programs(MEMORY):
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", MEMORY)


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """One more than there are cores, to use the time in which a test waits. A live model needs them all."""
    cores = yield
    return cores if config.option.all or config.option.rest else cores + 1


def pytest_collection_finish():
    gc.freeze()


def has_room_for_programs(folder):
    """A container's shared memory is often tiny, or runs no git hook."""
    if sys.platform != "linux" or not os.access(folder, os.W_OK):
        return False
    return shutil.disk_usage(folder).free > 4 * 2**30 and not os.statvfs(folder).f_flag & os.ST_NOEXEC


@pytest.fixture
def wire():
    with Wire() as server:
        yield server


def rehearse(record):
    """The commonest commands, so that what they compile on first use is compiled once."""
    record.kess("init")
    record.ask()
    record.use_openai_wire()
    for day in ("Saturdays", "Sundays"):
        record.ask(f"Should the reading room close on {day}?")
    record.kess("verify")


@pytest.fixture(scope="session")
def forks(tmp_path_factory):
    """Have commands run in forks. Windows has none, and on macOS they are not safe."""
    if sys.platform != "linux":
        yield
        return
    with Wire() as server:
        rehearsal = Collective(tmp_path_factory.mktemp("rehearsal"), server)
        with Forks(rehearsal.env) as Collective.forks:
            Collective.forks.rehearsing = True
            rehearse(rehearsal)
            Collective.forks.rehearsing = False
            yield


@pytest.fixture
def empty(tmp_path, wire, forks):
    """A folder that is not a record yet."""
    return Collective(tmp_path, wire)


@pytest.fixture(scope="session")
def founded(tmp_path_factory, forks):
    """What `kess init` makes, once, since copying it is far quicker."""
    with Wire() as server:
        collective = Collective(tmp_path_factory.mktemp("founded"), server)
        collective.kess("init")
        collective.edit("kess.toml", "questions_per_week = 2", "questions_per_week = 0")
        collective.edit("kess.toml", "# [deliberation]\n# right", "[deliberation]\nright")
        collective.git("commit", "-qm", "Raise no questions, and ask for no replies", "kess.toml")
    return collective.root


@pytest.fixture
def record(empty, founded):
    """A record with the default roster, whose models answer from `collective.script`."""
    shutil.copytree(founded, empty.root, dirs_exist_ok=True)
    return empty


@pytest.fixture
def lab(record):
    """The same, with each seat on a model of its own that is quick to reach: lab/kess, lab/maren and so on."""
    record.use_openai_wire()
    return record


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr}"
    return report
