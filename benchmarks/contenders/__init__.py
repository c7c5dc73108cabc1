"""The engines that are compared. Each runs in processes of its own, on a database of its own."""

from pathlib import Path
from typing import Protocol

MODELS = Path(__file__).parents[1] / "models"

STEPS = {
    "straight": ["step1", "step2", "step3", "step4", "step5"],
    "saga": ["a", "b", "c", "d", "undo_c", "undo_b", "undo_a"],
    "human": ["approve"],
}
"""What each case of a workload must have run."""


class Contender(Protocol):
    def __init__(self, url: str, workload: str) -> None: ...

    def run_case(self) -> None:
        """Start one case, and play its person if it has one. It need not have ended on return."""

    def run_case_alone(self) -> None:
        """Run one case to its durable end."""

    def wait_for_all(self) -> None:
        """Return once every case that this process has started has durably ended."""

    def steps_run(self) -> dict[str, int]:
        """How often each step has run, by the database's record, over all processes."""

    def close(self) -> None: ...
