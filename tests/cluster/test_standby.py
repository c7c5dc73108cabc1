"""Trends and exports read from a standby, and never show anything else for it."""

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from amends.cli.main import main
from amends.engine.commands import StartCase
from amends.engine.views import trends
from amends.models.cases import holds
from amends.models.db import standby as standby_module
from amends.models.db.database import Database
from amends.models.db.standby import Standby
from amends.webapp import create_app
from tests.support import diagrams as d
from tests.support.admin import create_user, door, sign_in
from tests.support.ports import free_port

MODEL = d.model(d.line(d.user("ask")))


class Reports:
    def __init__(self, node, standby_url):
        self.node, self.cases, self._asked = node, 0, []
        node.standby = Standby(Database(standby_url), node.database)
        node.deploy([MODEL])
        create_user(node, "lead", roles=["lead"])
        self.client = create_app(node).test_client()
        sign_in(self.client, node, "lead")
        sa.event.listen(
            node.standby.database.pool,
            "after_cursor_execute",
            lambda _connection, _cursor, statement, *_: self._asked.append(statement),
        )

    def come_from_the_standby(self):
        """Whichever server answers, they must show a case that has only just been started."""
        self.node.execute(StartCase("p", f"key-{self.cases}"))
        self.cases += 1
        self._asked.clear()
        assert trends.total(trends.read(door(self.node), "p", 7).days).started == self.cases
        for path in ("/exports/cases.csv", "/exports/steps.csv", "/trends/started"):
            assert self.client.get(path).text.count("key-") == self.cases
        read = {name in " ".join(self._asked) for name in ("daily_figures", "cases", "steps")}
        [all_or_none] = read
        return all_or_none


def test_reports_use_a_standby_only_while_it_is_a_true_copy(own_postgres, open_node, monkeypatch):
    monkeypatch.setattr(standby_module, "REST_SECONDS", 0)
    node = open_node(own_postgres.url("postgres"))
    with own_postgres.standby() as standby:
        own_postgres.configure(synchronous_standby_names="")
        reports = Reports(node, standby.url("postgres"))
        monkeypatch.setattr(standby_module, "CATCH_UP_SECONDS", 60)
        assert reports.come_from_the_standby()

        def crash_midway(connection):
            standby.crash()
            return connection.exec_driver_sql("SELECT pg_is_in_recovery()").scalar()

        assert node.standby.read(crash_midway) is False
        assert not reports.come_from_the_standby()
        standby.start()
        assert reports.come_from_the_standby()

        monkeypatch.setattr(standby_module, "CATCH_UP_SECONDS", 0.01)
        standby.execute("SELECT pg_wal_replay_pause()")
        assert not reports.come_from_the_standby()
        standby.promote()
        assert not reports.come_from_the_standby()
    with node.database.read() as connection:
        assert holds.state(connection).restores == 0


def test_the_standby_of_another_server_is_not_read(own_postgres, postgres_url, open_node, caplog):
    with own_postgres.standby() as stranger:
        reports = Reports(open_node(postgres_url), stranger.url("postgres"))
        assert not reports.come_from_the_standby()
    assert caplog.text.count("does not follow this primary") == 1


@pytest.mark.parametrize(
    ("standby", "exit_code"),
    [("postgresql://u:s3cret@127.0.0.1:{port}/db", 0), ("sqlite:///a.db", 1), ("u:s3cret", 1)],
)
def test_a_command_checks_the_url_but_needs_no_standby(postgres_url, standby, exit_code):
    env = {
        "AMENDS_DATABASE_URL": postgres_url,
        "AMENDS_STANDBY_URL": standby.format(port=free_port()),
    }
    result = CliRunner().invoke(main, ["case", "list"], env=env, catch_exceptions=False)
    assert (result.exit_code, "AMENDS_STANDBY_URL" in result.output) == (exit_code, exit_code == 1)
    assert "s3cret" not in result.output
