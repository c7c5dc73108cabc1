"""Each operation, as each kind of principal, through each interface."""

from urllib.parse import urlsplit

import click
import pytest

from amends.cli.main import main
from tests.door.table import TABLE
from tests.door.world import EVERYONE, PEOPLE, is_for_programs, line_of, open_world

# They start a node, need no database, or work on it as a whole.
NO_PRINCIPAL = {"check", "db", "decide", "demo", "init", "serve", "test", "worker"}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        open_world(tmp_path_factory.mktemp("world"), monkeypatch) as world,
    ):
        yield world


def trace_of(world, row, who, call):
    """The tables that a call changed, and what it added to the history. None if it did nothing."""
    world.reset()
    if row.given:
        row.given(world.kit)
    before, known = world.rows(), world.happenings()
    world.send(who, call)
    if world.rows() == before:
        return None
    world.kit.engine.settle()
    tables = sorted(name for name, rows in world.rows().items() if rows != before[name])
    return str((tables, sorted(str(each[2:]) for each in world.happenings() - known)))


def is_shown(world, row, who, call):
    world.reset()
    if row.given:
        row.given(world.kit)
    answer = world.send(who, call)
    return answer is not None and world.filled(row.shows) in answer


@pytest.mark.parametrize("name", TABLE)
def test_every_interface_gives_the_same_verdict(world, name):
    row, wrong = TABLE[name], []
    for who in sorted(EVERYONE):
        verdicts = {}
        for call in (each for each in row.calls if world.can_send(who, each)):
            verdict = (trace_of if row.is_change else is_shown)(world, row, who, call)
            verdicts[verdict] = called = "the kit" if callable(call) else line_of(call)
            if bool(verdict) != (who in row.allowed):
                wrong.append(f"{who} {'got through' if verdict else 'was refused'} by {called}")
        if len(list(filter(None, verdicts))) > 1:
            wrong.append(f"{who} left different traces: {verdicts}")
    assert not wrong, "\n".join(wrong)


def lines(world):
    calls = (call for row in TABLE.values() for call in row.calls if not callable(call))
    return [world.filled(line_of(call)).split() for call in calls]


def test_every_route_is_in_the_table(world):
    match = world.app.url_map.bind("localhost").match
    tried = {
        id(match(urlsplit(path).path, method, return_rule=True)[0])
        for method, path, *_ in lines(world)
        if method != "amends"
    }
    rules = world.app.url_map.iter_rules()
    assert [f"{rule.endpoint} at {rule}" for rule in rules if id(rule) not in tried] == []


def test_every_command_is_in_the_table(world):
    context, commands = click.Context(main), set()
    for name in set(main.list_commands(context)) - NO_PRINCIPAL:
        inner = getattr(main.get_command(context, name), "commands", None)
        commands |= {(name, each) for each in inner} if inner else {(name,)}
    tried = {tuple(line[1:length]) for line in lines(world) for length in (2, 3)}
    assert commands - tried == set()


@pytest.mark.parametrize("name", [name for name, row in TABLE.items() if row.is_change])
def test_a_form_that_is_sent_twice_acts_once_and_answers_alike(world, name):
    row = TABLE[name]
    for call in row.calls:
        line = "" if callable(call) else line_of(call)
        people = sorted(row.allowed & PEOPLE.keys())
        if line.startswith("POST") and not is_for_programs(line) and people:
            world.reset()
            if row.given:
                row.given(world.kit)
            (first, rows), (second, rows_later) = world.send_form_twice(people[0], call)
            assert first[0] < 400
            # A new password, or signing out, has ended the session that sent the form.
            if "/password" not in line:
                assert (second, rows_later) == (first, rows), line
