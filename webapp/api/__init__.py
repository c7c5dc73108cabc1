"""/api/v1. To add routes, write a module with a `Routes`, and name it in SUBJECTS."""

from flask import Flask

from amends.webapp.api import (
    broker,
    cases,
    decisions,
    description,
    drafts,
    events,
    groups,
    holds,
    incidents,
    jobs,
    messages,
    notes,
    overview,
    processes,
    proposals,
    staffing,
    steering,
    steps,
    tasks,
    topics,
    users,
    versions,
    webhooks,
)

SUBJECTS = (
    processes,
    versions,
    decisions,
    drafts,
    cases,
    steering,
    proposals,
    jobs,
    topics,
    messages,
    tasks,
    staffing,
    notes,
    holds,
    incidents,
    overview,
    steps,
    events,
    webhooks,
    broker,
    users,
    groups,
)


def register(app: Flask) -> None:
    for subject in SUBJECTS:
        app.register_blueprint(subject.routes.blueprint)
    app.register_blueprint(description.blueprint_for([subject.routes for subject in SUBJECTS]))
