"""Which version new cases use, and whether there may be new cases at all."""

from amends.engine.actors import NO_LIMITS, Limits
from amends.engine.bpmn import Finding
from amends.engine.deployment.deploying import open_for_cases
from amends.engine.engine import Engine
from amends.engine.errors import Conflict, NotFound
from amends.engine.runtime.process import Process
from amends.engine.transactions.reader import Reader
from amends.models.versions import processes

_LAST_NUMBER = 2**31 - 1


def numbered(reader: Reader, key: str, number: int | None, limits: Limits = NO_LIMITS) -> Process:
    """Without a number, the current version."""
    may_exist = key.isprintable() and limits.has_process(key) and 0 <= (number or 0) <= _LAST_NUMBER
    if may_exist and (process := reader.process(key, number)):
        return process
    which = "process" if number is None else f"version {number} of"
    raise NotFound(f"There is no {which} {key!r:.80}.")


def make_current(engine: Engine, process: Process, by: str | None) -> None:
    """Also revives a retired process. Running cases stay on their versions."""
    database, now = engine.database, engine.clock.now()
    with database.write() as connection:
        database.dialect.lock(connection, "deployment")
        state = processes.states(connection, [process.key])[process.key]
        if state.version_id == process.version_id and not state.retired:
            return  # Or its start timers would count afresh.
        findings: list[Finding] = []
        open_for_cases(database, connection, "", process, engine.settings, by, now, findings)
        if findings:
            raise Conflict(f"Version {process.number} cannot be current. {findings[0].message}")
    engine.wake()


def retire(engine: Engine, key: str, by: str | None) -> None:
    """No case starts any more. Running cases go on, and may still call it."""
    database, now = engine.database, engine.clock.now()
    with database.write() as connection:
        database.dialect.lock(connection, "deployment")
        state = processes.states(connection, [key])[key]
        if not state.retired:
            row = processes.CurrentVersion(key, state.version_id, now, by, retired=True)
            database.dialect.write(connection, [(processes.MAKE_CURRENT, [row])])
            processes.remove_starts(connection, key)
