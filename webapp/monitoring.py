"""What load balancers and Prometheus ask."""

from flask import Blueprint, Flask, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from amends.engine.engine import Engine
from amends.engine.telemetry.metrics import Metrics
from amends.models.work import heartbeat
from amends.webapp.permissions import Permission, needs


def register(app: Flask, engine: Engine) -> None:
    blueprint, figures = Blueprint("monitoring", __name__), Metrics(engine)

    @blueprint.get("/healthz")
    @needs(Permission.PUBLIC)
    def alive() -> Response:
        """It does not ask the database: restarting a node would not bring that back."""
        return _verdict(engine.writer.is_running)

    @blueprint.get("/readyz")
    @needs(Permission.PUBLIC)
    def ready() -> Response:
        with engine.database.read() as connection:
            heartbeat.last(connection)
        if engine.writer.is_stuck:
            return Response("A commit does not finish.\n", 503, mimetype="text/plain")
        return _verdict(engine.writer.is_running)

    @blueprint.get("/metrics")
    @needs(Permission.PUBLIC if engine.settings.public_metrics else Permission.OVERSEE)
    def metrics() -> Response:
        return Response(figures.as_text(), content_type=CONTENT_TYPE_PLAIN_0_0_4)

    app.register_blueprint(blueprint)


def _verdict(is_running: bool) -> Response:
    text, status = ("ok\n", 200) if is_running else ("The engine has stopped.\n", 503)
    return Response(text, status, mimetype="text/plain")
