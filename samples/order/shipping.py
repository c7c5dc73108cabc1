"""The shipping service. It accepts a parcel with 202, and calls back once the carrier has come."""

from pathlib import Path
from sqlite3 import Connection
from typing import Any

import httpx
from flask import abort, request
from msgspec import Struct

from amends.samples.order.backend import Backend, new_id, read_body

UNDELIVERABLE = "Nowhere"
REFUSED_BY_THE_CARRIER = "Island"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS parcels
    (id TEXT PRIMARY KEY, address TEXT, state TEXT, callback TEXT, signature TEXT);
"""


class _Wanted(Struct):
    address: str


def create(folder: Path, token: str) -> Backend:
    service = Backend(folder / "shipping.db", _SCHEMA, token)

    @service.post("/parcels")
    def book(db: Connection) -> tuple[dict[str, Any], int]:
        wanted, parcel = read_body(_Wanted), new_id("PCL")
        if UNDELIVERABLE in wanted.address:
            abort(422, "No carrier delivers there.")
        db.execute(
            "INSERT INTO parcels (id, address, state) VALUES (?, ?, 'booked')",
            [parcel, wanted.address],
        )
        return {"id": parcel}, 201

    @service.post("/parcels/<parcel>/cancel")
    def cancel(db: Connection, parcel: str) -> tuple[dict[str, Any], int]:
        update = "UPDATE parcels SET state = 'cancelled' WHERE id = ? AND state != 'shipped'"
        if not db.execute(update, [parcel]).rowcount:
            abort(422, "The parcel has left, or was never booked.")
        return {}, 200

    @service.post("/parcels/<parcel>/ship")
    def ship(db: Connection, parcel: str) -> tuple[dict[str, Any], int]:
        update = """UPDATE parcels SET state = iif(instr(address, ?), 'refused', 'shipped'),
            callback = ?, signature = ? WHERE id = ? AND state = 'booked'"""
        callback = request.headers["Amends-Callback"], request.headers["Amends-Signature"]
        if not db.execute(update, [REFUSED_BY_THE_CARRIER, *callback, parcel]).rowcount:
            abort(422, "The parcel is not booked.")
        return {}, 202

    return service


def call_back(service: Backend, client: httpx.Client) -> None:
    """Reports each parcel until Amends has heard of it. A repeated callback does no harm."""
    with service.transaction() as db:
        parcels = db.execute("SELECT * FROM parcels WHERE callback IS NOT NULL").fetchall()
    for parcel in parcels:
        report = (
            {"outcome": "done", "response": {"tracking": f"TRACK-{parcel['id']}"}}
            if parcel["state"] == "shipped"
            else {"outcome": "error", "code": "NOT_SHIPPED", "message": "The carrier refused it."}
        )
        headers = {"Amends-Signature": parcel["signature"]}
        try:
            answer = client.post(parcel["callback"], json=report, headers=headers)
        except httpx.TransportError:
            continue
        if answer.is_success:
            with service.transaction() as db:
                db.execute("UPDATE parcels SET callback = NULL WHERE id = ?", [parcel["id"]])
