from collections import defaultdict
from pathlib import Path

from tests.spiffarena.differential import compare


def test_the_sample_models_run_as_on_stock_spiffworkflow(shared):
    found = defaultdict(dict)
    for path, verdict, details in compare(shared / "models" / "sample-process-models"):
        found[verdict][Path(path).name] = details[0]
    # SpiffWorkflow 3 cannot read a timer that gives a timedelta, as earlier releases could.
    assert all("'datetime.timedelta' object has no" in each for each in found["differs"].values())
    assert all("no function" in e or "as Python" in e for e in found["refused"].values())
    parsed = sum(map(len, found.values())) - len(found["not parsed at home"])
    assert len(found["refused"]) <= parsed / 10
    assert len(found["same: completed"]) >= parsed * 0.6
