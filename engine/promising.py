"""Checks a command against the database as it is now, and turns it into a promise.

The check only reads, and never waits for the writer: the caller has a transaction open.
"""

import time
from collections.abc import Callable, Sized
from contextlib import ExitStack
from functools import cache, partial
from typing import Any, NamedTuple

import msgspec

from amends.engine.actors import Actor, no_such_case
from amends.engine.commands import Command, CompleteTask, Receipt, SendMessage, StartCase, Started
from amends.engine.commands.base import Settled
from amends.engine.commands.cases import key_in, not_deployed
from amends.engine.commands.events import check_one_taker, nothing_waits
from amends.engine.commands.promises import (
    Promise,
    PromisedCompletion,
    PromisedMessage,
    PromisedStart,
)
from amends.engine.commands.sweeps import RunFollowUps
from amends.engine.engine import Engine
from amends.engine.errors import Invalid
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime import lifecycle
from amends.engine.runtime.names import new_case_id
from amends.engine.runtime.values import admit_all, plain
from amends.engine.transactions.batch import key_is_taken, retired
from amends.engine.transactions.reader import Reader
from amends.models.cases import cases, messages, promises
from amends.models.versions import processes

_PATIENCE_SECONDS = 5
_WHILE_ANOTHER_NODE_HAS_IT = 0.005


class Promised(NamedTuple):
    result: Any
    """What the caller hears at once."""
    promise: Promise | None
    """None if the request is a repeat, and so nothing is to be done."""


def promise(engine: Engine, by: Actor, command: Command[Any]) -> Promised:
    check: Callable[[Reader, Actor], Promised]
    match command:
        case StartCase():
            check = partial(_start, command)
        case SendMessage():
            check = partial(_message, command)
        case CompleteTask():
            check = partial(_completion, command)
        case Settled(rejection) if rejection:
            raise rejection
        case _:
            raise Invalid(
                "Only a start, a message or a completion with no files joins a transaction."
            )
    now, actor = engine.clock.now(), msgspec.convert(by, Actor, from_attributes=True)

    with ExitStack() as opened:
        # Most checks need only their one statement, and so take no further connection.
        connect = cache(lambda: opened.enter_context(engine.database.read_loosely()))
        return check(Reader(engine.sources, connect, now), actor)


def await_start(engine: Engine, case_id: str) -> bool:
    """Runs the start of this case, if an application has committed one. Gives whether it exists."""
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    while True:
        found = promises.progress_of_start(engine.database, case_id)
        if found.is_started or not found.is_promised or time.monotonic() > give_up_at:
            return bool(found.is_started)
        if not engine.execute(RunFollowUps()):
            time.sleep(_WHILE_ANOTHER_NODE_HAS_IT)


def _start(command: StartCase, reader: Reader, by: Actor) -> Promised:
    name, key, request = command.checked_names()
    values = admit_all(command.variables)
    found = promises.before_a_start(reader.database, name, key, request)
    if found and found.earlier_case:
        return Promised(Started(found.earlier_case, is_new=False), None)
    if found is None:
        raise not_deployed(name, command.version)
    process = reader.version(found.version_id)
    if command.version not in (None, process.number):
        if (chosen := reader.process(name, command.version)) is None:
            raise not_deployed(name, command.version)
        process = chosen
    if found.retired:
        raise retired(process)
    is_taken = found.is_key_taken
    if key is None and (key := key_in(process, values)):
        is_taken = name in cases.key_holders(reader.connection, [key]).get(key, ())
    if key and process.unique_key == "ever":
        is_taken = is_taken or key in cases.used_keys(reader.connection, name, [key])
    if key and is_taken and process.unique_key != "no":
        raise key_is_taken(process, key)
    variables, case_id = plain(values), new_case_id(reader.now)
    lifecycle.starts_for(process, Standalone(variables, reader.now, key))
    ids = case_id, command.request_id, command.version
    promised = PromisedStart(name, key, variables, by, reader.now, *ids)
    return Promised(Started(case_id, is_new=True), promised)


def _message(command: SendMessage, reader: Reader, by: Actor) -> Promised:
    name, key, request = command.checked_names()
    variables = plain(admit_all(command.variables))
    found = promises.before_a_message(reader.database, name, key, request)
    if found.is_repeat:
        return Promised(Receipt("repeated", found.earlier_case), None)
    takers: Sized = range(found.takers)
    if key is None:
        takers = messages.listeners(reader.connection, "message", name, limit=2)
    check_one_taker(takers, name, key)
    if not (key or takers or processes.starts_on(reader.connection, "message", name)):
        raise nothing_waits(name, key)
    promised = PromisedMessage(name, key, variables, by, reader.now, command.message_id)
    return Promised(Receipt("pending"), promised)


def _completion(command: CompleteTask, reader: Reader, by: Actor) -> Promised:
    case_id = command.case_id
    row = promises.before_a_completion(reader.database, case_id) if case_id.isalnum() else None
    if row is None:
        raise no_such_case(case_id)
    command.check(case := reader.restore(row), reader)
    about = case.process.key, case.business_key, plain(admit_all(command.variables))
    task = command.case_id, command.step, command.seen
    return Promised(None, PromisedCompletion(*about, by, reader.now, *task))
