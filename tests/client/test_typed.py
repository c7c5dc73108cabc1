import asyncio
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import partial, wraps
from pathlib import Path
from uuid import UUID

import msgspec
import pydantic
import pytest

from amends.client import Job, answers, handler
from amends.client.signatures import prepare_all
from amends.client.values import checked
from amends.engine.testing import Kit
from tests.support.diagrams import job, line, model

ID = UUID(int=7)
EXACT = Decimal("1234567890123456789.10")
ORDER = {"id": str(ID), "total": EXACT, "due": "2030-01-07", "speed": "fast", "rates": [0.5]}


class Speed(Enum):
    FAST = "fast"


def fields():
    kinds = {"id": UUID, "total": Decimal, "due": date, "speed": Speed, "rates": list[float]}
    return {"__annotations__": kinds, "__module__": __name__}


ORDERS = [
    type("Order", (pydantic.BaseModel,), fields() | {"model_config": {"extra": "forbid"}}),
    type("Order", (pydantic.BaseModel,), fields(), strict=True),
    pydantic.dataclasses.dataclass(type("Order", (), fields())),
    dataclass(type("Order", (), fields())),
    type("Order", (msgspec.Struct,), fields(), forbid_unknown_fields=True),
]


def answer(function, variables=None):
    return answers.call(prepare_all({"t": function})["t"].call, Job.for_test(variables))


@pytest.mark.parametrize(
    "kind", ORDERS, ids=["pydantic", "strict", "its dataclass", "dataclass", "struct"]
)
def test_a_model_is_filled_and_stored_and_a_misfit_names_its_field(kind):
    def echo(order: kind):
        assert (order.id, order.total, order.speed, order.rates) == (ID, EXACT, Speed.FAST, [0.5])
        assert order.due == date(2030, 1, 7)
        return order

    stored = checked("", answer(echo, ORDER | {"other": 1}).variables)[0]
    assert stored == ORDER

    def nest(order: kind):
        return {"nested": [order]}

    assert checked("", answer(nest, ORDER).variables)[0] == {"nested": [ORDER]}
    assert prepare_all({"t": echo})["t"].terms.variables == tuple(ORDER)
    for wrong, field in ((ORDER | {"rates": ["high"]}, "rates"), ({"id": str(ID)}, "total")):
        failure = answer(echo, wrong)
        assert (failure.outcome, failure.retry) == ("not-done", False)
        assert failure.cause.startswith("Nothing was done")
        assert field in failure.cause


def test_aliases_strictness_and_models_inside_others():
    class Payee(pydantic.BaseModel, strict=True):
        account: UUID = pydantic.Field(alias="accountId")
        city: str = pydantic.Field(validation_alias=pydantic.AliasPath("address", "city"))

    @dataclass
    class Transfer:
        payee: Payee

    def pay(payee: Payee, job, *, transfer: Transfer):
        return {"same": payee == transfer.payee, "attempt": job.attempt, "transfer": transfer}

    payee = {"accountId": ID, "address": {"city": "Graz"}}
    assert checked("", answer(pay, payee | {"payee": payee}).variables)[0] == {
        "same": True,
        "attempt": 1,
        "transfer": {"payee": {"accountId": str(ID), "city": "Graz"}},
    }


def test_an_error_inside_the_handler_is_no_misfit():
    def pay(order: ORDERS[0]):
        ORDERS[0].model_validate({})

    assert answer(pay, ORDER).outcome == "unknown"


def supplying(function):
    return wraps(function)(lambda job: function(job, Speed))


def passing(function):
    @wraps(function)
    def wrapper(*given, **named):
        return function(*given, **named)

    return wrapper


def with_settings(job, settings: ORDERS[3]):
    return None


def annotated(work: "not_imported.Job", spare=1) -> "Unknown":  # noqa: F821
    return None


@pytest.mark.parametrize(
    "function",
    [
        lambda j: None,
        annotated,
        print,
        supplying(with_settings),
        partial(with_settings, settings=1),
    ],
)
def test_a_handler_that_takes_the_job_is_called_with_nothing_between(function):
    assert prepare_all({"t": function})["t"].call is function


def test_a_decorator_does_not_hide_a_model():
    assert answer(passing(with_settings), {}).retry is False


def test_signatures_that_cannot_be_filled_are_refused():
    def hidden(order: "Missing"): ...  # noqa: F821

    @handler("t", variables=["id"])
    def starved(order: ORDERS[3]): ...

    def single(amount: Decimal): ...

    for function, cause in ((hidden, "'Missing'"), (starved, "'total'"), (single, "'amount'")):
        with pytest.raises(ValueError, match=cause):
            prepare_all({"t": function})


def test_a_job_for_a_test_has_variables_as_amends_gives_them():
    one, other = Job.for_test({"amount": 0.1, "id": ID}, attempt=2), Job.for_test()
    assert (one.variables, one.attempt) == ({"amount": Decimal("0.1"), "id": str(ID)}, 2)
    assert one.idempotency_key != other.idempotency_key


def test_handlers_need_no_pydantic():
    code = "import sys, amends.client.signatures; assert 'pydantic' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_in_the_kit_a_misfit_stops_at_once_and_a_corrected_retry_goes_on():
    async def pay(order: ORDERS[0]):
        await asyncio.sleep(0)
        return {"receipt": order.id, "speed": order.speed}

    async def in_an_async_test():
        with Kit(model(line(job("pay", "never", amends={"exhaustedError": "GONE"})))) as kit:
            kit.use({"pay": pay})
            kit.start("p", variables=ORDER | {"total": "much"})
            [cause] = kit.incident_causes()
            assert "Nothing was done: the variables do not fit Order. total: " in cause
            kit.resolve("pay", "retry", {"total": 5})
            assert (kit.state, kit.variables["receipt"]) == ("completed", str(ID))

    asyncio.run(in_an_async_test())


def test_a_failed_test_shows_the_incident_and_its_traceback(tmp_path):
    (tmp_path / "test_it.py").write_text(
        textwrap.dedent(
            """
        from tests.support.diagrams import job, line, model

        def pay(job):
            return job.variables["amuont"]

        def test_it(amends_kit):
            amends_kit.deploy(model(line(job("pay", "never"))))
            amends_kit.use({"pay": pay})
            amends_kit.start("p")
            assert amends_kit.state == "completed"
        """
        )
    )
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "amends.cli.pytest_plugin",
        "--show-capture=no",
    ]
    more = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(Path(__file__).parents[2])}
    shown = subprocess.run(
        command, cwd=tmp_path, env=os.environ | more, capture_output=True, text=True, check=False
    ).stdout
    assert "incident at pay: KeyError: 'amuont'" in shown
    assert 'return job.variables["amuont"]' in shown


def test_a_uuid_an_enum_or_a_date_may_be_a_key():
    stored, _ = checked("by", {ID: 1, Speed.FAST: 2, date(2030, 1, 7): 3})
    assert stored == {str(ID): 1, "fast": 2, "2030-01-07": 3}
    with pytest.raises(ValueError, match="two keys that are the same"):
        checked("by", {ID: 1, str(ID): 2})
    with pytest.raises(ValueError, match="key that is not text"):
        checked("by", {1: 1})
