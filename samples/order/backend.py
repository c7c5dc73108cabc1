"""What the three services share: a token, a database, and answering a repeated request once."""

import hmac
import json
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from flask import Flask, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

T = TypeVar("T")
Action = Callable[..., tuple[dict[str, Any], int]]

HOLD_SECONDS = 15 * 60
_ANSWERS = "CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, body TEXT, status INTEGER);"


class Backend:
    def __init__(self, file: Path, schema: str, token: str) -> None:
        self._file, self._token = file, token
        with closing(sqlite3.connect(file)) as db:
            db.executescript(_ANSWERS + schema)
        self.app = Flask(file.stem)
        self.app.config["MAX_CONTENT_LENGTH"] = 64 * 1024
        self.app.register_error_handler(HTTPException, _refusal)
        self.app.before_request(self._admit)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._file, timeout=30)) as db, db:
            db.row_factory = sqlite3.Row
            db.execute("BEGIN IMMEDIATE")
            yield db

    def post(self, rule: str) -> Callable[[Action], None]:
        """The action and its answer are committed together, so a repeat only gets the answer."""

        def register(action: Action) -> None:
            def view(**arguments: str) -> ResponseReturnValue:
                key = request.headers.get("Idempotency-Key") or abort(400, "No Idempotency-Key.")
                with self.transaction() as db:
                    if row := db.execute("SELECT * FROM answers WHERE key = ?", [key]).fetchone():
                        return json.loads(row["body"]), row["status"]
                    body, status = action(db, **arguments)
                    db.execute(
                        "INSERT INTO answers VALUES (?, ?, ?)", [key, json.dumps(body), status]
                    )
                return body, status

            self.app.add_url_rule(rule, action.__name__, view, methods=["POST"])

        return register

    def _admit(self) -> None:
        given = request.headers.get("Authorization", "")
        if not hmac.compare_digest(given.encode(), f"Bearer {self._token}".encode()):
            abort(401, "The token is wrong.")


def _refusal(error: HTTPException) -> ResponseReturnValue:
    return {"error": error.description}, error.code or 500


def read_body(shape: type[T]) -> T:
    try:
        return msgspec.json.Decoder(shape, float_hook=Decimal).decode(request.get_data())
    except msgspec.MsgspecError as error:
        abort(400, str(error))


def new_id(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(6).upper()}"


def move(db: sqlite3.Connection, hold: str, old: str, new: str) -> bool:
    update = "UPDATE holds SET state = ? WHERE id = ? AND state = ?"
    return db.execute(update, [new, hold, old]).rowcount == 1


def expire_holds(db: sqlite3.Connection) -> None:
    db.execute(
        "UPDATE holds SET state = 'expired' WHERE state = 'held' AND expires <= ?", [time.time()]
    )
