"""Activities that repeat: standard loops and multi-instance activities."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from SpiffWorkflow.bpmn.specs import defaults
from SpiffWorkflow.bpmn.specs.mixins.multiinstance_task import MultiInstanceTask

from amends.engine.expressions import Expression, to_text
from amends.engine.runtime import chains, loop_items
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.values import admit
from amends.engine.runtime.work import Fault, LoopWork

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token

MAX_INSTANCES = 100_000
SAVED_TOGETHER = 16
"""With more instances than this, each is saved in a row of its own."""


class Repeated(Element):
    """Stands in the flow and carries the boundary events; `body` is the activity itself."""

    is_recorded = False
    body: Element
    first_counter = 0

    @property
    def activity(self) -> Element:
        return self.body

    def child_ended(self, token: Token, child: Token) -> None:
        if child.task_spec is self.body:
            token.work_as(LoopWork).completed += 1
            token.touch()
            token.wake()
        elif child.task_spec.is_hook:
            token.wake()

    def child_skipped(self, token: Token) -> None:
        token.holder.task_spec.child_skipped(token.holder)

    def add_instance(self, token: Token) -> Token:
        work = token.work_as(LoopWork)
        instance = token.case.spawn(token, self.body, apart=self.has_parts(token))
        instance.data["loopCounter"] = self.first_counter + work.started
        work.started += 1
        instance.wake()
        return instance


class StandardLoop(Repeated, defaults.StandardLoopTask):
    _stock_arguments = {"task_spec": None, "maximum": None, "condition": None, "test_before": False}
    condition: Expression | None
    test_before: bool
    maximum: int | None

    def begin(self, token: Token) -> None:
        token.work = LoopWork()

    def resume(self, token: Token) -> None:
        work = token.work_as(LoopWork)
        if work.started > work.completed:
            return
        token.data["loopCounter"] = work.started
        if self._goes_on(token, work.started):
            self.add_instance(token)
        else:
            self.finish(token)

    def _goes_on(self, token: Token, rounds: int) -> bool:
        if self.maximum is not None and rounds >= self.maximum:
            return False
        if self.condition is None or (rounds == 0 and not self.test_before):
            return True
        return bool(self.condition.evaluate(token))


class CollectedOutput(Element):
    """Keeps one instance's output until all are done, so that no step rewrites the whole list."""

    is_recorded = False


