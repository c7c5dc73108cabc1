"""The topics of jobs, pausing one while its service is down, and declaring one safe to repeat."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from amends.engine.operations import jobs, repeating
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


@blueprint.route("/declare-safe", methods=["GET", "POST"])
@opens(repeating.declare_safe)
def declare_safe() -> ResponseReturnValue:
    submission, topic = Submission(), request.args.get("topic", "")
    if request.method == "POST":
        with submission.trying():
            reason, retry = request.form.get("reason", ""), "retry" in request.form
            retried = repeating.declare_safe(door(), topic, reason, retry=retry).retried
            notify(_("%(topic)s is safe to repeat.", topic=topic))
            if retried:
                notify(
                    ngettext(
                        "%(num)s incident is resolved.", "%(num)s incidents are resolved.", retried
                    )
                )
            return redirect(url_for(".index"), 303)
    explained = len(topics.explained_incidents(door(), topic)) if topic else 0
    return submission.render("topics/safe.html", topic=topic, withdraws=False, explained=explained)


@blueprint.route("/withdraw-safe", methods=["GET", "POST"])
@opens(repeating.withdraw_safe)
def withdraw_safe() -> ResponseReturnValue:
    submission, topic = Submission(), request.args.get("topic", "")
    if request.method == "POST":
        with submission.trying():
            repeating.withdraw_safe(door(), topic, request.form.get("reason", ""))
            notify(_("%(topic)s is no longer safe to repeat.", topic=topic))
            return redirect(url_for(".index"), 303)
    return submission.render("topics/safe.html", topic=topic, withdraws=True, explained=0)
