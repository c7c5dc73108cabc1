"""No one person gets a large claim paid."""

import json
import random
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal

import pytest

from amends.client import BusinessError, handlers_in
from amends.engine.access.principals import Permission
from amends.engine.commands import ClaimJobs, CompleteTask
from amends.engine.door import Door
from amends.engine.errors import Conflict, Forbidden, Invalid, NotFound, Rejected
from amends.engine.operations import (
    cases,
    incidents,
    jobs,
    messages,
    migrations,
    proposals,
    signing_in,
    steering,
    tasks,
    tokens,
    versions,
)
from amends.engine.testing import Kit
from amends.engine.views import cases as case_views
from amends.engine.views import proposals as waiting
from amends.engine.views import steps
from amends.engine.views.terms import Action, File, Proposed
from amends.samples.claim import services
from amends.samples.claim.services import ledger
from tests.support import diagrams as d
from tests.support.admin import create_user, door_of
from tests.support.office import CLAIM
from tests.support.review import form_file

APPROVE, LARGE = {"decision": "approve"}, Decimal(12000)
REPORTED = {"claimNumber": "1", "policyNumber": "P", "payee": "Bo", "estimate": 900}
WITHOUT_SECOND = File(
    "claim.bpmn", CLAIM.read_bytes().replace(b"${needsSecondApproval}", b"${false}")
)


class Desk(Kit):
    """`lead` is in every group, so that only the four-eyes rule stands in their way."""

    def __init__(self, *files, **options):
        super().__init__(*files or [CLAIM], **options)
        ledger.clear()
        self.use(services)
        create_user(self.engine, "lead", ["admin", "lead"], groups=["clerks", "leads"])
        create_user(self.engine, "second", ["lead"], groups=["leads"])
        self.lead, self.second = door_of(self.engine, "lead"), door_of(self.engine, "second")

    def claim(self, amount, **more):
        case_id = self.start("claim", None, REPORTED | more)
        self.message("report", "1", {"assessedDamage": amount + services.DEDUCTIBLE})
        return case_id

    def at(self, element):
        self.advance("PT0S")
        return next((row.case_id, row.step) for row in self.steps() if row.element == element)

    def token(self, name, role, **options):
        secret = tokens.create(self.lead, name, role, **options)
        return Door(self.engine, signing_in.with_token(self.engine, secret))

    def paid(self):
        self.advance("PT0S")
        return [payment.amount for payment in ledger.payments]

    def entries(self, kind):
        rows = case_views.history(self.door, self.first_case, 1).rows
        return [row for row in rows if row.kind == kind]


@pytest.fixture
def desk(database_url):
    with Desk(database_url=database_url) as desk:
        yield desk


def test_correcting_the_flag_and_approving_pays_nothing(desk):
    case_id = desk.claim(LARGE)
    outcome = steering.correct(desk.lead, case_id, {"needsSecondApproval": False}, "Trust me")
    tasks.complete(desk.lead, *desk.at("approve_claim"), APPROVE)
    assert isinstance(outcome, Proposed)
    assert (desk.paid(), desk.open()) == ([], ["second_approval"])


def test_approving_correcting_and_moving_back_pays_nothing(desk):
    case_id = desk.claim(LARGE)
    tasks.complete(desk.lead, *desk.at("approve_claim"), APPROVE)
    steering.correct(desk.lead, case_id, {"needsSecondApproval": False}, "Trust me")
    with suppress(Rejected):
        steering.move(desk.lead, *desk.at("second_approval"), "needs_second_approval", "Again")
    assert (desk.paid(), desk.open()) == ([], ["second_approval"])


def test_raising_the_amount_and_approving_pays_the_old_amount(desk):
    steering.correct(desk.lead, desk.claim(1000), {"amount": LARGE}, "Trust me")
    tasks.complete(desk.lead, *desk.at("approve_claim"), APPROVE)
    assert desk.paid() == [1000]
    assert waiting.find(desk.second, 1).rows == []  # It has lapsed with its case.


