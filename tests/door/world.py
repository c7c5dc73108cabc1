"""One installation with something for every operation to act on, and every way to call it."""

import re
import shlex
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path
from string import Template

from click.testing import CliRunner
from msgspec.structs import asdict

from amends.cli.main import main
from amends.client.values import encode
from amends.engine.commands import SetVariables
from amends.engine.commands.typed import WithTypes
from amends.engine.errors import Rejected
from amends.engine.feed.webhooks import WebhookSender
from amends.engine.operations import (
    drafting,
    groups,
    jobs,
    migrations,
    notes,
    repeating,
    staffing,
    steering,
    tasks,
)
from amends.engine.settings import named_settings
from amends.engine.testing import Actor, Kit
from amends.engine.views import cases, drafts
from amends.engine.views import messages as kept
from amends.engine.views.terms import File, Grant, step_id
from amends.engine.views.webhooks import dead_letters
from amends.models.cases import holds
from amends.models.feed import broker_letters
from amends.webapp import create_app
from tests.spiff.programs import STOCK, Program
from tests.support import diagrams as d
from tests.support.admin import create_token, create_user, door_of, sign_in
from tests.support.claims import with_one_more_approval
from tests.support.decisions import deciding, decision, dmn, formula
from tests.support.office import CLAIM, TRIP
from tests.support.receivers import web_receiver

PEOPLE = {
    "admin": {"roles": ["admin"]},
    "lead": {"roles": ["lead"], "groups": ["leads"]},
    "trip-lead": {"roles": ["lead"], "groups": ["leads"], "processes": ["trip"]},
    "clerk": {"roles": ["staff"], "groups": ["clerks"]},
    "agent": {"roles": ["staff"], "groups": ["travel"]},
    "auditor": {"roles": ["auditor"]},
    "trip-auditor": {"roles": ["auditor"], "processes": ["trip"]},
    "modeler": {"roles": ["modeler"]},
}
PROGRAMS = {
    "admin-token": {"role": "admin"},
    "lead-token": {"role": "lead"},
    "service": {"role": "service"},
    "payer": {"role": "service", "topics": ["pay-claim"]},
    "trip-service": {"role": "service", "processes": ["trip"]},
    "task-list": {"role": "service", "task_list": True},
    "prometheus": {"role": "metrics"},
}
EVERYONE = {*PEOPLE, *PROGRAMS, "operator", "nobody"}
FOR_PROGRAMS = ("/api/", "/engine-rest/", "/metrics")
# What an interface keeps for itself, and what reading brings up to date.
_BOOKKEEPING = {"asked_topics", "requests", "sign_in_attempts", "sign_in_sessions"}

_EXTRA = d.model(
    [d.start(), d.parallel("fork"), d.catch("hear", d.signal("go")), d.end()],
    ["fork", d.user("ask", candidateGroups="clerks")],
    [d.boundary("refused", "ask", d.error("NO")), d.end()],
    ["fork", d.sub("part", d.line(d.job("book", undo="unbook"), d.user("wait")))],
    [d.boundary("halt", "part", d.message("halt")), d.end()],
    key="extra",
)
_WITH_A_BUTTON = d.model(
    d.line(d.user("choose", candidateGroups="clerks")),
    [
        d.boundary(
            "give_up",
            "choose",
            d.signal("give up"),
            extensions=d.tag("spiff:signalButtonLabel", "Give up"),
        ),
        d.end(),
    ],
    key="buttoned",
)
SERIALIZED = Program(
    STOCK, d.model(d.line(d.user("choose")), key="buttoned"), key="buttoned"
).saved()
_DECIDED = d.model(
    d.line(deciding("charge", "fee"), d.user("pay", candidateGroups="clerks")), key="decided"
)
FEES = [dmn(decision("fee", formula(str(fee)))) for fee in (1001, 1002, 1003)]
_SETTINGS = """
[webhooks.mail]
url = "{}"
secret_env = "HOOK_SECRET"
types = ["amends.case.cancelled"]

[inboxes.orders]
url = "amqp://amends@127.0.0.1:1"  # No node runs here, so nothing connects.
password_env = "HOOK_SECRET"
queue = "orders"
"""


