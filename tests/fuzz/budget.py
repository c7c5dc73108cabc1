"""How long the fuzzers run. FUZZ_SCALE=100 makes it a hundred times as long."""

import os

from hypothesis import HealthCheck, settings


def examples(count):
    return settings(
        max_examples=count * int(os.environ.get("FUZZ_SCALE", "1")),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
