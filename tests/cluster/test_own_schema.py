"""The PostgreSQL schema of Amends, beside an application's tables."""

from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

from amends import migrations
from amends.engine.commands import StartCase
from amends.engine.engine import Engine
from amends.engine.operations import doctor, signing_in
from amends.migrations import upgrades
from amends.models.cases import holds, whole_database
from amends.models.db.database import Database
from tests.cluster.dumps import load
from tests.cluster.make_fixture import FOLDER
from tests.support.admin import door
from tests.support.diagrams import line, model, user

FIRST_RELEASE = (FOLDER / "schema-0001-format-1.jsonl").read_text()


@pytest.fixture(params=["postgres_url", "pooled_url"])
def url(request):
    return request.getfixturevalue(request.param)


def run(url, statement):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(statement)
        return [row[0] for row in cursor] if cursor.description else None


def tables_in(url, schema):
    return run(url, f"SELECT tablename FROM pg_tables WHERE schemaname = '{schema}' ORDER BY 1")


def install_first_release(url):
    with closing(Database(url, "public")) as old:
        load(FIRST_RELEASE, old)


def test_it_runs_beside_tables_of_the_same_names(url, postgres, postgres_url, open_node):
    postgres.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET search_path = public")
    theirs = ["cases", "installation", "tokens", "users"]
    run(postgres_url, ";".join(f"CREATE TABLE {name} (theirs int)" for name in theirs))
    node = open_node(url)
    node.deploy([model(line(user("a")))])
    node.execute(StartCase("p"))
    assert signing_in.with_token(node, "amends_unknown") is None
    assert tables_in(url, "public") == theirs
    assert run(url, "SELECT count(*) FROM amends.cases") == [1]
    assert {run(url, "SHOW search_path")[0] for _ in range(8)} == {"public"}


def test_the_upgrade_moves_the_tables_of_amends_and_no_others(url, open_node):
    install_first_release(url)
    run(url, "CREATE TABLE orders (id int); CREATE TABLE sessions (id int)")
    [cases] = run(url, "SELECT count(*) FROM cases")
    with closing(Database(url)) as database:
        with pytest.raises(migrations.UnfitDatabase, match=r"schema 0001.*amends db upgrade"):
            migrations.prepare(database)
        assert tables_in(url, "amends") == []
        upgrades.upgrade(database)
    node = open_node(url)
    node.execute(StartCase("task", "new"))
    with node.database.read() as connection:
        counts = whole_database.row_counts(connection)
        assert (counts["cases"], holds.count(connection)) == (cases + 1, 0)
    assert doctor.examine(door(node)).findings == []
    assert tables_in(url, "public") == ["orders", "sessions"]
    # What the old release reads. It refuses a revision that it does not know.
    assert run(url, "SELECT version_num FROM public.amends_schema") == ["0008"]


def test_an_upgrade_that_fails_moves_nothing(postgres_url):
    install_first_release(postgres_url)
    before = tables_in(postgres_url, "public")
    run(postgres_url, "CREATE SCHEMA amends; CREATE TABLE amends.draft_files (id int)")
    with closing(Database(postgres_url)) as database, pytest.raises(sa.exc.ProgrammingError):
        upgrades.upgrade(database)
    assert tables_in(postgres_url, "public") == before


def test_installations_in_different_schemas_are_apart(postgres_url, open_node):
    first = open_node(postgres_url)
    first.deploy([model(line(user("a")))])
    install_first_release(postgres_url)
    with pytest.raises(migrations.UnfitDatabase, match="AMENDS_DATABASE_SCHEMA=public"):
        migrations.prepare(first.database)
    with Engine(Database(postgres_url, "public")) as second:
        upgrades.upgrade(second.database)
        migrations.prepare(first.database)
        first.execute(StartCase("p"))
    assert run(postgres_url, "SELECT count(*) FROM public.cases WHERE process_key = 'p'") == [0]


def test_a_role_that_may_not_make_the_schema_hears_the_cure(postgres, postgres_url, request):
    postgres.execute("CREATE ROLE guest LOGIN PASSWORD 'guest'")
    request.addfinalizer(lambda: postgres.execute("DROP ROLE guest"))
    url = f"postgresql://guest:guest@{postgres_url.partition('@')[2]}"
    refused = pytest.raises(migrations.UnfitDatabase, match="CREATE SCHEMA amends AUTHORIZATION")
    with closing(Database(url)) as database, refused:
        migrations.prepare(database)


@pytest.mark.parametrize("name", ["", "Amends", 'a"b', "pg_x", "1a", "a" * 51, "a\n"])
def test_an_odd_name_is_refused(name):
    with pytest.raises(ValueError, match="schema's name"):
        Database("postgresql://localhost/any", name)