def with_broker_letter(kit):
    """The first, and one that is taken when it is sent again."""
    body = b'{"message": "report", "key": "K-unknown"}'
    row = broker_letters.LetterRow(
        "d", "inbox", "orders", b"1", None, "", body, "No.", kit.clock.now()
    )
    with kit.engine.database.write() as connection:
        connection.execute(broker_letters.broker_letters.insert().values(number=1, **asdict(row)))


class World:
    """`names` fills each `$name` in a call. Every call starts from the same database."""

    def __init__(self, kit, path, names):
        self.kit, self.names, self.app = kit, names, create_app(kit.engine)
        self.app.testing = True
        # A person's token has the widest role, so that only the account holds it back.
        self._tokens = {n: create_token(kit.engine, n, "admin", acts_as=n) for n in PEOPLE}
        self._tokens |= {n: create_token(kit.engine, n, **each) for n, each in PROGRAMS.items()}
        self._sessions = {name: self._session_of(name) for name in (*PEOPLE, "nobody")}
        self._live, self._saved = sqlite3.connect(path), sqlite3.connect(":memory:")
        self._live.backup(self._saved)
        self._tally = Path(f"{path}-tally")
        self._version = self._data_version()

    def close(self):
        self._live.close()
        self._saved.close()

    def reset(self):
        if self._data_version() != self._version:
            self._tally.unlink(missing_ok=True)  # Or this would be noticed as a restore.
            self._saved.backup(self._live)
            self._version = self._data_version()

    def rows(self):
        tables = self._live.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        names = {name for (name,) in tables} - _BOOKKEEPING
        return {name: set(self._live.execute(f"SELECT * FROM {name}")) for name in names}

    def happenings(self):
        return set(self._live.execute("SELECT case_id, number, kind, element FROM history"))

    def can_send(self, who, call):
        if callable(call):
            return who in (("clerk", "agent") if call.__code__.co_argcount == 2 else ("operator",))
        line = line_of(call)
        if line.startswith("amends "):
            return who in PEOPLE if "$who" in line else who == "operator"
        return who != "operator" and (who not in PROGRAMS or is_for_programs(line))

    def send(self, who, call):
        """Gives what the caller was shown, or None if they were refused."""
        if callable(call):
            return self._through_the_kit(who, call)
        line, body = self.filled((call, None) if isinstance(call, str) else call, who)
        if line.startswith("amends "):
            return _on_the_command_line(shlex.split(line)[1:], body)
        return self._over_http(who, line, body)

    def filled(self, value, who="clerk"):
        names = self.names | {"who": who}
        match value:
            case str() if value[1:] in names and value[0] == "$":
                return names[value[1:]]
            case str():
                return Template(value).substitute(names)
            case dict():
                return {name: self.filled(each, who) for name, each in value.items()}
            case list() | tuple() if not isinstance(value, File):
                return [self.filled(each, who) for each in value]
        return value

    def send_form_twice(self, who, call):
        """Gives both answers, and the rows that each left."""
        line, body = self.filled((call, None) if isinstance(call, str) else call, who)
        body = {"form_id": "same", **(body or {})}
        return [(self._response_to(who, line, body), self.rows()) for _ in range(2)]

    def _through_the_kit(self, who, call):
        person = [Actor(who, frozenset(PEOPLE[who]["groups"]))] if who in PEOPLE else []
        try:
            return repr(call(self.kit, *person))
        except Rejected:
            return None

    def _over_http(self, who, line, body):
        status, location, text = self._response_to(who, line, body)
        assert status < 500, text
        return None if status >= 400 or (status == 302 and "/sign-in" in location) else text

    def _response_to(self, who, line, body):
        client, (method, path), options = self.app.test_client(), line.split(" ", 1), {}
        files = {
            name: (BytesIO(each.content), each.name)
            for name, each in (body or {}).items()
            if isinstance(each, File)
        }
        if not is_for_programs(line):
            cookie, csrf_token = self._sessions[who]
            client.set_cookie("amends_session", cookie)
            if method != "GET":
                options["data"] = {"csrf_token": csrf_token, **(body or {}), **files}
        else:
            if who != "nobody":
                options["headers"] = {"Authorization": f"Bearer {self._tokens[who]}"}
            if body is not None:
                as_json = {"data": encode(body), "content_type": "application/json"}
                options |= {"data": files} if files else as_json
        with client.open(path, method=method, **options) as response:
            return response.status_code, response.location, response.data.decode(errors="replace")

    def _session_of(self, name):
        client = self.app.test_client()
        if name in PEOPLE:
            sign_in(client, self.kit.engine, name)
        csrf_token = re.search(r'name="csrf_token" value="(.+?)"', client.get("/sign-in").text)[1]
        return client.get_cookie("amends_session").value, csrf_token

    def _data_version(self):
        return self._live.execute("PRAGMA data_version").fetchone()


