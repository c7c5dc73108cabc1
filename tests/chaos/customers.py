"""Starts the cases, follows the event feed, and plays the people. All through /api/v1."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib.resources import files

from amends.client import Client

STORIES = {
    "claim": {"declined": 1, "approved": 5, "rejected": 2, "chased": 2},
    "trip": {"booked": 3, "other hotel": 1, "failed": 3, "overdue": 1.5, "undone": 1, "stuck": 0.5},
}
TIMER_SECONDS = 2
RETRY = '<camunda:property name="amends.retry" value="R50/PT1S"/>'


@dataclass
class Plan:
    """What is to happen to one case, and what Amends has acknowledged about it."""

    key: str
    process: str
    story: str
    case_id: str | None = None
    has_report: bool = False
    completed_tasks: list[int] = field(default_factory=list)

    def variables(self):
        if self.process == "claim":
            policy = "X-1" if self.story == "declined" else "P-1"
            return {"claimNumber": self.key, "policyNumber": policy, "payee": "A", "estimate": 900}
        return {
            "tripReference": self.key,
            "customer": "A",
            "origin": "Oslo",
            "stopover": "Nowhere" if self.story == "stuck" else "Bern",
            "destination": "Rome",
            "nights": 2,
            "firstHotel": "Inn" if self.story in ("booked", "undone") else "Grand",
            "otherHotel": "Inn" if self.story == "other hotel" else "Grand",
        }


def plans_for(cases, seed):
    chance = random.Random(seed)
    for number in range(cases):
        process = "trip" if number % 2 else "claim"
        [story] = chance.choices(list(STORIES[process]), list(STORIES[process].values()))
        yield Plan(f"{process}-{number}", process, story)


def hurried_sample(name, folder):
    """With seconds in place of days, and between attempts."""
    text = files("amends.samples").joinpath(name, f"{name}.bpmn").read_text()
    for days in ("P10D", "P2D"):
        text = text.replace(f">{days}<", f">PT{TIMER_SECONDS}S<")
    path = folder / f"{name}.bpmn"
    path.write_text(text.replace("<camunda:properties>", f"<camunda:properties>{RETRY}", 1))
    return path


class Customers:
    def __init__(self, client: Client, plans):
        self.plans = {plan.key: plan for plan in plans}
        self.feed = []
        """The case and the entry's number of each event, as they were read during the run."""
        self.ended, self.troubled, self.errors = set(), set(), []
        self._client, self._pool = client, ThreadPoolExecutor(12)
        self._pending, self._stopped, self._cursor = set(), threading.Event(), ""
        self._follower = threading.Thread(target=self._guarded, args=[self._follow], daemon=True)

    def __enter__(self):
        self._follower.start()
        return self

    def __exit__(self, *_error):
        self._stopped.set()
        self._follower.join(30)
        self._pool.shutdown(wait=False, cancel_futures=True)

    @property
    def is_idle(self):
        return not self._pending

    def start(self, plans):
        for plan in plans:
            self._do(self._start, plan)

    def read_to_the_end(self):
        self._stopped.set()
        self._follower.join()
        while self._read_page():
            pass

    def _do(self, *call):
        future = self._pool.submit(self._guarded, *call)
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)

    def _guarded(self, action, *arguments):
        try:
            action(*arguments)
        except Exception as error:
            self.errors.append(f"{action.__name__}{arguments}: {error!r}")

    def _follow(self):
        while not self._stopped.wait(0 if self._read_page() else 0.1):
            pass

    def _read_page(self):
        page = self._client.events(self._cursor, 500)
        for event in page.events:
            data = event["data"]
            self.feed.append((data["case_id"], data["entry"]))
            if plan := self.plans.get(data["business_key"]):
                self._react(plan, event["type"], data)
        self._cursor = page.cursor
        return page.more

    def _react(self, plan, kind, data):
        match kind.split(".")[-2:], data.get("element"), plan.story:
            case ["task", "opened"], "chase_assessor", "chased":
                self._do(self._report, plan)
            case ["task", "opened"], "approve_claim", story:
                decision = "reject" if story == "rejected" else "approve"
                self._do(self._decide, plan, data["case_id"], data["step"], decision)
            case ["task", "opened"], "record_decision", "failed" | "stuck":
                self._do(self._decide, plan, data["case_id"], data["step"], "cancel")
            case ["task", "opened"], "follow_up", "overdue":
                self._do(self._decide_late, plan, data["case_id"])
            case ["case", "completed"], _, "undone":
                self._do(self._client.undo, data["case_id"], "The customer is ill.")
            case ["case", "completed" | "compensated"], _, _:
                self.ended.add(plan.key)
            case ["incident", "opened"], _, _:
                self.troubled.add(plan.key)

    def _start(self, plan):
        plan.case_id = self._client.start_case(plan.process, plan.key, plan.variables()).id
        if plan.story in ("approved", "rejected"):
            self._report(plan)  # It races the step that is to wait for it.

    def _report(self, plan):
        self._client.send_message("report", plan.key, {"assessedDamage": 800})
        plan.has_report = True

    def _decide(self, plan, case_id, step, decision):
        self._client.complete_task(case_id, step, {"decision": decision})
        plan.completed_tasks.append(step)

    def _decide_late(self, plan, case_id):
        [task] = [each for each in self._client.steps(case_id) if each.element == "record_decision"]
        self._decide(plan, case_id, task.step, "cancel")
