"""Who may do and see what, with every way of asking for it. Written apart from the engine's rules.

A call is a request, a command or a function of the kit. A request's body or a command's input goes
beside it in a tuple. `$name` is something in the world, and `$who` the caller.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

from amends.engine.operations import holds, incidents, migrations
from amends.engine.views.terms import Action, File
from tests.door.world import EVERYONE, FEES, PEOPLE, SERIALIZED, with_broker_letter
from tests.support.claims import with_one_more_approval


class Row(NamedTuple):
    allowed: set[str]
    calls: tuple
    is_change: bool
    shows: str = ""
    given: Callable | None = None


def does(allowed, *calls, given=None):
    """Every call must leave the same trace in the database: none at all, if it is refused."""
    return Row(allowed, calls, is_change=True, given=given)


def sees(allowed, *calls, shows="", given=None):
    """Those who are not allowed are refused, or get an answer without the text `shows`."""
    return Row(allowed, calls, is_change=False, shows=shows, given=given)


def gets(allowed, paths, shows=""):
    return sees(allowed, *(f"GET {path}" for path in paths.split()), shows=shows)


# The world's cases are claims, so these leave out everyone who is limited to trips.
ADMINS = {"admin", "admin-token", "operator"}
LEADS = ADMINS | {"lead", "lead-token"}
SENDERS = LEADS | {"service", "payer", "task-list"}
OVERSEERS = SENDERS | {"auditor"}
WORKERS = SENDERS | {"clerk"}
READERS = OVERSEERS | {"clerk"}
APPROVERS = {"clerk", "admin-token", "operator"}
JOB_DOERS = ADMINS - {"admin"} | {"service", "task-list"}
MODELERS = ADMINS | {"modeler"}
MODEL_READERS = OVERSEERS | {"modeler"}
OF_TRIPS = {"trip-lead", "trip-auditor", "trip-service"}
STAFF = WORKERS | {"agent", "trip-lead", "trip-service"}

A, R = "/api/v1", "/engine-rest"
KEY, WHY = "K-4711", {"reason": "Agreed"}
NEXT_VERSION, LETTER = with_one_more_approval(), File("b.txt", b"Hello")
CLAIM = {"claimNumber": "K-1", "policyNumber": "P-1", "payee": "Bo", "estimate": 5}
DAMAGE = {"assessedDamage": 500}
CLAIM_ARGUMENTS = "claimNumber=K-1 policyNumber=P-1 payee=Bo estimate:=5"
PLAN = {"process": "claim", "source": 1, "target": 2}
GRANT = {"kind": "user", "name": "colleague"}
WORKER = {"workerId": "test kit"}


def typed(**variables):
    return {"variables": {name: {"value": value} for name, value in variables.items()}}


def fields(**values):
    return {f"field.{name}": value for name, value in values.items()}


def completing(**values):
    words = " ".join(f"{name}={value}" for name, value in values.items())
    return (
        (f"POST {A}/tasks/$task/complete", {"variables": values}),
        (f"POST {R}/task/$task_id/complete", typed(**values)),
        f"amends task complete {KEY} {words}",
        f"amends task complete {KEY} --as $who {words}",
        lambda kit, person: kit.complete("approve_claim", values, person),
    )


def on_the_list(step, action, **form):
    return "POST /overview/steps", {"step": step, "shown_at": "$now", "action": action, **form}


def deciding(action, case="case"):
    return (
        (f"POST /cases/${case}/{action}", WHY),
        (f"POST {A}/cases/${case}/{action}", WHY),
    )


def skipped_payment(kit):
    [row] = [each for each in kit.steps() if each.incident]
    incidents.resolve(kit.door, row.case_id, row.incident, incidents.Resolution(Action.SKIP, "Why"))


def running_migration(kit):
    migrations.start(kit.door, migrations.Plan("claim", 1, 2), "Another")


CASES = {
    "start a case": does(
        WORKERS,
        ("POST /processes/claim/start", fields(**CLAIM)),
        (f"POST {A}/cases", {"process": "claim", "variables": CLAIM}),
        (f"POST {A}/cases/batch", {"cases": [{"process": "claim", "variables": CLAIM}]}),
        (f"POST {R}/process-definition/key/claim/start", typed(**CLAIM)),
        (f"POST {R}/process-definition/claim:2:$v2/start", typed(**CLAIM)),
        f"amends case start claim {CLAIM_ARGUMENTS}",
        ("amends case start-many claim -", '{"key": "K-1", "variables": {"payee": "Bo"}}'),
        lambda kit: kit.start("claim", None, CLAIM),
    ),
    "start a claim whose number is taken": does(
        set(),
        ("POST /processes/claim/start", fields(**CLAIM | {"claimNumber": KEY})),
        (f"POST {A}/cases", {"process": "claim", "variables": CLAIM | {"claimNumber": KEY}}),
        (f"POST {R}/process-definition/key/claim/start", typed(**CLAIM | {"claimNumber": KEY})),
        f"amends case start claim {CLAIM_ARGUMENTS.replace('K-1', KEY)}",
        lambda kit: kit.start("claim", None, CLAIM | {"claimNumber": KEY}),
    ),
    "find a case": sees(
        READERS,
        "GET /cases",
        "GET /exports/cases.csv",
        f"GET {A}/cases",
        "amends case list",
        shows=KEY,
    ),
    "open the answer to another session's form": gets(set(), "/sent/0"),
    "read a case": sees(
        READERS,
        *(f"GET /cases/$case{part}" for part in ("", "/diagram", "/files/$file")),
        *(f"GET {A}/cases/$case{part}" for part in ("", "/variables", "/steps", "/history")),
        *(f"GET {A}/cases/$case/files{part}" for part in ("", "/$file")),
        *(f"GET {R}/process-instance/$case{p}" for p in ("", "/variables", "/variables/amount")),
        f"GET {R}/process-instance/$case/activity-instances",
        f"GET {R}/process-instance/$case/variables/scan/data",
        f"GET {R}/execution/$task_id/localVariables/scan/data",
        f"amends case show {KEY}",
    ),
    "export a case": sees(
        OVERSEERS,
        "GET /cases/$case/export",
        f"GET {A}/cases/$case/export",
        f"amends case export {KEY}",
        f"GET {A}/cases/$case/undo",
        f"amends case cancel {KEY} --preview",
    ),
    "comment": does(
        WORKERS,
        ("POST /cases/$case/notes", {"comment": "She rang."}),
        (f"POST {A}/cases/$case/comments", {"text": "She rang."}),
    ),
    "attach a file": does(
        WORKERS,
        ("POST /cases/$case/notes", {"file": LETTER}),
        (f"POST {A}/cases/$case/files", {"files": LETTER}),
    ),
    "remove a clerk's file": does(
        LEADS | {"clerk"},
        "POST /cases/$case/files/$file/remove",
        f"DELETE {A}/cases/$case/files/$file",
    ),
    "make a status link": does(
        WORKERS, "POST /cases/$case/status-link", f"POST {A}/cases/$case/status-link"
    ),
    "revoke a status link": does(
        WORKERS, "POST /cases/$case/status-link/revoke", f"DELETE {A}/cases/$case/status-link"
    ),
    "import a case": does(
        ADMINS,
        (f"POST {A}/cases/import", {"workflows": [json.loads(SERIALIZED)]}),
        "amends case import $folder/workflow.json",
    ),
    "erase a case": does(
        ADMINS, *deciding("erase", "ended_case"), "amends case erase K-4715 --reason Asked --yes"
    ),
    "list the erasures": sees(ADMINS, "amends case erasures"),
    "check the rows": sees(
        ADMINS, "amends doctor", given=lambda kit: holds.release_all(kit.door, "A planned move")
    ),
}

TASKS = {
    "find a task": sees(
        READERS,
        "GET /tasks?show=all",
        "amends task list",
        shows=KEY,
    ),
    "find a task in one's own list": sees(
        READERS - {"admin", "lead"},
        "GET /tasks",
        f"GET {A}/tasks",
        "amends task list --as $who",
        shows=KEY,
    ),
    "read a task": sees(
        READERS,
        "GET /tasks/$task",
        "GET /tasks/$task/news",
        f"GET {A}/tasks/$task",
        *(f"GET {R}/task/$task_id{part}" for part in ("", "/variables", "/variables/amount")),
        f"amends task show {KEY}",
        f"amends task show {KEY} --as $who",
    ),
    "complete a task": does(
        APPROVERS,
        ("POST /tasks/$task", fields(decision="approve")),
        *completing(decision="approve"),
    ),
    "choose what the form does not offer": does(
        set(), ("POST /tasks/$task", fields(decision="maybe")), *completing(decision="maybe")
    ),
    "overwrite a read-only field": does(set(), *completing(decision="approve", amount=999999)),
    "complete a task that has changed since it was read": does(
        set(),
        ("POST /tasks/$task", fields(decision="approve") | {"seen": '{"amount": 900}'}),
        (
            f"POST {A}/tasks/$task/complete",
            {"variables": {"decision": "approve"}, "seen": {"amount": 900}},
        ),
        f"""amends task complete {KEY} decision=approve --seen '{{"amount": 900}}'""",
    ),
    "complete a clerk's task under her name": does(
        {"clerk", "task-list", "admin-token", "operator"},
        ("POST /tasks/$held", fields(decision="reject")),
        (f"POST {A}/tasks/$held/complete", {"variables": {"decision": "reject"}}),
        (f"POST {R}/task/$held_id/complete", typed(decision="reject")),
    ),
    "press a task's button": does(
        APPROVERS,
        ("POST /tasks/$choose/press", {"button": "give_up"}),
        (f"POST {A}/tasks/$choose/press", {"button": "give_up"}),
        "amends task press $choose_id give_up --as $who",
        lambda kit, who: kit.press("choose", "give_up", who),
    ),
    "end a task in an error": does(
        APPROVERS - {"clerk"},
        (f"POST {A}/tasks/$ask/error", {"code": "NO"}),
        lambda kit: kit.error("ask", "NO"),
    ),
    "take a task": does(
        APPROVERS,
        "POST /tasks/$task/claim",
        f"POST {A}/tasks/$task/claim",
        (f"POST {R}/task/$task_id/claim", {}),
        f"amends task claim {KEY} --as $who",
    ),
    "take a task for someone else": does(
        LEADS | {"task-list"}, (f"POST {R}/task/$task_id/claim", {"userId": "colleague"})
    ),
    "take a task under a name with no account": does(
        {"task-list"}, (f"POST {R}/task/$task_id/claim", {"userId": "made up"})
    ),
    "release a clerk's task": does(
        LEADS | {"clerk", "task-list"},
        "POST /tasks/$held/release",
        f"POST {A}/tasks/$held/release",
        f"POST {R}/task/$held_id/unclaim",
        "amends task release K-4712",
        "amends task release K-4712 --as $who",
    ),
    "assign a task": does(
        LEADS,
        ("POST /tasks/$task/assign", {"assignee": "colleague"}),
        on_the_list("$task_id", "assign", assignee="colleague"),
        (f"POST {A}/tasks/$task/assign", {"assignee": "colleague"}),
        f"amends task assign {KEY} colleague",
    ),
    "assign a task from a task list": does(
        LEADS | {"task-list"}, (f"POST {R}/task/$task_id/assignee", {"userId": "colleague"})
    ),
    "hand a task over": does(
        APPROVERS,
        ("POST /tasks/$held/hand-over", {"assignee": "colleague"}),
        (f"POST {A}/tasks/$held/hand-over", {"to": "colleague"}),
    ),
    "put a task off": does(
        APPROVERS,
        ("POST /tasks/$task/follow-up", {"day": "$day"}),
        (f"POST {A}/tasks/$task/follow-up", {"at": "$soon"}),
    ),
    "arrange a colleague's absence": does(
        LEADS,
        ("POST /absence?name=colleague", {"stand_in": "chief", "first": "$day", "last": "$day"}),
        (
            f"PUT {A}/absences/colleague",
            {"stand_in": "chief", "starts_at": "$now", "ends_at": "$soon"},
        ),
    ),
    "read a colleague's absence": gets(LEADS, f"/absence?name=colleague {A}/absences/colleague"),
    "end a colleague's absence": does(
        LEADS, ("POST /absence?name=colleague", {"end": "$away"}), f"DELETE {A}/absences/colleague"
    ),
    "list one's finished tasks": gets(STAFF, f"{A}/tasks/done"),
    "ask for mail": does(STAFF, ("POST /mail", {"address": "desk@example.org"})),
    "autosave": does(STAFF, ("POST /autosave?page=/processes/trip/start", fields(nights="4"))),
}

MESSAGES = {
    "record a report": does(
        WORKERS,
        ("POST /cases/$wait_case/record/$wait_step", fields(assessedDamage="5")),
        (
            f"POST {A}/cases/$wait_case/steps/$wait_step/message",
            {"variables": {"assessedDamage": 5}},
        ),
        lambda kit, person: kit.complete("wait_for_report", {"assessedDamage": 5}, person),
    ),
    "send a message": does(
        SENDERS,
        (f"POST {A}/messages", {"name": "report", "key": "K-4713", "variables": DAMAGE}),
        (
            f"POST {R}/message",
            {"messageName": "report", "businessKey": "K-4713"}
            | {"processVariables": typed(**DAMAGE)["variables"]},
        ),
        "amends message send report --key K-4713 assessedDamage:=500",
        lambda kit: kit.message("report", "K-4713", DAMAGE),
    ),
    "send a signal": does(
        SENDERS - {"payer"},
        (f"POST {A}/signals", {"name": "go"}),
        (f"POST {R}/signal", {"name": "go"}),
        lambda kit: kit.signal("go"),
    ),
    "list the kept messages": gets(OVERSEERS - {"payer"}, f"/messages {A}/messages", "K-typo"),
    "send a message again": does(
        LEADS,
        ("POST /messages/$message", {"key": "K-4713"}),
        (f"POST {A}/messages/$message/redirect", {"key": "K-4713"}),
    ),
    "dismiss a message": does(
        LEADS, ("POST /messages/$message/dismiss", {}), (f"POST {A}/messages/$message/dismiss", {})
    ),
}

JOBS = {
    "claim a job": does(
        JOB_DOERS,
        (f"POST {A}/jobs/claim", {"worker": "w", "topics": ["check-cover"]}),
        (
            f"POST {A}/jobs/answers",
            {"answers": [], "claim": {"worker": "w", "topics": ["check-cover"]}},
        ),
        (
            f"POST {R}/external-task/fetchAndLock",
            WORKER
            | {"maxTasks": 1, "topics": [{"topicName": "check-cover", "lockDuration": 9000}]},
        ),
        (f"POST {R}/external-task/$free_job/lock", WORKER | {"lockDuration": 9000}),
        lambda kit: kit.take("check_cover") and kit._silent.clear(),
    ),
    "complete a job": does(
        JOB_DOERS,
        (f"POST {A}/jobs/$job/complete", {"variables": {"covered": True}}),
        (f"POST {R}/external-task/$job/complete", WORKER | typed(covered=True)),
    ),
    "fail a job": does(
        JOB_DOERS,
        (f"POST {A}/jobs/$job/fail", {"outcome": "unknown"}),
        (f"POST {R}/external-task/$job/failure", WORKER | {"retries": 3}),
        (f"POST {R}/external-task/$job/unlock", {}),
    ),
    "end a job in an error": does(
        JOB_DOERS,
        (f"POST {A}/jobs/$job/error", {"code": "NO"}),
        (f"POST {R}/external-task/$job/bpmnError", WORKER | {"errorCode": "NO"}),
    ),
    "keep a lease": does(
        JOB_DOERS,
        (f"POST {A}/jobs/$job/extend", {"lease_seconds": 900}),
        (f"POST {R}/external-task/$job/extendLock", WORKER | {"newDuration": 900_000}),
    ),
    "read a job": gets(
        OVERSEERS - {"payer"}, f"{R}/external-task/$job {R}/external-task/$job/errorDetails"
    ),
    "take a job's retries away": does(
        LEADS, (f"PUT {R}/external-task/$free_job/retries", {"retries": 0})
    ),
    "list the topics": sees(
        OVERSEERS, "GET /topics", f"GET {A}/topics", "amends topic list", shows="pay-claim"
    ),
    "pause a topic": does(
        LEADS,
        ("POST /topics/pause?topic=pay-claim", WHY),
        (f"POST {A}/topics/pause", {"topic": "pay-claim"} | WHY),
        "amends topic pause pay-claim --reason Down",
    ),
    "declare a topic safe to repeat": does(
        LEADS,
        ("POST /topics/declare-safe?topic=pay-claim", {"retry": "yes"} | WHY),
        (f"POST {A}/topics/declare-safe", {"topic": "pay-claim", "retry": True} | WHY),
        "amends topic declare-safe pay-claim --reason Agreed --retry",
        lambda kit: kit.declare_safe("pay-claim"),
    ),
    "withdraw that": does(
        LEADS,
        ("POST /topics/withdraw-safe?topic=set-reserve", WHY),
        (f"POST {A}/topics/withdraw-safe", {"topic": "set-reserve"} | WHY),
        "amends topic withdraw-safe set-reserve --reason Agreed",
    ),
    "resume a topic": does(
        LEADS,
        "POST /topics/resume?topic=order-report",
        (f"POST {A}/topics/resume", {"topic": "order-report"}),
        "amends topic resume order-report",
    ),
    "report abandoned threads": does(
        JOB_DOERS | {"trip-service"},
        (f"POST {A}/jobs/abandoned", {"worker": "w", "threads": {"check-cover": 2}}),
    ),
    "list the cases on hold": sees(
        OVERSEERS, "GET /holds", f"GET {A}/holds", "amends hold list", shows="K-4716"
    ),
    "release a case": does(
        LEADS,
        ("POST /holds", {"scope": "ticked", "case": "$paused_case"} | WHY),
        (f"POST {A}/cases/$paused_case/release", WHY),
        "amends hold release K-4716 --reason Checked",
    ),
    "release all cases": does(
        LEADS,
        ("POST /holds", {"scope": "all"} | WHY),
        (f"POST {A}/holds/release", WHY),
        "amends hold release --all --reason Moved",
    ),
    "see who paused a topic": sees(
        OVERSEERS - {"payer"},
        "GET /topics",
        f"GET {A}/topics/history",
        "amends topic history",
        shows="Down",
    ),
}

STEERING = {
    "confirm a second attempt for a list": does(
        LEADS,
        (
            "POST /incidents/$incident/group",
            {"action": "again", "scope": "all", "count": "1", "shown_at": "$now"} | WHY,
        ),
        (
            f"POST {A}/incidents/resolve",
            {"action": "retry", "confirmed_count": 1}
            | {
                "incidents": [
                    {
                        "case_id": "$failed_case",
                        "step": "$failed_step",
                        "number": "$incident_number",
                    }
                ]
            }
            | WHY,
        ),
        "amends incident resolve K-4714 --action retry --group --confirm --count 1 --reason Agreed",
    ),
    "correct a variable": does(
        LEADS,
        ("POST /cases/$case/correct?name=amount", fields(amount="12000") | WHY),
        (f"PATCH {A}/cases/$case/variables", {"variables": {"amount": 12000}} | WHY),
        (f"PUT {R}/process-instance/$case/variables/amount", {"value": 12000}),
        (
            f"POST {R}/process-instance/$case/variables",
            {"modifications": {"amount": {"value": 12000}}},
        ),
        f"amends case set {KEY} amount:=12000 --reason Agreed",
        lambda kit: kit.set({"amount": 12000}),
    ),
    "correct a variable to below its minimum": does(
        set(),
        ("POST /cases/$case/correct?name=estimate", fields(estimate="-5") | WHY),
        (f"PATCH {A}/cases/$case/variables", {"variables": {"estimate": -5}} | WHY),
        (f"PUT {R}/process-instance/$case/variables/estimate", {"value": -5}),
        f"amends case set {KEY} estimate:=-5 --reason Agreed",
        lambda kit: kit.set({"estimate": -5}),
    ),
    "move a case": does(
        LEADS,
        ("POST /cases/$case/move/$task_step", {"to": "pay_claim"} | WHY),
        (f"POST {A}/cases/$case/steps/$task_step/move", {"to": "pay_claim"} | WHY),
        f"amends case move {KEY} pay_claim --reason Agreed",
    ),
    "list the changes that wait": sees(
        OVERSEERS, "GET /proposals", f"GET {A}/proposals", "amends proposal list", shows=KEY
    ),
    "confirm a change": does(
        LEADS,
        ("POST /proposals", {"proposal": "$proposal"}),
        f"POST {A}/proposals/$proposal/confirm",
        (f"POST {A}/proposals/confirm", {"proposals": ["$proposal"]}),
        "amends proposal confirm $proposal",
    ),
    "decline a change": does(
        LEADS,
        ("POST /proposals", {"proposal": "$proposal", "decline": ""}),
        f"POST {A}/proposals/$proposal/decline",
        "amends proposal decline $proposal",
    ),
    "suspend a case": does(LEADS, *deciding("suspend"), f"amends case suspend {KEY} --reason Why"),
    "suspend a case with no reason": does(
        set(),
        ("POST /cases/$case/suspend", {"reason": " "}),
        (f"POST {A}/cases/$case/suspend", {"reason": " "}),
        f"amends case suspend {KEY} --reason ' '",
    ),
    "resume a case": does(
        LEADS, *deciding("resume", "paused_case"), "amends case resume K-4716 --reason Why"
    ),
    "cancel a case": does(
        LEADS,
        *deciding("cancel"),
        f"DELETE {R}/process-instance/$case",
        f"amends case cancel {KEY} --reason Why",
        ("amends case cancel-many - --reason Why", KEY),
        lambda kit: kit.cancel("stop"),
    ),
    "undo a case": does(
        LEADS,
        *deciding("undo"),
        on_the_list("$task_id", "cancel", confirmed="", **WHY),
        (f"POST {A}/cases/undo", {"case_ids": ["$case"]} | WHY),
        f"amends case cancel {KEY} --undo --reason Why",
        lambda kit: kit.cancel("undo"),
    ),
    "undo what was left standing": does(
        LEADS,
        ("POST /cases/$ask_case/leftovers", WHY),
        (f"POST {A}/cases/$ask_case/undo-left-standing", WHY),
        "amends case undo-standing K-4719 --reason Why",
    ),
    "say that a skipped payment did not happen": does(
        LEADS,
        ("POST /cases/$failed_case/steps/$failed_step/settle", {"happened": "no"} | WHY),
        (f"POST {A}/cases/$failed_case/steps/$failed_step/settle", {"happened": False} | WHY),
        "amends case settle K-4714 --happened no --reason Why",
        given=skipped_payment,
    ),
    "set a priority": does(
        LEADS,
        on_the_list("$task_id", "priority", priority="9", **WHY),
        (
            f"POST {A}/steps/priority",
            {"steps": [{"case_id": "$case", "step": "$task_step"}], "priority": 9} | WHY,
        ),
    ),
    "move a deadline": does(
        LEADS,
        on_the_list("$wait_id", "deadline", days="2", **WHY),
        (
            f"POST {A}/steps/deadlines",
            {"steps": [{"case_id": "$wait_case", "step": "$wait_step", "due_at": "$later"}]} | WHY,
        ),
    ),
    "find an incident": sees(
        OVERSEERS,
        "GET /incidents",
        "GET /incidents/$incident",
        "GET /incidents/$incident/group",
        *(f"GET {A}/incidents{part}" for part in ("", "/groups", "/$incident")),
        *(f"GET {R}/incident{part}" for part in ("", "/$incident_id")),
        "amends incident list",
        "amends incident show K-4714",
        shows="$failed_case",
    ),
    "mark the last payment done": does(
        LEADS,
        ("POST /incidents/$incident", {"action": "done"} | WHY),
        (
            "POST /incidents/$incident/group",
            {"action": "done", "scope": "all", "shown_at": "$now"} | WHY,
        ),
        (f"POST {A}/incidents/$incident/resolve", {"action": "done"} | WHY),
        (
            f"POST {A}/incidents/resolve",
            {
                "incidents": [
                    {
                        "case_id": "$failed_case",
                        "step": "$failed_step",
                        "number": "$incident_number",
                    }
                ],
                "action": "done",
            }
            | WHY,
        ),
        "amends incident resolve K-4714 --action done --reason Why",
        lambda kit: kit.resolve("pay_claim", "done"),
    ),
}

OVERSIGHT = {
    "count the steps": gets(
        OVERSEERS, f"/overview {A}/overview /exports/steps.csv", "Approve the claim"
    ),
    "list the steps": gets(
        OVERSEERS,
        f"/overview/steps {A}/overview/steps {A}/events {R}/task {R}/process-instance "
        f"{R}/history/process-instance {R}/history/process-instance/$case "
        f"{R}/history/activity-instance {R}/history/variable-instance?processInstanceId=$case",
        "$case",
    ),
    "list every task": gets(OVERSEERS, f"{A}/tasks?show=all", KEY),
    "list the jobs": gets(OVERSEERS - {"payer"}, f"{R}/external-task", "K-4717"),
    "see the workload": gets(OVERSEERS, f"/workload {A}/workload", "clerks"),
    "see the trends": gets(
        OVERSEERS,
        f"/trends?process=claim {A}/trends?process=claim /exports/days.csv?process=claim "
        "/exports/step-times.csv?process=claim /trends/started?process=claim "
        f"{A}/trends/counted?process=claim&figure=started",
    ),
    "count within one's limit": gets(
        OVERSEERS | OF_TRIPS,
        f"{A}/background {R}/task/count {R}/process-instance/count {R}/external-task/count "
        f"{R}/incident/count {R}/history/process-instance/count "
        f"{R}/history/activity-instance/count",
    ),
    "read the metrics": gets(OVERSEERS - {"payer"} | {"prometheus"}, "/metrics"),
    "list the webhooks": sees(
        OVERSEERS - {"payer"},
        "GET /webhooks",
        f"GET {A}/webhooks",
        f"GET {A}/dead-letters",
        "amends webhook list",
        "amends webhook dead",
    ),
    **{
        f"{action} a dead letter": does(
            LEADS,
            f"POST /webhooks/mail/{action}",
            f"POST /webhooks/mail/$letter/{action}",
            (f"POST {A}/dead-letters/{action}", {"webhook": "mail", "number": "$letter"}),
            f"amends webhook {action} mail $letter",
        )
        for action in ("send-again", "discard")
    },
    "list a broker's dead letters": sees(
        OVERSEERS - {"payer"},
        "GET /broker",
        f"GET {A}/broker/dead-letters",
        "amends broker dead",
        shows="orders",
        given=with_broker_letter,
    ),
    "read a broker's dead letter": sees(
        OVERSEERS - {"payer"},
        "GET /broker/1/body",
        f"GET {A}/broker/dead-letters/1/body",
        "amends broker body 1",
        shows="K-unknown",
        given=with_broker_letter,
    ),
    **{
        f"{action} a broker's dead letter": does(
            LEADS,
            f"POST /broker/{action}",
            f"POST /broker/1/{action}",
            (f"POST {A}/broker/dead-letters/{action}", {"number": 1}),
            f"amends broker {action} 1",
            given=with_broker_letter,
        )
        for action in ("send-again", "discard")
    },
}

MODELS = {
    "deploy a model": does(
        MODELERS,
        ("POST /processes/upload", {"files": NEXT_VERSION, "action": "deploy"}),
        (f"POST {A}/deployments", {"files": NEXT_VERSION}),
        (f"POST {R}/deployment/create", {"data": NEXT_VERSION}),
        "amends deploy $folder/next.bpmn",
        lambda kit: kit.deploy(NEXT_VERSION),
    ),
    "check a model": sees(
        MODELERS,
        ("POST /processes/upload", {"files": NEXT_VERSION}),
        (f"POST {A}/deployments/check", {"files": NEXT_VERSION}),
    ),
    "find a process to start or to read": gets(
        MODEL_READERS | {"clerk"}, "/processes", "Water-damage"
    ),
    "find a model": gets(
        MODEL_READERS, f"{A}/processes {R}/process-definition {R}/deployment", "claim"
    ),
    "read a model": sees(
        MODEL_READERS,
        *(f"GET /processes/versions/$v1{part}" for part in ("", "/diagram", "/file", "/changes")),
        *(
            f"GET {A}/processes/claim/versions{part}"
            for part in ("", "/1/file", "/1/contract", "/2/changes?since=1")
        ),
        *(
            f"GET {R}/process-definition/{name}{part}"
            for name in ("key/claim", "claim:1:$v1")
            for part in ("", "/xml")
        ),
        "amends process versions claim",
        "amends process diff claim 1 2",
        "amends process contract claim",
        "amends process download claim --to $folder/saved",
    ),
    "read what concerns no one model": gets(
        MODEL_READERS | OF_TRIPS,
        f"/processes/element-templates {R}/version {R}/process-definition/count "
        f"{R}/deployment/count",
    ),
    "roll back": does(
        MODELERS,
        "POST /processes/versions/$v1/current",
        f"POST {A}/processes/claim/versions/1/make-current",
        "amends process make-current claim 1",
    ),
    "retire a process": does(
        MODELERS,
        "POST /processes/versions/$v1/retire",
        f"POST {A}/processes/claim/retire",
        "amends process retire claim",
    ),
    "try a migration": sees(
        LEADS,
        "POST /processes/versions/$v1/migrate",
        (f"POST {A}/migrations/dry-run", PLAN),
        "amends migration dry-run claim 1 2",
    ),
    "migrate": does(
        LEADS,
        ("POST /processes/versions/$v1/migrate", {"start": "(2, [])"} | WHY),
        (f"POST {A}/migrations", PLAN | WHY),
        "amends migration start claim 1 2 --reason Why",
    ),
    "carry a migration on": does(
        {"operator"}, "amends migration resume 2", given=running_migration
    ),
    "stop a migration": does(
        LEADS,
        "POST /processes/migrations/2/stop",
        f"POST {A}/migrations/2/stop",
        "amends migration stop 2",
        given=running_migration,
    ),
    "read a migration": sees(
        OVERSEERS,
        "GET /processes/migrations/$migration",
        f"GET {A}/migrations/$migration",
        f"GET {A}/migrations/$migration/left-behind",
        "amends migration show $migration",
    ),
    "list the migrations": sees(
        OVERSEERS, f"GET {A}/migrations", "amends migration list", shows="claim"
    ),
}

DECISIONS = {
    "deploy a decision": does(
        MODELERS,
        ("POST /processes/upload", {"files": FEES[2], "action": "deploy"}),
        (f"POST {A}/deployments", {"files": FEES[2]}),
        (f"POST {R}/deployment/create", {"data": FEES[2]}),
        "amends deploy $folder/fee.dmn",
        lambda kit: kit.deploy(FEES[2]),
    ),
    "find a decision": sees(
        MODEL_READERS,
        "GET /decisions",
        f"GET {A}/decisions",
        *(f"{method} {R}/decision-definition" for method in ("GET", "POST")),
        "amends decision list",
        shows="fee",
    ),
    "count the versions of decisions": sees(
        MODEL_READERS | OF_TRIPS,
        *(f"{method} {R}/decision-definition/count" for method in ("GET", "POST")),
    ),
    "read a decision": sees(
        MODEL_READERS,
        *(f"GET /decisions/versions/$fee1{part}" for part in ("", "/file", "/changes")),
        *(
            f"GET {A}/decisions/fee/versions{part}"
            for part in ("", "/1/file", "/2/changes?since=1")
        ),
        *(f"GET {R}/decision-definition/{name}" for name in ("key/fee", "fee:1:$fee1")),
        *(f"GET {R}/decision-definition/{name}/xml" for name in ("key/fee", "fee:1:$fee1")),
        "amends decision versions fee",
        "amends decision diff fee 1 2",
        "amends decision download fee --to $folder/fees",
    ),
    "evaluate a decision": sees(
        MODEL_READERS,
        "POST /decisions/versions/$fee1",
        f"POST {A}/decisions/fee/evaluate",
        *(f"POST {R}/decision-definition/{name}/evaluate" for name in ("key/fee", "fee:1:$fee1")),
        "amends decision evaluate fee",
        lambda kit: kit.decide("fee"),
    ),
    "roll a decision back": does(
        MODELERS,
        "POST /decisions/versions/$fee1/current",
        f"POST {A}/decisions/fee/versions/1/make-current",
        "amends decision make-current fee 1",
    ),
    "replay against a version": sees(
        MODEL_READERS,
        ("POST /decisions/versions/$fee1/replay", {"last": 5}),
        f"GET {A}/decisions/fee/versions/1/replay",
        "amends decision replay fee --version 1",
    ),
    "replay against a file": sees(
        MODELERS,
        ("POST /decisions/versions/$fee1/replay", {"last": 5, "files": FEES[2]}),
        (f"POST {A}/decisions/fee/replay", {"files": FEES[2]}),
        "amends decision replay fee $folder/fee.dmn",
    ),
    "see the cases in a replay": sees(
        OVERSEERS,
        f"GET {A}/decisions/fee/versions/2/replay",
        "amends decision replay fee --version 2 --json",
        shows="$decided",
    ),
    "see how a case was decided": gets(
        READERS, "/cases/$decided/decisions/$evaluation /cases/$decided", "1001"
    ),
}

ACCESS = {
    "list accounts, groups, grants and tokens": sees(
        ADMINS | {"auditor"},
        *(
            f"GET {under}/{what}"
            for under in ("", A)
            for what in ("users", "groups", "grants", "tokens")
        ),
        "amends user list",
        "amends token list",
    ),
    "add an account": does(
        ADMINS,
        ("POST /users/new", {"name": "new", "roles": "staff"}),
        (f"POST {A}/users", {"name": "new", "roles": ["staff"]}),
        "amends user add new --role staff --no-password",
    ),
    "add a twin in other capitals": does(
        set(),
        ("POST /users/new", {"name": "Clerk", "roles": "staff"}),
        (f"POST {A}/users", {"name": "Clerk", "roles": ["staff"]}),
        "amends user add Clerk --role staff --no-password",
    ),
    "take a clerk out of her group": does(
        ADMINS,
        ("POST /users/edit?name=clerk", {"roles": "staff", "confirmed": ""}),
        ("POST /groups/edit?name=clerks", {"seen.members": "clerk", "confirmed": ""}),
        (f"PATCH {A}/users/clerk", {"groups": []}),
        (f"POST {A}/groups/members", {"group": "clerks", "members": ["colleague"]}),
        "amends user change clerk --no-groups",
    ),
    "set a password": does(
        ADMINS,
        (f"PATCH {A}/users/chief", {"password": "a long password"}),
        ("amends user password chief", "a long password"),
    ),
    "make a reset link": does(
        ADMINS, "POST /users/reset-link?name=chief", (f"POST {A}/reset-links", {"name": "chief"})
    ),
    "give a grant": does(
        ADMINS,
        ("POST /grants", {"holder": "user:colleague", "process": "extra"}),
        (f"POST {A}/grants", GRANT | {"process": "extra"}),
    ),
    "withdraw a grant": does(
        ADMINS,
        ("POST /grants", {"holder": "user:colleague", "process": "trip", "withdraw": ""}),
        (f"POST {A}/grants/withdraw", GRANT | {"process": "trip"}),
    ),
    "make a token": does(
        ADMINS,
        ("POST /tokens/new", {"name": "new", "role": "service"}),
        (f"POST {A}/tokens", {"name": "new", "role": "service"}),
        "amends token create new --role service",
    ),
    "limit a token to what does not exist": does(
        set(),
        ("POST /tokens/new", {"name": "new", "role": "service", "processes": "clam"}),
        (f"POST {A}/tokens", {"name": "new", "role": "service", "processes": ["clam"]}),
        "amends token create new --role service --process clam",
    ),
    "give a person's token the right of a task list": does(
        set(),
        ("POST /tokens/new", {"name": "new", "role": "lead", "acts_as": "lead", "task_list": ""}),
        (f"POST {A}/tokens", {"name": "new", "role": "lead", "acts_as": "lead", "task_list": True}),
        "amends token create new --role lead --user lead --task-list",
    ),
    "revoke a token": does(
        ADMINS,
        ("POST /tokens/revoke", {"name": "spare"}),
        f"DELETE {A}/tokens/spare",
        "amends token revoke spare",
    ),
    "open one's own pages": gets(set(PEOPLE), "/ /password /my-tokens"),
    "open what is public": sees(
        EVERYONE,
        *(
            f"GET {path}"
            for path in ("/healthz", "/readyz", "/sign-in", "/display", "/status/$link")
        ),
        *(f"GET {path}" for path in (f"{A}/openapi.json", f"{A}/docs", "/static/amends.css")),
        "POST /sign-out",
    ),
    "come in with a wrong secret": sees(
        set(),
        *(
            f"GET {path}"
            for path in ("/reset/x", "/setup/x", "/sign-in/oidc", "/sign-in/oidc/callback")
        ),
        "POST /callbacks/$job",
    ),
}

D = "/processes/drafts"
DRAFTS = {
    "find a draft": sees(
        MODELERS, f"GET {D}", f"GET {A}/drafts", "amends draft list", shows="claim"
    ),
    "open, try and download a draft": sees(
        MODELERS,
        *(f"GET {D}/{page}/claim" for page in ("edit", "findings", "try", "review", "download")),
        f"GET {D}/try/claim?version=1",
        (f"POST {D}/verify/claim?file=$drafted", {"content": NEXT_VERSION}),
        f"GET {A}/drafts/claim/archive",
        "amends draft download claim --to $folder/saved",
    ),
    "put a file into a draft": does(
        MODELERS,
        (f"POST {D}", {"kind": "decision", "key": "fee"}),
        (f"POST {D}?draft=claim", {"files": FEES[2]}),
        f"POST {D}/from/decision/$fee1",
        (f"POST {D}/save/claim?file=$drafted", {"content": LETTER, "revision": "$saved"}),
        (f"POST {D}/remove/claim", {"file": "$drafted", "revision": "$saved"}),
        (f"POST {A}/drafts/claim/files", {"files": FEES[2]}),
        "amends draft add $folder/fee.dmn --to claim",
    ),
    "replace what one has not seen in a draft": does(
        set(),
        (f"POST {D}?draft=claim", {"files": File(NEXT_VERSION.name, b"")}),
        (f"POST {D}/save/claim?file=$drafted", {"content": LETTER, "revision": "old"}),
        (f"POST {D}/remove/claim", {"file": "$drafted", "revision": "old"}),
        (f"POST {D}/review/claim", {"revision": "old"}),
        (f"POST {A}/drafts/claim/files", {"files": File(NEXT_VERSION.name, b"")}),
    ),
    "deploy a draft": does(
        MODELERS,
        (f"POST {D}/review/claim", {"revision": "$draft"}),
        f"POST {A}/drafts/claim/deploy",
        "amends draft deploy claim",
    ),
}

TABLE = CASES | TASKS | MESSAGES | JOBS | STEERING | OVERSIGHT | MODELS | DECISIONS | ACCESS
TABLE |= DRAFTS
