from copy import deepcopy
from datetime import UTC, datetime
from decimal import Decimal

import pytest

VARIABLES = {
    "n": 3,
    "amount": Decimal("100.10"),
    "name": "Ada Lovelace",
    "nothing": None,
    "yes": True,
    "items": [1, 2, 3],
    "order": {"id": "A-1", "lines": [{"price": Decimal("9.90")}]},
}


class Variables:
    business_key = "order-7"
    case_id = "case-1"
    now = datetime(2030, 1, 31, 9, tzinfo=UTC)

    def __init__(self):
        self.values = deepcopy(VARIABLES)
        self.assigned = {}
        self.assigned_locally = {}
        self.assign = self.assigned.__setitem__
        self.assign_local = self.assigned_locally.__setitem__

    def unassign(self, name):
        self.assigned[name] = "(removed)"

    def lookup(self, name):
        return self.values[name]

    def names(self):
        return self.values


@pytest.fixture
def context():
    variables = Variables()
    yield variables
    assert {name: variables.values[name] for name in VARIABLES} == VARIABLES
