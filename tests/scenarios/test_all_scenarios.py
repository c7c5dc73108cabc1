from pathlib import Path

import pytest

from amends.engine.testing.databases import throwaway_database
from amends.engine.testing.runner import Runner
from amends.engine.testing.scenario import scenario_files

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = list(scenario_files(CHECKOUT.parent / "shared" / "scenarios"))
SAMPLES = list(scenario_files(CHECKOUT / "samples"))
CAMUNDA = list(scenario_files(Path(__file__).with_name("camunda")))


@pytest.mark.parametrize(
    "path", SHARED + SAMPLES + CAMUNDA, ids=lambda path: "/".join(path.parts[-4:-1])
)
def test_scenario(runner, path):
    runner.run(path)


@pytest.mark.usefixtures("shared")
def test_the_shared_scenarios_are_found():
    assert len(SHARED) >= 155


@pytest.mark.parametrize("sample", ["claim", "trip"])
def test_a_samples_scenarios_reach_every_element(sample):
    with throwaway_database() as database:
        runner = Runner(database)
        for path in scenario_files(CHECKOUT / "samples" / sample):
            runner.run(path)
    (covered,) = runner.coverage.values()
    assert len(covered.labels) > 20
    assert covered.missed == {}
