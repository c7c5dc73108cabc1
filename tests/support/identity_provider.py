"""npm's oidc-provider on a loopback port."""

import json
import secrets
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
from joserfc.jwk import RSAKey

from tests.support.ports import free_port

AUDIENCE = "https://amends.test/api"


class IdentityProvider:
    def __init__(self, file, callback):
        self.port, self.secret = free_port(), secrets.token_hex(16)
        self.issuer = f"http://127.0.0.1:{self.port}"
        self.key = RSAKey.generate_key(2048, auto_kid=True)
        self.file, self._callback = file, callback
        self.knows()

    def knows(self, **people):
        """The claims of each person, by subject."""
        settings = {"port": self.port, "key": self.key.as_dict(private=True), "people": people}
        settings |= {"secret": self.secret, "callback": self._callback, "audience": AUDIENCE}
        self.file.write_text(json.dumps(settings))

    def access_token(self, client):
        form = {"grant_type": "client_credentials", "resource": AUDIENCE}
        answer = httpx.post(f"{self.issuer}/token", data=form, auth=(client, self.secret))
        return answer.raise_for_status().json()["access_token"]


@contextmanager
def running(node, provider):
    command = [node, Path(__file__).with_suffix(".js"), provider.file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "ready\n" in process.stdout, "The identity provider did not start."
            yield
        finally:
            process.terminate()
