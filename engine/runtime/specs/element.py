"""The life of a token at any element: enter, wait, map outputs, leave."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn.specs import defaults
from SpiffWorkflow.bpmn.specs.mixins import BpmnSpecMixin
from SpiffWorkflow.specs.base import TaskSpec

from amends.engine.expressions import Expression
from amends.engine.runtime.effects import Happened, HistoryRow, StepKind, StepRow
from amends.engine.runtime.incidents import close_incident
from amends.engine.runtime.routing import throw_error
from amends.engine.runtime.token import OVER
from amends.engine.runtime.values import Values, admit
from amends.engine.runtime.work import FAULTS, Delivery, Fault, JobWork, Stage

if TYPE_CHECKING:
    from amends.engine.forms.fields import Form
    from amends.engine.runtime.case import Case
    from amends.engine.runtime.payloads import Intake
    from amends.engine.runtime.process import Process
    from amends.engine.runtime.specs.listeners import Listener
    from amends.engine.runtime.specs.scope import ScopeSpec
    from amends.engine.runtime.token import Token

Parameters = Sequence[tuple[str, Expression]]
# Every run reads these several times, and looking up a member of an enum is slow.
_ENTER, _WAIT, _MAP_OUTPUTS, _LEAVE = Stage


class FlowLabel(NamedTuple):
    """What a sequence flow has that a connection of two stock specs has not."""

    id: str
    condition: Expression | None = None
    is_default: bool = False


@dataclass(frozen=True, eq=False)
class Flow:
    """One of a spec's `outputs`, read together with its label."""

    id: str
    source: Element
    target: Element
    condition: Expression | None = None


