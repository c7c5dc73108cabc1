import pytest

from tests.support.receivers import mail_receiver


@pytest.fixture
def mailbox(monkeypatch):
    with mail_receiver() as box:
        monkeypatch.setenv("ALERT_URL", box.url)
        yield box
