"""The time of `amends db upgrade` on a database of the first release.

Run as `python -m benchmarks.upgrade [CASES]`.
"""

import os
import subprocess
import sys
import time
from contextlib import closing
from datetime import timedelta

import sqlalchemy as sa

from amends.models.db.database import Database
from benchmarks import crowd
from tests.cluster.dumps import load
from tests.cluster.make_fixture import FOLDER
from tests.support.postgres import temporary_postgres
from tests.support.server import AMENDS


def fill(url: str, count: int) -> str:
    """With copies of the claims that the first release has stored."""
    with closing(Database(url, "public")) as database:
        load((FOLDER / "people" / "schema-0001.jsonl").read_text(), database)
        with database.write_to_any_schema() as connection:
            as_it_was = sa.MetaData()
            as_it_was.reflect(connection)
            ids = list(connection.scalars(sa.text("SELECT id FROM cases")))
            crowd.copy(connection, ids, count // len(ids) - 1, timedelta(days=9), as_it_was)
        with database.pool.connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
            connection.exec_driver_sql("CHECKPOINT")
        return crowd.described(database)


def main(count: int = 1_000_000) -> None:
    with temporary_postgres(fsync=True) as postgres, postgres.database() as url:
        filled, began = fill(url, count), time.perf_counter()
        environment = os.environ | {"AMENDS_DATABASE_URL": url}
        subprocess.run([*AMENDS, "db", "upgrade"], env=environment, check=True)
        print(f"Upgrading {filled}: {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