def line_of(call):
    return call if isinstance(call, str) else call[0]


def is_for_programs(line):
    return line.partition(" ")[2].startswith(FOR_PROGRAMS)


def _on_the_command_line(arguments, stdin):
    result = CliRunner().invoke(main, arguments, stdin, catch_exceptions=False)
    assert result.exit_code in (0, 1), result.output
    return None if result.exit_code else result.output


@contextmanager
def open_world(folder, monkeypatch):
    with ExitStack() as exits:
        receiver, path = exits.enter_context(web_receiver()), folder / "amends.db"
        receiver.status = 410
        (folder / "amends.toml").write_text(_SETTINGS.format(receiver.url))
        (folder / "next.bpmn").write_bytes(with_one_more_approval().content)
        (folder / "workflow.json").write_text(SERIALIZED)
        (folder / "fee.dmn").write_bytes(FEES[2].content)
        monkeypatch.setenv("AMENDS_DATABASE_URL", f"sqlite:///{path}")
        monkeypatch.setenv("AMENDS_SETTINGS", str(folder / "amends.toml"))
        monkeypatch.setenv("HOOK_SECRET", "whsec_" + "A" * 32)
        # The command line goes by the real clock, so the kit's starts from there.
        now = datetime.now(UTC)
        options = {"database_url": f"sqlite:///{path}", "clock": now, "settings": named_settings()}
        kit = exits.enter_context(Kit(CLAIM, TRIP, _EXTRA, _WITH_A_BUTTON, **options))
        names = _fill(kit) | {"folder": str(folder), "now": now.isoformat()}
        soon = now + timedelta(days=3)
        names |= {"soon": soon.isoformat(), "day": soon.date().isoformat()}
        names["later"] = (now + timedelta(days=12)).isoformat()
        yield exits.enter_context(closing(World(kit, path, names)))


