import pytest

from amends.engine.operations import migrations
from amends.engine.testing.kit import Kit
from amends.engine.views.migrations import show
from amends.models.cases import history, whole_database
from tests.support.admin import door


class Workbench(Kit):
    """A kit whose process is `p`."""

    def plan(self, source=1, target=2, **steps):
        return migrations.Plan("p", source, target, steps)

    def migrate(self, source=1, target=2, **steps):
        """Gives the migration's row, having checked that the dry run foretold it."""
        plan, before = self.plan(source, target, **steps), self.rows()
        tried = migrations.dry_run(door(self.engine, "lead"), plan)
        assert self.rows() == before
        migration_id = migrations.start(door(self.engine, "lead"), plan, "A better model.")
        self.advance("PT0S")
        row = show(self.door, migration_id)
        assert (row.state, row.total, row.moved) == ("finished", tried.total, tried.fitting)
        self.causes = [each.cause for each in tried.misfits]
        return row

    def moves(self, *versions, **steps):
        assert self.migrate(*versions, **steps).left_behind == 0, self.causes

    def misfit(self, *versions, **steps):
        """The cause for which the one case is left untouched."""
        before = self.of_cases()
        assert self.migrate(*versions, **steps).moved == 0
        assert self.of_cases() == before
        return self.causes[0]

    def read(self, query, *arguments):
        with self.engine.database.read() as connection:
            return query(connection, *arguments)

    def rows(self):
        return self.read(whole_database.all_rows)

    def of_cases(self):
        return {name: rows for name, rows in self.rows().items() if "migration" not in name}

    def step(self, element):
        return next(row for row in self.steps() if row.element == element)

    def history(self, kind):
        return [row for row in self.read(history.of_case, self.first_case) if row.kind == kind]


@pytest.fixture
def kit():
    with Workbench() as kit:
        yield kit


@pytest.fixture
def kit_on_each_database(database_url):
    with Workbench(database_url=database_url) as kit:
        yield kit
