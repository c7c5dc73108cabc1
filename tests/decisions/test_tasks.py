"""The business rule task, the versions that it is bound to, and what the history keeps of it."""

from dataclasses import replace

import pytest

from amends.engine.background.preloader import Preloader
from amends.engine.errors import Forbidden, NotFound
from amends.engine.findings import ModelRefused
from amends.engine.operations import decisions as choosing
from amends.engine.operations import migrations, steering, versions
from amends.engine.retention.sweep import sweep
from amends.engine.runtime import four_eyes
from amends.engine.settings import Settings
from amends.engine.settings.retention import Retention
from amends.engine.testing import Actor, Kit
from amends.engine.transactions import inspection
from amends.engine.views import cases, decision_replays, decisions, evaluations, processes
from amends.models.cases import whole_database
from tests.support import diagrams as d
from tests.support.admin import create_user, door_of
from tests.support.decisions import (
    APPLICATION,
    FLOWABLE,
    LOAN,
    deciding,
    decision,
    dmn,
    formula,
    stricter_loan,
    table,
)

FEES = ("age => fee", "< 18 => 5", ">= 16 => 9")
APPLICANT = APPLICATION | {"applicant": "Ada Example"}


def constant(value, **attributes):
    namespace = {"xmlns:camunda": "http://camunda.org/schema/1.0/dmn"}
    return dmn(decision("d", formula(str(value)), **attributes), **namespace)


def calling(*steps, **keywords):
    return d.model(d.line(*steps, d.user("wait")), **keywords)


def result_of(kit, **variables):
    return kit.engine.variables(kit.start("p", None, variables)).get("result")


def cause_at(kit, case_id):
    return cases.history(kit.door, case_id, 1).rows[0].details["cause"]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (None, [[], [{"fee": 5}], [{"fee": 5}, {"fee": 9}]]),
        ("collectEntries", [[], [5], [5, 9]]),
        ("singleResult", [None, {"fee": 5}]),
        ("singleEntry", [None, 5]),
    ],
)
def test_the_shapes_of_a_result(shape, expected):
    rules = dmn(decision("d", table(*FEES, policy="COLLECT")))
    with Kit(calling(deciding("t", "d", shape=shape)), rules) as kit:
        assert [result_of(kit, age=age) for age in (None, 3, 17)[: len(expected)]] == expected
        if len(expected) == 2:
            case_id = kit.start("p", None, {"age": 17})
            assert cause_at(kit, case_id) == f"The decision has 2 results, but {shape} takes one."


def test_output_mappings_see_the_whole_result():
    outputs = {"a": "${decisionResult.getSingleResult().fee}", "b": "${decisionResult.singleEntry}"}
    task = deciding("t", "d", result=None, inputs={"age": "${years}"}, outputs=outputs)
    with Kit(calling(task), dmn(decision("d", table(*FEES)))) as kit:
        case_id = kit.start("p", None, {"years": 3})
        assert dict(kit.engine.variables(case_id)) == {"years": 3, "a": 5, "b": 5}


@pytest.mark.parametrize("inputs", [None, {"age": "${age}"}])
@pytest.mark.parametrize("mend", ["correct the case", "correct the step", "deploy"])
def test_a_broken_hit_policy_is_an_incident_that_can_be_mended(database_url, inputs, mend):
    model, rules = calling(deciding("t", "d", inputs=inputs)), dmn(decision("d", table(*FEES)))
    with Kit(model, rules, database_url=database_url) as kit:
        case_id = kit.start("p", None, {"age": 17})
        assert "rules 1 and 2 match" in cause_at(kit, case_id)
        if mend == "deploy":
            kit.deploy(dmn(decision("d", table(*FEES, policy="FIRST"))))
        elif mend == "correct the case":
            kit.set({"age": 3})
        kit.resolve("t", "retry", {"age": 3} if mend == "correct the step" else None)
        assert kit.engine.variables(case_id)["result"] == 5
        assert [step.element for step in kit.steps()] == ["wait"]