class MultiInstance(Repeated, MultiInstanceTask):
    _stock_arguments = {"task_spec": None}
    cardinality: Expression | None
    collection: Expression | None = None
    item_variable: str | None = None
    index_variable: str | None = None
    completion_condition: Expression | None = None
    output_collection: str | None = None
    collected: CollectedOutput
    keeps_keys = False
    """Over a map, its output is a map with the same keys."""

    def has_parts(self, token: Token) -> bool:
        return isinstance(token.work, LoopWork) and token.work.total > SAVED_TOGETHER

    def begin(self, token: Token) -> None:
        items = self.items(token, self.collection) if self.collection else []
        work = LoopWork(
            total=self._count(token, self.cardinality) if self.cardinality else len(items)
        )
        if self.collection is not None:
            if work.total > len(items):
                raise Fault(f"It is to run {work.total:,} times, over {len(items):,} items.")
            loop_items.keep(token, items)
        if work.total > MAX_INSTANCES:
            raise Fault(f"It would run {work.total:,} times; the limit is {MAX_INSTANCES:,}.")
        token.work = work
        self._publish_counters(token, work, work.completed)

    def resume(self, token: Token) -> None:
        work = token.work_as(LoopWork)
        if work.enough or work.completed == work.total:
            self._gather_outputs(token)
            self.finish(token)
        elif work.started != work.total and not (self.sequential and work.started > work.completed):
            if not self.sequential:
                # One instance at a time runs to its first wait, then this token's turn comes again.
                token.wake()
            self.add_instance(token)

    def add_instance(self, token: Token) -> Token:
        work = token.work_as(LoopWork)
        index, instance = work.started, super().add_instance(token)
        if self.body.collected_output:
            instance.data[self.body.collected_output] = None
        if self.index_variable:
            instance.data[self.index_variable] = index
        if self.item_variable:
            item = loop_items.item(token, index) if self.collection else index
            instance.data[self.item_variable] = admit(self.item_variable, item)
        self._publish_counters(token, work, work.completed)
        if work.started == work.total:
            loop_items.remove_from(token.data)
        return instance

    def child_leaving(self, token: Token, child: Token) -> None:
        if child.task_spec is not self.body:
            return
        work = token.work_as(LoopWork)
        self._publish_counters(token, work, work.completed + 1)
        if work.started < work.total:
            chains.note_item(child)
        if self.completion_condition is not None and self.completion_condition.evaluate(child):
            work.enough = True
        self.keep_output(token, child)

    def keep_output(self, token: Token, child: Token) -> None:
        if self.body.collected_output:
            kept = token.case.spawn(token, self.collected, apart=self.has_parts(token))
            kept.start_waiting()
            kept.data = {"order": child.id, "value": child.data[self.body.collected_output]}
            if self.keeps_keys:
                kept.data["index"] = child.data.get("loopCounter")

    def _publish_counters(self, token: Token, work: LoopWork, completed: int) -> None:
        begun = work.started if self.sequential else work.total
        counters = {
            "nrOfInstances": work.total,
            "nrOfCompletedInstances": completed,
            "nrOfActiveInstances": begun - completed,
        }
        for name, count in counters.items():
            # Report the write only for a boundary condition, as it can visit every instance.
            if token.data.get(name) != count and self._has_conditional_boundary():
                token.case.note_write(token, name)
            token.data[name] = count
        token.touch()

    def _has_conditional_boundary(self) -> bool:
        return any(listener.trigger.kind == "condition" for listener in self.listeners)

    def _gather_outputs(self, token: Token) -> None:
        if self.output_collection:
            kept = [child.data for child in token.below() if child.task_spec is self.collected]
            kept.sort(key=lambda data: data["order"])
            values = [token.case.read(data["value"]) for data in kept]
            keys = self._keys(token, [data.get("index") for data in kept])
            output = values if keys is None else dict(zip(keys, values, strict=True))
            token.assign(self.output_collection, output)

    def _keys(self, token: Token, places: list[Any]) -> list[str] | None:
        items = self.collection.evaluate(token) if self.keeps_keys and self.collection else None
        if not isinstance(items, dict) or None in places:
            return None
        keys = list(items)
        if not all(type(place) is int and 0 <= place < len(keys) for place in places):
            raise Fault("Its collection or its loopCounter has changed, so an output has no key.")
        return [keys[place] for place in places]

    @staticmethod
    def _count(token: Token, cardinality: Expression) -> int:
        text = to_text(cardinality.evaluate(token)).removesuffix(".0")
        if not (text.isdecimal() and len(text) < 20):
            raise Fault(f"The number of instances must be a whole number, not '{text:.80}'.")
        return int(text)

    @staticmethod
    def items(token: Token, collection: Expression) -> list[Any]:
        items = collection.evaluate(token)
        if isinstance(items, dict):
            return list(items.values())
        if not isinstance(items, list):
            raise Fault(f"The collection {collection.source} is not a list.")
        return items


class ForEach(MultiInstance):
    """Counts from 1, and its output has a place for each item, also for one that was not done."""

    first_counter = 1
    output_element: Expression | None = None

    def child_leaving(self, token: Token, child: Token) -> None:
        if child.task_spec is not self.body:
            return
        work, counter = token.work_as(LoopWork), child.data["loopCounter"]
        if self.output_element is not None and self.output_collection:
            if type(counter) is not int or not 0 < counter <= work.total:
                raise Fault("Its loopCounter has been changed, so its output has no place.")
            value = admit(self.output_collection, self.output_element.evaluate(child))
            kept = token.case.spawn(token, self.collected, apart=self.has_parts(token))
            kept.start_waiting()
            kept.data = {"order": counter, "value": value}
            if token.outputs_so_far is not None:
                token.outputs_so_far[counter - 1] = token.case.read(value)
        if self.completion_condition is None:
            return
        own, done = child.data, work.completed + 1
        child.data = own | {
            "numberOfInstances": work.started if self.sequential else work.total,
            "numberOfActiveInstances": (work.started if self.sequential else work.total) - done,
            "numberOfCompletedInstances": done,
            "numberOfTerminatedInstances": 0,
        }
        try:
            work.enough |= self.completion_condition.evaluate(child)
        finally:
            child.data = own

    def _publish_counters(self, token: Token, work: LoopWork, completed: int) -> None:
        """Only the completion condition sees them."""
        token.touch()

    def _gather_outputs(self, token: Token) -> None:
        if name := self.output_collection:
            token.store({name: admit(name, self.derive(token))}, past_own=True)

    def derive(self, token: Token) -> list[Any]:
        if token.outputs_so_far is None:
            outputs = [None] * token.work_as(LoopWork).total
            for child in token.below():
                if child.task_spec is self.collected:
                    outputs[child.data["order"] - 1] = token.case.read(child.data["value"])
            token.outputs_so_far = outputs
        return token.outputs_so_far

    @staticmethod
    def items(token: Token, collection: Expression) -> list[Any]:
        if not isinstance(items := collection.evaluate(token), list):
            raise Fault(f"The collection {collection.source} is not a list.")
        return items
