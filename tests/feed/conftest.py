import base64

import pytest

from tests.support.receivers import web_receiver


@pytest.fixture
def secret(monkeypatch):
    value = "whsec_" + base64.b64encode(bytes(range(32))).decode()
    monkeypatch.setenv("HOOK_SECRET", value)
    return value


@pytest.fixture
def receiver():
    with web_receiver() as server:
        yield server
