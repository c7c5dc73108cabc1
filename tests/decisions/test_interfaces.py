"""Decisions on the command line, on the pages and in Camunda's API."""

import json
import shutil
from io import BytesIO

import pytest
from click.testing import CliRunner

from amends.cli.main import main
from amends.engine.deployment.files import File
from tests.support.admin import create_token
from tests.support.decisions import APPLICATION, LOAN, decision, dmn, stricter_loan, table
from tests.support.visitor import text_of, tree_of

OFFER = {"verdict": "approve", "monthly": 304.22}


def amends(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def loan(office):
    office.engine.deploy([File(path.name, path.read_bytes()) for path in LOAN])
    return "/decisions/versions/3"


def test_decide_takes_variables_in_every_form(tmp_path):
    (tmp_path / "v.json").write_text(json.dumps(APPLICATION))
    assignments = [f"{name}:={json.dumps(value)}" for name, value in APPLICATION.items()]
    for variables in ([json.dumps(APPLICATION)], [tmp_path / "v.json"], assignments):
        assert json.loads(amends("decide", LOAN[1], "offer", *variables).output) == OFFER
    failed = amends("decide", LOAN[1], "risk", "creditScore:=900", "hasDefaulted:=false")
    assert (failed.exit_code, "not one of [300..850]" in failed.output) == (1, True)


def test_test_cases_and_scenarios_are_counted_and_cover_rules_together(tmp_path):
    assert amends("test", LOAN[0].parent, "--coverage").output.endswith(
        "4 of 4 rules\n7 passed, 0 failed\n"
    )
    shutil.copy(LOAN[1], tmp_path)
    cases = LOAN[1].with_name("loan-test.xml").read_text()
    cases = cases.replace("304.22", "304.220000001", 1).replace("304.22<", "304.22000002<")
    (tmp_path / "cases.xml").write_text(cases)
    result = amends("test", tmp_path, "--coverage")
    assert "medium-risk-on-a-good-income: Offer\n  expected: " in result.output
    assert "not reached: rule 3 (< 580 | false" in result.output
    assert (result.exit_code, result.output.splitlines()[-1]) == (1, "3 passed, 1 failed")
    (tmp_path / "loan.dmn").unlink()
    assert amends("test", tmp_path / "cases.xml").output.endswith("0 passed, 4 failed\n")


def marked(response):
    rows = tree_of(response).xpath("//tr[contains(@class, 'matched')]/td[last()]")
    return [row.text_content() for row in rows]


def test_the_page_of_a_case_marks_the_rules(office, visit, loan):
    case_id = office.start("loan", applicant="Ada Example", **APPLICATION)
    office.engine.deploy([stricter_loan()])
    assert marked(visit("lead").get(f"/cases/{case_id}")) == ["instalment", '"low"']


def test_trying_a_decision(visit, loan):
    typed = {f"input.{name}": str(value).lower() for name, value in APPLICATION.items()}
    page = visit("modeler").get(loan)
    assert set(tree_of(page).xpath("//form[@id='try']//@name")) == {*typed, "csrf_token", "form_id"}
    assert "304.22" in visit("modeler").send(loan, typed)
    assert "amount: " in visit("modeler").send(loan, typed | {"input.amount": "much"})


@pytest.mark.parametrize("page", ["", "/replay"])
def test_the_answer_to_a_try_or_a_replay_is_not_kept(visit, loan, page):
    typed = {f"input.{name}": str(value).lower() for name, value in APPLICATION.items()}
    answer = visit("admin").post(loan + page, typed | {"last": 5, "form_id": "one"})
    assert (answer.status_code, "/sent/" in answer.request.path) == (200, False)


def test_an_upload_shows_what_would_change_and_the_versions_compare(office, visit, loan):
    office.start("loan", applicant="Ada Example", **APPLICATION | {"income": 1200})
    modeler = visit("modeler")
    said = modeler.send(
        "/processes/upload", {"files": (BytesIO(stricter_loan().content), "loan.dmn")}
    )
    assert "1 of the last 1 results of offer would differ" in said
    office.engine.deploy([stricter_loan()])
    assert "Risk, rule 1 if Credit score: >= 700 → >= 740" in text_of(
        modeler.get(f"{loan}/changes?new=2")
    )


def test_rolling_back_a_required_decision_says_what_it_leaves_unchanged(visit, loan):
    for page in ("current", "replay"):
        risk, offer = (visit("modeler").get(f"/decisions/versions/{n}/{page}") for n in (1, 3))
        assert "have their own versions: offer." in text_of(risk)
        assert "own copy" not in text_of(offer)


def test_a_long_table_is_shown_in_pages_and_its_text_stays_text(office, visit):
    rules = (f'{n} => "<b>{n}</b>"' for n in range(450))
    office.engine.deploy([dmn(decision("d", table("n => x", *rules)))])
    page = tree_of(visit("modeler").get("/decisions/versions/1?page=3"))
    assert (len(page.xpath("//tbody/tr")), page.xpath("//td//b")) == (50, [])


def test_camundas_evaluate(office, loan):
    token = create_token(office.engine, "program", "service")
    variables = {name: {"value": value} for name, value in APPLICATION.items()}
    answer = office.app.test_client().post(
        "/engine-rest/decision-definition/key/offer/evaluate",
        json={"variables": variables},
        headers={"Authorization": f"Bearer {token}"},
    )
    assert answer.json == [
        {
            "verdict": {"type": "String", "value": "approve", "valueInfo": {}},
            "monthly": {"type": "Double", "value": 304.22, "valueInfo": {}},
        }
    ]


def test_camundas_list(office, loan):
    office.engine.deploy([stricter_loan()])
    headers = {"Authorization": f"Bearer {create_token(office.engine, 'program', 'service')}"}

    def get(path):
        client = office.app.test_client()
        return client.get(f"/engine-rest/decision-definition{path}", headers=headers).json

    found = get("?latestVersion=true&sortBy=key&sortOrder=desc&maxResults=2")
    assert [(each["key"], each["version"]) for each in found] == [("risk", 2), ("offer", 2)]
    assert get(f"/count?decisionDefinitionId={found[0]['id']}") == {"count": 1}
    assert "740" in get("/key/risk/xml")["dmnXml"]
