"""The topics of jobs, and pausing one while its service is down."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.commands import PauseTopic, ResumeTopic
from amends.webapp.context import engine, user
from amends.webapp.oversight import health
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import Submission, notify
from amends.webapp.visibility import require_no_limit

blueprint = Blueprint("topics", __name__, url_prefix="/topics")


@blueprint.get("")
@needs(Permission.OVERSEE)
def index() -> ResponseReturnValue:
    with engine().reading() as reader:
        return render_template("topics/index.html", topics=health.topic_states(reader, user()))


@blueprint.route("/pause", methods=["GET", "POST"])
@needs(Permission.STEER)
def pause() -> ResponseReturnValue:
    require_no_limit(user())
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
    require_no_limit(user())
    topic = request.args.get("topic", "")
    engine().execute(ResumeTopic(topic))
    notify(_("%(topic)s is running again.", topic=topic))
    return redirect(url_for(".index"), 303)
