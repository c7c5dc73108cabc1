"""Bytes and transactions for each case on PostgreSQL: python -m benchmarks.footprint [CASES]"""

import sys
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa

from amends.engine.engine import Engine
from amends.engine.feed.positions import end_of_feed
from amends.engine.writing.commit import Commit
from benchmarks.contenders.with_amends import Contender
from tests.support.postgres import temporary_postgres

_NOW = sa.text(
    "SELECT pg_current_wal_insert_lsn() - '0/0', "
    "(SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables)"
)


def log_and_tables(engine: Engine) -> tuple[int, int]:
    with engine.database.read() as connection:
        log, tables = connection.execute(_NOW).one()
    return int(log), int(tables)


def measure(url: str, workload: str, cases: int, callers: int) -> None:
    contender, commits = Contender(url, workload), []
    engine = contender.engine

    def count(commit: Commit) -> None:
        if commit.batch.effects.cases:
            commits.append(len(commit.batch.effects.history))

    engine.writer.watchers += (count,)
    log_before, tables_before = log_and_tables(engine)
    run = contender.run_case_alone if callers == 1 else contender.run_case
    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(lambda _: run(), range(cases)))
    contender.wait_for_all()
    contender.steps_run()
    end_of_feed(engine.database)
    log, tables = log_and_tables(engine)
    contender.close()
    print(
        f"{workload:>8}, {callers:>2} callers: {len(commits) / cases:.2f} commits, "
        f"{sum(commits) / cases:.0f} history entries, {(log - log_before) / cases:,.0f} B of WAL, "
        f"{(tables - tables_before) / cases:,.0f} B on disk"
    )


def main(cases: int) -> None:
    print(f"For each of {cases:,} cases:")
    with temporary_postgres() as server:
        for workload in ("straight", "saga", "human"):
            for callers in (1, 32):
                with server.database() as url:
                    measure(url, workload, cases, callers)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
