import os

import pytest
from collective import Collective
from wire import Wire


@pytest.fixture
def wire():
    with Wire() as server:
        yield server


@pytest.fixture
def empty(tmp_path, wire):
    """A folder that is not a record yet."""
    return Collective(tmp_path, wire)


@pytest.fixture
def record(empty):
    """A record with the default roster, whose models answer from `collective.script`."""
    empty.kess("init")
    return empty


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr}"
    return report
