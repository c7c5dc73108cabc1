"""An address for each page, with what must exist for that page to have something on it."""

from flask import url_for

from amends.engine.commands import CancelCase, ResolveIncident, SendMessage
from amends.engine.deployment.files import File
from amends.engine.operations import accounts, drafting, groups, jobs, migrations
from amends.engine.services.intake import Intake, Kind, Letter
from amends.engine.views import cases
from amends.models.cases import holds
from amends.models.versions import processes
from tests.support.admin import door
from tests.support.decisions import APPLICATION, LOAN, stricter_loan
from tests.support.office import CLAIM
from tests.support.review import CLAIM as REVIEWED
from tests.support.review import review_files
from tests.support.visitor import Visitor, tree_of

_FOR_PROGRAMS = ("/api/", "/engine-rest/", "/exports/", "/static/", "/healthz", "/readyz")
_NEED_A_QUERY = {
    "topics.pause",
    "topics.resume",
    "topics.declare_safe",
    "topics.withdraw_safe",
    "users.edit",
}
_NO_PAGES = {
    "monitoring.metrics": "text",
    "broker.download": "a file",
    "cases.diagram": "a file",
    "cases.export": "a file",
    "decisions.download": "a file",
    "editor.download": "a file",
    "editor.findings": "a part of the editor",
    "notes.download": "a file",
    "uploads.templates": "a file",
    "versions.diagram": "a file",
    "versions.download": "a file",
    "repeats.show": "the page that a form has led to",
    "tasks.news": "a part of the task's page",
    "sessions.home": "a redirect",
    "sessions.to_provider": "a redirect",
    "sessions.from_provider": "a redirect",
}


def page_rules(app):
    """Every GET route is a page, unless it is said above not to be."""
    return [
        rule
        for rule in app.url_map.iter_rules()
        if "GET" in rule.methods
        and not rule.rule.startswith(_FOR_PROGRAMS)
        and rule.endpoint not in _NO_PAGES
    ]


def addresses(app, arguments):
    """As (endpoint, path). A page that needs arguments is left out unless it is given some."""
    with app.test_request_context():
        return [
            (rule.endpoint, url_for(rule.endpoint, **values))
            for rule in page_rules(app)
            for values in arguments.get(rule.endpoint, [] if _needs_arguments(rule) else [{}])
        ]


def fill(office):
    """Gives the arguments of each page that needs some, by its endpoint."""
    engine = office.engine
    office.deploy_samples()
    Intake(engine).take([Letter(Kind.REPLY, "airline", "", body) for body in (b"<b>", b"x" * 600)])
    engine.deploy(review_files())
    groups.set_members(
        door(engine), "clerks", ["admin", "clerk"]
    )  # So that forms can be filled in.
    waiting, task = office.waiting_claim("4001"), office.claim_to_approve("4002")
    failed = office.unanswered_payment("4003")
    office.unanswered_payment("4004")
    skipped = office.unanswered_payment("4007")
    engine.execute(ResolveIncident(skipped.case_id, skipped.step, skipped.incident, "skip", "Why"))
    review = office.step_at(office.start("reviewed", "R-1", **REVIEWED), "review")
    ended = office.waiting_claim("4005").case_id
    engine.execute(CancelCase(ended, "lead", "Reported twice"))
    engine.execute(SendMessage("report", "4999", {}))
    renamed = CLAIM.read_bytes().replace(b"Approve the claim", b"Check the claim")
    engine.deploy([File(CLAIM.name, renamed)])
    office.waiting_claim("4006")
    migration = migrations.start(
        door(engine, "lead"), migrations.Plan("claim", 2, 1, {}), "A trial"
    )
    with engine.reading() as reader:
        new, old = (row.id for row in processes.versions_of(reader.connection, "claim"))
    admin, case = Visitor(office, "admin"), {"case_id": waiting.case_id}
    admin.post(f"/cases/{task.case_id}/notes", {"comment": "The customer rang."})
    admin.post("/tokens/new", {"name": "bank", "role": "service"})
    admin.post(f"/cases/{task.case_id}/correct", {"field.amount": "800", "reason": "A receipt"})
    admin.post("/tokens/new", {"name": "laptop", "role": "lead", "acts_as": "admin"})
    with engine.database.write() as connection:
        holds.hold_all(connection, "copy", engine.clock.now())
        others = holds.held_cases.c.case_id != waiting.case_id
        connection.execute(holds.held_cases.delete().where(others))
    jobs.report_abandoned(door(engine), "node-1", {"check-cover": 2})
    admin.post("/topics/pause?topic=pay-claim", {"reason": "The bank is down"})
    made = tree_of(admin.post(f"/cases/{waiting.case_id}/status-link"))
    incident = [{"case_id": failed.case_id, "number": failed.incident}]
    reset = accounts.make_reset_link(door(engine), "clerk")
    loan = engine.deploy([File(path.name, path.read_bytes()) for path in LOAN]).decisions[-1]
    decided = office.start("loan", applicant="Ada Example", **APPLICATION)
    entries = cases.history(door(engine), decided, 1).rows
    entry = next(each.number for each in entries if "decision" in each.details)
    stricter = [{"version_id": engine.deploy([stricter_loan()]).decisions[-1].version_id}]
    drafting.add(door(engine), "claim", [File(CLAIM.name, CLAIM.read_bytes())])
    return {
        "editor.edit": [{"draft": "claim"}],
        "trials.play": [{"draft": "claim"}],
        "trials.review": [{"draft": "claim"}],
        "decisions.compare": stricter,
        "decisions.explain": [{"case_id": decided, "entry": entry}],
        "decisions.make_current": [{"version_id": loan.version_id}],
        "decisions.replay": stricter,
        "decisions.show": stricter,
        "account.reset": [{"token": _token(reset)}],
        "cases.record": [case | {"step": waiting.step}],
        "cases.show": [{"case_id": each} for each in (task.case_id, failed.case_id, ended)],
        "steering.erase": [{"case_id": ended}],
        "groups.edit": [{"name": "clerks"}],
        "incidents.group": incident,
        "incidents.show": incident,
        "migrations.move": [case | {"step": waiting.step}],
        "migrations.plan": [{"version_id": old}],
        "migrations.show": [{"migration_id": migration}],
        "processes.start": [{"key": "claim"}, {"key": "reviewed"}],
        "status.show": [{"token": _token(made.get_element_by_id("link").value)}],
        "steering.correct": [case],
        "steering.decide": [case | {"decision": "suspend"}],
        "steering.undo": [{"case_id": failed.case_id}],
        "tasks.index": [{"show": "all"}],
        "tasks.show": [{"case_id": row.case_id, "step": row.step} for row in (task, review)],
        "topics.declare_safe": [{"topic": "pay-claim"}],
        "topics.withdraw_safe": [{"topic": "pay-claim"}],
        "topics.pause": [{"topic": "pay-claim"}],
        "topics.resume": [{"topic": "pay-claim"}],
        "steering.settle": [{"case_id": skipped.case_id, "step": skipped.step}],
        "trends.counted": [{"figure": "started"}],
        "trends.show": [{"process": "claim"}],
        "users.edit": [{"name": "clerk"}],
        "versions.compare": [{"version_id": new}],
        "versions.decide": [{"version_id": old, "choice": "current"}],
        "versions.show": [{"version_id": new}],
    }


def _needs_arguments(rule):
    return rule.arguments or rule.endpoint in _NEED_A_QUERY


def _token(link):
    return link.rpartition("/")[2]
