"""amends topic"""

from typing import Any

import click

from amends.cli.support import arguments
from amends.cli.support.environment import open_engine, operator
from amends.cli.support.output import as_json, print_json, print_table, say
from amends.engine.commands import PauseTopic, ResumeTopic
from amends.engine.engine import Engine
from amends.engine.errors import Conflict
from amends.models.work import overview, topics

_IDLE = {
    "waiting": 0,
    "running": 0,
    "failed": 0,
    "available_since": None,
    "paused_at": None,
    "paused_by": None,
    "reason": None,
}

command = click.Group()


@command.command("list")
@as_json
def list_topics(as_json: bool) -> None:
    """List the topics that have jobs, or are paused."""
    with open_engine() as engine:
        found = list(_topics(engine).values())
    if as_json:
        print_json(found)
    else:
        headings = "Topic", "Waiting", "Running", "Incidents", "Oldest since", "Paused", "By", "Why"
        print_table(headings, [list(each.values()) for each in found], "No topic has jobs.")


@command.command()
@click.argument("topic")
@arguments.reason
def pause(topic: str, reason: str) -> None:
    """Hand out no jobs of a topic. They wait, and use up no attempts."""
    with open_engine() as engine:
        if topic not in _topics(engine):
            say(f"Warning: no job has the topic '{topic}' at present.", err=True)
        engine.execute(PauseTopic(topic, reason, operator()))
    say(f"{topic} is paused.")


@command.command()
@click.argument("topic")
def resume(topic: str) -> None:
    """Hand out a paused topic's jobs again."""
    with open_engine() as engine:
        if not _topics(engine).get(topic, {}).get("paused_at"):
            raise Conflict(f"The topic '{topic}' is not paused.")
        engine.execute(ResumeTopic(topic))
    say(f"{topic} is running again.")


def _topics(engine: Engine) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    with engine.reading() as reader:
        for row in (*topics.paused(reader.connection), *overview.job_counts(reader.connection)):
            found.setdefault(row.topic, {"topic": row.topic, **_IDLE}).update(row._asdict())
    return found
