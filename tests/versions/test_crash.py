"""10,000 waiting claims are migrated by a real server, which is killed halfway."""

from collections import Counter

import sqlalchemy as sa

from amends.engine.commands import CompleteTask
from amends.engine.operations import migrations
from amends.engine.testing.kit import Kit
from amends.engine.views.migrations import show
from amends.models.cases import whole_database
from amends.models.cases.cases import cases
from amends.models.cases.history import history
from amends.models.cases.undo_records import undo_records
from amends.models.versions import version_cases
from amends.models.work.steps import candidates, steps, timers
from amends.samples.claim import services
from tests.support.admin import door
from tests.support.claims import with_one_more_approval
from tests.support.office import CLAIM
from tests.support.server import running_server
from tests.support.waiting import wait_until

CLAIMS = 10_000


def multiply_the_case(database):
    """Copies its rows: running each claim up to its approval would take most of the time."""
    numbers = sa.func.generate_series(1, CLAIMS - 1).table_valued("n").render_derived()
    new_id = sa.func.lpad(sa.cast(numbers.c.n, sa.Text), 26, "0")
    with database.write() as connection:
        for table in (cases, steps, candidates, timers, undo_records):
            columns = [new_id if c.name in ("id", "case_id") else c for c in table.c]
            copies = sa.select(*columns).join_from(table, numbers, sa.true())
            connection.execute(sa.insert(table).from_select(table.c.keys(), copies))


def test_none_is_lost_and_none_skips_the_new_approval(postgres_url, tmp_path):
    with Kit(str(CLAIM), database_url=postgres_url) as kit:
        kit.use(services)
        kit.start("claim", None, {"policyNumber": "P-1", "payee": "Ada Example", "estimate": 900})
        kit.complete("wait_for_report", {"assessedDamage": 1000})
        assert kit.open() == ["approve_claim"]
        target = kit.deploy(with_one_more_approval()).processes[0].version_id
        multiply_the_case(kit.engine.database)

    with running_server(postgres_url, tmp_path) as server:
        engine, plan = server.engine, migrations.Plan("claim", 1, 2)

        def read(query, *arguments):
            with engine.database.read() as connection:
                return query(connection, *arguments)

        def progress():
            return show(door(engine), migration_id)

        assert migrations.dry_run(door(engine, "lead"), plan).fitting == CLAIMS
        migration_id = migrations.start(
            door(engine, "lead"), plan, "Finance releases each payment."
        )
        wait_until(lambda: progress().moved >= CLAIMS / 2, timeout=120)
        server.kill()
        assert read(version_cases.counts, "claim")[target] == progress().moved < CLAIMS
        server.start()
        wait_until(lambda: progress().ended_at, timeout=120)
        server.kill()

        assert (progress().moved, progress().left_behind) == (CLAIMS, 0)
        assert read(version_cases.counts, "claim") == {target: CLAIMS}
        migrated = sa.select(history.c.case_id).where(history.c.kind == "case_migrated")
        entries = Counter(read(lambda connection: connection.scalars(migrated).all()))
        assert (len(entries), entries.total()) == (CLAIMS, CLAIMS)
        approval = {"decision": "approve"}
        waiting = read(whole_database.open_steps)
        engine.execute_all([CompleteTask(row.case_id, row.step, approval) for row in waiting])
        assert Counter(row.element for row in read(whole_database.open_steps)) == {
            "release_payment": CLAIMS
        }
