"""amends topic"""

from functools import partial

import click

from amends.cli.support import arguments
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, picked, print_rows, say
from amends.engine.door import Door
from amends.engine.errors import Conflict
from amends.engine.operations import jobs, repeating
from amends.engine.views import topics

command = click.Group()


@command.command("list")
@as_json
def list_topics(as_json: bool) -> None:
    """List the topics that have jobs, are paused, or are declared safe to repeat."""
    with open_door() as door:
        found = [
            each
            for each in _topics(door).values()
            if each.waiting
            or each.running
            or each.failed
            or each.pause
            or each.abandoned_threads
            or each.declared_safe
        ]
    rows = [
        picked(each, "topic", "waiting", "running", "failed", "available_since")
        | picked(each, "abandoned_threads")
        | {"is_declared_safe": each.declared_safe is not None}
        | {name: getattr(each.pause, name, None) for name in ("paused_at", "paused_by", "reason")}
        for each in found
    ]
    headings = "Topic", "Waiting", "Running", "Incidents", "Oldest since", "Hanging", "Safe"
    print_rows(rows, (*headings, "Paused", "By", "Why"), "No topic has jobs.", as_json=as_json)


@command.command()
@click.argument("topic")
@arguments.reason
def pause(topic: str, reason: str) -> None:
    """Hand out no jobs of a topic. They wait, and use up no attempts."""
    with open_door() as door:
        if topic not in _topics(door):
            say(f"Warning: no job has the topic '{topic}' at present.", err=True)
        jobs.pause_topic(door, topic, reason)
    say(f"{topic} is paused.")


@command.command()
@click.argument("topic")
@click.option("--reason", help="Why, for the record.")
def resume(topic: str, reason: str | None) -> None:
    """Hand out a paused topic's jobs again."""
    with open_door() as door:
        if not _topics(door).get(topic, topics.Topic(topic)).pause:
            raise Conflict(f"The topic '{topic}' is not paused.")
        jobs.resume_topic(door, topic, reason)
    say(f"{topic} is running again.")


@command.command("declare-safe")
@click.argument("topic")
@arguments.reason
@click.option("--retry", is_flag=True, help="Also retry the incidents that this explains.")
def declare_safe(topic: str, reason: str, retry: bool) -> None:
    """Let a topic's jobs be repeated after a failure, where their model does not say."""
    with open_door() as door:
        if topic not in _topics(door):
            say(f"Warning: no job has the topic '{topic}' at present.", err=True)
        declared = repeating.declare_safe(door, topic, reason, retry=retry)
    say(f"{topic} is safe to repeat.")
    if retry:
        say(f"{declared.retried} retried, {declared.still_open} still open")
    elif declared.still_open:
        say(f"Open incidents that this explains: {declared.still_open}. Add --retry to retry them.")


@command.command("withdraw-safe")
@click.argument("topic")
@arguments.reason
def withdraw_safe(topic: str, reason: str) -> None:
    """Take that back: a failure of such a job is an incident again."""
    with open_door() as door:
        repeating.withdraw_safe(door, topic, reason)
    say(f"{topic} is no longer safe to repeat.")


@command.command()
@arguments.limit
@as_json
def history(limit: int, as_json: bool) -> None:
    """List who has paused, resumed or declared which topic, newest first."""
    with open_door() as door:
        found = arguments.first_rows(partial(topics.changes, door), limit)
    rows = [picked(each, "at", "topic", "change", "actor", "reason") for each in found]
    headings = "When", "Topic", "What", "By", "Why"
    print_rows(rows, headings, "No topic has been paused.", as_json=as_json)


def _topics(door: Door) -> dict[str, topics.Topic]:
    return {each.topic: each for each in topics.list_topics(door)}
