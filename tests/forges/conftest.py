import os

import pytest


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch):
    """These servers speak plain HTTP, and reading the machine's certificates takes longer than most tests."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", os.devnull)
