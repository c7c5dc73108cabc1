"""The front door. Every operation and view takes a `Door`: an engine, and who is asking."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from msgspec.structs import replace

from amends.client.values import encode
from amends.engine import promising
from amends.engine.access.principals import Permission, Principal, Requirement
from amends.engine.access.visibility import Viewer
from amends.engine.commands import Command, on_behalf_of
from amends.engine.commands.base import Settled
from amends.engine.commands.once import Key, KeyReused, Once, decoder_of
from amends.engine.commands.promises import PromisedStart
from amends.engine.commands.typed import WithTypes
from amends.engine.engine import Engine
from amends.engine.errors import NotFound, Rejected
from amends.engine.runtime.values import Types
from amends.engine.transactions.batch import KEEP_REPLAYS
from amends.models.cases import promises, replays
from amends.models.db.joining import Step

__all__ = ["Door", "Key", "decoder_of", "needs", "requirement_of"]

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


@dataclass(frozen=True)
class Door:
    """Interfaces only make one and pass it on. Its methods are for operations and views."""

    engine: Engine
    by: Principal
    key: Key | None = None
    """An idempotency key: a repeated request gets the first answer, and changes nothing."""
    types: Types | None = None
    """Of the variables that come with the request."""
    promised: list[Step] | None = None
    """If given, a command is only checked, and added here for the caller's own transaction."""

    @contextmanager
    def reading(self) -> Iterator[Viewer]:
        with self.engine.reading() as reader:
            yield Viewer(reader, self.by)

    def report(self, read: Callable[[Viewer], R]) -> R:
        """A long read, on the standby if there is one. It may run twice."""
        engine = self.engine
        if engine.standby is None:
            with self.reading() as viewer:
                return read(viewer)
        now = engine.clock.now()
        return engine.standby.read(lambda each: read(Viewer(engine.reader(each, now), self.by)))

    def run(self, command: Command[R], shape: Any = None) -> R:
        """`shape` is the type of the result, as which a repeated request reads it back."""
        if self.promised is not None:
            result, promise = promising.promise(self.engine, self.by, command)
            if promise is not None:
                dialect = self.engine.database.dialect
                new_case = promise.case_id if isinstance(promise, PromisedStart) else None
                self.promised.append(promises.add(dialect, encode(promise), new_case))
            return cast("R", result)
        if self.types:
            command = WithTypes(command, self.types)
        if self.key is not None:
            command = Once(command, self.key, shape)
        return self.engine.execute(on_behalf_of(self.by, command))

    def run_on(self, case_id: str, command: Command[R], shape: Any = None) -> R:
        """Staff must first see the case: the command's refusal could name a task and its holder."""
        if not self.by.oversees:
            with self.reading() as viewer:
                viewer.case(case_id)
        return self.run(command, shape)

    def run_each(
        self, commands: Sequence[Command[R]], shape: Any = None, *unkeyed: Command[Any]
    ) -> list[R | Rejected]:
        """Each stands alone, so a batch that was cut short goes on where it stopped."""
        if self.promised is not None:
            return [self._outcome(each) for each in commands]
        if self.types:
            commands = [WithTypes(each, self.types) for each in commands]
        if (key := self.key) is not None:
            commands = [Once(each, replace(key, part=n), shape) for n, each in enumerate(commands)]
        sent = [on_behalf_of(self.by, each) for each in (*commands, *unkeyed)]
        outcomes = self.engine.execute_all(sent)
        for outcome in outcomes:
            if isinstance(outcome, KeyReused):
                raise outcome
        return outcomes

    def _outcome(self, command: Command[R]) -> R | Rejected:
        try:
            return self.run(command)
        except Rejected as rejection:
            return rejection

    def write(
        self,
        change: Callable[[Viewer], R],
        shape: Any = None,
        *,
        lock: str | None = None,
        stored: Callable[[R], R] = lambda result: result,
    ) -> R:
        """A change to something other than a case, in one transaction with its key's record.

        `change` must not run a command: on SQLite, that would wait for this transaction.
        `stored` takes secrets out of the result that a repeated request gets.
        """
        database, now, key = self.engine.database, self.engine.clock.now(), self.key
        with database.one_write() as connection:
            if key is not None:
                database.dialect.lock(connection, f"replays.{key.digest}")
                found = replays.find_and_forget(connection, now - KEEP_REPLAYS, [key.digest])
                if (earlier := key.earlier(found.get(key.digest, {}))) is not None:
                    return cast("R", decoder_of(shape)(earlier))
            if lock is not None:
                database.dialect.lock(connection, lock)
            result = change(Viewer(self.engine.reader(connection, now), self.by))
            if key is not None:
                database.dialect.write(connection, [(replays.ADD, [key.row(stored(result), now)])])
        return result

    def has_come(self, error: NotFound) -> bool:
        """Whether the missing case exists after all: its start may just have been committed."""
        case_id = error.absent_case
        if self.promised is not None or not (case_id and case_id.isalnum()):
            return False
        return promising.await_start(self.engine, case_id)

    def run_made(
        self, items: Iterable[T], make: Callable[[T], Command[R]], shape: Any = None
    ) -> list[R | Rejected]:
        """As `run_each`, where an item may be refused before it has become a command."""
        commands: list[Command[R]] = []
        for item in items:
            try:
                commands.append(make(item))
            except Rejected as rejection:
                commands.append(Settled(rejection))
        return self.run_each(commands, shape)


def needs(
    permission: Permission, *, unlimited: bool = False
) -> Callable[[Callable[Concatenate[Door, P], R]], Callable[Concatenate[Door, P], R]]:
    """Marks an operation or a view, which then refuses everyone who lacks the permission."""
    requirement = Requirement(permission, unlimited)

    def guard(function: Callable[Concatenate[Door, P], R]) -> Callable[Concatenate[Door, P], R]:
        @wraps(function)
        def guarded(door: Door, /, *arguments: P.args, **options: P.kwargs) -> R:
            requirement.check(door.by)
            try:
                return function(door, *arguments, **options)
            except NotFound as error:
                if not door.has_come(error):
                    raise
            return function(door, *arguments, **options)

        vars(guarded)["requirement"] = requirement
        return guarded

    return guard


def requirement_of(operation: Callable[..., Any]) -> Requirement:
    """So that an interface can refuse a request before it reads the rest."""
    return cast("Requirement", vars(operation)["requirement"])