class Element(BpmnSpecMixin):
    """By itself, an element that a token passes straight through."""

    name: str
    bpmn_id: str
    inputs: list[Element]
    outputs: list[Element]

    _stock_arguments: ClassVar[Mapping[str, Any]] = {}
    """What the constructor of its stock class demands. The model's reader sets the real values."""
    state_at_rest: ClassVar[int] = TaskState.STARTED
    """The state of a token that has begun here and is not queued."""
    is_scope_root = False
    holds_process_variables = False
    keeps_writes = False
    """What is written or deleted inside it goes no further out."""
    is_overlay = False
    is_join = False
    is_hook = False
    runs_a_scope = False
    calls_a_process = False
    is_event_subprocess = False
    sequential = False
    is_recorded = True
    """Whether its tokens appear in the history."""
    stops_errors = False
    passes_out_on_throw = True
    before: Sequence[Element] = ()
    """Steps that run inside it, one by one, once its inputs are mapped and before it begins."""
    after: Sequence[Element] = ()
    """The same, once its outputs are mapped and before it is left."""
    keeps_results = False
    """Its results stay its own. Only what its output mappings give reaches the case."""
    intake: Intake | None = None
    """Set if what it receives does not simply become variables, each under its own name."""
    before_inputs: Sequence[Expression] = ()
    """Scripts that run before its inputs are mapped."""
    maps_into_own = False
    """An output that is named like one of its own variables stays with it."""
    derived_variable: str | None = None
    """One that expressions inside it can read, and that is not saved: see `derive`."""
    definition: str | None = None
    """The kind of an event, as BPMN names it."""
    form_key: str | None = None
    """Names its form for task lists of other makers."""

    def __init__(self, scope: ScopeSpec, name: str, bpmn_id: str | None = None) -> None:
        super().__init__(scope, name, **self._stock_arguments)
        self.bpmn_id = bpmn_id or name
        self.scope = scope
        self.process: Process = scope.process
        self.process.elements[name] = self
        self.tag = ""
        self.lane: str | None = None
        self.label = self.bpmn_id
        self.documentation: str | None = None
        self.form: Form | None = None
        self._flow_labels: list[FlowLabel] = []
        """One for each of its `outputs`."""
        self.outgoing: Sequence[Flow] = ()
        """This and the next three are views of `outputs` and `inputs`: see `read_graph`."""
        self.flows: Sequence[Flow] = ()
        """All that lead out of it but the default one."""
        self.default_flow: Flow | None = None
        self.incoming: Sequence[Flow] = ()
        self.input_parameters: Parameters = ()
        self.output_parameters: Parameters = ()
        self.collected_output: str | None = None
        """The variable that a multi-instance activity collects from each instance."""
        self.on_enter: Sequence[Expression] = ()
        self.on_leave: Sequence[Expression] = ()
        self.listeners: list[Listener] = []
        """Events that are awaited while a token is here."""
        self.catchers: list[Listener] = []
        """Events that catch what is thrown from inside: errors, escalations, a cancel."""
        self.attached_to: Element | None = None
        self.handler: Element | None = None
        self.is_handler = False
        self.undo_priority = 0
        self.irreversible = False

    @property
    def activity(self) -> Element:
        """Itself; for a loop, what it repeats."""
        return self

    def add_flow(self, target: Element, label: FlowLabel) -> None:
        # Not `self.connect`: stock gateways take that for their default, or rewrite the target.
        TaskSpec.connect(self, target)
        self._flow_labels.append(label)

    # SpiffWorkflow's life cycle. Nothing is predicted: successors are made when a token leaves.

    def _predict(self, *args: Any, **kwargs: Any) -> None:
        pass

    def _update_hook(self, token: Token) -> bool:
        return True

    def _on_ready(self, token: Token) -> None:
        case = token.case
        case.queue.append(token.id)
        case.changes += 1

    def _run_hook(self, token: Token) -> bool | None:
        if token.stage is _ENTER:
            self.enter(token)
        while token.inbox and token.stage is _WAIT and token.alive:
            delivery, token.inbox = token.inbox[0], token.inbox[1:]
            if delivery.error_code is None:
                self.receive(token, delivery)
            else:
                self._fail(token, delivery)
        if token.stage is _WAIT and not token._state & OVER:
            self.resume(token)
        if token.stage is _MAP_OUTPUTS and not token._state & OVER:
            self._map_outputs(token)
        if token.stage is _LEAVE and not token._state & OVER:
            if self.after and self.waits_for_hooks(token, self.after):
                return None
            token.holder.task_spec.child_leaving(token.holder, token)
            token.exits = self.choose_flows(token)
            return True
        return None

    def _on_complete(self, token: Token) -> None:
        case, holder = token.case, token.holder
        self.retire(token)
        holder.task_spec.child_ended(holder, token)
        for flow in reversed(token.exits):
            successor = case.spawn(holder, flow.target)
            if flow.target.is_join:
                successor.via = flow.id
            successor.wake()

    def _on_cancel(self, token: Token) -> None:
        if token.stage is _WAIT:
            if self.is_recorded and not token.failed:
                in_doubt = isinstance(token.work, JobWork) and bool(token.work.unsettled)
                token.case.note(Happened.STEP_INTERRUPTED, token, in_doubt=in_doubt or None)
            if token.has_records:
                token.case.ledger.leave_standing(token.id)
        self.retire(token)

    # What the kinds of element fill in.

    def begin(self, token: Token) -> None:
        """Do the element's work or start to wait. It may be tried again after a fault."""
        self.finish(token)

    def receive(self, token: Token, delivery: Delivery) -> None:
        self.take(token, delivery.variables.unpack())
        self.finish(token, delivery.by, delivery.variables.unpack())

    def resume(self, token: Token) -> None:
        """Go on if what the token waits for has happened. May be called when it has not."""

    def time_is_up(self, token: Token) -> None:
        """Called when the token's timer or lease is due."""

    def variables_written(self, token: Token, written: dict[str, bool]) -> None:
        """Called on watchers after a write. `written` is True for each name that is new."""

    def child_leaving(self, token: Token, child: Token) -> None:
        """Evaluate what must be known before a child ends; a fault stops the child."""

    def child_ended(self, token: Token, child: Token) -> None:
        token.wake()

    def child_skipped(self, token: Token) -> None:
        pass

    def pass_out(self, token: Token) -> None:
        """Hand variables out of the token's subworkflow."""

    def outer_of(self, token: Token) -> Token | None:
        """The next token whose variables this one sees."""
        return token.owner

    def derive(self, token: Token) -> Any:
        """The value of its `derived_variable`."""

    def has_parts(self, token: Token) -> bool:
        return False

    def keeps_scope_open(self, token: Token) -> bool:
        return True

    def outlives_interruption(self, token: Token) -> bool:
        return False

    def step_kind(self, token: Token) -> StepKind | None:
        """The kind of step row for a token that waits here. None if it is not listed."""
        return None

    def fill_row(self, token: Token, row: StepRow) -> None:
        pass

    def describe(self, token: Token) -> dict[str, Any]:
        """What an incident here keeps, besides the variables."""
        return {}

    def choose_flows(self, token: Token) -> Sequence[Flow]:
        if len(self.flows) == 1 and self.flows[0].condition is None:
            return self.flows
        chosen = [flow for flow in self.flows if is_open(flow, token)]
        return chosen or self.fall_back()

    # What all kinds share.

    def enter(self, token: Token) -> None:
        if not token.hooks_begun:
            if self.handler is not None:
                token.results = {}
            for expression in self.before_inputs:
                expression.evaluate(token)
            self.map_inputs(token)
            for expression in self.on_enter:
                expression.evaluate(token)
        if self.before and self.waits_for_hooks(token, self.before):
            return
        token.stage = _WAIT
        try:
            self.start_listening(token)
            # A token that arrives with its event already delivered need not wait.
            if not (token.inbox or token._state & OVER):
                self.begin(token)
        except FAULTS:
            token._drop_children()
            token.stage = _ENTER
            raise

    @staticmethod
    def waits_for_hooks(token: Token, hooks: Sequence[Element]) -> bool:
        """Starts the next one unless one is running. False once all are done."""
        if any(child.task_spec in hooks for child in token.loaded_children.values()):
            return True
        if token.hooks_begun >= len(hooks):
            return False
        token.case.spawn(token, hooks[token.hooks_begun]).wake()
        token.hooks_begun += 1
        return True

    @property
    def takes_results_itself(self) -> bool:
        return self.keeps_results or self.intake is not None

    def as_variables(self, token: Token, results: Values) -> Values:
        return results if self.intake is None else self.intake.variables(token, results)

    def take(self, token: Token, results: Values) -> None:
        if self.intake is not None:
            results = self.as_variables(token, results)
        if self.keeps_results:
            for name, value in results.items():
                token.set_own(name, value)
        else:
            token.store(results)

    def map_inputs(self, token: Token) -> None:
        for name, expression in self.input_parameters:
            token.set_own(name, admit(name, expression.evaluate(token)))

    def start_listening(self, token: Token) -> None:
        """Start the listeners now, so that a condition that already holds fires before the work."""
        for listener in self.listeners:
            if token.alive and token.stage is _WAIT:
                token.case.run_token(token.case.spawn(token, listener))

    def finish(
        self, token: Token, by: str | None = None, results: Values | None = None, **details: Any
    ) -> HistoryRow | None:
        """The work is done: from here on it can be undone, and is never done again."""
        case = token.case
        token.stage, token.hooks_begun = _MAP_OUTPUTS, 0
        token.inbox = ()
        token.touch()
        token._drop_children()
        entry = None
        if self.is_recorded:
            entry = case.note(Happened.STEP_COMPLETED, token, by=by, variables=results, **details)
        self.pass_point_of_no_return(case)
        if self.handler is not None or token.has_records:
            case.ledger.record(token)
        return entry

    def complete(
        self, token: Token, results: Values, by: str | None = None, **details: Any
    ) -> None:
        """Finish a waiting token from outside the run loop, and queue it to leave.

        `details["local"]` holds variables that only its output mappings and undo handler see.
        """
        self.take(token, results)
        for name, value in (details.pop("local", None) or {}).items():
            token.set_own(name, value)
        self.finish(token, by, results, **details)
        try:
            self._map_outputs(token)
        except FAULTS as fault:
            token.case.stop_at(token, fault)
        else:
            token.wake()

    def skip(self, token: Token, by: str | None) -> None:
        """Go on as if the element were not there."""
        if token.stage < _MAP_OUTPUTS:
            token._drop_children()
            token.hooks_begun = 0
            token.case.note(Happened.STEP_SKIPPED, token, by=by)
            token.holder.task_spec.child_skipped(token.holder)
            if token.has_records:
                token.case.ledger.leave_standing(token.id)
        token.stage = _LEAVE
        token.wake()

    def pass_point_of_no_return(self, case: Case) -> None:
        if self.irreversible and self.label not in case.points_of_no_return:
            case.points_of_no_return.append(self.label)

    def retry(self, token: Token) -> None:
        token.wake()

    def retire(self, token: Token) -> None:
        if token.incident is not None:
            close_incident(token, "withdrawn")
        token.case.remove(token)

    def fall_back(self) -> Sequence[Flow]:
        if self.default_flow is not None:
            return [self.default_flow]
        if self.flows:
            raise Fault(
                f"No flow out of '{self.label}' has a true condition, and none is the default."
            )
        return ()

    @staticmethod
    def _fail(token: Token, error: Delivery) -> None:
        try:
            throw_error(token, error)
        except FAULTS:
            if token.work is None and not token.below():
                token.stage = _ENTER  # Its work never began, so a retry must begin it.
            raise

    def _evaluate_outputs(self, token: Token) -> Values:
        """Evaluate the mappings in order but store nothing, so that a fault leaves none behind."""
        own = token.data
        outputs: Values = {}
        try:
            for name, expression in self.output_parameters:
                outputs[name] = admit(name, expression.evaluate(token))
                token.data = own | outputs if self.keeps_results else outputs | own
        finally:
            token.data = own
        return outputs

    def _map_outputs(self, token: Token) -> None:
        if self.output_parameters:
            for name, value in self._evaluate_outputs(token).items():
                token.store({name: value}, past_own=not self._is_instance_variable(token, name))
        for expression in self.on_leave:
            expression.evaluate(token)
        if self.handler is not None and (self.output_parameters or self.on_leave):
            token.case.ledger.add_outputs(token)
        token.stage = _LEAVE

    def _is_instance_variable(self, token: Token, name: str) -> bool:
        """An instance of a loop maps into these, so that it does not disturb the others."""
        return name == self.collected_output or (self.maps_into_own and name in token.data)


