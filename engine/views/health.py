"""What load balancers and Prometheus ask."""

from amends.engine.access.principals import Permission
from amends.engine.door import Door, needs
from amends.engine.engine import Engine
from amends.engine.telemetry.metrics import Metrics
from amends.models.db import releases


def why_not_alive(engine: Engine) -> str | None:
    """It does not ask the database: restarting a node would not bring that back."""
    if not engine.writer.is_running:
        return "The engine has stopped."
    if (workers := engine.writer.local_workers) and all(each.is_stuck for each in workers):
        return "Handlers that do not return hold all the threads of every topic."
    return None


def why_not_ready(engine: Engine) -> str | None:
    with engine.database.read() as connection:
        if releases.is_outdated(connection):
            return releases.WHY_OUTDATED
    if down := [each.name for each in engine.broker_links if each.is_needed and not each.is_ready]:
        return f"The broker cannot be used: {', '.join(sorted(down))}."
    return "A commit does not finish." if engine.writer.is_stuck else why_not_alive(engine)


@needs(Permission.READ_METRICS, unlimited=True)
def metrics(_door: Door, collected: Metrics) -> bytes:
    return collected.as_text()
