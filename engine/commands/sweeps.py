"""Background work. Each sweep gives the number of things that it did."""

from collections.abc import Callable
from typing import Any

from amends.client.values import decode, encode
from amends.engine.commands.base import Command
from amends.engine.commands.events import SendMessage, StartAtEvent, offer, read_follow_up
from amends.engine.errors import Rejected
from amends.engine.runtime.projection import NEXT_TURN
from amends.engine.runtime.reminders import remind, split_timer_step
from amends.engine.runtime.specs.triggers import TimerTrigger
from amends.engine.runtime.values import admit_all
from amends.engine.transactions.batch import Again, Batch
from amends.models.cases import messages
from amends.models.db.schema import Record
from amends.models.versions import processes
from amends.models.work import steps

LIMIT = 200


class Sweep(Command[int], frozen=True):
    picks_its_cases = True

    def prepare(self, batch: Batch) -> Callable[[], int]:
        # A second one in the same batch would find the rows that the first has not yet removed.
        if type(self) in batch.swept:
            raise Again
        batch.swept.add(type(self))
        return self.find_work(batch)

    def find_work(self, batch: Batch) -> Callable[[], int]:
        raise NotImplementedError


def _reach(batch: Batch) -> int:
    return LIMIT + len(batch.left_out)


def _not_left_out(batch: Batch, chores: dict[str, Record]) -> dict[str, Record]:
    return {name: row for name, row in chores.items() if name not in batch.left_out}


class FireDue(Sweep, frozen=True):
    """Timers and leases that have run out, in due order, and cases that have more to run."""

    def find_work(self, batch: Batch) -> Callable[[], int]:
        def apply() -> int:
            rows = steps.lock_due(batch.connection, batch.now, LIMIT, batch.left_out)
            batch.adopt(rows)
            for row in rows:
                with batch.changing(row.case_id) as case:
                    token_id, is_reminder = split_timer_step(row.step)
                    if row.step != NEXT_TURN and (token := case.token(token_id)):
                        (remind if is_reminder else case.time_is_up)(token)
            return len(rows)

        return apply


class FireStartTimers(Sweep, frozen=True):
    def find_work(self, batch: Batch) -> Callable[[], int]:
        def apply() -> int:
            due = processes.lock_due_starts(batch.connection, batch.now, _reach(batch))
            rows = _not_left_out(batch, {f"start {r.process_key}/{r.element}": r for r in due})
            for name, row in rows.items():
                with batch.chore(name):
                    event: Any = batch.version(row.version_id).elements[row.element]
                    timer: TimerTrigger = event.trigger
                    due_at = timer.following(row.name, row.since, batch)
                    StartAtEvent(row.version_id, row.element).prepare(batch)()
                moved = processes.NextStart(row.process_key, row.element, due_at)
                batch.rows[processes.MOVE_STARTS].append(moved)
            return len(rows)

        return apply


class DeliverKept(Sweep, frozen=True):
    def find_work(self, batch: Batch) -> Callable[[], int]:
        rows = messages.lock_deliverable(batch.connection, batch.now, LIMIT, batch.left_out)
        for row in rows:
            batch.want(row.case_id)

        def apply() -> int:
            removed = batch.rows[messages.REMOVE]
            before = len(removed)
            for row in rows:
                if messages.ById(row.id) not in removed:
                    with batch.changing(row.case_id) as case:
                        variables = admit_all(decode(row.variables))
                        if offer(batch, case.token(row.step), variables, row.sent_by):
                            removed.append(messages.ById(row.id))
            return len(removed) - before

        return apply


class ExpireMessages(Sweep, frozen=True):
    def find_work(self, batch: Batch) -> Callable[[], int]:
        return lambda: messages.expire(batch.connection, batch.now, LIMIT)


class RunFollowUps(Sweep, frozen=True):
    """Each follow-up runs once, because the commit that runs it also deletes its row."""

    def find_work(self, batch: Batch) -> Callable[[], int]:
        found = messages.lock_follow_ups(batch.connection, _reach(batch), batch.left_out)
        prepared = {}
        for name, row in _not_left_out(batch, {f"follow-up {r.id}": r for r in found}).items():
            with batch.chore(name):
                command = read_follow_up(row.command)
                prepared[name] = row, command, command.prepare(batch)

        def apply() -> int:
            done = 0
            for name, each in prepared.items():
                with batch.chore(name):
                    done += self._run(batch, *each)
            return done

        return apply

    @staticmethod
    def _run(batch: Batch, row: Record, command: Command[Any], action: Callable[[], Any]) -> bool:
        try:
            action()
        except Again:
            return False
        except Rejected as refusal:
            # The sender cannot be told any more, so list the message as refused for a lead.
            if isinstance(command, SendMessage):
                content = encode(command.variables)
                batch.rows[messages.KEEP].append(
                    messages.MessageRow(
                        command.name,
                        command.key,
                        content,
                        batch.now,
                        None,
                        "refused",
                        None,
                        command.from_case,
                        str(refusal),
                    )
                )
        batch.rows[messages.REMOVE_FOLLOW_UPS].append(messages.ById(row.id))
        return True
