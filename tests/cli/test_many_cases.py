import json
from decimal import Decimal

from tests.support.diagrams import line, model, user


def test_start_and_cancel_many(amends, deploy):
    deploy(model(line(user("check"))))
    rows = [{"key": f"k{n}", "id": f"r{n}", "variables": {"price": 0.1}} for n in range(201)]
    lines = "\n".join(map(json.dumps, rows))
    broken = f'{lines}\n{{"kee": 1}}'
    assert "Line 202" in amends("case", "start-many", "p", "-", stdin=broken, exit_code=1)
    first = amends("case", "start-many", "p", "-", "--json", stdin=lines)["started"]
    assert [each["is_new"] for each in first] == [True] * 201
    assert amends("case", "show", "k7", "--json")["variables"] == {"price": Decimal("0.1")}

    more = f'{lines}\n\n{{"key": "k0"}}'
    again = amends("case", "start-many", "p", "-", "--json", stdin=more, exit_code=1)
    assert again["started"] == [each | {"is_new": False} for each in first]
    assert list(again["refused"]) == ["line 203"]

    cancel = "case", "cancel-many", "-", "--undo", "--reason", "A wrong file"
    assert "'unknown'" in amends(*cancel, stdin="k0\nunknown", exit_code=1)
    assert "2 cancelled, 0 refused" in amends(*cancel, stdin=f"k0\n{first[1]['case_id']}\n")
    states = [amends("case", "show", key, "--json")["state"] for key in ("k0", "k1", "k2")]
    assert states == ["compensated", "compensated", "active"]
