"""Seeded random models in which steps are undone, interrupted and repeated."""

from itertools import count

from tests.support import diagrams as d

DEEPEST = 2


class RandomSaga:
    """`handlers` has the jobs that can be undone; `around`, the undoable subprocesses of each."""

    def __init__(self, rng, key):
        self._rng, self._numbers, self._called = rng, count(1), []
        self.key = key
        self.never, self.handlers, self.around = set(), set(), {}
        order = rng.choice(["reverse", "reverse", "parallel"])
        main = d.process(key, *self._scope(0, ()), amends={"compensation": order})
        self.file = d.file(main, *self._called, name=f"{key}.bpmn")

    def _id(self, kind):
        return f"{kind}{next(self._numbers)}"

    def _chance(self, share):
        return self._rng.random() < share

    def _scope(self, depth, around, *, in_transaction=False):
        beside, path = [], [d.start(self._id("start"))]
        for _ in range(self._rng.randint(1, 3) + (depth == 0)):
            path += self._block(depth, around, beside)
        ends = [None, None, None, d.terminate, d.compensation()] + [d.cancel] * 4 * in_transaction
        path.append(d.end(self._id("end"), self._rng.choice(ends)))
        if self._chance(0.2):
            trigger = self._rng.choice([d.timer("PT8M"), d.error()])
            interrupting = "error" in trigger.text or self._chance(0.5)
            steps = self._throw(), d.end()
            beside.append(d.event_sub(self._id("on"), trigger, *steps, interrupting=interrupting))
        return [path, *beside]

    def _block(self, depth, around, beside):
        if self._chance(0.15):
            return [self._throw()]
        if self._chance(0.1):
            return [d.receive(self._id("wait"), "news")]
        if self._chance(0.2):
            fork, join = self._id("fork"), self._id("join")
            beside.append([fork, self._activity(depth, around, beside), join])
            return [d.parallel(fork), self._activity(depth, around, beside), d.parallel(join)]
        return [self._activity(depth, around, beside)]

    def _throw(self):
        return d.throw(self._id("throw"), d.compensation(waits=self._chance(0.8)))

    def _activity(self, depth, around, beside):
        rng = self._rng
        loops = [d.many(2), d.many(2, sequential=True), d.many(3, until="${true}")]
        loop = rng.choice([*loops, d.repeat(maximum=2)]) if self._chance(0.25) else None
        if depth < DEEPEST and self._chance(0.35):
            built = self._subprocess(depth + 1, around, beside, loop)
        else:
            name = self._id("job")
            undo = self._handler(name) if self._chance(0.8) else None
            exhausted = "GAVE_UP" if self._chance(0.3) else None
            built = self._job(name, loop=loop, undo=undo, amends={"exhaustedError": exhausted})
            self.around[name] = around
        for trigger in (d.timer(rng.choice(["PT1M", "PT7M"])), d.error()):
            if self._chance(0.3):
                after = [self._throw()] if self._chance(0.5) else []
                beside.append([d.boundary(self._id("caught"), built.id, trigger), *after, d.end()])
        return built

    def _subprocess(self, depth, around, beside, loop):
        name, kind = self._id("sub"), self._rng.choice(["sub", "transaction", "call"])
        undo = self._handler(name) if self._chance(0.2) else None
        around = (*around, name) if undo else around
        paths = self._scope(depth, around, in_transaction=kind == "transaction")
        if kind == "call":
            self._called.append(d.process(f"{self.key}_{name}", *paths))
            return d.call(name, f"{self.key}_{name}", loop=loop, undo=undo)
        if kind == "transaction":
            beside.append([d.boundary(self._id("cancelled"), name, d.cancel), d.end()])
        return getattr(d, kind)(name, *paths, loop=loop, undo=undo)

    def _handler(self, name):
        self.handlers.add(name)
        handler = self._job(f"undo_{name}")
        return d.sub(self._id("around"), d.line(handler)) if self._chance(0.2) else handler

    def _job(self, name, amends=None, **keywords):
        repeat = self._rng.choice(["safe", "never"])
        if repeat == "never":
            self.never.add(name)
        return d.job(name, repeat, {"retry": "PT1M", **(amends or {})}, **keywords)
