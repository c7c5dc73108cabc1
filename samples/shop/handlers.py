"""They only write to the shop's tables, so each runs exactly once, with no idempotency key."""

from dataclasses import dataclass

from sqlalchemy.ext.asyncio import AsyncSession

from amends import BusinessError, handler
from amends.samples.shop.tables import Item, Order, Session


@dataclass
class Placed:
    number: int


@handler("reserve-stock", transaction=Session.begin, concurrency=4)
async def reserve_stock(session: AsyncSession, placed: Placed) -> None:
    order = await session.get_one(Order, placed.number)
    item = await session.get(Item, order.item, with_for_update=True)
    if item is None or item.in_stock < order.quantity:
        raise BusinessError("OUT_OF_STOCK")
    item.in_stock -= order.quantity
    order.status = "reserved"


@handler("release-stock", transaction=Session.begin, concurrency=4)
async def release_stock(session: AsyncSession, placed: Placed) -> None:
    order = await session.get_one(Order, placed.number)
    item = await session.get_one(Item, order.item, with_for_update=True)
    item.in_stock += order.quantity
    order.status = "cancelled"


@dataclass
class Outcome(Placed):
    status: str


@handler("close-order", transaction=Session.begin, concurrency=4)
async def close_order(session: AsyncSession, outcome: Outcome) -> None:
    order = await session.get_one(Order, outcome.number)
    order.status = outcome.status
