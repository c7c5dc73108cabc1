"""The topics of jobs, and pausing one while its service is down."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.operations import jobs
from amends.engine.views import topics
from amends.webapp.context import door
from amends.webapp.rendering import Submission, notify, page_number
from amends.webapp.routes import opens

blueprint = Blueprint("topics", __name__, url_prefix="/topics")


@blueprint.get("")
@opens(topics.list_topics)
def index() -> ResponseReturnValue:
    changes = topics.changes(door(), page_number())
    return render_template("topics/index.html", topics=topics.list_topics(door()), changes=changes)


@blueprint.route("/pause", methods=["GET", "POST"])
@opens(jobs.pause_topic)
def pause() -> ResponseReturnValue:
    submission, topic = Submission(), request.args.get("topic", "")
    if request.method == "POST":
        with submission.trying():
            jobs.pause_topic(door(), topic, request.form.get("reason", ""))
            notify(_("%(topic)s is paused.", topic=topic))
            return redirect(url_for(".index"), 303)
    return submission.render("topics/pause.html", topic=topic, resumes=False)


@blueprint.route("/resume", methods=["GET", "POST"])
@opens(jobs.resume_topic)
def resume() -> ResponseReturnValue:
    submission, topic = Submission(), request.args.get("topic", "")
    if request.method == "POST":
        with submission.trying():
            jobs.resume_topic(door(), topic, request.form.get("reason"))
            notify(_("%(topic)s is running again.", topic=topic))
            return redirect(url_for(".index"), 303)
    return submission.render("topics/pause.html", topic=topic, resumes=True)
