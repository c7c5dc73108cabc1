"""RabbitMQ in the settings: what services, webhooks and inboxes on a broker have in common."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

VariableName = Annotated[str, Meta(pattern=r"^[A-Z_][A-Z0-9_]*\Z")]
BrokerName = Annotated[str, Meta(pattern=r"^[!-~]{1,200}\Z")]
"""Of a queue or an exchange, or a routing key. AMQP allows 255 bytes."""
QueueType = Literal["classic", "quorum"]


class _Addressed(Struct, frozen=True, forbid_unknown_fields=True):
    url: str


class Peer(_Addressed, frozen=True, kw_only=True):
    """Another system. The scheme of its address says whether it is reached through a broker."""

    password_env: VariableName | None = None
    readiness: bool = True
    """Whether /readyz fails while the broker cannot be used."""

    @property
    def is_broker(self) -> bool:
        return self.url.startswith(("amqp://", "amqps://"))

    def check_broker(self) -> None:
        """The message leaves the address out, since it may hold a password."""
        parts = urlsplit(self.url)
        is_plain = re.fullmatch(r"[!-~]+", self.url) and not {"?", "#"} & set(self.url)
        has_user = parts.username and parts.password is None
        try:
            has_place = parts.hostname and parts.port != 0 and parts.path.count("/") <= 1
        except ValueError:
            has_place = False
        if not (self.is_broker and is_plain and has_user and has_place):
            raise ValueError(
                "url must be amqp://USER@HOST:PORT/VHOST or amqps://…, without a password or a "
                "query. Name the password's environment variable in password_env"
            )
        if self.password_env is None:
            raise ValueError("A broker needs password_env, the variable that holds its password")

    def refuse_settings(self, *names: str) -> None:
        """Those that would silently mean nothing for this kind of address."""
        kind = "an http" if self.is_broker else "an amqp"
        for name in names:
            if getattr(self, name) is not None:
                raise ValueError(f"{name} goes only with {kind} address")


class Inbox(Peer, frozen=True):
    """A queue that feeds messages and starts into Amends."""

    queue: BrokerName
    processes: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    queue_type: QueueType = "classic"

    def __post_init__(self) -> None:
        self.check_broker()
