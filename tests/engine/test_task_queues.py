"""A list that is merged from queues equals the one that reading every task gives."""

import random

import pytest

from amends.engine.actors import Actor
from amends.engine.commands import AssignTask, SetPriority
from amends.engine.testing.kit import DEFAULT_START, Kit
from amends.models.db.filters import Filter
from amends.models.db.paging import Cursor
from amends.models.work import task_lists
from tests.support import diagrams as d

PEOPLE = [
    task_lists.Person(
        name, frozenset(groups), covers, frozenset({"desk"}), frozenset(), DEFAULT_START
    )
    for name, groups, covers in [
        ("ann", {"a", "b", "unused"}, ()),
        ("ben", {"Desk"}, ("ann",)),
        ("cy", (), ()),
    ]
]
MEANT_FOR = {
    "one": 'camunda:candidateGroups="a" camunda:dueDate="${due}"',
    "two": 'camunda:candidateGroups="a,b" camunda:candidateUsers="cy"',
    "named": 'camunda:candidateUsers="ann" camunda:dueDate="${due}"',
    "others": 'camunda:candidateGroups="c"',
    "desk": 'camunda:dueDate="${due}"',
    "drawing": "",
    "anyone": "",
}


@pytest.fixture
def kit(database_url):
    lanes = [
        d.tag("lane", d.tag("flowNodeRef", n), id=f"{n}_", name=n) for n in ("desk", "drawing")
    ]
    tasks = [f'<userTask id="{name}" {whose}/>' for name, whose in MEANT_FOR.items()]
    flows = [f'<sequenceFlow id="to_{n}" sourceRef="s" targetRef="{n}"/>' for n in MEANT_FOR]
    body = "".join([d.tag("laneSet", "".join(lanes)), '<startEvent id="s"/>', *tasks, *flows])
    chance = random.Random(1)
    with Kit(database_url=database_url) as kit:
        kit.deploy(d.file(d.tag("process", body, id="p", isExecutable="true")))
        for _ in range(20):
            kit.start("p", variables={"due": f"2040-01-0{chance.randint(1, 3)}T00:00:00Z"})
        for task in chance.sample(kit.steps(), 60):
            kit.execute(
                AssignTask(
                    task.case_id, task.step, chance.choice([Actor("ann"), Actor("dan"), None])
                )
            )
            kit.execute(SetPriority(task.case_id, task.step, chance.randint(49, 51), "Why not."))
        yield kit


def read_all(reader, listing, who):
    def read(position):
        return listing(reader.connection, who, Filter(None, []), position)

    followed = [read(Cursor("", 17))]
    while followed[-1].next:
        followed.append(read(Cursor(followed[-1].next, 17)))
    by_cursor, by_number = (
        [(row.case_id, row.step) for page in pages for row in page.rows]
        for pages in (followed, map(read, (1, 2, 3)))
    )
    assert by_cursor == by_number
    return by_number


def test_queues_change_no_list(kit, monkeypatch):
    lists = task_lists.to_do, task_lists.held, task_lists.of_groups
    with kit.engine.reading() as reader:
        merged = [read_all(reader, listing, who) for listing in lists for who in PEOPLE]
        monkeypatch.setattr(task_lists, "_MAX_QUEUES", 0)
        assert merged == [read_all(reader, listing, who) for listing in lists for who in PEOPLE]
    assert max(map(len, merged)) > 50
