"""Camunda 7's REST API, over the same operations and views as the pages."""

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
