"""The stock service. What is free is what no live hold has claimed."""

import time
from pathlib import Path
from sqlite3 import Connection
from typing import Annotated, Any

from flask import abort
from msgspec import Meta, Struct

from amends.samples.order.backend import (
    HOLD_SECONDS,
    Backend,
    expire_holds,
    move,
    new_id,
    read_body,
)

_SCHEMA = """
CREATE TABLE IF NOT EXISTS items (name TEXT PRIMARY KEY, bought INTEGER);
CREATE TABLE IF NOT EXISTS holds
    (id TEXT PRIMARY KEY, item TEXT, quantity INTEGER, state TEXT, expires REAL);
INSERT OR IGNORE INTO items VALUES ('lamp', 1000), ('piano', 1);
"""
_FREE = """
SELECT bought - (SELECT total(quantity) FROM holds WHERE item = name AND state IN ('held', 'taken'))
FROM items WHERE name = ?
"""


class _Wanted(Struct):
    item: str
    quantity: Annotated[int, Meta(gt=0)]


def create(folder: Path, token: str) -> Backend:
    service = Backend(folder / "stock.db", _SCHEMA, token)

    @service.post("/holds")
    def reserve(db: Connection) -> tuple[dict[str, Any], int]:
        wanted, hold = read_body(_Wanted), new_id("ST")
        expire_holds(db)
        (free,) = db.execute(_FREE, [wanted.item]).fetchone() or [0]
        if free < wanted.quantity:
            abort(409, f"Only {free:.0f} left.")
        db.execute(
            "INSERT INTO holds VALUES (?, ?, ?, 'held', ?)",
            [hold, wanted.item, wanted.quantity, time.time() + HOLD_SECONDS],
        )
        return {"id": hold}, 201

    @service.post("/holds/<hold>/take")
    def take(db: Connection, hold: str) -> tuple[dict[str, Any], int]:
        expire_holds(db)
        if not move(db, hold, "held", "taken"):
            abort(410, "The hold has expired.")
        return {}, 200

    @service.post("/holds/<hold>/put-back")
    def put_back(db: Connection, hold: str) -> tuple[dict[str, Any], int]:
        return {"changed": move(db, hold, "taken", "held")}, 200

    @service.post("/holds/<hold>/release")
    def release(db: Connection, hold: str) -> tuple[dict[str, Any], int]:
        expire_holds(db)
        return {"changed": move(db, hold, "held", "released")}, 200

    return service
