"""The payment service: it holds an amount on a card, then charges it or lets it go."""

import socket
import time
from decimal import Decimal
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from flask import Response, abort, after_this_request, request
from msgspec import Struct

from amends.samples.order.backend import (
    HOLD_SECONDS,
    Backend,
    expire_holds,
    move,
    new_id,
    read_body,
)

DECLINED_CARD = "declined"
CARD_WHOSE_HOLD_EXPIRES = "expiring"
CARD_WHOSE_ANSWER_IS_LOST = "silent"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS holds
    (id TEXT PRIMARY KEY, card TEXT, amount TEXT, state TEXT, expires REAL);
"""


class _Wanted(Struct):
    card: str
    amount: Decimal


def create(folder: Path, token: str) -> Backend:
    service = Backend(folder / "payment.db", _SCHEMA, token)

    @service.post("/holds")
    def reserve(db: Connection) -> tuple[dict[str, Any], int]:
        wanted, hold = read_body(_Wanted), new_id("PAY")
        if not (wanted.amount.is_finite() and wanted.amount > 0):
            abort(400, "The amount must be more than zero.")
        if wanted.card == DECLINED_CARD:
            return {"error": "The card was declined."}, 402
        seconds = 0 if wanted.card == CARD_WHOSE_HOLD_EXPIRES else HOLD_SECONDS
        db.execute(
            "INSERT INTO holds VALUES (?, ?, ?, 'held', ?)",
            [hold, wanted.card, str(wanted.amount), time.time() + seconds],
        )
        return {"id": hold}, 201

    @service.post("/holds/<hold>/charge")
    def charge(db: Connection, hold: str) -> tuple[dict[str, Any], int]:
        expire_holds(db)
        if not move(db, hold, "held", "charged"):
            abort(410, "The hold has expired.")
        (card,) = db.execute("SELECT card FROM holds WHERE id = ?", [hold]).fetchone()
        if card == CARD_WHOSE_ANSWER_IS_LOST:
            after_this_request(_hang_up)
        return {"receipt": new_id("RCP")}, 200

    @service.post("/holds/<hold>/refund")
    def refund(db: Connection, hold: str) -> tuple[dict[str, Any], int]:
        return {"changed": move(db, hold, "charged", "refunded")}, 200

    @service.post("/holds/<hold>/release")
    def release(db: Connection, hold: str) -> tuple[dict[str, Any], int]:
        expire_holds(db)
        return {"changed": move(db, hold, "held", "released")}, 200

    return service


def _hang_up(response: Response) -> Response:
    request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
    return response
