"""Random nested models, each with an interpreter that knows nothing of flows and tokens.

A block can `draw` itself into a scope, and `run` in an `Oracle`, calling `done` when it is over.
"""

from dataclasses import dataclass, field, replace
from itertools import count

from tests.support import diagrams as d


@dataclass
class Record:
    priority: int
    order: int
    handler: tuple
    claimed: bool = False


@dataclass(eq=False)
class Guard:
    recover: object
    fired: bool = False


@dataclass(frozen=True)
class Place:
    records: list
    indices: frozenset = frozenset()
    guards: tuple = ()
    around: tuple = ()
    """For each activity around it, all the records inside, those left standing too."""

    @property
    def alive(self):
        return not any(guard.fired for guard in self.guards)


@dataclass
class Oracle:
    waiting: list = field(default_factory=list)
    records: list = field(default_factory=list)
    ticket: int = 0
    """The number of the latest completion, which is also that step's result."""

    def open(self):
        return {key: (place, done) for key, place, done in self.waiting if place.alive}

    def complete(self, key):
        _, done = self.open()[key]
        self.waiting = [each for each in self.waiting if each[0] != key]
        self.ticket += 1
        done()

    def fail(self, key):
        guard = self.open()[key][0].guards[-1]
        guard.fired = True
        guard.recover()

    def undo(self, records, place, done):
        left = [record for record in records if not record.claimed]
        if not place.alive:
            return
        if not left:
            done()
            return
        record = max(left, key=lambda record: (record.priority, record.order))
        record.claimed = True
        self.waiting.append((record.handler, Place([]), lambda: self.undo(left, place, done)))


@dataclass
class Activity:
    """A task; with a body, a subprocess or a called process."""

    id: str
    body: object = None
    called: bool = False
    priority: int | None = None
    """None if it has no handler."""
    loop: str | None = None
    times: int = 1
    recovery: object = None

    def draw(self, paths, processes):
        options = {"loop": self._loop()}
        if self.priority is not None:
            options["undo"] = d.user(f"undo_{self.id}")
            options["amends"] = {"undoPriority": self.priority}
        if self.body is None:
            paths.append(d.user(self.id, **options))
        elif self.called:
            processes.append(d.process(f"{self.id}_process", *scope_of(self.body, processes)))
            passed = d.tag("camunda:in", variables="all")
            paths.append(d.call(self.id, f"{self.id}_process", extensions=passed, **options))
        else:
            paths.append(d.sub(self.id, *scope_of(self.body, processes), **options))
        if self.recovery is None:
            return self.id, self.id
        first, last = self.recovery.draw(paths, processes)
        paths.append([d.boundary(f"{self.id}_failed", self.id, d.error()), first])
        paths += [[self.id, d.xor(f"{self.id}_merge")], [last, f"{self.id}_merge"]]
        return self.id, f"{self.id}_merge"

    def _loop(self):
        if self.loop == "standard":
            return d.repeat(maximum=self.times)
        sequential = self.loop == "sequential"
        return self.loop and d.many(self.times, f"index_{self.id}", sequential=sequential)

    def run(self, oracle, place, done):
        guards = (Guard(lambda: self.recovery.run(oracle, place, done)),) if self.recovery else ()
        inside = replace(place, records=[], guards=place.guards + guards)

        def finish():
            place.records.extend(inside.records)
            done()

        def instance(index):
            named = {(f"index_{self.id}", index)} if self.loop in ("parallel", "sequential") else ()
            here = replace(inside, indices=inside.indices.union(named))
            return lambda then: self._run_once(oracle, here, then)

        combine = together if self.loop == "parallel" else in_turn
        combine([instance(index) for index in range(self.times)], finish)

    def _run_once(self, oracle, place, done):
        inside = replace(place, records=[], around=(*place.around, []))

        def finish():
            if self.priority is None:
                place.records.extend(inside.records)
            else:
                for record in inside.around[-1]:
                    record.claimed = True
                handler = (f"undo_{self.id}", place.indices, oracle.ticket)
                record = Record(self.priority, len(oracle.records), handler)
                for records in (oracle.records, place.records, *place.around):
                    records.append(record)
            done()

        if self.body is None:
            oracle.waiting.append(((self.id, place.indices, None), place, finish))
        else:
            self.body.run(oracle, inside, finish)


@dataclass
class Throw:
    id: str

    def draw(self, paths, processes):
        paths.append(d.throw(self.id, d.compensation()))
        return self.id, self.id

    def run(self, oracle, place, done):
        oracle.undo(list(place.records), place, done)


@dataclass
class Chain:
    parts: list

    def draw(self, paths, processes):
        ends = [part.draw(paths, processes) for part in self.parts]
        paths += [[ends[n][1], ends[n + 1][0]] for n in range(len(ends) - 1)]
        return ends[0][0], ends[-1][1]

    def run(self, oracle, place, done):
        in_turn([_starter(part, oracle, place) for part in self.parts], done)


@dataclass
class Split:
    id: str
    gateway: object
    branches: list
    true: list

    def draw(self, paths, processes):
        join = f"{self.id}_join"
        paths += [self.gateway(self.id), self.gateway(join)]
        for branch, is_true in zip(self.branches, self.true, strict=True):
            first, last = branch.draw(paths, processes)
            guard = [] if self.gateway is d.parallel else [d.when(f"${{{str(is_true).lower()}}}")]
            paths += [[self.id, *guard, first], [last, join]]
        return self.id, join

    def run(self, oracle, place, done):
        true = [branch for branch, is_true in zip(self.branches, self.true, strict=True) if is_true]
        taken = {d.parallel: self.branches, d.inclusive: true, d.xor: true[:1]}[self.gateway]
        together([_starter(branch, oracle, place) for branch in taken], done)


def _starter(block, oracle, place):
    return lambda then: block.run(oracle, place, then)


def in_turn(starters, done):
    if starters:
        starters[0](lambda: in_turn(starters[1:], done))
    else:
        done()


def together(starters, done):
    finished = count(1)
    for start in starters:
        start(lambda: next(finished) == len(starters) and done())


def scope_of(block, processes):
    paths = []
    first, last = block.draw(paths, processes)
    return [*paths, [d.start(), first], [last, d.end()]]


def generate(random):
    ids = (f"e{number}" for number in count())

    def task():
        return Activity(next(ids), priority=random.choice([None, 0, 0, 0, 1]))

    def block(depth):
        kind = random.choice(["chain", "split", "scope", "scope", "throw"]) if depth else "task"
        if kind == "chain":
            return Chain([block(depth - 1), block(depth - 1)])
        if kind == "throw":
            # After a task of its own, so that no two throws race within one command.
            return Chain([block(depth - 1), task(), Throw(next(ids))])
        if kind == "split":
            true = random.sample([True, random.random() < 0.5, False], 3)
            gateway = random.choice([d.parallel, d.inclusive, d.xor])
            return Split(next(ids), gateway, [block(depth - 1) for _ in true], true)
        activity = task()
        if kind == "scope":
            activity.body, activity.called = block(depth - 1), random.random() < 0.3
            if activity.called or random.random() < 0.6:
                activity.priority = None
            else:
                # The ticket of this last task tells the handler's runs apart.
                activity.body = Chain([activity.body, task()])
        if random.random() < 0.35:
            activity.loop = random.choice(["parallel", "parallel", "sequential", "standard"])
            activity.times = 2
        if random.random() < 0.3:
            activity.recovery = task()
        return activity

    return Chain([block(3), block(2)])
