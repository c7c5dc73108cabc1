"""What load balancers and Prometheus ask."""

from flask import Blueprint, Flask, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from amends.engine.engine import Engine
from amends.engine.telemetry.metrics import Metrics
from amends.engine.views import health
from amends.webapp.context import door
from amends.webapp.routes import opens, public


def register(app: Flask, engine: Engine) -> None:
    blueprint, figures = Blueprint("monitoring", __name__), Metrics(engine)
    app.extensions["amends.metrics"] = figures
    is_public = engine.settings.public_metrics

    @blueprint.get("/healthz")
    @public
    def alive() -> Response:
        return _verdict(health.why_not_alive(engine))

    @blueprint.get("/readyz")
    @public
    def ready() -> Response:
        return _verdict(health.why_not_ready(engine))

    @blueprint.get("/metrics")
    @(public if is_public else opens(health.metrics))
    def metrics() -> Response:
        text = figures.as_text() if is_public else health.metrics(door(), figures)
        return Response(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)

    app.register_blueprint(blueprint)


def _verdict(fault: str | None) -> Response:
    return Response(f"{fault or 'ok'}\n", 503 if fault else 200, mimetype="text/plain")
