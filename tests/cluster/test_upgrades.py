import json
from contextlib import closing
from datetime import timedelta
from decimal import Decimal

import pytest

from amends.engine.commands import CompleteJob, ResumeCase, SetVariables, UndoCase
from amends.engine.operations import doctor, holds
from amends.engine.operations.signing_in import with_password, with_token
from amends.engine.runtime.effects import StepKind
from amends.engine.runtime.names import attempt_id
from amends.engine.testing import Kit
from amends.engine.testing.kit import DEFAULT_START
from amends.engine.views.cases import find
from amends.migrations import own_schema, upgrades
from amends.models.cases import whole_database
from amends.models.cases.cases import cases
from amends.models.db.database import Database
from tests.cluster.dumps import load
from tests.cluster.make_fixture import FOLDER, LETTER, PRESENT
from tests.support.admin import change_user

TOPICS = "each flaky pay ship charge refund paused undo_a0 undo_a1 undo_a2 undo_b0 undo_b1 undo_b2"


def opened(dump, url):
    is_older = json.loads(dump.partition("\n")[0])["schema"] < own_schema.FIRST_REVISION
    with closing(Database(url, "public" if is_older else "amends")) as database:
        load(dump, database)
    with closing(Database(url)) as database:
        upgrades.upgrade(database)
    return Kit(database_url=url, clock=DEFAULT_START + timedelta(minutes=3))


def cases_by_process(kit):
    with kit.engine.database.read() as connection:
        return {row.process_key: row for row in connection.execute(cases.select())}


def test_this_release_has_stored_a_database_with_every_kind_of_step(tmp_path):
    with opened(PRESENT.read_text(), f"sqlite:///{tmp_path / 'amends.db'}") as kit:
        assert {step.kind for step in kit.steps()} == set(StepKind)
        with kit.engine.database.read() as connection:
            counts = whole_database.row_counts(connection)
    assert all(counts[name] for name in ("case_parts", "case_values", "undo_records", "messages"))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.jsonl")), ids=lambda path: path.stem)
def test_every_stored_database_opens_and_its_cases_finish(path, database_url):
    with opened(path.read_text(), database_url) as kit:
        assert doctor.examine(kit.door).findings == []
        holds.release_all(kit.door, "It is loaded from a dump.")
        ids, jobs = {key: row.id for key, row in cases_by_process(kit).items()}, []

        def note(job):
            jobs.append((job.topic, dict(job.variables)))

        for step in kit.steps():
            if step.element in ("ship", "charge"):
                kit.execute(CompleteJob(attempt_id(step.case_id, step.step, step.attempt)))
        kit.use(dict.fromkeys([*TOPICS.split(), "undo_c0"], note))
        for task in ("check", "prepare", "slow", "in_call"):
            kit.complete(task)
        for name, key in (("report", "receive"), ("offer", "message"), ("bid", "gateway")):
            kit.message(name, key)
        kit.signal("go")
        kit.resolve("pay", "done")
        kit.resolve("compute", "retry", {"missing": 1})
        kit.execute(SetVariables(ids["condition"], {"ready": True}))
        kit.execute(ResumeCase(ids["suspended"]))
        kit.execute(UndoCase(ids["finished"]))
        kit.advance("P1D")

        assert {key: row.state for key, row in cases_by_process(kit).items()} == (
            dict.fromkeys([*ids, "scheduled"], "completed")
            | dict.fromkeys(["cancelling", "finished"], "compensated")
        )
        assert (list(kit.steps()), doctor.examine(kit.door).findings) == ([], [])
        assert kit.engine.variables(ids["kept"])["news"] == "early"

    def seen(prefix, name):
        return [variables[name] for topic, variables in jobs if topic.startswith(prefix)]

    undone = [seen(f"undo_{letter}", "reference") for letter in "abc"]
    assert undone == [["a1", "a0"], ["b1", "b0"], ["c0"]]
    assert sorted(seen("each", "item")) == list(range(1, 20))
    others = sorted(topic for topic, _ in jobs if not topic.startswith(("undo_", "each")))
    assert others == ["flaky", "paused", "refund"]
    assert set(seen("", "letter")) == {LETTER}
    assert set(map(repr, seen("", "amount"))) == {repr(Decimal("10000.10"))}


def test_the_people_and_tokens_of_the_first_release_go_on_working(database_url):
    """Its twins 'ada' and 'Ada' have passwords. She took one task, and was given another."""
    hers, tool = [
        "amends_EXIsky4Cf8PFEzmGOCfFRVxWC-Cg9UpSFz0GUU0ixTA",
        "amends_w0Vplg7NW2kBwdTYA32Rw2yp12eBlipulqO2yj40D_8",
    ]
    with opened((FOLDER / "people" / "schema-0001.jsonl").read_text(), database_url) as kit:
        engine = kit.engine
        for name in ("ada", "Ada"):
            for typed in (name, "ADA"):
                assert with_password(engine, typed, f"the password of {name}", "").name == name
        assert with_password(engine, "ada", "the password of Ada", "") is None
        assert with_token(engine, hers).groups == {"clerks"}
        program = with_token(engine, tool)
        assert (program.person, program.names_people) == ("admin", False)
        assert program.processes == {"claim", "gone"}
        change_user(engine, "Ada", groups=["Clerks", "leads"])
        change_user(engine, "ada", groups=[])
        keys = {row.id: row.business_key for row in find(kit.door, 1).rows}
        holders = {keys[row.case_id]: row.assignee for row in kit.steps()}
        assert holders == {"taken": None, "given": "ada"}


def test_what_the_first_release_had_yet_to_send_is_sent(database_url):
    """Its follow-ups, in the shapes in which it wrote them."""
    dump = (FOLDER / "schema-0001-format-1.jsonl").read_text()
    rows = [row for row in map(json.loads, dump.splitlines()) if isinstance(row, list)]
    waits = {row["name"]: row for table, row in rows if table == "subscriptions"}
    sender, common = waits["bid"]["case_id"], {"variables": {"sum": 1.10}, "by": None}
    offer, thrown = waits["offer"], common | {"from_case": sender}
    message = {"type": "message", "message_id": None, "keep": True, **thrown}
    commands = [
        {"type": "signal", "name": "go", "key": None, **thrown},
        message | {"name": "report", "key": "receive", "to_case": None},
        message | {"name": "bid", "key": None, "to_case": sender},
        {"type": "deliver", "case_id": offer["case_id"], "step": offer["step"], **common},
    ]
    for number, command in enumerate(commands, 1):
        row = {"id": number, "command": json.dumps(command), "sender": command.get("from_case")}
        dump += json.dumps(["follow_ups", row | {"case_id": command.get("case_id")}]) + "\n"
    with opened(dump, database_url) as kit:
        kit.engine.settle()
        sums = [kit.engine.variables(waits[n]["case_id"])["sum"] for n in waits]
    assert sums == [Decimal("1.1")] * 4
