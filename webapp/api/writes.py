"""Runs a request's writes: within the caller's limits, and once for each Idempotency-Key."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from flask import request
from msgspec.structs import replace

from amends.client.values import encode
from amends.engine.commands import Command, within
from amends.engine.commands.once import Key, KeyReused, Once, decoder_of
from amends.engine.errors import Rejected
from amends.engine.runtime.names import checked_name
from amends.engine.transactions.batch import KEEP_REPLAYS
from amends.models.cases import replays
from amends.webapp.context import engine, user

R = TypeVar("R")
KEY_HEADER = "Idempotency-Key"


def given_key() -> str | None:
    given = request.headers.get(KEY_HEADER)
    return None if given is None else checked_name(f"The header {KEY_HEADER}", given)


def request_key() -> Key | None:
    if (key := given_key()) is None:
        return None
    caller = user()
    # The key is stored only as a digest, so it salts the fingerprint of a body with a password.
    fingerprint = hashlib.sha256(encode([key, request.method, request.full_path]))
    if request.mimetype == "multipart/form-data":  # Its boundary differs from try to try.
        for _, file in request.files.items(multi=True):
            fingerprint.update(encode([file.filename, hashlib.sha256(file.read()).hexdigest()]))
            file.seek(0)
    else:
        fingerprint.update(request.get_data())
    digest = hashlib.sha256(encode([caller.credential or caller.name, key])).hexdigest()
    return Key(digest, fingerprint.hexdigest())


def write(command: Command[R], shape: Any = None) -> R:
    """`shape` is the type of the command's result."""
    if key := request_key():
        command = Once(command, key, shape)
    return engine().execute(within(user().limits, command))


def write_is_first(command: Command[None]) -> bool:
    """False for a repeat, which gets the mark that the first has stored."""
    if key := request_key():
        command = Once(command, key, bool, lambda _: True)
    return engine().execute(within(user().limits, command)) is None


def keyed(commands: Sequence[Command[R]], key: Key | None, shape: Any) -> list[Command[R]]:
    """Each item has its own record, so a batch that was cut short goes on where it stopped."""
    if key is None:
        return list(commands)
    return [Once(each, replace(key, part=n), shape) for n, each in enumerate(commands)]


def write_all(commands: Sequence[Command[R]]) -> list[R | Rejected]:
    """For commands that are `keyed`. Each stands alone."""
    limits = user().limits
    outcomes = engine().execute_all([within(limits, each) for each in commands])
    for outcome in outcomes:
        if isinstance(outcome, KeyReused):
            raise outcome
    return outcomes


def write_outside_cases(
    change: Callable[[], R], shape: Any = None, stored: Callable[[R], R] = lambda result: result
) -> R:
    """For what is no command: `change` shares a transaction with the record of its key.

    It must not run a command or open a `batch`: on SQLite, that would wait for this transaction.
    """
    if (key := request_key()) is None:
        return change()
    database, now = engine().database, engine().clock.now()
    with database.one_write() as connection:
        database.dialect.lock(connection, f"replays.{key.digest}")
        found = replays.find_and_forget(connection, now - KEEP_REPLAYS, [key.digest])
        if (earlier := key.earlier(found.get(key.digest, {}))) is not None:
            return cast("R", decoder_of(shape)(earlier))
        result = change()
        database.dialect.write(connection, [(replays.ADD, [key.row(stored(result), now)])])
    return result
