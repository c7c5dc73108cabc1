"""mypy checks this file as it would a user's. An `ignore` that is not needed fails too."""

from dataclasses import dataclass
from decimal import Decimal
from typing import assert_type

import msgspec
import pydantic

from amends.client import Job, handler


class Order(pydantic.BaseModel):
    total: Decimal


@dataclass(frozen=True)
class Receipt:
    reference: str


class Label(msgspec.Struct):
    text: str


@handler("plain")
def plain(job: Job) -> dict[str, int]:
    return {"attempt": job.attempt}


@handler("pay")
async def pay(order: Order, job: Job) -> Receipt:
    return Receipt(f"{job.idempotency_key} {order.total}")


@handler("label")
def label(receipt: Receipt) -> Label | Order | None:
    return Label(receipt.reference)


@handler("wrong")  # type: ignore[type-var]
def returns_text(job: Job) -> str:
    return job.id


@handler("wrong-too")  # type: ignore[type-var]
async def returns_a_list(job: Job) -> list[str]:
    return [job.id]


async def calls_keep_their_types() -> None:
    assert_type(await pay(Order(total=Decimal(1)), Job.for_test()), Receipt)
    await pay(Job.for_test(), Job.for_test())  # type: ignore[arg-type]
