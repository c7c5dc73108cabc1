import pytest

from amends.engine.background import Background
from amends.engine.commands import StartCase
from amends.engine.operations import doctor
from tests.cluster.payments import Bank, wait_for_completion
from tests.cluster.saves import settings_of_saves
from tests.support.admin import door
from tests.support.diagrams import catch, job, line, model, timer


def test_cases_pass_between_nodes_behind_transaction_pooling(pooled_url, open_node):
    starter, worker, bank = open_node(pooled_url), open_node(pooled_url), Bank()
    starter.deploy([model(line(catch("wait", timer("PT0.1S")), job("pay", "never")))])
    with Background(starter), Background(worker, bank.handlers):
        started = [starter.execute(StartCase("p", str(n))).case_id for n in range(40)]
        wait_for_completion(starter, *started)
    assert (sorted(bank.paid), doctor.examine(door(starter)).findings) == (sorted(started), [])
    left_behind = (
        "SELECT (SELECT count(*) FROM pg_prepared_statements),"
        " (SELECT count(*) FROM pg_listening_channels()), current_setting('enable_seqscan')"
    )
    for _ in range(8):
        with starter.database.read() as connection:
            assert connection.exec_driver_sql(left_behind).one() == (0, 0, "on")


def test_saves_use_their_indexes_behind_transaction_pooling(pooled_url, open_node):
    assert settings_of_saves(open_node(pooled_url), "enable_seqscan") == {"off"}


@pytest.mark.parametrize("is_pooled", [False, True], ids=["direct", "pooled"])
def test_a_session_sets_its_own_formats_and_durability(
    is_pooled, request, postgres, postgres_url, open_node
):
    for setting in (
        "DateStyle = 'German, DMY'",
        "TimeZone = 'Pacific/Kiritimati'",
        "standard_conforming_strings = off",
        "extra_float_digits = -15",
        "bytea_output = escape",
        "synchronous_commit = off",
        "amends.throwaway = off",
    ):
        postgres.execute(f"ALTER DATABASE {postgres_url.rpartition('/')[2]} SET {setting}")
    postgres.configure(fsync="on")
    request.addfinalizer(lambda: postgres.configure(fsync="off"))
    node = open_node(request.getfixturevalue("pooled_url") if is_pooled else postgres_url)
    assert settings_of_saves(node, "synchronous_commit") == {"on"}
    for _ in range(8):
        with node.database.read() as connection:
            read = "SELECT '2030-01-02 03:04+00'::timestamptz, 0.1234567::float8, '\\n'"
            moment, number, text = connection.exec_driver_sql(read).one()
        assert (moment.isoformat(), number, text) == ("2030-01-02T03:04:00+00:00", 0.1234567, "\\n")
    assert doctor.examine(door(node)).findings == []
