"""python -m tests.chaos"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.chaos import broker
from tests.chaos.run import FULL, SHORT, run
from tests.support.postgres import temporary_postgres
from tests.support.rabbitmq import temporary_rabbitmq

parser = argparse.ArgumentParser(prog="python -m tests.chaos")
parser.add_argument("--short", action="store_true", help="the form that the tests run")
parser.add_argument("--seed", type=int, default=FULL.seed)
parser.add_argument("--guard-off", action="store_true", help="nodes repeat `never` steps")
parser.add_argument("--broker", action="store_true", help="trips over RabbitMQ, which is killed")
arguments = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="amends-chaos-"))
print(f"Seed {arguments.seed}. The logs are in {folder}.", flush=True)
if arguments.broker:
    size = broker.SHORT if arguments.short else broker.FULL
    with (
        temporary_postgres(fsync=not arguments.short) as postgres,
        postgres.database() as url,
        temporary_rabbitmq() as rabbitmq,
    ):
        findings, figures = broker.run(
            rabbitmq, url, folder, **size, seed=arguments.seed, guard_off=arguments.guard_off
        )
else:
    form = SHORT if arguments.short else FULL
    findings, figures = run(
        replace(form, seed=arguments.seed, guard_off=arguments.guard_off), folder
    )
for name, value in figures.items():
    print(f"{name}: {value}")
print(f"\nFindings: {len(findings)}", *findings[:50], sep="\n")
raise SystemExit(bool(findings))