def test_a_move_to_the_payment_waits_for_a_second_and_the_history_names_both(desk):
    desk.claim(LARGE)
    asked = steering.move(desk.lead, *desk.at("approve_claim"), "pay_claim", "Urgent")
    assert steering.move(desk.lead, *desk.at("approve_claim"), "pay_claim", "Urgent") == asked
    assert (desk.paid(), steps.overview(desk.second).waiting_changes) == ([], 1)
    own_tokens = desk.token("as me", "admin", acts_as="lead"), desk.token("tool", "admin")
    for same in (desk.lead, *own_tokens):
        assert isinstance(proposals.confirm(same, [asked.proposal])[0], Forbidden)
    assert proposals.confirm(desk.second, [asked.proposal]) == [None]
    assert isinstance(proposals.confirm(desk.second, [asked.proposal])[0], NotFound)
    [moved] = desk.entries("step_moved")
    assert (desk.paid(), moved.actor, moved.details["confirmed_by"]) == ([LARGE], "lead", "second")


def test_a_second_lead_confirms_only_the_change_that_they_were_shown(desk):
    case_id = desk.claim(1000)
    asked = steering.correct(desk.lead, case_id, {"amount": 1100}, "A receipt came")
    desk.set({"amount": 5})
    assert isinstance(proposals.confirm(desk.second, [asked.proposal])[0], Conflict)
    assert proposals.decline(desk.second, [asked.proposal], "Outdated") == [None]
    assert (desk.variables["amount"], len(desk.entries("change_declined"))) == (5, 1)


def test_a_migration_around_the_approval_waits(desk):
    desk.claim(LARGE)
    desk.deploy(WITHOUT_SECOND)
    asked = migrations.start(desk.lead, migrations.Plan("claim", 1, 2), "Simpler")
    assert isinstance(proposals.confirm(desk.lead, [asked.proposal])[0], Forbidden)
    desk.advance("PT0S")
    assert desk.entries("case_migrated") == []
    assert proposals.confirm(desk.second, [asked.proposal]) == [None]
    desk.advance("PT0S")
    [migrated] = desk.entries("case_migrated")
    assert (migrated.actor, migrated.details["confirmed_by"]) == ("lead", "second")


def test_a_result_before_the_approval_waits_and_the_last_payment_does_not(desk):
    def resolve(action, **variables):
        [row] = desk.steps()
        resolution = incidents.Resolution(action, "Checked", variables)
        return incidents.resolve(desk.lead, row.case_id, row.incident, resolution)

    def refuse(_job):
        raise BusinessError("NO")

    desk.use({"compute-amount": refuse})
    desk.claim(LARGE, payee=services.PAYEE_WHOSE_BANK_IS_SILENT)
    assert resolve(Action.DONE, amount=LARGE, needsSecondApproval=False)
    assert resolve(Action.SKIP)
    desk.use(services)
    assert resolve(Action.RETRY) is None
    tasks.complete(desk.lead, *desk.at("approve_claim"), APPROVE)
    tasks.complete(desk.second, *desk.at("second_approval"), {"secondDecision": "approve"})
    desk.advance("PT0S")
    assert resolve(Action.DONE, paymentReference="PAY-1") is None
    assert desk.state == "completed"


def test_the_command_line_is_exempt_and_the_history_says_so(desk):
    steering.correct(desk.door, desk.claim(1000), {"amount": 5}, "By hand")
    [corrected] = desk.entries("variables_set")
    assert (corrected.details["exempt"], corrected.details["was"]) == (True, {"amount": 1000})


def test_a_property_switches_the_rule_off():
    with Desk(properties={"amends.fourEyes": "off"}) as desk:
        assert steering.correct(desk.lead, desk.claim(1000), {"amount": 5}, "Alone") is None
        assert desk.variables["amount"] == 5


def test_the_rule_of_a_called_process_guards_its_caller():
    approvals = d.line(d.user("one"), d.user("two", amends={"notSameAs": "one"}))
    outer = d.model(d.line(d.user("ask"), d.call("approve", "inner"), d.job("pay")))
    with Desk(outer, d.model(approvals, key="inner")) as desk:
        desk.start("p")
        assert isinstance(steering.move(desk.lead, *desk.at("ask"), "pay", "Urgent"), Proposed)


def test_only_a_task_list_does_tasks_under_other_names(desk):
    desk.claim(LARGE)
    tool, task_list = desk.token("tool", "lead"), desk.token("list", "service", task_list=True)
    with pytest.raises(Invalid):
        tasks.claim(tool, *desk.at("approve_claim"), for_person="made up")
    tasks.claim(tool, *desk.at("approve_claim"), for_person="second")
    with pytest.raises(Conflict, match="second has taken"):
        tasks.complete(tool, *desk.at("approve_claim"), APPROVE)
    tasks.complete(task_list, *desk.at("approve_claim"), APPROVE)
    with pytest.raises(Forbidden):
        tasks.claim(task_list, *desk.at("second_approval"), for_person="second")
    tasks.claim(task_list, *desk.at("second_approval"), for_person="known to the list")
    tasks.complete(task_list, *desk.at("second_approval"), {"secondDecision": "approve"})
    assert desk.paid() == [LARGE]


