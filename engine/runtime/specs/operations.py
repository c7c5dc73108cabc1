"""A job that is called like a function: with parameters, for one result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.values import Values, admit

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token


class OperationTask(JobTask):
    """Its parameters are for the handler alone. They hide no variable from the model's code."""

    instance_variables: tuple[str, ...] = ()
    """Those that a loop gives each of its instances."""

    def map_inputs(self, token: Token) -> None:
        self._drop_parameters(token)
        values = {name: admit(name, each.evaluate(token)) for name, each in self.input_parameters}
        for name, value in values.items():
            token.set_own(name, value)

    def take(self, token: Token, results: Values) -> None:
        for name, value in self.as_variables(token, results).items():
            token.store({name: value}, past_own=name != self.collected_output)

    def _map_outputs(self, token: Token) -> None:
        result = self.intake.variable if self.intake and self.keeps_writes else None
        self._drop_parameters(token, but=result)
        super()._map_outputs(token)

    def _drop_parameters(self, token: Token, but: str | None = None) -> None:
        for name, _ in self.input_parameters:
            if name not in (*self.instance_variables, self.collected_output, but):
                token.data.pop(name, None)
