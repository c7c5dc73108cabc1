"""Services as the settings file states them. It names their secrets, and never holds one."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from amends.engine.runtime.values import MAX_BYTES
from amends.engine.settings.brokers import BrokerName, Peer, QueueType, VariableName
from amends.engine.timing import parse_duration

ServiceName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}\Z")]
_LONGEST_CALL_SECONDS = 3600


def check_url(name: str, url: str) -> None:
    """The message leaves the address out, since it may hold a password."""
    parts = urlsplit(url)
    is_plain = re.fullmatch(r"[!-~]+", url) and not ({"?", "#"} & set(url) or "@" in parts.netloc)
    if not (is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
        raise ValueError(
            f"{name} must be an http or https address in ASCII, "
            "without a user, a password, a query or a fragment"
        )


class OAuth(Struct, frozen=True, forbid_unknown_fields=True):
    token_url: str
    client_id: str
    client_secret_env: VariableName
    scope: str | None = None
    audience: str | None = None
    secret_in: Literal["header", "body"] = "header"

    def __post_init__(self) -> None:
        check_url("token_url", self.token_url)


class Service(Peer, frozen=True):
    token_env: VariableName | None = None
    oauth: OAuth | None = None
    timeout: str = "PT30S"
    concurrency: Annotated[int, Meta(ge=1, le=500)] | None = None
    max_response_bytes: Annotated[int, Meta(ge=1, le=MAX_BYTES)] = 1024 * 1024
    exchange: BrokerName | None = None
    routing_key: BrokerName | None = None
    queue_prefix: BrokerName | None = None
    queue_type: QueueType | None = None

    def __post_init__(self) -> None:
        if self.is_broker:
            self.check_broker()
            self.refuse_settings("token_env", "oauth")
        else:
            check_url("url", self.url)
            self.refuse_settings("password_env", "exchange", "routing_key")
            self.refuse_settings("queue_prefix", "queue_type")
        if self.token_env and self.oauth:
            raise ValueError("set token_env or oauth, not both")
        length = parse_duration(self.timeout)
        if length.months or length.weeks or length.days or not self.seconds:
            raise ValueError("timeout must be a time of more than zero, such as PT30S")
        if self.seconds > _LONGEST_CALL_SECONDS:
            raise ValueError("timeout is at most PT1H; let slower work answer 202 and call back")

    @property
    def at_once(self) -> int:
        """Calls that are under way, or commands that wait for their confirms."""
        return self.concurrency or (128 if self.is_broker else 8)

    @property
    def seconds(self) -> float:
        return parse_duration(self.timeout).elapsed.total_seconds()