def read_graph(elements: Collection[Element]) -> None:
    """Pair the connections of a wired scope with their labels.

    It is done once, as the stock `outputs` and `inputs` build a new list each time they are read.
    """
    between: dict[tuple[Element, Element], list[Flow]] = {}
    for source in elements:
        outgoing = []
        for target, label in zip(source.outputs, source._flow_labels, strict=False):
            outgoing.append(flow := Flow(label.id, source, target, label.condition))
            between.setdefault((source, target), []).append(flow)
            if label.is_default:
                source.default_flow = flow
        source.outgoing = outgoing
        source.flows = [flow for flow in outgoing if flow is not source.default_flow]
    for target in elements:
        sources = dict.fromkeys(target.inputs)
        target.incoming = [flow for source in sources for flow in between[source, target]]


def is_open(flow: Flow, token: Token) -> bool:
    return flow.condition is None or bool(flow.condition.evaluate(token))


class InlineTask(Element, defaults.ScriptTask):
    """A script task, or a service task that is only an expression."""

    _stock_arguments = {"script": None}
    expression: Expression
    result_variable: str | None = None

    def begin(self, token: Token) -> None:
        result = self.expression.evaluate(token)
        if self.result_variable:
            self.take(token, {self.result_variable: admit(self.result_variable, result)})
        self.finish(token)
