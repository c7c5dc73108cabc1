"""What an `Amends` is given. A slip is refused when it is made, before anything connects."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from amends.client import Handler, handlers_in
from amends.client.signatures import prepare_all
from amends.engine.background.runner import DEFAULT_THREADS
from amends.engine.settings import Settings, named_settings, read_settings
from amends.engine.views.terms import checked_name
from amends.models.db.database import checked_schema, named_schema

Handlers = Iterable[str | ModuleType] | Mapping[str, Handler]


@dataclass(frozen=True)
class Options:
    url: str
    schema: str
    settings: Settings
    name: str
    handlers: Mapping[str, Handler]
    threads: int


def checked(
    url: str | None,
    schema: str | None,
    settings: Path | str | None,
    name: str,
    handlers: Handlers,
    threads: int | None,
) -> Options:
    if not (url := url or os.environ.get("AMENDS_DATABASE_URL")):
        raise ValueError("Give a database's URL, or set AMENDS_DATABASE_URL.")
    if threads is not None and threads < 1:
        raise ValueError(f"threads takes a whole number from 1, not {threads!r}.")
    prepare_all(by_topic := _by_topic(handlers))
    return Options(
        url,
        checked_schema(schema) if schema else named_schema(),
        read_settings(Path(settings)) if settings else named_settings(),
        checked_name("The name", name),
        by_topic,
        threads or DEFAULT_THREADS,
    )


def _by_topic(handlers: Handlers) -> Mapping[str, Handler]:
    if isinstance(handlers, Mapping):
        return dict(handlers)
    if isinstance(handlers, str | ModuleType):
        raise TypeError('handlers takes a list of modules, such as ["billing"].')
    modules = [import_module(each) if isinstance(each, str) else each for each in handlers]
    for module in modules:
        if not (isinstance(module, ModuleType) and handlers_in(module)):
            raise ValueError(f"{module!r} is no module with a function that @handler has marked.")
    return handlers_in(*modules)
