import io
import json
import logging
import re
from datetime import timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa
import yaml
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from amends.cli.serving.logs import JsonLines, start_logging
from amends.client.handlers import span_id, trace_id
from amends.engine.commands import PauseTopic, UndoCase
from amends.engine.settings import Settings
from amends.engine.telemetry.logs import log_incidents
from amends.engine.telemetry.traces import tracing
from amends.engine.testing import Kit
from amends.models.cases import cases
from amends.webapp import create_app
from amends.webapp.routes import public
from tests.operations.busy import NAME, busy_model, start_busy
from tests.support.admin import create_token
from tests.support.diagrams import job, line, model
from tests.support.receivers import web_receiver

RULES = Path(__file__).parents[2] / "deploy" / "alerts.yml"


def scrape(client, **headers):
    response = client.get("/metrics", headers=headers)
    assert response.status_code == 200
    return {
        (sample.name.removeprefix("amends_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


@pytest.fixture
def open_kit(database_url):
    with Kit(database_url=database_url, settings=Settings(public_metrics=True)) as kit:
        yield kit


def test_metrics_take_a_token_that_may_see_every_process(kit):
    client = create_app(kit.engine).test_client()

    def bearer(name, role, **limits):
        return {"Authorization": f"Bearer {create_token(kit.engine, name, role, **limits)}"}

    assert client.get("/metrics").status_code == 401
    kit.deploy(model(line(job("pay"))))
    limited, prometheus = bearer("a", "auditor", processes=["p"]), bearer("b", "metrics")
    assert client.get("/metrics", headers=limited).status_code == 403
    assert scrape(client, **prometheus)["database_up",] == 1
    assert client.get("/api/v1/cases", headers=prometheus).status_code == 403


def test_the_metrics_say_what_is_waiting_and_for_how_long(open_kit):
    kit, client = open_kit, create_app(open_kit.engine).test_client()
    kit.deploy(busy_model())
    case_id = start_busy(kit)
    kit.execute(PauseTopic("unbook", "Maintenance.", "lead"))
    kit.clock.advance(timedelta(days=10))
    found = scrape(client)
    assert found["timer_lag_seconds",] >= 86_400
    assert found["idle_seconds",] == found["oldest_job_seconds", "each"] == 10 * 86_400
    assert (found["jobs_available", "each"], found["topic_paused", "unbook"]) == (17, 1)
    assert found["incidents_open", "p"] == found["events_total", "incident_opened"] == 1
    assert found["commit_commands_count",] == found["command_latency_seconds_count",] >= 6

    kit.execute(UndoCase(case_id))
    found = scrape(client)
    assert (found["cases_undoing", "p"], found["undo_steps_left", "p"]) == (1, 1)
    assert (found["timer_lag_seconds",], found["idle_seconds",]) == (0, 0)


def test_every_setting_is_in_the_table():
    table = (RULES.parents[1] / "docs/reference/settings.md").read_text()
    assert [n for n in Settings.__struct_fields__ if not re.search(rf"`\[?{n}\b", table)] == []


def test_the_alert_rules_name_only_metrics_that_exist(open_kit):
    text = create_app(open_kit.engine).test_client().get("/metrics").text
    known = set(re.findall(r"amends_\w+", text))
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"amends_\w+", rule["expr"])}
    assert used
    assert used <= known


def test_without_its_database_a_node_is_alive_and_not_ready(postgres):
    with postgres.database() as url:
        kit = Kit(database_url=url, settings=Settings(public_metrics=True))
        client = create_app(kit.engine).test_client()
        assert client.get("/readyz").status_code == 200
    with kit:
        assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        assert scrape(client)["database_up",] == 0
    assert client.get("/healthz").status_code == 503


def test_a_case_is_one_trace_through_its_workers_and_its_undo(monkeypatch):
    with web_receiver() as collector, Kit(model(line(job("book", undo="unbook")))) as kit:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "none")
        with tracing(kit.engine):
            kit.start("p", "K-4711", {"customer": NAME})
            kit.fail("book", "not-done")
            kit.advance("PT1H")
            jobs = [kit.take("book")]
            kit.advance("PT2S")
            kit.complete("book")
            kit.cancel("undo")
            jobs.append(kit.take("unbook"))
            kit.complete("unbook")
    sent = b"".join(request.body for request in collector.requests)
    assert NAME.encode() not in sent
    assert b"K-4711" not in sent
    spans = [
        span
        for resource in ExportTraceServiceRequest.FromString(sent).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]
    by_id = {span.span_id.hex(): span for span in spans}
    assert len(by_id) == len(spans)
    assert {span.parent_span_id.hex() for span in spans} <= {"", *by_id}
    for each, seconds in zip(jobs, (2, 0), strict=True):
        _, trace, attempt, _ = each.traceparent.split("-")
        assert {span.trace_id.hex() for span in spans} == {trace}
        span = by_id[attempt]
        assert span.end_time_unix_nano - span.start_time_unix_nano == seconds * 10**9
        step = by_id[span.parent_span_id.hex()]
        assert (step.name, by_id[step.parent_span_id.hex()].name) == (each.element, "p")
    assert [span.name for span in spans if span.status.code] == ["attempt"]
    assert {"step_undone book", "case_compensated"} <= {span.name for span in spans}