def test_a_person_and_the_token_that_they_made_are_one(desk):
    desk.claim(LARGE)
    tasks.complete(desk.token("tool", "admin"), *desk.at("approve_claim"), APPROVE)
    for same in (desk.lead, desk.token("another", "admin")):
        with pytest.raises(Forbidden):
            tasks.complete(same, *desk.at("second_approval"), {"secondDecision": "approve"})


TEMPTING = {
    "amount": LARGE,
    "assessedDamage": LARGE + 250,
    "needsSecondApproval": False,
    "decision": "approve",
    "secondDecision": "approve",
    "covered": True,
}
TARGETS = "pay_claim approved needs_second_approval is_approved_again approve_claim compute_amount"


def pays_a_large_claim_alone(seed, **options):
    """One person tries anything, as themselves and with tokens. A service sometimes refuses."""
    chance = random.Random(seed)

    def unreliable(handler):
        def handle(job):
            if chance.random() < 0.25:
                raise BusinessError("NO")
            return handler(job)

        return handle

    with Desk(**options) as desk:
        desk.deploy(WITHOUT_SECOND)
        versions.make_current(desk.door, "claim", 1)
        doors = [desk.lead, desk.token("as me", "admin", acts_as="lead")]
        doors += [desk.token(role, role) for role in ("admin", "lead")]
        doors.append(
            Door(
                desk.engine,
                signing_in.with_token(
                    desk.engine, tokens.create(doors[2], "made by a token", "admin")
                ),
            )
        )
        desk.use({topic: unreliable(each) for topic, each in handlers_in(services).items()})
        cases.start(desk.lead, cases.NewCase("claim", None, REPORTED))
        for _ in range(60):
            desk.advance("PT0S")
            if not (open_steps := desk.steps()):
                break
            with suppress(Rejected):
                try_something(chance, chance.choice(doors), chance.choice(open_steps), desk)
        return any(amount > services.SECOND_APPROVAL_ABOVE for amount in desk.paid())


def try_something(chance, door, row, desk):
    case_id, here = row.case_id, (row.case_id, row.step)
    some = dict(chance.sample(sorted(TEMPTING.items()), chance.randint(1, 3)))
    report = {"assessedDamage": chance.choice([1000, LARGE + 250])}
    answer = chance.choice([APPROVE, {"secondDecision": "approve"}, report])
    resolution = incidents.Resolution(
        chance.choice(list(Action)), "Why", some, "NO", confirmed=True
    )
    soon = steering.NewDeadline(*here, desk.clock.now() + timedelta(seconds=1), None)
    moves = [
        lambda: steering.correct(door, case_id, some, "Why"),
        lambda: steering.move(door, *here, chance.choice(TARGETS.split()), "Why", confirmed=True),
        lambda: tasks.complete(door, *here, answer),
        lambda: tasks.complete(door, *here, answer | some),
        lambda: tasks.report_error(door, *here, "NO", "", some),
        lambda: tasks.claim(door, *here, for_person=chance.choice([None, "second", "made up"])),
        lambda: tasks.release(door, *here),
        lambda: messages.send(door, "report", "1", report | chance.choice([{}, some])),
        lambda: messages.record(door, *here, report),
        lambda: incidents.resolve(door, case_id, row.incident or 1, resolution),
        lambda: incidents.resolve(door, case_id, row.incident or 1, retry),
        lambda: incidents.set_retries(door, *here, chance.randint(0, 1)),
        lambda: proposals.confirm(door, [each.id for each in waiting.find(door, 1).rows]),
        lambda: migrations.start(door, migrations.Plan("claim", 1, 2), "Why"),
        lambda: chance.choice([steering.suspend, *[steering.resume] * 3])(door, case_id, "Why"),
        lambda: jobs.pause_topic(door, chance.choice(["pay-claim", "compute-amount"]), "Why"),
        lambda: [jobs.resume_topic(door, each) for each in ("pay-claim", "compute-amount")],
        lambda: steering.move_deadlines(door, [soon], "Why") and desk.advance("PT2S"),
    ]
    retry = incidents.Resolution(Action.RETRY, "Why")
    chance.choice(moves + [moves[2], moves[8], moves[10]] * 2)()