def _fill(kit):
    names, door, engine = {}, kit.door, kit.engine
    for name, account in PEOPLE.items():
        create_user(engine, name, **account)
    create_user(engine, "chief", ["lead"])
    create_user(engine, "colleague", ["staff"], groups=["clerks"])
    create_token(engine, "spare", "service")
    sender = WebhookSender(engine, "mail")
    sender.round()

    def name_step(name, case_id, element):
        row = next(s for s in kit.steps() if (s.case_id, s.element) == (case_id, element))
        names[f"{name}_case"], names[f"{name}_step"] = case_id, row.step
        names[name], names[f"{name}_id"] = f"{case_id}/{row.step}", step_id(case_id, row.step)
        return row

    def claim(name, key, element, *answers):
        data = {"claimNumber": key, "policyNumber": "P-1", "payee": "Ada Example", "estimate": 900}
        case_id = kit.start("claim", key, data)
        for at, variables in answers:
            kit.complete(at, variables, where={"claimNumber": key})
        return name_step(name, case_id, element)

    waiting = [("check_cover", {"covered": True}), ("set_reserve", {}), ("order_report", {})]
    amount = {"amount": 750, "needsSecondApproval": False}
    to_approve = [
        *waiting,
        ("wait_for_report", {"assessedDamage": 1000}),
        ("compute_amount", amount),
    ]
    case_id = names["case"] = claim("task", "K-4711", "approve_claim", *to_approve).case_id
    scan = SetVariables(case_id, {"scan": "SGVsbG8="})
    engine.execute(WithTypes(scan, {"scan": {"type": "File"}}))
    repeating.declare_safe(door, "set-reserve", "It only sets a figure")
    held = claim("held", "K-4712", "approve_claim", *to_approve)
    tasks.claim(door_of(engine, "clerk"), held.case_id, held.step)
    claim("wait", "K-4713", "wait_for_report", *waiting)
    approved = ("approve_claim", {"decision": "approve"})
    claim("failed", "K-4714", "pay_claim", *to_approve, approved)
    kit.fail("pay_claim", "unknown")
    failed = name_step("failed", names["failed_case"], "pay_claim")
    names |= {"incident": f"{failed.case_id}/{failed.incident}", "incident_number": failed.incident}
    names["incident_id"] = f"{failed.case_id}.{failed.incident}"
    steering.cancel(door, claim("ended", "K-4715", "wait_for_report", *waiting).case_id, "Twice")
    steering.suspend(door, claim("paused", "K-4716", "wait_for_report", *waiting).case_id, "Fraud?")
    claim("taken", "K-4717", "check_cover")
    names["job"] = kit.take("check_cover").id
    kit._silent.clear()
    free = claim("free", "K-4718", "check_cover")
    names["free_job"] = f"{free.case_id}.{free.step}.1"
    name_step("ask", kit.start("extra", "K-4719"), "ask")
    name_step("choose", kit.start("buttoned", "B-1"), "choose")
    kit.complete("book")
    kit.message("halt", "K-4719")

    names["fee1"] = kit.deploy(_DECIDED, FEES[0]).decisions[0].version_id
    names["decided"] = kit.start("decided", "D-1")
    entries = cases.history(door, names["decided"], 1).rows
    names["evaluation"] = next(each.number for each in entries if "decision" in each.details)
    kit.deploy(FEES[1])
    drafting.add(door, "claim", [next_version := with_one_more_approval()])
    names["draft"], names["saved"] = (
        drafts.show(door, "claim").revision,
        drafts.revision_of(next_version.content),
    )
    names["drafted"] = next_version.name

    kit.message("report", "K-typo", {"assessedDamage": 1})
    names["message"] = kept.find(door, 1).rows[0].id
    names["file"] = notes.attach(door_of(engine, "clerk"), case_id, File("a.txt", b"K-4711"))
    names["link"] = notes.make_status_link(door, case_id)
    names["proposal"] = steering.correct(
        door_of(engine, "chief"), case_id, {"amount": 7}, "Why"
    ).proposal
    jobs.pause_topic(door, "order-report", "Down")
    groups.give(door, Grant("user", "colleague", "trip"))
    now = kit.clock.now()
    staffing.set_absence(door, "colleague", "chief", now + timedelta(30), now + timedelta(31))
    names["away"] = (now + timedelta(30)).isoformat()
    second = kit.deploy(File("claim.bpmn", CLAIM.read_bytes().replace(b"Pay the claim", b"Pay it")))
    names["v2"] = second.processes[0].version_id
    names["v1"] = cases.show(door, case_id).version_id
    names["migration"] = migrations.start(door, migrations.Plan("claim", 1, 2), "A trial")
    migrations.stop(door, names["migration"])
    with closing(sender):
        while not sender.round():
            pass
    with engine.database.write() as connection:
        holds.hold_all(connection, "copy", now)
        others = holds.held_cases.c.case_id != names["paused_case"]
        connection.execute(holds.held_cases.delete().where(others))
    names["letter"] = dead_letters(door, None, 1).rows[0].number
    return names
