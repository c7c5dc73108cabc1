"""The shop's own tables, in the database that Amends uses too."""

import os

from sqlalchemy import make_url
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

DATABASE_URL = os.environ["AMENDS_DATABASE_URL"]

engine = create_async_engine(make_url(DATABASE_URL).set(drivername="postgresql+psycopg"))
Session = async_sessionmaker(engine, expire_on_commit=False)


class Table(DeclarativeBase):
    pass


class Item(Table):
    __tablename__ = "items"

    name: Mapped[str] = mapped_column(primary_key=True)
    in_stock: Mapped[int]


class Order(Table):
    __tablename__ = "orders"

    number: Mapped[int] = mapped_column(primary_key=True)
    item: Mapped[str]
    quantity: Mapped[int]
    status: Mapped[str] = mapped_column(default="placed")
    case_id: Mapped[str | None]