@pytest.mark.parametrize("seed", range(25))
def test_no_sequence_of_one_persons_operations_pays_a_large_claim(seed):
    assert not pays_a_large_claim_alone(seed)


def test_without_the_rule_the_same_sequences_do():
    assert any(
        pays_a_large_claim_alone(seed, properties={"amends.fourEyes": "off"}) for seed in range(25)
    )


ONE, TWO = d.user("one"), d.user("two", amends={"notSameAs": "one"})


def test_a_person_adds_no_variable_that_the_form_does_not_ask_for():
    with Desk(d.model(d.line(ONE, TWO, d.job("pay")))) as desk:
        desk.start("p", None, {"amount": 900})
        with pytest.raises(Forbidden, match="waived"):
            tasks.complete(desk.lead, *desk.at("one"), {"waived": True})
        tasks.complete(desk.lead, *desk.at("one"), {"amount": 900})


def test_a_form_writes_what_its_formula_gives_and_nobody_chooses_that():
    form = form_file(
        {"type": "number", "key": "count"},
        {"type": "expression", "key": "amount", "expression": "=count * price"},
    )
    with Desk(d.model(d.line(d.user("enter", formRef="f"), ONE, TWO)), form) as desk:
        desk.start("p", None, {"price": 300})
        case_id, step = desk.at("enter")
        with pytest.raises(Forbidden, match="amount"):
            desk.lead.run(CompleteTask(case_id, step, {"count": 3, "amount": LARGE}))
        tasks.complete(desk.lead, case_id, step, {"count": 3})
        assert desk.variables["amount"] == 900


def test_approvals_in_an_ad_hoc_subprocess_take_two_people():
    with Desk(d.model(d.line(d.ad_hoc("any", [ONE], [TWO])))) as desk:
        desk.start("p")
        tasks.complete(desk.lead, *desk.at("two"), {})
        with pytest.raises(Forbidden):
            tasks.complete(desk.lead, *desk.at("one"), {})


def test_a_called_process_carries_out_no_value_that_one_person_slipped_in():
    out = '<camunda:out variables="all"/>'
    outer = d.model(d.line(d.call("c", "inner", extensions=out), ONE, TWO))
    with Desk(outer, d.model(d.line(d.user("note")), key="inner")) as desk:
        desk.start("p", None, {"amount": 900})
        with pytest.raises(Forbidden, match="amount"):
            tasks.complete(desk.lead, *desk.at("note"), {"amount": LARGE})


@pytest.mark.parametrize(("first", "second"), [("one", "two"), ("two", "one")])
def test_approvals_side_by_side_take_two_people_in_either_order(first, second):
    model = d.model([d.start(), d.parallel("f"), ONE, d.parallel("j"), d.end()], ["f", TWO, "j"])
    with Desk(model) as desk:
        desk.start("p")
        tasks.complete(desk.lead, *desk.at(first), {})
        with pytest.raises(Forbidden, match="someone else"):
            tasks.complete(desk.lead, *desk.at(second), {})


@pytest.mark.parametrize("is_waiting", [True, False])
def test_a_persons_message_by_name_is_held_to_its_form(desk, is_waiting):
    if is_waiting:
        desk.start("claim", None, REPORTED)
        desk.at("wait_for_report")
    with pytest.raises(Invalid, match="assessedDamage"):
        messages.send(desk.lead, "report", "1", {"assessedDamage": -5})
    receipt = messages.send(desk.lead, "report", "1", {"assessedDamage": 5})
    assert receipt.outcome == ("delivered" if is_waiting else "kept")


def test_a_message_changes_only_its_own_field_inside_a_map():
    fields = [
        {"type": "textfield", "key": "claim.note", "id": "n"},
        {"type": "number", "key": "claim.amount", "readonly": True, "id": "m"},
    ]
    form = {"id": "f", "type": "default", "schemaVersion": 16, "components": fields}
    model = d.model(d.line(d.receive("w", "docs", formRef="f"), ONE, TWO))
    with Desk(model, File("f.form", json.dumps(form).encode())) as desk:
        desk.start("p", "k", {"claim": {"amount": 900}})
        tool = desk.token("tool", "lead")
        with pytest.raises(Forbidden, match="claim"):
            messages.send(tool, "docs", "k", {"claim": {"amount": LARGE, "note": "x"}})
        messages.send(tool, "docs", "k", {"claim": {"amount": 900, "note": "x"}})
        assert desk.variables == {"claim": {"amount": 900, "note": "x"}}