@pytest.mark.parametrize("action", ["done", "skip", "migrate"])
def test_other_ways_past_an_incident(action):
    with Kit(calling(deciding("t", "absent")), constant(1)) as kit:
        assert cause_at(kit, kit.start("p")) == "The decision 'absent' is not deployed."
        if action == "migrate":
            kit.deploy(calling(deciding("t", "d")))
            migrations.start(kit.door, migrations.Plan("p", 1, 2), "The id was wrong")
            kit.engine.settle()
        kit.resolve("t", "retry" if action == "migrate" else action)
        assert [step.element for step in kit.steps()] == ["wait"]


def test_bindings_and_rolling_back(database_url):
    model = calling(
        deciding("a", "${key}", "latest"),
        deciding("b", "d", "together", decisionRefBinding="deployment"),
        deciding("c", "d", "numbered", decisionRefBinding="version", decisionRefVersion="${1 + 2}"),
        deciding("e", "d", "tagged", decisionRefBinding="versionTag", decisionRefVersionTag="old"),
    )
    with Kit(constant(1, **{"camunda:versionTag": "old"}), database_url=database_url) as kit:

        def results():
            found = kit.engine.variables(kit.start("p", None, {"key": "d"}))
            return [found[name] for name in ("latest", "together", "numbered", "tagged")]

        with pytest.raises(ModelRefused, match="has no decision 'd'"):
            kit.deploy(model)
        kit.deploy(model, constant(2))
        again = kit.deploy(model, constant(2))
        assert not any(each.is_new for each in again.processes + again.decisions)
        for value in (3, 4):
            kit.deploy(constant(value))
        assert results() == [4, 2, 3, 1]
        choosing.make_current(kit.door, "d", 1)
        assert results() == [1, 2, 3, 1]
        assert kit.deploy(model, constant(5)).processes[0].number == 2
        assert results() == [5, 5, 3, 1]
        changed = {each.element: each.settings for each in processes.compare(kit.door, "p", 1, 2)}
        assert changed["b"] == [("called version", "2", "5")]


def test_nothing_is_deployed_beside_a_broken_decision():
    with Kit() as kit:
        with pytest.raises(ModelRefused, match=r"rules\.dmn:2: d: The expression"):
            kit.deploy(calling(deciding("t", "d")), constant("1 +"))
        with kit.engine.database.read() as connection:
            assert not whole_database.row_counts(connection)["files"]


def test_another_node_finds_what_a_version_imports(database_url, open_node):
    def rates(rate):
        return dmn(decision("rate", formula(rate)), name="rates.dmn", namespace="rates")

    imported = d.tag("import", namespace="rates", name="r")
    own = dmn(imported, decision("d", formula("r.rate * 2"), "rates#rate"))
    with Kit(own, rates("1"), database_url=database_url) as kit:
        assert [each.number for each in kit.deploy(own, rates("4")).decisions] == [2, 2]
        elsewhere = replace(kit.door, engine=open_node(database_url))
        assert [decisions.evaluate(elsewhere, "d", {}, n).result for n in (1, 2)] == [2, 8]
        [changed] = decisions.compare(elsewhere, "d", 1, 2)
        assert (changed.element, changed.settings) == ("rate", [("formula", "1", "4")])
        assert not kit.deploy(rates("4")).warnings
        [warning] = kit.deploy(rates("5")).warnings
        assert warning.cause.startswith("rules.dmn imports this file, and goes on with the copy")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([1, 2, 3], [0, 1, 3], [("added", 1), ("removed", 2)]),
        ([1, 2, 3, 4], [4, 1, 2, 3], [("added", 1), ("removed", 4)]),
        ([1, 1, 2], [1, 5, 2], [("changed", 2)]),
        (
            range(4000),
            [-n if n % 2 else n for n in range(4000)],
            [("changed", n) for n in range(2, 4001, 2)],
        ),
    ],
    ids=["added", "moved", "twice", "many"],
)
def test_a_comparison_pairs_the_rules(before, after, expected):
    with Kit() as kit:
        for values in (before, after):
            kit.deploy(dmn(decision("d", table("a => b", *(f"{n} => 1" for n in values)))))
        found = [(each.change, each.label) for each in decisions.compare(kit.door, "d", 1, 2)]
    assert found == [(change, f"d, rule {number}") for change, number in expected]


