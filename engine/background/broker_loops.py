"""The loops that work with a broker: one sends a service's commands, one takes what comes in."""

import threading
from collections.abc import Mapping
from functools import partial
from typing import Any, cast

from amends.engine.background.answers import too_late
from amends.engine.background.service_runner import ServiceRunner, not_for_a_service
from amends.engine.broker.consumer import Consumer, Delivery
from amends.engine.broker.publisher import Publisher, Unconfirmed
from amends.engine.commands import AwaitCallback, ClaimJobs, FailJob, Outcome
from amends.engine.commands.claims import ClaimedJob, HttpJob
from amends.engine.engine import Engine
from amends.engine.loop import Loop
from amends.engine.services.callbacks import Callbacks
from amends.engine.services.intake import Intake, Kind, Letter, correlation_id
from amends.engine.services.requests import body_of, headers_of
from amends.engine.settings.brokers import Peer, QueueType

_UNTIL_WOKEN = 60


class Receiver(Loop):
    """Acknowledges a message only once its effect, or its dead letter, is committed."""

    def __init__(
        self,
        engine: Engine,
        name: str,
        source: str,
        peer: Peer,
        kinds: Mapping[str, Kind],
        queue_type: QueueType,
    ) -> None:
        """`kinds` says what each queue holds."""
        super().__init__(engine)
        self._source, self._kinds, self._intake = source, kinds, Intake(engine)
        self._in_order = Kind.INBOX in kinds.values()
        self.consumer = Consumer(
            engine,
            name,
            peer,
            self.woken.set,
            queues=list(kinds),
            queue_type=queue_type,
            in_order=self._in_order,
        )

    def start(self) -> None:
        self.consumer.start()
        super().start()

    def stop(self) -> None:
        super().stop()
        self.consumer.stop()

    def round(self) -> float:
        waiting = self.consumer.waiting()
        # Only what is committed one after the other is sure to reach a case in order.
        if not (deliveries := waiting[:1] if self._in_order else waiting):
            return _UNTIL_WOKEN
        self._intake.take(list(map(self._letter, deliveries)))
        self.consumer.acknowledge(deliveries)
        return 0

    def _letter(self, delivery: Delivery) -> Letter:
        kind, stated = self._kinds[delivery.queue], delivery.properties
        reference = stated.message_id if kind == Kind.INBOX else stated.correlation_id
        death = (stated.headers or {}).get("x-first-death-reason")
        return Letter(kind, self._source, _text(reference), delivery.body, _text(death)[:40])


def _text(value: Any) -> str:
    """Pika gives bytes where a text is not UTF-8."""
    return value.hex() if isinstance(value, bytes) else value if isinstance(value, str) else ""


def inbox(engine: Engine, name: str) -> Receiver:
    stated = engine.settings.inboxes[name]
    kinds = {stated.queue: Kind.INBOX}
    return Receiver(engine, f"inboxes.{name}", name, stated, kinds, stated.queue_type)


class CommandSender(ServiceRunner):
    """A job holds one of the service's places until its confirm, and then waits with nothing.

    No job is claimed while the broker is away, so an outage uses up no attempts.
    """

    def __init__(self, engine: Engine, name: str) -> None:
        super().__init__(engine, name)
        service, self._callbacks = engine.settings.services[name], Callbacks(engine)
        self._service, self._routing_key = name, service.routing_key or name
        prefix = service.queue_prefix or f"amends.{name}"
        self._reply_to = f"{prefix}.replies"
        # Two connections: a broker that is short of memory stops reading from one that publishes.
        self._receiver = Receiver(
            engine,
            f"services.{name}.replies",
            name,
            service,
            {self._reply_to: Kind.REPLY, f"{prefix}.dead": Kind.COMMAND},
            service.queue_type or "classic",
        )
        self._publisher = Publisher(
            engine,
            f"services.{name}.commands",
            service,
            self.woken.set,
            exchange=service.exchange or "",
            owns_exchange=False,
            seconds=service.seconds,
        )

    def reserve(self, topic: str, *, may_overtake: bool) -> bool:
        return self._is_connected and super().reserve(topic, may_overtake=may_overtake)

    @property
    def _is_connected(self) -> bool:
        """The queue for replies must exist before a command names it."""
        return self._publisher.is_ready and self._receiver.consumer.is_ready

    def _claim(self) -> None:
        if self._is_connected:
            super()._claim()

    def begin_top_up(self, answers: int) -> ClaimJobs | None:
        return super().begin_top_up(answers) if self._is_connected else None

    def _open_pool(self) -> None:
        self._receiver.start()
        self._publisher.start()
        threading.Thread(target=self._work, name="amends-commands", daemon=True).start()

    def _close_pool(self) -> None:
        self._queue.put(None)
        self._publisher.stop()
        self._receiver.stop()

    def _add_thread(self) -> None:
        """A job that waits for its confirm holds no thread that would need replacing."""

    def _work(self) -> None:
        while job := self._queue.get():
            if self._queue.empty():
                self._picked_up.set()
            claimed = self._running[job.id] = cast("ClaimedJob", job)
            if not isinstance(job, HttpJob):
                self._finish(job, not_for_a_service(job))
            elif not self._still_holds(claimed):
                self._finish(job, too_late(job))
            else:
                self._publish(job)

    def _publish(self, job: HttpJob) -> None:
        try:
            body, attempt = body_of(job), correlation_id(self._callbacks, job.id)
        except Exception as error:  # Such as a large variable, while the database is away.
            self._published(job, Unconfirmed(f"Building it raised {type(error).__name__}.", False))
            return
        self._publisher.publish(
            self._routing_key,
            body,
            partial(self._published, job),
            mandatory=True,
            content_type="application/json",
            message_id=job.idempotency_key,
            correlation_id=attempt,
            reply_to=self._reply_to,
            headers=headers_of(job) | {"Amends-Request": f"{job.call.method} {job.call.path}"},
        )

    def _published(self, job: HttpJob, flaw: Unconfirmed | None) -> None:
        if flaw is None:
            self._finish(job, AwaitCallback(job.id))
        elif flaw.may_have_arrived:
            cause = f"The command may have reached '{self._service}'. {flaw.cause}"
            self._finish(job, FailJob(job.id, Outcome.UNKNOWN, cause))
        else:
            cause = f"Nothing was sent to '{self._service}'. {flaw.cause}"
            self._finish(job, FailJob(job.id, Outcome.NOT_DONE, cause))
