"""The settings of those who are told what happens: webhooks and alerts."""

import os
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from amends.engine.errors import Invalid
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.event_types import event_type
from amends.engine.settings.brokers import BrokerName, Peer
from amends.engine.settings.services import check_url
from amends.engine.timing import parse_retry

ReceiverName = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_-]{0,63}\Z")]
Concern = Literal["incidents", "deadlines", "jobs", "refusals"]


class Webhook(Peer, frozen=True):
    secret_env: str | None = None
    types: Annotated[tuple[str, ...], Meta(min_length=1)] = ("*",)
    processes: tuple[str, ...] = ()
    elements: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    free_text: bool = False
    retry: str = "PT5S,PT1M,PT5M,PT30M,PT2H,PT5H,PT10H,PT14H,PT20H,PT24H"
    timeout: str = "PT15S"
    concurrency: Annotated[int, Meta(ge=1, le=64)] = 4
    exchange: BrokerName | None = None

    def __post_init__(self) -> None:
        if self.is_broker:
            self.check_broker()
            self.refuse_settings("secret_env")
        else:
            check_url("url", self.url)
            self.refuse_settings("password_env", "exchange")
        if getattr(self, needed := "exchange" if self.is_broker else "secret_env") is None:
            raise ValueError(f"A webhook with this address needs {needed}")
        for pattern in self.types:
            if not _kinds_matching(pattern):
                raise ValueError(f"No type of event matches {pattern!r}. Try 'amends.step.*'")
        parse_retry(self.retry)
        if not length_of(self.timeout):
            raise ValueError("A webhook's timeout must be longer than zero")

    @property
    def kinds(self) -> set[str]:
        return {kind for pattern in self.types for kind in _kinds_matching(pattern)}


class Alert(Struct, frozen=True, forbid_unknown_fields=True):
    url_env: str
    about: tuple[Concern, ...] = get_args(Concern)
    processes: tuple[str, ...] = ()
    gather: str = "PT1M"
    at_most_every: str = "PT15M"
    jobs_after: str = "PT10M"
    language: Literal["en", "de"] = "en"

    def __post_init__(self) -> None:
        for duration in (self.gather, self.at_most_every, self.jobs_after):
            length_of(duration)


class TaskMail(Struct, frozen=True, forbid_unknown_fields=True):
    url_env: str
    gather: str = "PT1M"
    at_most_every: str = "PT15M"

    def __post_init__(self) -> None:
        for duration in (self.gather, self.at_most_every):
            length_of(duration)


def length_of(duration: str) -> timedelta:
    waits = parse_retry(duration)
    if len(waits) != 1:
        raise ValueError(f"{duration!r} must be one duration, such as PT5M")
    return waits[0]


def from_environment(variable: str, needed_by: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise Invalid(f"{needed_by} needs the environment variable {variable}, which is not set.")
    return value


def _kinds_matching(pattern: str) -> list[str]:
    return [kind.value for kind in Happened if fnmatchcase(event_type(kind), pattern)]