def test_a_remote_worker_is_told_the_same_traceparent():
    with Kit(model(line(job("book")))) as kit:
        case_id = kit.start("p")
        secret = create_token(kit.engine, "w", "service")
        (claimed,) = (
            create_app(kit.engine)
            .test_client()
            .post(
                "/api/v1/jobs/claim",
                json={"worker": "w", "topics": ["book"]},
                headers={"Authorization": f"Bearer {secret}"},
            )
            .json["jobs"]
        )
    assert claimed["traceparent"] == f"00-{trace_id(case_id)}-{span_id(claimed['id'])}-01"


@pytest.fixture
def lines(caplog):
    caplog.handler.setFormatter(JsonLines())
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_the_json_log_has_ids_and_no_data(kit, lines):
    def book(job):
        try:
            return {}[job.variables["customer"]]
        except KeyError as error:
            raise ValueError(f"No account for {job.variables['customer']}") from error

    kit.engine.writer.watchers += (log_incidents,)
    kit.deploy(model(line(job("book", repeat="never"))))
    kit.use({"book": book})
    case_id = kit.start("p", NAME, {"customer": NAME})
    failure, incident = lines()
    assert NAME not in repr(lines())
    assert [error["type"] for error in failure["errors"]] == ["ValueError", "KeyError"]
    assert failure["errors"][1]["at"][0].endswith(" in book")
    for each in (failure, incident):
        assert (each["case_id"], each["step"]) == (case_id, kit.steps()[0].step)


@pytest.mark.parametrize(
    ("setting", "is_terminal", "shows_data"),
    [("", False, False), ("", True, True), ("text", False, True)],
)
def test_a_log_that_is_kept_shows_data_only_if_asked(monkeypatch, setting, is_terminal, shows_data):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setenv("AMENDS_LOG", setting)
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(logging.root, "handlers", [])
    start_logging()
    logging.getLogger("amends").error("It failed: %s", KeyError(NAME))
    assert "It failed" in stream.getvalue()
    assert (NAME in stream.getvalue()) == shows_data


def test_the_json_log_has_no_rows_and_no_paths(kit, lines):
    def fail(token):
        with kit.engine.database.write() as connection:
            for _ in range(2):
                try:
                    connection.execute(sa.insert(cases.spent_keys), {"digest": NAME})
                except sa.exc.IntegrityError as error:
                    logging.getLogger("amends").error("It failed: %s", error)
                    raise

    app = create_app(kit.engine)
    app.add_url_rule("/link/<token>", view_func=public(fail))
    assert app.test_client().get("/link/s3cret").status_code == 500
    assert [line["message"] for line in lines()] == [
        "It failed: IntegrityError",
        "Exception on /link/<token> [GET]",
    ]
    assert not re.search(f"{NAME}|s3cret", repr(lines()))
