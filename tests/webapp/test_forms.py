from decimal import Decimal
from xml.sax.saxutils import quoteattr

import pytest
from flask import Flask
from flask_babel import Babel

from amends.engine.commands import ClaimJobs, FailJob, Outcome, SendMessage
from amends.engine.deployment.files import File
from amends.engine.errors import Invalid
from amends.webapp.presenting import formats
from tests.support.visitor import one_step, text_of, tree_of

NEW_CLAIM = {
    "field.claimNumber": "4711",
    "field.policyNumber": "P-1",
    "field.payee": "Ada Example",
    "field.estimate": "1.234,50",
}


def in_language(language):
    app = Flask(__name__)
    Babel(app)
    return app.test_request_context(headers={"Accept-Language": language})


@pytest.mark.parametrize(
    ("language", "typed", "meant"),
    [
        ("en-US", "1,234.50", "1234.50"),
        ("en-US", "0.125", "0.125"),
        ("en-US", "-1,234,567", "-1234567"),
        ("de-DE", "1.234,50", "1234.50"),
        ("de-DE", "12,5", "12.5"),
        ("fr-FR", "1 234,5", "1234.5"),
        ("xx-unknown", "12.5", "12.5"),
    ],
)
def test_amounts_are_read_as_the_locale_types_them(language, typed, meant):
    with in_language(language):
        assert str(formats.read_number(typed)) == meant


@pytest.mark.parametrize("language", ["en-US", "de-DE"])
def test_doubtful_amounts_are_refused(language):
    foreign = (
        ["12,5", "1.234,50", "1.234"] if language == "en-US" else ["12.5", "1,234.50", "1,234"]
    )
    with in_language(language):
        for typed in ["NaN", "1e9", "1_0", ",", "9" * 40, *foreign]:
            with pytest.raises(Invalid):
                formats.read_number(typed)
        for value in map(Decimal, ["1.234", "1234", "-0.001", "1234.567", "-12000"]):
            assert formats.read_number(formats.number(value)) == value
            assert formats.read_number(formats.typed_number(value)) == value


def test_a_double_click_starts_one_case(office, visit):
    clerk, sent = visit("clerk", "de-DE"), NEW_CLAIM | {"request_id": "once"}
    first, second = (clerk.post("/processes/claim/start", sent) for _ in range(2))
    assert first.location == second.location
    variables = office.engine.variables(first.location.rpartition("/")[2])
    assert variables["estimate"] == Decimal("1234.50")
    assert clerk.post("/processes/claim/start", NEW_CLAIM).status_code == 409
    next_one = clerk.post("/processes/claim/start", sent | {"field.claimNumber": "4712"})
    assert next_one.location not in (None, first.location)


def test_a_refused_form_keeps_what_was_typed(visit):
    sent = NEW_CLAIM | {"field.payee": "", "field.damageDate": "2030-02-30"}
    response = visit("clerk").post("/processes/claim/start", sent)
    assert response.status_code == 422
    page = tree_of(response)
    assert page.xpath("//input[@name='field.estimate']/@value") == ["1.234,50"]
    assert page.xpath("//*[@aria-invalid]/@name") == [
        "field.payee",
        "field.estimate",
        "field.damageDate",
    ]


def test_a_key_is_required_where_it_is_used_once_ever(office, visit):
    unique = '<camunda:property name="amends.uniqueKey" value="ever"/>'
    office.engine.deploy([File("test.bpmn", one_step('<userTask id="step"/>', unique))])
    lead = visit("lead")
    assert "needs a key" in lead.send("/processes/test/start", {"business_key": " "})
    assert "Test K1" in lead.send("/processes/test/start", {"business_key": "K1"})


def test_a_form_writes_only_its_own_writable_fields(office, visit):
    task, clerk = office.claim_to_approve("4711", damage=20000), visit("clerk")
    path = f"/tasks/{task.case_id}/{task.step}"
    assert clerk.post(path, {"field.decision": "other"}).status_code == 422
    smuggled = {"field.amount": "1", "field.needsSecondApproval": "false", "variable.name": "payee"}
    clerk.post(path, {"field.decision": "approve", **smuggled})
    variables = office.engine.variables(task.case_id)
    assert (variables["amount"], variables["needsSecondApproval"]) == (19750, True)
    assert (variables["decision"], variables["payee"]) == ("approve", "Ada Example")


def test_whoever_is_second_learns_who_was_first_and_keeps_their_text(office, visit):
    task = office.claim_to_approve("4711")
    path = f"/tasks/{task.case_id}/{task.step}"
    late = {"field.decision": "reject", "field.comment": "The pipe was old."}
    assert "You have this task" in visit("clerk").send(f"{path}/claim")
    taken = visit("colleague").send(path, late)
    assert "clerk has taken" in taken
    assert "The pipe was old." in taken
    visit("clerk").post(path, {"field.decision": "approve"})
    finished = visit("colleague").send(path, late)
    assert "clerk finished this task" in finished
    assert "The pipe was old." in finished


def test_a_report_that_came_meanwhile_is_not_recorded_twice(office, visit):
    wait = office.waiting_claim("4711")
    office.engine.execute(SendMessage("report", "4711", {"assessedDamage": 500}))
    text = visit("clerk").send(
        f"/cases/{wait.case_id}/record/{wait.step}", {"field.assessedDamage": "777"}
    )
    assert "no longer waiting" in text
    assert "777" in text
    assert office.engine.variables(wait.case_id)["assessedDamage"] == 500


def test_markup_stays_text(office, visit):
    markup = "\"'><img src=x id=injected>"
    quoted = quoteattr(markup)
    content = one_step(
        f"""<userTask id="step" name={quoted}><extensionElements><camunda:formData>
          <camunda:formField id="note" label={quoted}/>
        </camunda:formData></extensionElements></userTask>
        <sequenceFlow id="also" sourceRef="start" targetRef="job"/>
        <serviceTask id="job" name={quoted} camunda:type="external" camunda:topic={quoted}/>""",
        '<camunda:property name="amends.search" value="note"/>',
    ).replace(b'"Test"', quoted.encode())
    version = office.engine.deploy([File(markup, content)], markup).processes[0].version_id
    case_id = office.start("test", markup, **{"note": markup, markup: [markup]})
    [job] = office.engine.execute(ClaimJobs([markup], markup))
    office.engine.execute(FailJob(job.id, Outcome.UNKNOWN, markup))
    office.engine.execute(SendMessage(markup, markup))
    incident = f"/incidents/{case_id}/{office.step_at(case_id, 'job').incident}"
    admin = visit("admin")
    for path in (
        *("/overview", "/tasks", "/cases", "/incidents", "/messages", "/topics", "/processes"),
        *(f"/cases/{case_id}{page}" for page in ("", "/undo", "/cancel", "/correct?name=note")),
        *(incident, f"{incident}/group", "/overview/steps?process=test&element=step"),
        f"/tasks/{case_id}/{office.step_at(case_id, 'step').step}",
        f"/processes/versions/{version}",
        "/processes/test/start",
    ):
        response = admin.get(path)
        assert markup in text_of(response), path
        assert not tree_of(response).xpath("//*[@id='injected']"), path
        assert "&amp;lt;" not in response.text, path