def test_another_node_compiles_what_is_called_before_a_case_needs_it(
    database_url, open_node, monkeypatch
):
    with Kit(calling(deciding("t", "d")), constant(1), database_url=database_url) as kit:
        elsewhere = replace(kit.door, engine=open_node(database_url))
        preloader = Preloader(elsewhere.engine)
        preloader.round()
        kit.deploy(constant(2))
        preloader.round()
        monkeypatch.delattr("amends.engine.decisions.models.read_models")
        assert [decisions.evaluate(elsewhere, "d", {}, n).result for n in (1, 2)] == [1, 2]


@pytest.mark.parametrize(
    ("policy", "age", "expected"),
    [("FIRST", 3, {"fee": 5}), ("RULE ORDER", 3, {"d": [{"fee": 5}]}), ("FIRST", 99, None)],
)
def test_flowables_task(policy, age, expected):
    fields = {"decisionTableReferenceKey": "d", "decisionTaskThrowErrorOnNoHits": "true"}
    written = (
        d.tag("camunda:field", d.tag("camunda:string", v), name=n) for n, v in fields.items()
    )
    task = d.element("serviceTask", "t", type="dmn", extensions="".join(written))
    model = d.file(
        d.process("p", d.line(task, d.user("wait"))), namespace="http://flowable.org/bpmn"
    )
    rules = dmn(decision("d", table("age => fee", "< 18 => 5", policy=policy)), namespace=FLOWABLE)
    with Kit(model) as kit:
        kit.deploy(rules)
        case_id = kit.start("p", None, {"age": age})
        if expected is None:
            assert cause_at(kit, case_id) == "No rule of the decision 'd' matches."
        else:
            assert dict(kit.engine.variables(case_id)) == {"age": age, **expected}


def test_the_history_explains_a_case_until_it_is_erased(database_url):
    long = ["Ada Example"] * 1000
    rules = dmn(decision("d", table("count(names) => all", "> 5 => names", "<= 5 => []")))
    with Kit(d.model(d.line(deciding("t", "d"))), rules, database_url=database_url) as kit:
        case_id = kit.start("p", None, {"names": long, "unread": 1})
        kit.deploy(constant(1))
        [entry] = [e for e in cases.history(kit.door, case_id, 1).rows if "decision" in e.details]
        expected = {"inputs": {"names": long}, "rules": {"d": [1]}, "result": long}
        assert entry.details["decision"] == {"key": "d", "version": 1, **expected}
        _, explained = evaluations.explanation(kit.door, case_id, entry.number)
        assert explained.elements[0].table.rules[0].texts == ["> 5", "names"]
        steering.erase(kit.door, case_id, "She asked")
        assert decision_replays.of_version(kit.door, "d", 2).replayed == 0
        with kit.engine.database.read() as connection:
            rows = whole_database.all_rows(connection)
        assert not rows["evaluations"]
        assert "Ada" not in repr(rows)


def test_an_evaluation_goes_when_its_case_has_had_its_time(database_url):
    settings = Settings(retention=Retention({"p": "P30D"}))
    model, rules = d.model(d.line(deciding("t", "d"))), dmn(decision("d", formula("names")))
    with Kit(model, rules, database_url=database_url, settings=settings) as kit:
        for name in ("Ada", "Bea"):
            kit.start("p", None, {"names": [f"{name} Example"] * 1000})
            kit.outage("P20D")
        list(sweep(kit.engine))
        assert decision_replays.of_version(kit.door, "d", 1).replayed == 1
        with kit.engine.database.read() as connection:
            rows = whole_database.all_rows(connection)
        assert (len(rows["evaluations"]), "Ada Example" in repr(rows)) == (1, False)


