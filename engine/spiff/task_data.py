"""`task.data`: what a step sees, as a dict that remembers what the program has written to it."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from amends.engine.runtime.values import is_same_value
from amends.engine.spiff.refusals import NotSupported


class TaskData(dict[str, Any]):
    def __init__(self) -> None:
        super().__init__()
        self._shown: Mapping[str, Any] = {}
        self._written: set[str] = set()
        """A write counts even if the value is the same: the step's undo is to see it."""

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        self._written.add(name)

    def update(self, *args: Any, **kwargs: Any) -> None:
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return dict, (dict(self),)  # A copy is no longer tied to a step.

    def show(self, variables: Mapping[str, Any]) -> None:
        """Show these, under what has been entered."""
        entered = self.entered()
        self.clear()
        self._shown, self._written = variables, set(entered)
        super().update({**deepcopy(variables), **entered})

    def entered(self) -> dict[str, Any]:
        """What was written, or changed in place."""
        if removed := sorted(self._shown.keys() - self.keys()):
            super().update({name: deepcopy(self._shown[name]) for name in removed})
            raise NotSupported(f"removing the variable '{removed[0]}'", "set it to None")
        return {
            name: value
            for name, value in self.items()
            if name in self._written
            or name not in self._shown
            or not is_same_value(value, self._shown[name])
        }

    def forget_entered(self) -> None:
        self.clear()
        self._shown, self._written = {}, set()
