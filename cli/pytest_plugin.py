"""The test kit for pytest. Every run of pytest loads this, so the engine is imported late."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from amends.engine.testing import Kit
    from amends.models.db.database import Database

_DATABASE: pytest.StashKey[Database] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("amends").addoption
    add("--amends-scenarios", action="store_true", help="Run scenario.yaml files as tests.")
    add("--amends-postgres", metavar="URL", help="Run in a throw-away database on this server.")


@pytest.fixture
def amends_kit(request: pytest.FixtureRequest) -> Iterator[Kit]:
    """A Kit on an empty database."""
    from amends.engine.testing import Kit
    from amends.models.db import scratch

    scratch.empty(database := _database(request.config))
    with Kit(database=database) as kit:
        yield kit


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """A test that fails shows the open incidents of each kit among its fixtures."""
    try:
        return (yield)
    except (Exception, pytest.fail.Exception) as error:
        if testing := sys.modules.get("amends.engine.testing"):
            for fixture in getattr(item, "funcargs", {}).values():
                if isinstance(fixture, testing.Kit):
                    fixture.explain(error)
        raise


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not parent.config.getoption("--amends-scenarios"):
        return None
    from amends.engine.testing.scenario import FILE_NAMES

    is_scenario = file_path.name in FILE_NAMES
    return ScenarioFile.from_parent(parent, path=file_path) if is_scenario else None


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ScenarioItem.from_parent(self, name=self.path.parent.name)


class ScenarioItem(pytest.Item):
    def runtest(self) -> None:
        from amends.engine.testing.runner import Runner

        Runner(_database(self.config)).run(self.path)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        from amends.engine.testing.runner import ScenarioFailed

        if isinstance(excinfo.value, ScenarioFailed):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _database(config: pytest.Config) -> Database:
    from amends.engine.testing.databases import throwaway_database

    if _DATABASE not in config.stash:
        resources = ExitStack()
        config.add_cleanup(resources.close)
        throwaway = throwaway_database(config.getoption("--amends-postgres"))
        config.stash[_DATABASE] = resources.enter_context(throwaway)
    return config.stash[_DATABASE]
