import pytest
from click.testing import CliRunner

from amends.cli.main import main


def doctor(url):
    result = CliRunner(env={"AMENDS_DATABASE_URL": url}).invoke(main, ["doctor"])
    return result.exit_code, result.output


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_another_encoding_is_refused_with_its_cure(postgres, encoding):
    with postgres.database(f"ENCODING {encoding} TEMPLATE template0") as url:
        code, said = doctor(url)
    assert (code, f"encoding {encoding}" in said, "--encoding=UTF8" in said) == (1, True, True)


def test_a_server_without_fsync_is_refused_unless_its_data_may_be_lost(postgres, postgres_url):
    assert doctor(postgres_url)[0] == 0
    name = postgres_url.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} SET amends.throwaway = off")
    code, said = doctor(postgres_url)
    assert (code, "Set fsync = on" in said) == (1, True)
