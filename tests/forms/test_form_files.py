from datetime import UTC, datetime
from decimal import Decimal

import pytest

from amends.engine.bpmn import ModelRefused
from amends.engine.bpmn.form_files import read_form_files
from amends.engine.deployment.files import File
from amends.engine.errors import Invalid
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms.validation import Flaw, check
from tests.support.review import CLAIM, REVIEW_FORM, form_file

NOW = datetime(2030, 3, 4, tzinfo=UTC)


def read(file):
    return read_form_files([(file.name, file.content)])[0]


def review(**sent):
    sent = {name.replace("_", "."): value for name, value in sent.items()}
    return check(read(REVIEW_FORM), sent, Standalone(CLAIM, NOW))


def flaws(checked):
    return {name: fault.flaw for name, fault in checked.faults.items()}


def text(key="a", **more):
    return {"type": "textfield", "key": key, **more}


def test_a_form_writes_only_its_own_visible_writable_fields():
    checked = review(decision="refuse", reason="Not covered", payment_amount=9, estimate=1, x=1)
    assert not checked.faults
    expected = {"payOn": None, "decision": "refuse", "reason": "Not covered", "tell": []}
    assert checked.variables == expected


def test_a_nested_field_leaves_the_rest_of_its_map():
    checked = review(decision="pay", payment_amount=Decimal("0.10"), payment_account=8)
    assert flaws(checked) == {"payment.amount": Flaw.TOO_SMALL}
    payment = review(decision="pay", payment_amount=Decimal("1.10")).variables["payment"]
    assert repr(payment) == repr({"currency": "EUR", "amount": Decimal("1.10"), "account": None})


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ({}, {"decision": Flaw.MISSING}),
        ({"decision": "other"}, {"decision": Flaw.WRONG_TYPE}),
        ({"decision": "refuse", "reason": "  "}, {"reason": Flaw.MISSING}),
        ({"decision": "refuse", "reason": "No"}, {"reason": Flaw.TOO_SHORT}),
        ({"decision": "pay"}, {"payment.amount": Flaw.MISSING}),
        ({"decision": "pay", "payment_amount": True}, {"payment.amount": Flaw.WRONG_TYPE}),
        ({"decision": "pay", "payment_amount": "1.005"}, {"payment.amount": Flaw.TOO_PRECISE}),
        ({"decision": "pay", "payment_amount": "1000.01"}, {"checked": Flaw.NOT_TICKED}),
        (
            {"decision": "pay", "payment_amount": "5000.11", "checked": True},
            {"payment.amount": Flaw.TOO_LARGE},
        ),
        (
            {"decision": "pay", "payment_amount": 5, "payment_account": 9, "tell": ["mail"] * 2},
            {"payment.account": Flaw.WRONG_TYPE, "tell": Flaw.WRONG_TYPE},
        ),
        ({"payOn": "2030-03-03"}, {"decision": Flaw.MISSING, "payOn": Flaw.IN_THE_PAST}),
    ],
)
def test_values_must_fit(sent, expected):
    assert flaws(review(**sent)) == expected


@pytest.mark.parametrize(
    ("component", "good", "bad", "flaw"),
    [
        (text(validate={"pattern": "^[A-Z]{2}\\d+$"}), "DE12", "de12", Flaw.OFF_PATTERN),
        (text(validate={"validationType": "email"}), "a@b.example", "a@", Flaw.NO_EMAIL),
        (text(validate={"validationType": "phone"}), "+49301234567", "030", Flaw.NO_PHONE),
        (text(validate={"maxLength": "=1 + 1"}), "ab", "abc", Flaw.TOO_LONG),
        (text(type="number", increment="0.05"), Decimal("0.15"), "0.16", Flaw.OFF_INCREMENT),
        (text(type="number", serializeToString=True), "0.10", "x", Flaw.WRONG_TYPE),
        (text(type="datetime", subtype="time"), "14:30Z", "25:00", Flaw.WRONG_TYPE),
        (text(type="select", valuesExpression="=[1, 2]"), 1, True, Flaw.WRONG_TYPE),
    ],
)
def test_each_rule(component, good, bad, flaw):
    form, context = read(form_file(component)), Standalone({}, NOW)
    passed = check(form, {"a": good}, context)
    assert (passed.variables, passed.faults) == ({"a": good}, {})
    assert flaws(check(form, {"a": bad}, context)) == {"a": flaw}


def test_a_value_cannot_unlock_its_own_field():
    form = read(form_file(text("locked", type="checkbox", readonly="=locked = true")))
    assert check(form, {"locked": False}, Standalone({"locked": True}, NOW)).variables == {}
    with pytest.raises(Invalid, match="hide or lock their own"):
        check(form, {"locked": True}, Standalone({}, NOW))


def test_another_spelling_of_a_value_does_not_get_past_a_condition():
    why = text("why", validate={"required": True}, conditional={"hide": "=urgent != true"})
    form = read(form_file(text("urgent", type="checkbox"), why))
    assert flaws(check(form, {"urgent": "true"}, Standalone({}, NOW))) == {"why": Flaw.MISSING}


@pytest.mark.parametrize(
    ("file", "named"),
    [
        *(
            (form_file(text(type=kind)), f"The {kind} is refused")
            for kind in ("expression", "iframe")
        ),
        (form_file(text(conditional={"hide": '=resembles(a, "b")'})), r"no function resembles\(\)"),
        (form_file(text(readonly="=for x in a")), "ends too early; 'return' is expected"),
        (form_file(text(readonly="=" + "-" * 200 + "1")), "nested more than"),
        (form_file(text(readonly="=this.a")), "'this' is not supported"),
        (form_file(text(validate={"script": "x"})), "unknown field `script`"),
        (form_file(text(validate={"pattern": "("})), "textfield is refused"),
        (form_file(text(validate={"min": "much"})), "'much' is not a number"),
        (form_file(text("a b")), "'a b' is not a name"),
        (form_file(text("a"), text("a.b")), "Two fields write 'a'"),
        (form_file(*(text(f"a{n}") for n in range(201))), "at most 200 fields"),
        (File("f.form", b"[" * 100_000), "not a Camunda Form"),
        (File("f.form", b'{"type": "\xff"}'), "not a Camunda Form"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_server_cannot_check_is_refused_by_name(file, named):
    with pytest.raises(ModelRefused, match=named):
        read(file)


def test_the_server_computes_expressions_and_conditions_see_them():
    file = form_file(
        {"type": "expression", "key": "sum.gross", "expression": "=net * 1.1"},
        {"type": "expression", "key": "net", "expression": "=count * 2"},
        {
            "type": "expression",
            "key": "never",
            "expression": "=1",
            "conditional": {"hide": "=true"},
        },
        {"type": "number", "key": "count"},
        text("why", conditional={"hide": "=sum.gross < 5"}),
    )
    for count, why in ((1, {}), (5, {"why": "x"})):
        sent = {"count": count, "net": 0, "why": "x"}
        computed = {"net": count * 2, "sum": {"gross": count * Decimal("2.2")}}
        variables = check(read(file), sent, Standalone({}, NOW)).variables
        assert variables == {"count": count, **computed, **why}
