import pytest

from amends.engine.background import Background
from amends.engine.commands import SendSignal
from amends.engine.errors import Unavailable
from amends.engine.writing import lost_commits
from amends.models.db.database import Database
from tests.cluster.payments import (
    PAYMENT,
    Bank,
    incidents_of,
    start,
    start_when_back,
    states,
    wait_for_completion,
)
from tests.support.proxy import running_proxy
from tests.support.waiting import wait_until


def driver_options(url):
    pool = Database(url).pool
    return pool.dialect.create_connect_args(pool.url)[1]


@pytest.mark.parametrize(
    ("hosts", "host", "port"),
    [
        ("a:1,b:2", "a,b", "1,2"),
        ("a,b:2,c", "a,b,c", "5432,2,5432"),
        ("[::1]:1,127.0.0.1:2", "::1,127.0.0.1", "1,2"),
        ("a:1", "a", 1),
    ],
)
def test_a_url_may_list_hosts(hosts, host, port):
    options = driver_options(f"postgresql://me:x,y%40z@{hosts}/name?sslmode=require")
    names = "host", "port", "password", "dbname", "sslmode", "target_session_attrs"
    assert [options[n] for n in names] == [host, port, "x,y@z", "name", "require", "read-write"]


def test_a_connection_probes_its_server_unless_the_url_says_otherwise(postgres_url, open_node):
    with open_node(f"{postgres_url}?keepalives_idle=77").database.read() as connection:
        options = connection.connection.driver_connection.info.get_parameters()
    assert (options["keepalives_idle"], options["tcp_user_timeout"]) == ("77", "15000")


def test_a_node_goes_on_after_the_database_has_crashed(own_postgres, open_node):
    node, bank = open_node(own_postgres.url("postgres")), Bank()
    node.deploy([PAYMENT])
    before = start(node)
    own_postgres.crash()
    with pytest.raises(Unavailable):
        start(node)
    with Background(node, bank.handlers):
        own_postgres.start()
        after = start_when_back(node)
        wait_for_completion(node, before, after)
    assert sorted(bank.paid) == sorted([before, after])


@pytest.mark.parametrize("lost", ["request", "answer"])
@pytest.mark.parametrize("earlier", [0, 1], ids=["in a transaction", "in one statement"])
def test_a_commit_that_is_cut_off_counts_once_and_its_job_runs(
    own_postgres, open_node, lost, earlier
):
    with running_proxy(own_postgres.port) as proxy:
        node, bank = open_node(own_postgres.url("postgres", proxy.port)), Bank()
        node.deploy([PAYMENT])
        with Background(node, bank.handlers):
            before = [start(node) for _ in range(earlier)]
            wait_for_completion(node, *before)
            proxy.losses.append(lost)
            case = start(node)
            wait_for_completion(node, case)
        assert (proxy.lost, bank.paid) == ({lost: 1}, [*before, case])
        assert (set(states(node)), incidents_of(node, case)) == ({*before, case}, [])


def test_a_statement_that_was_given_up_for_lost_cannot_commit_later(own_postgres, open_node):
    with running_proxy(own_postgres.port) as proxy:
        node = open_node(own_postgres.url("postgres", proxy.port))
        node.deploy([PAYMENT])
        first = start(node)
        proxy.losses.append("late")
        second = start(node)
        proxy.lets_late_one_pass.set()
        wait_until(lambda: proxy.lost)
        assert set(states(node)) == {first, second}


@pytest.mark.parametrize("is_replicated", [True, False])
def test_the_promoted_standby_decides_about_a_commit_that_was_cut_off(
    own_postgres, open_node, is_replicated
):
    primary = own_postgres
    with primary.standby() as standby, running_proxy(primary.port) as proxy:
        # The standby comes first, so the node has to pass over it.
        node, bank = open_node(primary.url("postgres", standby.port, proxy.port)), Bank()
        node.deploy([PAYMENT])
        if not is_replicated:
            primary.configure(synchronous_standby_names="")
            standby.configure(primary_conninfo="")
            wait_until(lambda: not primary.execute("SELECT count(*) FROM pg_stat_replication"))
        proxy.after_loss = lambda: (primary.crash(), standby.promote())
        with Background(node, bank.handlers):
            proxy.losses.append("answer")
            case = start(node)
            wait_for_completion(node, case)
        assert (proxy.lost, list(states(node)), bank.paid) == ({"answer": 1}, [case], [case])


def test_a_commit_stays_open_if_no_server_can_be_asked(own_postgres, open_node, monkeypatch):
    monkeypatch.setattr(lost_commits, "_LONGEST_SECONDS", 0.2)
    with running_proxy(own_postgres.port) as proxy:
        node = open_node(own_postgres.url("postgres", proxy.port))
        node.deploy([PAYMENT])
        proxy.after_loss = own_postgres.crash
        proxy.losses.append("answer")
        with pytest.raises(Unavailable, match="outcome is open"):
            start(node)
        own_postgres.start()
        assert len(states(node)) == 1


def test_a_node_leaves_a_server_that_has_become_read_only(own_postgres, open_node):
    primary = own_postgres
    with primary.standby() as standby:
        node = open_node(primary.url("postgres", primary.port, standby.port))
        node.deploy([PAYMENT])
        before = start(node)
        primary.configure(default_transaction_read_only="on")
        standby.promote()
        after = start(node)
        assert standby.execute("SELECT array_agg(id) FROM cases") in (
            [before, after],
            [after, before],
        )
        assert primary.execute("SELECT array_agg(id) FROM cases") == [before]


@pytest.mark.parametrize("lost", ["request", "answer"])
def test_a_signal_whose_commit_is_cut_off_is_stored_once(own_postgres, open_node, lost):
    with running_proxy(own_postgres.port) as proxy:
        node = open_node(own_postgres.url("postgres", proxy.port))
        node.execute(SendSignal("first"))
        proxy.losses.append(lost)
        node.execute(SendSignal("second"))
        assert (proxy.lost, own_postgres.execute("SELECT count(*) FROM signals")) == ({lost: 1}, 2)
