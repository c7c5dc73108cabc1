from dataclasses import replace

import pytest

from tests.chaos.run import SHORT, run
from tests.support.programs import NO_POSTGRES, find_postgres

pytestmark = pytest.mark.skipif(find_postgres() is None, reason=NO_POSTGRES)


def test_nothing_is_lost_or_done_twice_while_the_cluster_breaks(tmp_path):
    findings, figures = run(SHORT, tmp_path)
    assert findings == []
    for fault in (
        "nodes killed",
        "nodes frozen",
        "failovers",
        "restores",
        "messages and signals sent in order",
        "commits whose acknowledgement was cut off",
        "answers of services dropped",
        "API replies dropped",
        "API requests repeated",
    ):
        assert figures[fault] > 0, fault


def test_the_checker_finds_double_payments_once_never_steps_are_repeated(tmp_path):
    findings, _ = run(replace(SHORT, cases=80, rounds=0, guard_off=True), tmp_path)
    assert findings
    assert all("its payment was requested 2 times" in finding for finding in findings), findings
