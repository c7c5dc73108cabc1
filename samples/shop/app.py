"""uvicorn amends.samples.shop.app:app"""

import os
import secrets
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, HTTPException, Request
from fastapi import Path as InPath
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from amends import AsyncAmends, Person
from amends.samples.shop import handlers
from amends.samples.shop.tables import DATABASE_URL, Item, Order, Session, Table, engine

_STOCK = [{"name": "lamp", "in_stock": 100}, {"name": "piano", "in_stock": 1}]
_MANAGER = b"Basic " + b64encode(f"manager:{os.environ['SHOP_PASSWORD']}".encode())

amends = AsyncAmends(DATABASE_URL, handlers=[handlers], name="shop")


@asynccontextmanager
async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
    async with engine.begin() as connection:
        await connection.run_sync(Table.metadata.create_all)
        await connection.execute(insert(Item).values(_STOCK).on_conflict_do_nothing())
    async with amends:
        await amends.deploy(Path(__file__).with_name("shop.bpmn"))
        yield
    await engine.dispose()


def who(request: Request) -> Person | None:
    """The shop's own sign-in, which knows one person."""
    if secrets.compare_digest(request.headers.get("Authorization", "").encode(), _MANAGER):
        return Person("manager", roles=["lead"], groups=["packers"])
    return None


app = FastAPI(title="Shop", lifespan=lifespan)
amends.mount_fastapi(app, "/amends", sign_in=who, sign_in_url="/login")
Number = Annotated[int, InPath(gt=0, lt=2**31)]


class NewOrder(BaseModel):
    item: str = Field(pattern=r"^\w{1,100}$")
    quantity: int = Field(1, gt=0, le=1000)


class OrderOut(NewOrder):
    number: int
    status: str
    case_id: str


@app.get("/login")
def log_in(request: Request) -> RedirectResponse:
    if who(request) is None:
        raise HTTPException(401, headers={"WWW-Authenticate": 'Basic realm="Shop"'})
    return RedirectResponse("/amends/")


@app.post("/orders", status_code=201, response_model=OrderOut)
async def place_order(new: NewOrder) -> Order:
    """The order and its case are committed together, or neither is."""
    async with Session.begin() as session:
        session.add(order := Order(item=new.item, quantity=new.quantity))
        await session.flush()
        variables = {"number": order.number, "item": order.item, "quantity": order.quantity}
        case = await amends.start_case("shop", str(order.number), variables, within=session)
        order.case_id = case.id
    return order


@app.post("/orders/{number}/payment", response_model=OrderOut)
async def pay(number: Number) -> Order:
    async with Session.begin() as session:
        order = await _order(session, number, lock=True)
        if order.status != "reserved":
            raise HTTPException(409, f"The order is {order.status}.")
        order.status = "paid"
        await amends.send_message("paid", str(number), within=session)
    return order


@app.get("/orders/{number}", response_model=OrderOut)
async def show_order(number: Number) -> Order:
    async with Session() as session:
        return await _order(session, number)


@app.get("/items/{name}")
async def in_stock(name: Annotated[str, InPath(pattern=r"^\w+$")]) -> int:
    async with Session() as session:
        item = await session.get(Item, name)
        return item.in_stock if item else 0


async def _order(session: AsyncSession, number: int, *, lock: bool = False) -> Order:
    if (order := await session.get(Order, number, with_for_update=lock)) is None:
        raise HTTPException(404, "There is no such order.")
    return order