def test_a_replay_names_the_rules_and_shows_data_only_to_those_who_may_see_it(database_url):
    with Kit(*LOAN, database_url=database_url) as kit:
        for score in (720, 730, 800, 500):
            kit.start("loan", None, APPLICANT | {"creditScore": score, "income": 1200})
            kit.advance("PT1M")
        for role in ("modeler", "admin"):
            create_user(kit.engine, role, [role])
        blind, full = (
            decision_replays.of_files(door_of(kit.engine, role), "offer", [stricter_loan()])
            for role in ("modeler", "admin")
        )
        assert (blind.replayed, blind.different, blind.examples) == (4, 2, [])
        assert blind.causes == [decision_replays.Cause("Risk", 1, (1,), (2,), 2)]
        assert [
            (e.inputs["creditScore"], e.before["verdict"], e.after["verdict"])
            for e in full.examples
        ] == [
            (730, "approve", "refer"),
            (720, "approve", "refer"),
        ]
        assert (
            decision_replays.of_files(kit.door, "offer", [stricter_loan()], last=2).different == 0
        )
        assert decisions.version(kit.door, "offer").version == 1
        named = dmn(decision("offer", formula("string length(applicant) / (creditScore - 500)")))
        other = decision_replays.of_files(kit.door, "offer", [named])
        assert (other.different, other.failed, other.read_from_cases) == (4, 1, ["applicant"])


def test_a_replay_does_not_read_what_the_case_has_got_since():
    season = decision("first", table("month => season", '7 => "summer"'))
    rules = dmn(season, decision("d", formula('get or else(season, "none")'), "#first"))
    with Kit(calling(deciding("t", "d", "season")), rules) as kit:
        kit.start("p", None, {"month": 1})
        kit.set({"season": "winter"})
        assert decision_replays.of_version(kit.door, "d", 1).different == 0


def test_a_modeler_with_a_limit_changes_no_decision_of_another_process():
    with Kit(*LOAN) as kit:
        create_user(kit.engine, "own", ["modeler"], processes=["loan"])
        kit.deploy(calling(deciding("t", "d")), constant(1))
        door = door_of(kit.engine, "own")
        assert len(versions.deploy(door, [stricter_loan()]).decisions) == 3
        assert [each.decision for each in decisions.current(door)] == [
            "instalment",
            "offer",
            "risk",
        ]
        with pytest.raises(NotFound):
            decisions.evaluate(door, "d", {})
        kit.deploy(calling(deciding("t", "risk")))
        for files in ([constant(2)], [stricter_loan()]):
            with pytest.raises(Forbidden):
                versions.deploy(door, files)
        with pytest.raises(Forbidden):
            choosing.make_current(door, "risk", 1)


def test_a_decision_counts_as_a_step_under_the_four_eyes_rule():
    second = d.user("second", amends={"notSameAs": "first"})
    path = d.line(d.user("first"), second, d.receive("wait", "go"), deciding("t", "d"))
    with Kit(d.model(path), constant(1)) as kit:
        case_id = kit.start("p", None, {"amount": 1})
        kit.complete("first", None, Actor("ann"))
        kit.complete("second", None, Actor("bob"))
        with kit.engine.reading() as reader:
            token = inspection.token_at(reader, case_id, kit.steps()[0].step)
            assert four_eyes.leads_to_a_step(token, four_eyes.after(token.task_spec))


def test_a_decision_for_each_item_and_feel_in_the_model():
    each = deciding("t", "d", "fee", loop=d.many("${ages}", "age", collect=("fee", "fees")))
    total = d.script("add", "sum(fees)", "feel", resultVariable="total")
    path = [d.start(), each, total, d.xor("x"), d.when("= total > 10"), d.user("dear")]
    with Kit(d.model(path, ["x", d.otherwise, d.end()]), dmn(decision("d", table(*FEES)))) as kit:
        case_id = kit.start("p", None, {"ages": [3, 30] * 10})
        assert kit.engine.variables(case_id)["total"] == 140
        assert [step.element for step in kit.steps()] == ["dear"]
        assert decision_replays.of_version(kit.door, "d", 1).replayed == 20


def test_a_decision_as_an_undo_handler():
    refund = deciding("refund", "d", "refunded")
    with Kit(
        calling(d.user("charge", undo=refund)), dmn(decision("d", formula("paid / 2")))
    ) as kit:
        case_id = kit.start("p")
        kit.complete("charge", {"paid": 10})
        kit.cancel("undo")
        assert (kit.state, kit.engine.variables(case_id)["refunded"]) == ("compensated", 5)