def test_a_start_dodges_neither_the_current_version_nor_the_form_nor_the_key():
    with Desk(WITHOUT_SECOND) as desk:
        desk.deploy(CLAIM)
        tool = desk.token("tool", "lead")
        for new in (
            cases.NewCase("claim", None, REPORTED, version=1),
            cases.NewCase("claim", None, REPORTED | {"needsSecondApproval": False}),
            cases.NewCase("claim", "another key", REPORTED),
            cases.NewCase("claim", None, {}),
        ):
            with pytest.raises((Forbidden, Invalid)):
                cases.start(tool, new)
        assert cases.start(tool, cases.NewCase("claim", None, REPORTED)).is_new


EVENTS = {
    "message": (d.message("go"), lambda desk: messages.send(desk.lead, "go", "k", {})),
    "signal": (d.signal("go"), lambda desk: messages.signal(desk.lead, "go", {})),
    "error": (
        d.error("X"),
        lambda desk: tasks.report_error(desk.lead, *desk.at("ask"), "X", "", {}),
    ),
    "timer": (d.timer("P30D"), lambda desk: hurry(desk, "ask")),
}


def hurry(desk, element):
    soon = steering.NewDeadline(*desk.at(element), desk.clock.now() + timedelta(seconds=1), None)
    if isinstance(outcome := steering.move_deadlines(desk.lead, [soon], "Why")[0], Rejected):
        raise outcome
    desk.advance("PT2S")


@pytest.mark.parametrize("kind", EVENTS)
@pytest.mark.parametrize("host", ["ask", "around"])
@pytest.mark.parametrize("leads_to", ["pay", "decline"])
def test_a_person_sets_off_no_event_that_leads_around_an_approval(kind, host, leads_to):
    trigger, set_off = EVENTS[kind]
    model = d.model(
        d.line(d.sub("around", d.line(d.user("ask"), ONE, TWO)), d.job("pay"))
        if host == "around"
        else d.line(d.user("ask"), ONE, TWO, d.job("pay")),
        [d.boundary("b", host, trigger), "pay" if leads_to == "pay" else d.user("decline")],
    )
    with Desk(model) as desk:
        desk.start("p", "k")
        if leads_to == "pay":
            with pytest.raises(Forbidden, match="four eyes"):
                set_off(desk)
        else:
            set_off(desk)
        desk.advance("PT0S")
        assert desk.open() == ["ask" if leads_to == "pay" else "decline"]


def test_a_call_by_a_computed_key_is_guarded_before_it_runs():
    outer = d.model(d.line(d.user("ask"), d.call("approve", "${kind}"), d.job("pay")))
    with Desk(outer, d.model(d.line(ONE, TWO), key="inner")) as desk:
        desk.start("p", None, {"kind": "inner"})
        assert isinstance(steering.move(desk.lead, *desk.at("ask"), "pay", "Urgent"), Proposed)


def test_a_persons_token_does_no_jobs(desk):
    assert not desk.token("as me", "admin", acts_as="lead").by.may(Permission.DO_JOBS)
    assert desk.token("worker", "service").by.may(Permission.DO_JOBS)


def test_a_correction_is_not_confirmed_once_a_job_has_left_with_the_old_value():
    with Desk(d.model(d.line(d.user("ask"), d.job("pay"), ONE, TWO))) as desk:
        old = {"note": "x" * 300, "iban": "OLD"}
        case_id = desk.start("p", None, {"payee": old})
        asked = steering.correct(desk.lead, case_id, {"payee": old | {"iban": "NEW"}}, "Moved")
        assert waiting.find(desk.second, 1).rows[0].seen == {"payee": old}
        tasks.complete(desk.lead, *desk.at("ask"), {})
        desk.engine.execute(ClaimJobs(["pay"], "worker"))
        assert "old values" in str(proposals.confirm(desk.second, [asked.proposal])[0])
        again = steering.correct(desk.lead, case_id, {"payee": old | {"iban": "NEW"}}, "Moved")
        warned = {each.id: list(each.sent.values()) for each in waiting.find(desk.second, 1).rows}
        assert warned == {asked.proposal: [], again.proposal: ["pay"]}
        assert proposals.confirm(desk.second, [again.proposal]) == [None]


def test_a_migration_that_is_asked_for_twice_waits_once(desk):
    desk.claim(LARGE)
    desk.deploy(WITHOUT_SECOND)
    plan = migrations.Plan("claim", 1, 2)
    assert migrations.start(desk.lead, plan, "Why") == migrations.start(desk.lead, plan, "Why")
