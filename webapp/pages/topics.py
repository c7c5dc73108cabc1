"""The topics of jobs, and pausing one while its service is down."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.commands import PauseTopic, ResumeTopic
from amends.engine.runtime.specs.jobs import JobTask
from amends.models import overview, processes, topics
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import Submission, notify

blueprint = Blueprint("topics", __name__, url_prefix="/topics")


@blueprint.get("")
@needs(Permission.OVERSEE)
def index() -> ResponseReturnValue:
    with engine().reading() as reader:
        counts = {row.topic: row for row in overview.job_counts(reader.connection)}
        paused = {row.topic: row for row in topics.paused(reader.connection)}
        modelled = {
            element.topic.source
            for row in processes.current_versions(reader.connection)
            for element in reader.version(row.id).elements.values()
            if isinstance(element, JobTask) and element.topic.is_literal
        }
    names = sorted({*modelled, *counts, *paused}, key=lambda name: (name not in paused, name))
    return render_template("topics/index.html", names=names, counts=counts, paused=paused)


@blueprint.route("/pause", methods=["GET", "POST"])
@needs(Permission.STEER)
def pause() -> ResponseReturnValue:
    submission, topic = Submission(), request.args.get("topic", "")
    if request.method == "POST":
        with submission.trying():
            engine().execute(PauseTopic(topic, request.form.get("reason", ""), user().name))
            notify(_("%(topic)s is paused.", topic=topic))
            return redirect(url_for(".index"), 303)
    return submission.render("topics/pause.html", topic=topic)


@blueprint.post("/resume")
@needs(Permission.STEER)
def resume() -> ResponseReturnValue:
    topic = request.args.get("topic", "")
    engine().execute(ResumeTopic(topic))
    notify(_("%(topic)s is running again.", topic=topic))
    return redirect(url_for(".index"), 303)
