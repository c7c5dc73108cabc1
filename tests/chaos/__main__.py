"""python -m tests.chaos"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.chaos.run import FULL, SHORT, run

parser = argparse.ArgumentParser(prog="python -m tests.chaos")
parser.add_argument("--short", action="store_true", help="the form that the tests run")
parser.add_argument("--seed", type=int, default=FULL.seed)
parser.add_argument("--guard-off", action="store_true", help="nodes repeat `never` steps")
arguments = parser.parse_args()

form = replace(
    SHORT if arguments.short else FULL, seed=arguments.seed, guard_off=arguments.guard_off
)
folder = Path(tempfile.mkdtemp(prefix="amends-chaos-"))
print(f"{form.cases:,} cases, seed {form.seed}. The nodes' logs are in {folder}.", flush=True)
findings, figures = run(form, folder)
for name, value in figures.items():
    print(f"{name}: {value}")
print(f"\nFindings: {len(findings)}", *findings[:50], sep="\n")
raise SystemExit(bool(findings))
