"""Runs scenario files, one after the other, on one throw-away database."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from amends.engine.testing.coverage import Coverage, RuleCoverage
from amends.engine.testing.kit import Kit
from amends.engine.testing.play import Play, ReadFile, ScenarioFailed
from amends.engine.testing.scenario import Scenario, read_scenario
from amends.engine.testing.yaml_values import Malformed
from amends.models.db import scratch
from amends.models.db.database import Database

__all__ = ["Runner", "ScenarioFailed"]


class Runner:
    def __init__(
        self,
        throwaway: Database,
        read: ReadFile = Path.read_bytes,
        watch: Callable[[], None] = lambda: None,
    ) -> None:
        """The database is emptied for each scenario. `watch` is the kit's."""
        self._database, self._read, self._watch = throwaway, read, watch
        self.coverage: Coverage = {}
        """By the scenarios that have passed."""
        self.rule_coverage = RuleCoverage()

    def run(self, path: Path) -> Scenario:
        try:
            scenario = read_scenario(self._read(path))
            with self.playing(path, scenario) as play:
                play.add_to(self.coverage)
                play.add_rules_to(self.rule_coverage)
        except Malformed as error:
            raise ScenarioFailed(path, error.line, str(error)) from None
        except OSError as error:
            raise ScenarioFailed(path, None, f"{error.filename}: {error.strerror}.") from None
        return scenario

    @contextmanager
    def playing(self, path: Path, scenario: Scenario) -> Iterator[Play]:
        """The world as the scenario leaves it, to look at or to play on in."""
        scratch.empty(self._database)
        with Kit(
            database=self._database,
            clock=scenario.clock,
            properties=scenario.properties,
            settings=scenario.settings,
            watch=self._watch,
        ) as kit:
            play = Play(kit, path, self._read)
            play.run(scenario)
            yield play
