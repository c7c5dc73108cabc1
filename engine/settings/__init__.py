"""The settings file."""

import os
from pathlib import Path
from typing import Annotated

import msgspec

from amends.engine.errors import Invalid
from amends.engine.settings.brokers import Inbox
from amends.engine.settings.oidc import Oidc
from amends.engine.settings.receivers import Alert, ReceiverName, TaskMail, Webhook
from amends.engine.settings.retention import Retention
from amends.engine.settings.services import Service, ServiceName, check_url
from amends.engine.timing import Place, TimeError, WorkingCalendar, parse_duration


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    timezone: str = "UTC"
    keep_messages: str = "P7D"
    calendars: dict[str, WorkingCalendar] = {}
    services: dict[ServiceName, Service] = {}
    webhooks: dict[ReceiverName, Webhook] = {}
    inboxes: dict[ReceiverName, Inbox] = {}
    alerts: dict[ReceiverName, Alert] = {}
    task_mail: TaskMail | None = None
    oidc: Oidc | None = None
    proxies: Annotated[int, msgspec.Meta(ge=0, le=10)] = 0
    """How many proxies of your own add to X-Forwarded-For before a request arrives."""
    retention: Retention = Retention()
    public_metrics: bool = False
    """Whether /metrics answers without a token."""
    public_url: str | None = None
    """Where others reach this installation."""

    def __post_init__(self) -> None:
        Place(self.timezone)
        parse_duration(self.keep_messages)
        if self.public_url is not None:
            check_url("public_url", self.public_url)
        elif self.oidc is not None and self.oidc.client_id is not None:
            raise ValueError("Signing in through [oidc] needs public_url, to come back to")

    @property
    def takes_from_a_broker(self) -> bool:
        return bool(self.inboxes) or any(each.is_broker for each in self.services.values())

    def place(self, zone: str | None, calendar: str | None) -> Place:
        if calendar is not None and calendar not in self.calendars:
            raise TimeError(f"The calendar '{calendar}' is not in the settings of this server.")
        return Place(zone or self.timezone, self.calendars.get(calendar or ""))


def read_settings(path: Path | None) -> Settings:
    if path is None:
        return Settings()
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Settings)
    except (OSError, UnicodeError, msgspec.MsgspecError) as error:
        raise Invalid(f"The settings in {path} cannot be read: {error}") from None


def named_settings() -> Settings:
    """From the file that the environment names."""
    path = os.environ.get("AMENDS_SETTINGS")
    return read_settings(Path(path) if path else None)
