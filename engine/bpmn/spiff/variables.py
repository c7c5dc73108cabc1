"""Finds the steps whose variables would not be what they are in SpiffArena.

There, each parallel branch has its own copy, and a date stays a date from one script to the next.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from amends.engine.bpmn.nodes import Document, Node
from amends.engine.bpmn.spiff.usage import Usage, usage_of
from amends.engine.runtime.migration import paths
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.gateways import InclusiveGateway, ParallelGateway
from amends.engine.runtime.specs.loops import MultiInstance
from amends.engine.runtime.specs.subprocesses import CallActivity

_MOST_NAMED = 5
ByVariable = dict[str, list[Element]]


def check_variables(documents: Mapping[Process, Document]) -> None:
    """For all that is deployed together, as a call counts as what the called process does."""
    ours = {process.key: process for process in documents if documents[process].is_spiff}
    own = {each: usage_of(each) for process in ours.values() for each in process.elements.values()}
    calls = {each: each.called.source for each in own if isinstance(each, CallActivity)}
    whole = {key: _shared(process, own) for key, process in ours.items()}
    direct: dict[Element, Usage] = {call: _total([own[call]]) for call in calls}
    given: defaultdict[str, set[str]] = defaultdict(set)
    for call in calls:
        for key in _reached_by(call, ours):
            direct[call].add(whole[key])
            given[key] |= whole[call.process.key].writes
    usages, unknown = own | direct, {call for call in calls if calls[call] not in ours}
    for key, process in ours.items():
        _Check(documents[process], process, usages, given[key], unknown).run()


def _total(usages: Iterable[Usage]) -> Usage:
    total = Usage()
    for each in usages:
        total.add(each)
    return total


def _shared(process: Process, usages: Mapping[Element, Usage]) -> Usage:
    """What a caller can notice of it."""
    total = _total(usages[each] for each in process.elements.values())
    if outputs := process.interface.outputs:
        total.writes &= {*outputs}
        total.not_json &= {*outputs}
    if inputs := process.interface.inputs:
        total.reads &= {*inputs}
        total.computes_with &= {*inputs}
    return total


def _reached_by(call: CallActivity, processes: Mapping[str, Process]) -> list[str]:
    found, pending = [], [call]
    while pending:
        if (key := pending.pop().called.source) in processes and key not in found:
            found.append(key)
            pending += [e for e in processes[key].elements.values() if isinstance(e, CallActivity)]
    return found


class _Check:
    def __init__(
        self,
        document: Document,
        process: Process,
        usages: Mapping[Element, Usage],
        given: set[str],
        unknown_calls: set[CallActivity],
    ) -> None:
        self._document, self._given, self._unknown_calls = document, given, unknown_calls
        self._usages = {each: usages[each] for each in process.elements.values()}
        scopes = {each.scope for each in self._usages}
        data_objects = {name for scope in scopes for name, _ in scope.initial_variables}
        self._writers: ByVariable = defaultdict(list)
        for element, usage in self._usages.items():
            if not element.keeps_writes:
                for name in usage.writes - data_objects:  # Those are shared at home too.
                    self._writers[name].append(element)

    def run(self) -> None:
        self._check_dates()
        for element in self._usages:
            for fork, apart in _forks(element):
                self._check_branches(fork, apart)
            if isinstance(element, MultiInstance) and not element.sequential:
                self._check_instances(element)

    def _node(self, element: Element) -> Node:
        return self._document.by_id.get(element.bpmn_id, self._document.root)

    def _check_dates(self) -> None:
        readers: ByVariable = defaultdict(list)
        for element, usage in self._usages.items():
            for name in usage.computes_with:
                readers[name].append(element)
        for element, usage in self._usages.items():
            for name in sorted(usage.not_json):
                # What happens within a called process is reported there.
                is_call = isinstance(element, CallActivity)
                if others := [e for e in readers[name] if not (is_call and e is element)]:
                    self._node(element).warn(
                        f"It leaves a date, a duration or a set in {name}, which is used in "
                        f"{_labels(others)}. Here a date or duration is text by then, and a set "
                        "is not kept.",
                        "Read a date with datetime.fromisoformat(). Keep a duration as a number, "
                        "and a set as a list.",
                    )

    def _check_branches(self, fork: Element, apart: Mapping[Element, int]) -> None:
        users: ByVariable = defaultdict(list)
        for element in apart:
            for name in self._usages[element].reads | self._usages[element].writes:
                users[name].append(element)
        clashes: ByVariable = {}
        for name in sorted(users.keys() & self._writers.keys()):
            inside = [each for each in self._writers[name] if each in apart]
            written = {apart[each] for each in inside}
            beside = [each for each in users[name] if any(not apart[each] & w for w in written)]
            if beside or (inside and self._has_an_older_value(name, inside, fork)):
                clashes[name] = [*inside, *beside]
        self._report(fork, clashes)
        if unknown := [each for each in apart if each in self._unknown_calls]:
            self._node(fork).warn(
                "Its branches share their variables here, and each has a copy in SpiffArena. "
                f"Whether that matters is not known for {_labels(unknown)}.",
                "Check this file together with the processes that it calls.",
            )

    def _has_an_older_value(self, name: str, writers: list[Element], fork: Element) -> bool:
        """If so, another branch's copy of that value can win at SpiffWorkflow's join."""
        if name in self._given or all(name in self._usages[each].reads for each in writers):
            return True
        others = {*self._writers[name]}.difference(writers)
        return bool(others and others - paths.ahead_of(fork, has_begun=False, may_loop=False))

    def _check_instances(self, loop: MultiInstance) -> None:
        inside = set() if loop.body.keeps_writes else paths.with_inside(loop.body)
        total = _total(self._usages[each] for each in inside)
        local = {loop.item_variable, loop.body.collected_output}
        names = sorted((total.writes & total.reads & self._writers.keys()) - local)
        self._report(loop, {n: [e for e in self._writers[n] if e in inside] for n in names})

    def _report(self, fork: Element, clashes: ByVariable) -> None:
        if clashes:
            names = _listed(clashes)
            steps = _labels(each for elements in clashes.values() for each in elements)
            self._node(fork).warn(
                "Its branches share their variables here, and each has a copy in SpiffArena. "
                f"So {names} can come out differently: see {steps}.",
                "Let each branch set variables of its own, and combine them after the join.",
            )


def _forks(element: Element) -> Iterator[tuple[Element, dict[Element, int]]]:
    """Where branches begin, and their elements. Two with no bit in common can run together."""
    if isinstance(element, ParallelGateway | InclusiveGateway):
        flows = element.flows if isinstance(element, InclusiveGateway) else element.outgoing
        if len(flows) > 1:
            yield element, paths.until_they_meet([[flow.target] for flow in flows])
    for listener in element.listeners + element.catchers:
        if listener.interrupting:
            continue
        if listener.subprocess is None:
            onward = [flow.target for flow in element.outgoing]
            apart = paths.until_they_meet([onward, [listener.event]])
            yield listener.event, apart | dict.fromkeys(paths.with_inside(element), 1)
        else:
            starts = [*element.scope.start_events, *element.scope.implicit_starts]
            yield listener.subprocess, paths.until_they_meet([starts, [listener.subprocess]])


def _labels(elements: Iterable[Element]) -> str:
    return _listed(sorted({f"'{each.label}'" for each in elements}))


def _listed(names: Iterable[str]) -> str:
    found = list(names)
    return ", ".join(found[:_MOST_NAMED]) + (", …" if len(found) > _MOST_NAMED else "")
