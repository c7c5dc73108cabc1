"""Camunda 7's REST API, over the same operations and views as the pages."""

from typing import Any

from flask import Flask

from amends.webapp.camunda import (
    decisions,
    definitions,
    events,
    external_tasks,
    history,
    incidents,
    instances,
    tasks,
    wire,
    workers,
)

_NAMED_ENGINE = f"{wire.BASE}/engine/default/"
_SUBJECTS = (
    decisions,
    definitions,
    events,
    external_tasks,
    history,
    incidents,
    instances,
    tasks,
    workers,
)


def register(app: Flask) -> None:
    for subject in _SUBJECTS:
        name = f"camunda_{subject.blueprint.name}"
        app.register_blueprint(subject.blueprint, url_prefix=wire.BASE, name=name)
    app.after_request(wire.reword_problem)
    serve = app.wsgi_app

    def without_engine_name(environ: Any, start_response: Any) -> Any:
        path = environ.get("PATH_INFO", "")
        if path.startswith(_NAMED_ENGINE):
            environ["PATH_INFO"] = f"{wire.BASE}/{path.removeprefix(_NAMED_ENGINE)}"
        return serve(environ, start_response)

    app.wsgi_app = without_engine_name  # type: ignore[method-assign]
