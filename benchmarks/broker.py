"""Durable cases a second over RabbitMQ, in turns with remote workers over HTTP.

Both have one node, five steps a case, and the same number of processes that do the steps.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
from collections import deque
from contextlib import ExitStack
from pathlib import Path

import pika

from amends.client import Client
from benchmarks.contenders import MODELS, STEPS
from benchmarks.contenders.with_amends import steps_run
from benchmarks.remote_workers import cases_a_second, work
from tests.support.diagrams import line, model
from tests.support.postgres import temporary_postgres
from tests.support.rabbitmq import PASSWORD_ENV, temporary_rabbitmq
from tests.support.server import running_server
from tests.support.services import http

SERVICE, THREADS = "steps", 128


def consume(parameters: pika.ConnectionParameters) -> None:
    """Replies persistently, and acknowledges a command only once its reply is confirmed."""
    unconfirmed, confirmed = deque(), 0

    def reply(channel, method, command, _body):
        properties = pika.BasicProperties(correlation_id=command.correlation_id, delivery_mode=2)
        body = b'{"outcome": "done", "response": "done"}'
        channel.basic_publish("", command.reply_to, body, properties)
        unconfirmed.append(method.delivery_tag)

    def begin(channel):
        def confirm(frame):
            nonlocal confirmed
            if not isinstance(frame.method, pika.spec.Basic.Ack):
                raise RuntimeError("The broker has refused a reply.")
            # One queue confirms in order.
            tags = [unconfirmed.popleft() for _ in range(frame.method.delivery_tag - confirmed)]
            confirmed = frame.method.delivery_tag
            channel.basic_ack(tags[-1], multiple=True)

        channel.confirm_delivery(confirm)
        channel.basic_qos(prefetch_count=THREADS)
        channel.basic_consume(SERVICE, reply)

    pika.SelectConnection(parameters, lambda c: c.channel(on_open_callback=begin)).ioloop.start()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=2000, help="in each run")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--workers", type=int, default=2, help="processes, of each kind")
    options, warm_up = parser.parse_args(), 200
    with ExitStack() as stack:
        enter = stack.enter_context
        url = enter(enter(temporary_postgres(fsync=True)).database())
        rabbitmq, folder = enter(temporary_rabbitmq()), Path(enter(tempfile.TemporaryDirectory()))
        with rabbitmq.channel() as channel:
            channel.queue_declare(SERVICE, durable=True)
        (settings := folder / "amends.toml").write_text(
            f'[services.{SERVICE}]\nurl = "{rabbitmq.url}"\npassword_env = "{PASSWORD_ENV}"\n'
        )
        os.environ.update({"AMENDS_SETTINGS": str(settings), PASSWORD_ENV: rabbitmq.password})
        server = enter(running_server(url, folder))
        client = enter(Client(server.url, server.token))
        mapped = {"inputs": {"amount": "${amount}"}}
        steps = (
            http(f"send_{name}", "POST /", "safe", SERVICE, outputs={name: "${response}"}, **mapped)
            for name in STEPS["straight"]
        )
        (folder / "sent.bpmn").write_bytes(model(line(*steps), key="sent").content)
        client.deploy(MODELS / "straight.bpmn", folder / "sent.bpmn")
        for target, arguments in options.workers * [
            (work, (server.url, server.token, "straight", THREADS)),
            (consume, (rabbitmq.parameters(),)),
        ]:
            process = multiprocessing.get_context("spawn").Process(target=target, args=arguments)
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        counts = [warm_up] + [options.cases] * options.runs
        turns = [[cases_a_second(client, key, n) for key in ("sent", "straight")] for n in counts]
        runs = steps_run(server.engine)
    if any(
        runs[kind + step] != sum(counts) for kind in ("", "send_") for step in STEPS["straight"]
    ):
        raise RuntimeError(f"Each step should have run {sum(counts)} times: {runs}")
    ours, theirs = zip(*turns[1:], strict=True)
    for name, speeds in (("Over RabbitMQ", ours), ("Remote workers over HTTP", theirs)):
        spread = f"{min(speeds):.0f} to {max(speeds):.0f}"
        print(f"{name}: {statistics.median(speeds):.0f} cases/s ({spread})")
    print(f"{statistics.median(ours) / statistics.median(theirs):.2f} times")


if __name__ == "__main__":
    main()
