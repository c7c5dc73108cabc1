"""The versions of a process: each one, two side by side, and which of them is current."""

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.operations import versions
from amends.engine.views import migrations, processes
from amends.engine.views.terms import File
from amends.webapp.context import door
from amends.webapp.rendering import Submission, as_download, notify
from amends.webapp.routes import opens

_MIGRATIONS_SHOWN = 10
_MARKS = {"added": "done", "removed": "failed", "changed": "current"}

blueprint = Blueprint("versions", __name__, url_prefix="/processes/versions/<version:version_id>")


@blueprint.get("")
@opens(processes.lineage)
def show(version_id: int) -> ResponseReturnValue:
    model = processes.model_with_id(door(), version_id)
    lineage, files = (
        processes.lineage(door(), model.key),
        processes.files(door(), model.key, model.number),
    )
    return render_template(
        "versions/show.html",
        process=model,
        state=lineage.standing,
        versions=lineage.versions,
        running=lineage.running,
        form_files=[each.name for each in files[1:]],
        contract=processes.contract(door(), model.key, model.number),
        migrations=migrations.latest(door(), _MIGRATIONS_SHOWN, model.key)
        if door().by.oversees
        else [],
    )


@blueprint.get("/diagram")
@opens(processes.diagram)
def diagram(version_id: int) -> ResponseReturnValue:
    """As plain text, which no browser runs."""
    return Response(processes.diagram(door(), version_id), mimetype="text/plain")


@blueprint.get("/file")
@opens(processes.files)
def download(version_id: int) -> ResponseReturnValue:
    """The model, or with `?form=NAME` one of its forms."""
    model = processes.model_with_id(door(), version_id)
    own, *forms = processes.files(door(), model.key, model.number)
    if (name := request.args.get("form")) is None:
        return as_download(File(f"{model.key}-{model.number}.bpmn", own.content))
    return as_download(next((each for each in forms if each.name == name), None) or abort(404))


@blueprint.get("/changes")
@opens(processes.compare)
def compare(version_id: int) -> ResponseReturnValue:
    """`?old` and `?new` are version numbers. By default, this one against the one before."""
    shown = processes.model_with_id(door(), version_id)
    old, new = (
        processes.model(door(), shown.key, request.args.get(name, default, type=int))
        for name, default in (("old", max(shown.number - 1, 1)), ("new", shown.number))
    )
    found = processes.compare(door(), shown.key, old.number, new.number)
    return render_template(
        "versions/compare.html",
        old=old,
        new=new,
        versions=processes.lineage(door(), shown.key).versions,
        differences=found,
        tones=_MARKS,
        marks={around: "inside" for each in found for around in each.inside}
        | {each.element: _MARKS[each.change] for each in found},
    )


@blueprint.route("/<any(current, retire):choice>", methods=["GET", "POST"])
@opens(versions.make_current)
def decide(version_id: int, choice: str) -> ResponseReturnValue:
    submission, model = Submission(), processes.model_with_id(door(), version_id)
    if request.method == "POST":
        with submission.trying():
            if choice == "retire":
                versions.retire(door(), model.key)
            else:
                versions.make_current(door(), model.key, model.number)
                notify(_("New cases now use version %(number)s.", number=model.number))
            return redirect(url_for("versions.show", version_id=version_id), 303)
    return submission.render("versions/decide.html", process=model, choice=choice)
