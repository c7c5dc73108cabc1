"""The airline and the hotel. Each has its own queue and database, and knows nothing of Amends."""

import json
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import pika
from pika.adapters.thread_safe_connection import Channel
from pika.exceptions import AMQPError

Json = dict[str, Any]
_TABLES = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS bookings (
        id INTEGER PRIMARY KEY, key TEXT, trip TEXT, item TEXT, price INTEGER, refund INTEGER
    );
    CREATE INDEX IF NOT EXISTS bookings_by_key ON bookings (key);
    CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, body TEXT);
    CREATE TABLE IF NOT EXISTS deliveries (key TEXT, attempt TEXT);
"""


class Full(Exception):
    pass


def _flight(wish: Json) -> tuple[str, int]:
    return f"{wish['departure']} to {wish['arrival']}", 240


def _room(wish: Json) -> tuple[str, int]:
    if not (hotel := wish["hotel"]) or hotel.startswith("Grand"):
        raise Full(f"{hotel} is full." if hotel else "No hotel was named.")
    return hotel, 110 * int(wish["nights"])


class Consumer:
    def __init__(self, name: str, offer: Callable[[Json], tuple[str, int]], fee: int) -> None:
        self.name, self._offer, self._fee = name, offer, fee

    def run(self, broker: pika.URLParameters, folder: Path) -> None:
        # Pika calls back on a thread of its own, one call at a time.
        self._books = sqlite3.connect(folder / f"{self.name}.db", check_same_thread=False)
        self._books.executescript(_TABLES)
        while True:
            with suppress(AMQPError, OSError), pika.Connection(broker) as connection:
                channel = connection.channel()
                self._consume(channel)
                print(f"The {self.name} takes commands.", flush=True)
                while channel.is_open:
                    time.sleep(0.2)
            print(f"The {self.name} waits for the broker.", flush=True)
            time.sleep(1)

    def _consume(self, channel: Channel) -> None:
        """Commits, replies, and acknowledges only once the reply is confirmed."""
        numbers, replied = count(1), dict[int, int]()

        def take(_channel: Channel, method: Any, command: Any, body: bytes) -> None:
            try:
                with self._books:
                    reply = self._once(command, body)
            except (KeyError, TypeError, ValueError):
                channel.basic_reject(method.delivery_tag, requeue=False)  # It becomes an incident.
                return
            replied[next(numbers)] = method.delivery_tag
            properties = pika.BasicProperties(
                content_type="application/json",
                correlation_id=command.correlation_id,
                delivery_mode=pika.DeliveryMode.Persistent,
            )
            channel.basic_publish("", command.reply_to, reply.encode(), properties)

        def confirm(frame: Any) -> None:
            last, is_taken = (
                frame.method.delivery_tag,
                isinstance(frame.method, pika.spec.Basic.Ack),
            )
            for number in [n for n in replied if n <= last] if frame.method.multiple else [last]:
                (channel.basic_ack if is_taken else channel.basic_nack)(replied.pop(number))

        dead = {
            "x-dead-letter-exchange": "",
            "x-dead-letter-routing-key": f"amends.{self.name}.dead",
        }
        channel.queue_declare(self.name, durable=True, arguments=dead)
        channel.confirm_delivery(confirm)
        channel.basic_qos(prefetch_count=20)
        channel.basic_consume(self.name, take)

    def _once(self, command: Any, body: bytes) -> str:
        """A command that comes again gets the reply that was stored with its effect."""
        run, key = self._books.execute, command.headers["Idempotency-Key"]
        run("INSERT INTO deliveries VALUES (?, ?)", [key, command.correlation_id])
        if stored := run("SELECT body FROM replies WHERE key = ?", [key]).fetchone():
            return str(stored[0])
        try:
            answer = {"outcome": "done", "response": self._do(command.headers, json.loads(body))}
        except Full as full:
            answer = {"outcome": "error", "code": "NO_ROOM", "message": str(full)}
        run("INSERT INTO replies VALUES (?, ?)", [key, reply := json.dumps(answer)])
        return reply

    def _do(self, headers: Json, wish: Json) -> Json:
        run = self._books.execute
        match headers["Amends-Request"]:
            case "POST /bookings":
                item, price = self._offer(wish)
                added = run(
                    "INSERT INTO bookings (key, trip, item, price) VALUES (?, ?, ?, ?)",
                    [headers["Idempotency-Key"], wish["trip"], item, price],
                )
                return {"reference": f"{self.name.upper()}-{added.lastrowid}", "price": price}
            case "POST /cancellations":
                refunds = run(
                    "UPDATE bookings SET refund = price - ? WHERE key = ? RETURNING refund",
                    [self._fee, headers["Amends-Undoes-Key"]],
                )
                return {"refund": sum(refund for (refund,) in refunds)}
        raise ValueError("No such request.")


CONSUMERS = {"airline": Consumer("airline", _flight, 45), "hotel": Consumer("hotel", _room, 0)}
