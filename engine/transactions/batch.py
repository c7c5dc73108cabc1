"""One transaction of the write path: the cases that it has locked, and what it will write."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from typing import cast

from msgspec import Struct
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from amends.engine.actors import THE_ENGINE, absent_case
from amends.engine.errors import Conflict, Phrase, Rejected
from amends.engine.runtime import lifecycle
from amends.engine.runtime.case import Case
from amends.engine.runtime.names import new_case_id
from amends.engine.runtime.process import Process
from amends.engine.runtime.search import folded
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.state import UnknownFormat
from amends.engine.runtime.values import Values
from amends.engine.transactions.arrivals import Arrivals, Stamp
from amends.engine.transactions.holds import Holds
from amends.engine.transactions.lookup import Lookup
from amends.engine.transactions.memory import Memory
from amends.engine.transactions.reader import Reader, Sources
from amends.engine.transactions.unheard_signals import UnheardSignals
from amends.engine.wakeups import News
from amends.models.cases import cases, replays
from amends.models.cases.assumptions import Assumptions
from amends.models.db.bulk import Bulk
from amends.models.db.own_connection import OwnConnection
from amends.models.db.schema import Record
from amends.models.versions import processes
from amends.models.work import topics

KEEP_REPLAYS = timedelta(hours=24)
_BETWEEN_REPLAY_QUERIES = timedelta(minutes=1)
_REPLAYS_ADDED_UNASKED = 200
_SHARED_SECONDS = 0.25
_RUNS_OF_AN_ORDINARY_STEP = 50
_LONGEST_SECONDS = 2.0
_SIGN_OF_LIFE_SECONDS = 2.0


class Again(Exception):
    """What the command looked up has changed since; it runs again in the next batch."""


class BrokenCase(Exception):
    """Something unforeseen went wrong in one case, and may have left it half changed."""

    def __init__(self, case_id: str, cause: str = "") -> None:
        super().__init__(cause or f"Case {case_id} could not be run.")
        self.case_id = case_id


class Batch(Reader):
    def __init__(
        self,
        sources: Sources,
        now: datetime,
        own: OwnConnection,
        memory: Memory,
        left_out: Collection[str],
    ) -> None:
        connect = own.in_transaction
        super().__init__(sources, connect, now)
        self.glance = own.as_it_is
        """The connection for a query that locks nothing, and so need not begin a transaction."""
        self.assumed = Assumptions()
        self.left_out = left_out
        """Broken cases, which background work passes over for a while."""
        self.caller = THE_ENGINE
        """Of the command that is running."""
        self.cases: dict[str, Case] = {}
        self.started: set[str] = set()
        self.answered: set[str] = set()
        """Cases in which a job was answered."""
        self.attempts: list[tuple[str, int, int, datetime]] | None = None
        """For traces: case, step, attempt and start of those that a worker has finished."""
        self.chore_of: dict[str, str] = {}
        """For cases that background work has started or reached by a chore, its name."""
        self.claimed = 0
        self.sends_never_job = False
        self.has_written = False
        """True if a command has written its rows at once, and needs a commit mark for them."""
        self.swept: set[type] = set()
        self.rows: defaultdict[Bulk, list[Struct]] = defaultdict(list)
        """Rows that belong to no one case."""
        self.news = News()
        self.versions = Lookup(lambda keys: processes.states(connect(), keys))
        self.key_holders = Lookup(lambda keys: cases.key_holders(connect(), keys))
        self.requests = Lookup(lambda ids: cases.earlier_requests(connect(), ids))
        self.replays = Lookup(self._find_replays)
        self.memory, self._remembered_versions = memory, memory.versions.copy()
        self._used_keys: dict[tuple[str, str], bool] = {}
        self._wanted: set[str] = set()
        self._held: dict[str, Record | None] = {}
        """The cases that it may change, each with its row unless the cached object stands in."""
        self._began = self._showed_life_at = time.monotonic()

    def discard(self) -> None:
        """Break its reference cycles, so that its rows are freed without the garbage collector."""
        if arrivals := vars(self).get("arrivals"):
            vars(arrivals).clear()
        vars(self).clear()

    def want(self, case_id: str) -> None:
        if case_id.isalnum():
            self._wanted.add(case_id)

    def lock_wanted(self) -> None:
        """A cached case is taken on trust. The write locks it, and checks that it is unchanged."""
        if self.memory.trusts_cases:
            for case_id in self._wanted:
                if (revision := self.memory.cases.revision_of(case_id)) is not None:
                    self.assumed.revisions[case_id], self._held[case_id] = revision, None
        self._fetch(self._wanted)

    def lock_free(
        self,
        case_ids: Iterable[str],
        lock: Callable[[Connection, set[str]], Sequence[Record]] = cases.lock_free,
    ) -> set[str]:
        """Gives those that the batch now holds. It passes over any that someone else does."""
        missing = (wanted := set(case_ids)) - self._held.keys() - self.started
        revisions = {each: self.memory.cases.revision_of(each) for each in missing}
        if self.memory.trusts_picked_cases and None not in revisions.values():
            self.assumed.revisions |= cast("dict[str, int]", revisions)
            self._held |= dict.fromkeys(missing)
        elif missing:
            locked = lock(self.connection, missing)
            if {row.case_id for row in locked} != missing or any(
                revisions[row.case_id] not in (None, row.revision) for row in locked
            ):
                self.memory.doubt_picked_cases()
            self.adopt(locked)
        return {each for each in wanted if each in self._held or each in self.started}

    def adopt(self, locked: Sequence[Record]) -> None:
        """Of cases that a query has locked, the `case_id` and `revision`."""
        # One of them may have heard a signal that came since this batch last looked.
        vars(self).pop("signals", None)
        for row in locked:
            if row.revision == self.memory.cases.revision_of(row.case_id):
                self._held.setdefault(row.case_id, None)
        self._fetch(row.case_id for row in locked)

    @contextmanager
    def changing(self, case_id: str, *, as_it_is: bool = False) -> Iterator[Case]:
        """Change a case, then run it until it waits. A rejection must precede any change.

        `as_it_is` is for delivering arrivals: the case neither hears signals first, nor runs.
        """
        case, changes = None, 0
        try:
            case = self.cases.get(case_id) or self._load(case_id)
            if case.watchers and not as_it_is:
                self.arrivals.before_a_change(case)
            changes = case.changes
            self.caller.limits.check_case(case_id, case.process.key)
            yield case
            if not as_it_is:
                case.run()
        except (Rejected, Again) as rejection:
            if case is not None and case.changes != changes:
                raise BrokenCase(case_id) from rejection
            raise
        except DBAPIError:
            raise
        except UnknownFormat as error:
            raise BrokenCase(case_id, str(error)) from error
        except Exception as error:
            raise BrokenCase(case_id) from error

    @contextmanager
    def chore(self, name: str) -> Iterator[None]:
        """Background work that is not filed under one case. If it breaks, its name is left out."""
        known = len(self.cases)
        try:
            yield
        except (Rejected, Again, DBAPIError):
            raise
        except BrokenCase as broken:
            self.chore_of[broken.case_id] = name
            raise
        except Exception as error:
            raise BrokenCase(name) from error
        self.chore_of.update(dict.fromkeys(list(self.cases)[known:], name))

    def start(
        self,
        process: Process,
        starts: Sequence[Element],
        business_key: str | None,
        variables: Values,
        by: str | None,
        cause: Stamp | None = None,
        case_id: str | None = None,
    ) -> Case:
        """`cause` is the message, signal or timer that starts it."""
        self.check_may_start(process, business_key)
        case_id = self.add_case(process, business_key, self.now, case_id)
        with self.changing(case_id) as case:
            if cause is not None:
                case.act_on(cause.after_signal, cause.chain)
            lifecycle.start(case, starts, variables, by)
        if cause is not None:
            self.holds.note_start(case_id, cause.at, cause.chain)
        return case

    def check_may_start(self, process: Process, business_key: str | None) -> None:
        self.caller.limits.check_process(process.key)
        _, is_retired = self._current(process.key)
        if is_retired:
            raise retired(process)
        if business_key is not None and process.unique_key != "no":
            self._check_key_is_free(process, business_key)

    def add_case(
        self,
        process: Process,
        business_key: str | None,
        started_at: datetime,
        case_id: str | None = None,
    ) -> str:
        """Gives the id of a new case that has no tokens yet. Call `check_may_start` first."""
        case_id = case_id or new_case_id(started_at)
        if business_key is not None and process.unique_key != "no":
            self._take_key(process, business_key, case_id)
        self.cases[case_id] = Case(case_id, process, business_key, started_at, self)
        self.started.add(case_id)
        return case_id

    def plan_new_key(self, case: Case, key: str) -> Callable[[], None]:
        """Raises a rejection now if the key is not free, or gives the change to make."""
        process = case.process
        if process.unique_key != "no":
            self._check_key_is_free(process, key)

        def change() -> None:
            if process.unique_key != "no":
                self._take_key(process, key, case.id)
                # At once: the batch's one statement could not free a key that it has just taken.
                old, new = (
                    cases.KeyRow(each or "", process.key, case.id)
                    for each in (case.business_key, key)
                )
                self.database.dialect.write(
                    self.connection, [(cases.FREE_KEYS, [old]), (cases.TAKE_KEYS, [new])]
                )
            cases.change_key(self.connection, case.id, key, folded(key))
            lifecycle.change_key(case, key)

        return change

    def remember_request(
        self, request_id: str, case_id: str | None, *, for_ever: bool = False
    ) -> None:
        at = cases.NEVER_OLD if for_ever else self.now
        row = cases.RequestRow(cases.digest_of(request_id), case_id, at)
        self.requests.set(request_id, row)
        self.rows[cases.ADD_REQUESTS].append(row)

    @cached_property
    def paused_topics(self) -> set[str]:
        if self.memory.no_topic_is_paused:
            self.assumed.no_topic_is_paused = True
            return set()
        paused = {row.topic for row in topics.paused(self.connection)}
        self.memory.no_topic_is_paused = not paused
        return paused

    @cached_property
    def arrivals(self) -> Arrivals:
        return Arrivals(self)

    @cached_property
    def holds(self) -> Holds:
        return Holds(self)

    @cached_property
    def signals(self) -> UnheardSignals:
        return UnheardSignals(self._connect, self.memory, self.assumed)

    def newest_signal(self) -> int:
        return self.signals.newest

    def note_signals(self) -> None:
        """Says that there are signals which this batch may not know of."""
        self.memory.looks_without_signals = 0
        vars(self).pop("signals", None)
        self.arrivals.forget_waits()

    def current_version_id(self, key: str) -> int | None:
        return self._current(key)[0]

    def should_yield(self, runs: int) -> bool:
        allowed = _SHARED_SECONDS if runs > _RUNS_OF_AN_ORDINARY_STEP else _LONGEST_SECONDS
        if runs == 0 or (moment := time.monotonic()) - self._began <= allowed:
            return False
        if moment - self._showed_life_at > _SIGN_OF_LIFE_SECONDS:
            # Or the database would take a batch of many slow scripts for a frozen node.
            self.database.dialect.now(self.connection)
            self._showed_life_at = moment
        return True

    def _current(self, key: str) -> tuple[int | None, bool]:
        """The id of a process's current version, and whether the process is retired."""
        if (version_id := self._remembered_versions.get(key)) is not None:
            self.assumed.versions[key] = version_id
            return version_id, False
        if (state := self.versions.get(key)) is None:
            return None, False
        if not state.retired:
            self.memory.versions[key] = state.version_id
        return state.version_id, state.retired

    def _find_replays(self, keys: Iterable[str]) -> dict[str, dict[int, replays.ReplayRow]]:
        """Hardly any request is a repeat. It still asks now and then, to remove old answers."""
        memory, asked_at = self.memory, self.memory.asked_for_replays_at
        is_recent = asked_at is not None and self.now - asked_at < _BETWEEN_REPLAY_QUERIES
        if memory.trusts_cases and is_recent and memory.replays_added < _REPLAYS_ADDED_UNASKED:
            self.assumed.new_keys += keys
            return {}
        memory.asked_for_replays_at, memory.replays_added = self.now, 0
        return replays.find_and_forget(self.connection, self.now - KEEP_REPLAYS, keys)

    def _fetch(self, case_ids: Iterable[str]) -> None:
        if missing := set(case_ids) - self._held.keys():
            self._held.update({row.id: row for row in cases.lock(self.connection, missing)})

    def _load(self, case_id: str) -> Case:
        if case_id not in self._held:
            raise absent_case(case_id)
        row, case = self._held[case_id], self.memory.cases.take(case_id)
        if row is not None and (case is None or case.revision != row.revision):
            if case is not None and case_id in self._wanted:
                self.memory.doubt_cases()
            case = self.restore(row)
        assert case is not None
        case.host = self
        self.cases[case_id] = case
        return case

    def _take_key(self, process: Process, key: str, case_id: str) -> None:
        self.key_holders.set(key, (self.key_holders.get(key) or {}) | {process.key: case_id})

    def _check_key_is_free(self, process: Process, key: str) -> None:
        holder = (self.key_holders.get(key) or {}).get(process.key)
        if process.unique_key == "ever":
            if holder or self._was_ever_used(process.key, key):
                raise key_is_taken(process, key)
        elif holder in self.cases and not holds_key(self.cases[holder]):
            raise Again
        elif holder:
            raise key_is_taken(process, key)

    def _was_ever_used(self, process_key: str, key: str) -> bool:
        """One query answers this for all the keys that the batch's commands have named."""
        if (process_key, key) not in self._used_keys:
            asked = [k for k in self.key_holders.named() if (process_key, k) not in self._used_keys]
            used = cases.used_keys(self.connection, process_key, asked)
            self._used_keys |= {(process_key, each): each in used for each in asked}
        return self._used_keys[process_key, key]


def retired(process: Process) -> Conflict:
    return Conflict(
        Phrase("'%(process)s' is retired, so no new case can start.", process=process.name)
    )


def key_is_taken(process: Process, key: str) -> Conflict:
    names = {"process": process.name, "key": key}
    return Conflict(
        Phrase("'%(process)s' has already had a case with the key %(key)s.", **names)
        if process.unique_key == "ever"
        else Phrase("'%(process)s' already has a running case with the key %(key)s.", **names)
    )


def holds_key(case: Case) -> bool:
    policy = case.process.unique_key
    return policy == "ever" or (policy == "running" and case.ended_at is None)
